/* Naming series on a command line. */
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "results/history/database.h"
#include "results/history/outstanding.h"
#include "results/history/series.h"

const struct option_row series_filter_rows[] = {
    { "name", OPTION_LIST, offsetof(struct series_filter, names), "NAME",
      "only this benchmark, or those that match a shell pattern; may be repeated" },
    { "branch", OPTION_TEXT, offsetof(struct series_filter, branch), "BRANCH", "only this branch" },
    { "device", OPTION_TEXT, offsetof(struct series_filter, hardware), "NAME",
      "only the hardware that has this in its name" },
    { NULL },
};

static void complete_name(const struct series_list *all, char **word)
{
    struct series_filter as_given = { .names = { word, 1 } };
    char *part = xformat("_%s_", *word);
    const char *found = NULL;
    bool alone = true;
    for (size_t i = 0; alone && i < all->count; i++) {
        const char *name = all->items[i].name;
        char *whole = xformat("_%s_", name);
        if (series_filter_takes_name(&as_given, name))
            alone = false;
        else if (strstr(whole, part)) {
            alone = !found || text_equal(found, name);
            found = name;
        }
        free(whole);
    }
    if (found && alone)
        replace_string(word, xstrdup(found));
    free(part);
}

bool series_filter_complete(struct history *history, struct series_filter *filter, struct error *err)
{
    struct series_list all = { 0 };
    bool ok = !filter->names.count || history_list_series(history, NULL, &all, err);
    for (size_t i = 0; ok && i < filter->names.count; i++)
        complete_name(&all, &filter->names.items[i]);
    series_list_free(&all);
    return ok;
}

bool series_filter_fail(struct history *history, const struct series_filter *filter, struct error *err)
{
    struct series_list all;
    struct strlist names = { 0 };
    bool named = false;
    bool ok = history_list_series(history, NULL, &all, err);
    for (size_t i = 0; i < all.count; i++) {
        strlist_add(&names, all.items[i].name);
        named = named || series_filter_takes_name(filter, all.items[i].name);
    }
    const char *name = filter->names.count && !named ? filter->names.items[0] : NULL;
    const char *nearest = name ? text_nearest(name, (const char *const *)names.items) : NULL;
    if (ok && !all.count)
        error_set(err, "%s: the history has no runs yet", history->path);
    else if (ok && nearest)
        error_set(err, "no series is named '%s'; did you mean '%s'?", name, nearest);
    else if (ok && name)
        error_set(err, "no series or run is named '%s'; 'history list' shows them, and * stands for any text",
                  name);
    else if (ok)
        error_set(err, "no series is on that branch and hardware; 'history list' shows them");
    strlist_free(&names);
    series_list_free(&all);
    return false;
}

/* A benchmark that a suite expects has a name before it has a series. */
static bool name_exists(const struct series_filter *filter, const struct series_list *all,
                        const struct absence_list *absent)
{
    bool found = false;
    for (size_t i = 0; i < all->count; i++)
        found = found || series_filter_takes_name(filter, all->items[i].name);
    for (size_t i = 0; i < absent->count; i++)
        found = found || series_filter_takes_name(filter, absent->items[i].name);
    return found;
}

bool series_filter_check_names(struct history *history, const struct series_filter *filter, struct error *err)
{
    struct series_list all = { 0 };
    struct absence_list absent = { 0 };
    bool ok = !filter->names.count || (history_list_series(history, NULL, &all, err) &&
                                       history_list_absent(history, NULL, &absent, err));
    for (size_t i = 0; ok && i < filter->names.count; i++) {
        struct series_filter one = { .names = { filter->names.items + i, 1 } };
        ok = name_exists(&one, &all, &absent) || series_filter_fail(history, &one, err);
    }
    absence_list_free(&absent);
    series_list_free(&all);
    return ok;
}

bool series_filter_check(struct history *history, const struct series_filter *filter, struct error *err)
{
    if (!filter->names.count && !filter->branch && !filter->hardware)
        return true;
    struct series_list list;
    bool ok = history_list_series(history, filter, &list, err) &&
              series_filter_check_names(history, filter, err) &&
              (list.count || series_filter_fail(history, filter, err));
    series_list_free(&list);
    return ok;
}
