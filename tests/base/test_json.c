#include <math.h>

#include "base/json.h"
#include "base/random.h"
#include "tests/support/expect.h"

/* Takes over value. */
static char *written(cJSON *value)
{
    struct buf out = { 0 };
    json_write(&out, value);
    cJSON_Delete(value);
    return buf_take(&out);
}

Test(json, paths_give_null_or_nan_for_what_is_not_there)
{
    cJSON *root =
        cJSON_Parse("{\"ab\": 1, \"a\": {\"n\": 2, \"t\": \"x\", \"z\": null, \"y\": true, \"i\": 1e999}}");
    cr_expect_eq(json_number(root, "a.n"), 2);
    cr_expect_str_eq(json_text(root, "a.t"), "x");
    cr_expect(json_is_true(root, "a.y"));
    cr_expect(isnan(json_number(root, "a.t")) && isnan(json_number(root, "a.i")));
    cr_expect_not(json_get(root, "a.z") || json_get(root, "A") || json_get(root, "ab.c") ||
                  json_get(NULL, "a"));
    cr_expect_null(json_text(root, "a.n"));
    cJSON_Delete(root);
}

Test(json, setting_keeps_the_position_of_a_key)
{
    cJSON *root = cJSON_Parse("{\"a\": 1, \"b\": null, \"c\": \"x\"}");
    json_set_number(root, "a", NAN);
    json_set_bool(json_child(root, "b"), "p", true);
    json_set_text(json_child(root, "b"), "q", NULL);
    json_set_text(root, "c", json_text(root, "c"));
    json_set(root, "A", json_from_strlist(&(struct strlist){ (char *[]){ "u", "v" }, 2 }));
    expect_owned(written(root),
                 "{\"a\": null, \"b\": {\"p\": true, \"q\": null}, \"c\": \"x\", \"A\": [\"u\", \"v\"]}");
}

Test(json, any_text_gives_valid_json)
{
    expect_owned(written(cJSON_CreateString("\"\\\n\t\033中\xFF")), "\"\\\"\\\\\\n\\t\\u001b中\uFFFD\"");
}

Test(json, a_raw_item_is_printed_as_it_is)
{
    cJSON *root = cJSON_CreateObject();
    cJSON_AddRawToObject(root, "ips", "800.0");
    expect_owned(written(root), "{\"ips\": 800.0}");
}

Test(json, numbers_are_short_and_read_back_exactly)
{
    expect_owned(written(cJSON_CreateNumber(19.333)), "19.333");
    expect_owned(written(cJSON_CreateNumber(8589934592)), "8589934592");
    struct random random = { 1 };
    int wrong = 0;
    for (int trial = 0; trial < 2000; trial++) {
        double number = random_normal(&random) * pow(10, trial % 60 - 30);
        char *text = written(cJSON_CreateNumber(number));
        wrong += strtod(text, NULL) != number;
        free(text);
    }
    cr_expect_eq(wrong, 0);
}
