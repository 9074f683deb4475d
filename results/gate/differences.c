/* What differs between the records of two runs besides their code. */
#include "base/memory.h"
#include "base/text.h"
#include "results/gate/parts.h"

static bool is_absent(const cJSON *value)
{
    return !value || cJSON_IsNull(value);
}

static char *value_text(const cJSON *value)
{
    if (is_absent(value) || cJSON_IsString(value))
        return copy_optional(cJSON_GetStringValue(value));
    struct buf text = { 0 };
    json_write(&text, value);
    return buf_take(&text);
}

/* An empty name stands for the top of an object. */
static void add_differences(struct differences *found, const char *name, const cJSON *before,
                            const cJSON *after)
{
    if ((is_absent(before) && is_absent(after)) || cJSON_Compare(before, after, true))
        return;
    if ((!is_absent(before) && !cJSON_IsObject(before)) || (!is_absent(after) && !cJSON_IsObject(after))) {
        *ARRAY_PUSH(found->items, found->count) =
            (struct difference){ xstrdup(name), value_text(before), value_text(after) };
        return;
    }
    const cJSON *sides[] = { after, before };
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (const cJSON *field = sides[side] ? sides[side]->child : NULL; field; field = field->next) {
            const cJSON *now = cJSON_GetObjectItemCaseSensitive(after, field->string);
            if (side == 1 && now)
                continue;
            char *path = xformat("%s%s%s", name, *name ? "." : "", field->string);
            add_differences(found, path, cJSON_GetObjectItemCaseSensitive(before, field->string), now);
            free(path);
        }
    }
}

bool differences_find(struct history *history, const struct run_row *before, const struct run_row *after,
                      struct differences *found, struct error *err)
{
    static const char *const fields[] = { "config_hash", "frame_version", "frame_commit", "device.count",
                                          "ips_method" };
    cJSON *earlier = history_load_brief_record(history, before->key, err);
    cJSON *later = earlier ? history_load_brief_record(history, after->key, err) : NULL;
    bool ok = later != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(fields); i++)
        add_differences(found, fields[i], json_get(earlier, fields[i]), json_get(later, fields[i]));
    /* A run without the probe has no list of packages, which must not read as if all had been removed. */
    if (!json_get(earlier, "environment.packages") || !json_get(later, "environment.packages")) {
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(earlier, "environment"), "packages");
        cJSON_DeleteItemFromObjectCaseSensitive(json_get(later, "environment"), "packages");
    }
    if (ok)
        add_differences(found, "", json_get(earlier, "environment"), json_get(later, "environment"));
    cJSON_Delete(earlier);
    cJSON_Delete(later);
    return ok;
}

void differences_free(struct differences *found)
{
    for (size_t i = 0; i < found->count; i++) {
        free(found->items[i].name);
        free(found->items[i].before);
        free(found->items[i].after);
    }
    free(found->items);
}

bool difference_is_of_environment(const struct difference *difference)
{
    static const char *const starts[] = { "packages.", "driver",        "settings.",   "variables.",
                                          "framework", "frame_version", "config_hash", "kernel" };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (text_starts_with(difference->name, starts[i]))
            return !text_starts_with(difference->name, "variables.CUDA_VISIBLE_DEVICES");
    return text_equal(difference->name, "os");
}

char *difference_text(const struct difference *difference)
{
    return xformat("%s: %s -> %s", difference->name, difference->before ? difference->before : "(none)",
                   difference->after ? difference->after : "(none)");
}

bool differences_between(struct history *history, const struct run_row *before, const struct run_row *after,
                         struct strlist *lines, struct error *err)
{
    struct differences found = { 0 };
    bool ok = differences_find(history, before, after, &found, err);
    for (size_t i = 0; i < found.count; i++)
        strlist_add_owned(lines, difference_text(&found.items[i]));
    differences_free(&found);
    return ok;
}
