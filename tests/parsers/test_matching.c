/* Numbers, literals and patterns. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "parsers/format.h"
#include "parsers/format_set.h"
#include "parsers/number.h"

static double read_number(const char *text)
{
    return number_read(text, strlen(text), number_layout(text, strlen(text)));
}

Test(number, reads_what_logs_print)
{
    cr_expect_eq(read_number("3,580"), 3580);
    cr_expect_eq(read_number("1.244238E+01"), 12.44238);
    cr_expect_eq(read_number("0."), 0);
    cr_expect_eq(read_number("464:45:45"), 464 * 3600 + 45 * 60 + 45);
    cr_expect_eq(read_number("00:00:01,250"), 1.25);
    cr_expect(isinf(read_number("-Inf")));
    const char *const not_numbers[] = { "", ".", "12,5", "1e", "127.0.0.1", "0x10", "1:2", "info" };
    for (size_t i = 0; i < COUNT_OF(not_numbers); i++)
        cr_expect_eq(number_layout(not_numbers[i], strlen(not_numbers[i])).kind, NUMBER_NONE, "%s",
                     not_numbers[i]);
}

/* Reads the text at a random place in a line, and returns whether that took the fast path. */
static bool expect_read_in_line(struct random *random, const char *text, double expected)
{
    int before = (int)random_below(random, 20), after = (int)random_below(random, 20);
    char *line = xformat("%.*s%s%.*s", before, "9876543210987654321", text, after, " 123456789012345678");
    struct number_place place = number_place(line, strlen(line), (size_t)before, strlen(text));
    double value;
    numbers_read(line, &place, 1, &value);
    if (value != expected || read_number(text) != expected)
        cr_assert_fail("%s in %s", text, line);
    free(line);
    return place.divisor > 0;
}

Test(number, fast_paths_round_as_strtod_does)
{
    struct random random = { 1 };
    size_t fast = 0;
    for (int i = 0; i < 100000; i++) {
        char text[64];
        double size = pow(10, (double)random_below(&random, 17));
        snprintf(text, sizeof text, i % 2 ? "%#.*f" : "%.*f", (int)random_below(&random, 15),
                 size * random_uniform(&random));
        fast += expect_read_in_line(&random, text, strtod(text, NULL));
    }
    cr_expect_gt(fast, 30000);
}

Test(number, clocks_of_any_length_read_as_seconds)
{
    struct random random = { 4 };
    size_t fast = 0;
    for (int i = 0; i < 10000; i++) {
        char text[64];
        double seconds = floor(pow(10, 6 * random_uniform(&random)));
        int length = sprintf(text, "%02.0f", seconds);
        for (int parts = 0; parts <= i % 3; parts++) {
            int part = (int)random_below(&random, 60);
            length += sprintf(text + length, ":%02d", part);
            seconds = 60 * seconds + part;
        }
        fast += expect_read_in_line(&random, text, seconds);
    }
    cr_expect_gt(fast, 3000);
}

Test(shape, fits_only_where_a_digit_takes_the_place_of_a_digit)
{
    const struct byte_loops *both[] = { &plain_byte_loops, fastest_byte_loops() };
    struct random random = { 3 };
    for (int i = 0; i < 20000; i++) {
        static const char alphabet[] = "0189/:? \x10\xb0";
        char text[100], shape[sizeof text];
        size_t length = 1 + random_below(&random, sizeof text), at = random_below(&random, length);
        for (size_t k = 0; k < length; k++)
            text[k] = alphabet[random_below(&random, sizeof alphabet - 1)];
        plain_byte_loops.write_shape(shape, text, length);
        char before = text[at], after = text[at] = alphabet[random_below(&random, sizeof alphabet - 1)];
        bool fits = before == after || (strchr("0189", before) && strchr("0189", after));
        if (both[i % 2]->has_shape(text, shape, length) != fits)
            cr_assert_fail("byte %zu of %.*s", at, (int)length, text);
    }
}

Test(needles, find_what_strstr_finds)
{
    static const char alphabet[] = "abE:/ 0\xe2";
    struct random random = { 2 };
    struct needles needles = { 0 };
    char words[64][14] = { { 0 } };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (size_t k = 0; k < 2 + i % 12; k++)
            words[i][k] = alphabet[random_below(&random, sizeof alphabet - 1)];
        needles_add(&needles, words[i], i);
    }
    for (size_t length = 0; length < 400; length++) {
        char line[400 + VECTOR_PADDING] = { 0 };
        for (size_t k = 0; k < length; k++)
            line[k] = alphabet[random_below(&random, sizeof alphabet - 1)];
        const char *planted = words[random_below(&random, COUNT_OF(words))];
        if (strlen(planted) <= length) {
            size_t room = length - strlen(planted), places[] = { 0, room, random_below(&random, room + 1) };
            for (size_t k = 0, at = places[length % 3]; planted[k]; k++)
                line[at + k] = planted[k];
        }
        uint64_t expected = 0;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            expected |= (uint64_t)(strstr(line, words[i]) != NULL) << i;
        memset(line + length, 'a', VECTOR_PADDING);
        uint64_t found = 0;
        bool any = needles_find(&needles, line, length, &found);
        cr_assert(found == expected && any == (expected != 0), "%s", line);
    }
    needles_free(&needles);
}

static bool tells_digits_apart(const char *source)
{
    struct pattern pattern = { .source = source };
    cr_assert(pattern_compile(&pattern, NULL), "%s", source);
    bool tells = pattern.tells_digits_apart;
    pattern_free(&pattern);
    return tells;
}

Test(pattern, knows_whether_digits_matter)
{
    const char *const blind[] = { "a{2,3} {top1} (?<top5>[0-9.]+)", "\\d\\d:\\w" };
    const char *const sighted[] = { "rank 0",  "[1-9]", "(.)\\g{-1}", "\\x31",
                                    "\\x{31}", "[{1}]", "0-9",        "[]{1}]" };
    for (size_t i = 0; i < COUNT_OF(blind); i++)
        cr_expect_not(tells_digits_apart(blind[i]), "%s", blind[i]);
    for (size_t i = 0; i < COUNT_OF(sighted); i++)
        cr_expect(tells_digits_apart(sighted[i]), "%s", sighted[i]);
}

static void expect_sound(struct pattern *pattern, bool on_step_lines)
{
    struct error err;
    cr_assert(pattern_compile(pattern, &err), "%s: %s", pattern->source, err.message);
    cr_expect_not(on_step_lines && pattern->tells_digits_apart, "%s makes each line a search",
                  pattern->source);
}

/* The shipped patterns are compiled only when a line needs them, so nothing else would notice a broken one.
 */
Test(formats, shipped_patterns_compile_and_step_lines_share_their_search)
{
    struct error err;
    struct format_set *formats = format_set_load(NULL, &err);
    cr_assert_not_null(formats, "%s", err.message);
    cr_expect_not(formats->any_always, "a rule has no literal");
    expect_sound(&formats->stamp, true);
    expect_sound(&formats->rank, true);
    for (size_t i = 0; i < formats->rule_count; i++) {
        struct rule *rule = formats->rules[i];
        struct patterns *lists[] = { &rule->patterns, &rule->fields, &rule->unless };
        for (size_t list = 0; list < COUNT_OF(lists); list++)
            for (size_t k = 0; k < lists[list]->count; k++)
                expect_sound(&lists[list]->items[k], rule->is_step);
    }
    format_set_free(formats);
}
