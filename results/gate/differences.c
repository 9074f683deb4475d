/* What differs between the records of two runs besides their code. */
#include "base/memory.h"
#include "base/text.h"
#include "results/gate/parts.h"

static bool is_absent(const cJSON *value)
{
    return !value || cJSON_IsNull(value);
}

static void add_value(struct buf *out, const cJSON *value)
{
    const char *text = is_absent(value) ? "(none)" : cJSON_GetStringValue(value);
    if (text)
        buf_add_text(out, text);
    else
        json_write(out, value);
}

/* An empty name stands for the top of an object. */
static void add_differences(struct strlist *lines, const char *name, const cJSON *before, const cJSON *after)
{
    if ((is_absent(before) && is_absent(after)) || cJSON_Compare(before, after, true))
        return;
    if ((!is_absent(before) && !cJSON_IsObject(before)) || (!is_absent(after) && !cJSON_IsObject(after))) {
        struct buf line = { 0 };
        buf_printf(&line, "%s: ", name);
        add_value(&line, before);
        buf_add_text(&line, " -> ");
        add_value(&line, after);
        strlist_add_owned(lines, buf_take(&line));
        return;
    }
    const cJSON *sides[] = { after, before };
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (const cJSON *field = sides[side] ? sides[side]->child : NULL; field; field = field->next) {
            const cJSON *now = cJSON_GetObjectItemCaseSensitive(after, field->string);
            if (side == 1 && now)
                continue;
            char *path = xformat("%s%s%s", name, *name ? "." : "", field->string);
            add_differences(lines, path, cJSON_GetObjectItemCaseSensitive(before, field->string), now);
            free(path);
        }
    }
}

bool differences_between(struct history *history, const struct run_row *before, const struct run_row *after,
                         struct strlist *lines, struct error *err)
{
    static const char *const fields[] = { "config_hash", "frame_version", "frame_commit", "device.count",
                                          "ips_method" };
    cJSON *earlier = history_load_record(history, before->key, err);
    cJSON *later = earlier ? history_load_record(history, after->key, err) : NULL;
    bool ok = later != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(fields); i++)
        add_differences(lines, fields[i], json_get(earlier, fields[i]), json_get(later, fields[i]));
    /* A run without the probe lists no packages, which is not to say that it had none. */
    if (!json_get(earlier, "environment.packages") || !json_get(later, "environment.packages")) {
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(earlier, "environment"), "packages");
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(later, "environment"), "packages");
    }
    if (ok)
        add_differences(lines, "", json_get(earlier, "environment"), json_get(later, "environment"));
    cJSON_Delete(earlier);
    cJSON_Delete(later);
    return ok;
}
