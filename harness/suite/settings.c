#include "harness/suite/settings.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { SPELLINGS = 2 };

static char *spelling(const struct option_row *row, int which)
{
    return which ? text_replace(row->name, "-", "_") : text_replace(row->name, "_", "-");
}

void settings_add_keys(const struct option_group *groups, struct strlist *keys)
{
    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name; row++) {
            strlist_add_owned(keys, spelling(row, 1));
            if (strpbrk(row->name, "-_"))
                strlist_add_owned(keys, spelling(row, 0));
        }
    }
}

static bool store_scalar(const struct option_row *row, const struct node *value, void *settings,
                         struct error *err)
{
    if (value->kind != NODE_SCALAR)
        return node_fail(value, err, "'%s' takes %s", row->name,
                         row->type == OPTION_LIST ? "a value or a list of values" : "one value");
    if (fnmatch("@(~/|$[A-Z_{])*", value->text, FNM_EXTMATCH) == 0)
        return node_fail(
            value, err, "no shell expands the %c of '%s'; write it in full, or give --%s on the command line",
            value->text[0], value->text, row->name);
    return option_store(row, value->text, settings, err) || node_fail(value, err, "%s", err->message);
}

static bool store_value(const struct option_row *row, const struct node *value, void *settings,
                        struct error *err)
{
    if (row->type != OPTION_LIST || value->kind != NODE_LIST)
        return store_scalar(row, value, settings, err);
    for (size_t i = 0; i < value->count; i++)
        if (!store_scalar(row, value->items[i], settings, err))
            return false;
    return true;
}

bool settings_read(const struct option_group *groups, const struct node *map, void *settings,
                   struct error *err)
{
    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name; row++) {
            const struct node *found[SPELLINGS];
            for (int i = 0; i < SPELLINGS; i++) {
                char *key = spelling(row, i);
                found[i] = node_get(map, key);
                free(key);
            }
            if (found[0] && found[1] && found[0] != found[1])
                return node_fail(found[1], err, "'%s' is also given on line %zu", row->name, found[0]->line);
            const struct node *value = found[0] ? found[0] : found[1];
            if (value && !store_value(row, value, (char *)settings + groups->offset, err))
                return false;
        }
    }
    return true;
}

bool settings_override(const struct option_group *groups, const struct strlist *given, void *settings,
                       struct error *err)
{
    for (; groups->rows; groups++) {
        for (const struct option_row *row = groups->rows; row->name; row++) {
            for (size_t i = 0; i < given->count; i++) {
                const char *value = strlist_lookup(&(struct strlist){ given->items + i, 1 }, row->name);
                if (value && !option_store(row, value, (char *)settings + groups->offset, err))
                    return false;
            }
        }
    }
    return true;
}

void settings_free(const struct option_group *groups, void *settings)
{
    struct arguments none = { 0 };
    options_free(&(struct usage){ .groups = groups }, settings, &none);
}
