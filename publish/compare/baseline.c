/* Which run each run of a comparison is measured against. */
#include <string.h>

#include "base/text.h"
#include "publish/compare/entries.h"
#include "results/stored_speed.h"

static const struct entry *first_measured(const struct entry_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (speed_of_record(list->items[i].record).unit)
            return &list->items[i];
    return list->items;
}

/* The one run that `choice` names, or NULL. Sets *partial to the number of labels that hold it. */
static const struct entry *named_entry(const struct entry_list *list, const char *choice, size_t *partial)
{
    const struct entry *holder = NULL;
    *partial = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct entry *entry = &list->items[i];
        if (text_equal(entry->label, choice) || text_equal(entry->source, choice))
            return entry;
        if (strstr(entry->label, choice)) {
            holder = entry;
            ++*partial;
        }
    }
    long position;
    if (parse_long(choice, &position) && position >= 1 && (size_t)position <= list->count)
        return &list->items[position - 1];
    return *partial == 1 ? holder : NULL;
}

/* Whether `label` is `candidate` with some other text in the place of `part`. */
static bool differs_only_in(const char *label, const char *candidate, const char *part)
{
    for (const char *hit = strstr(candidate, part); hit; hit = strstr(hit + 1, part)) {
        size_t before = (size_t)(hit - candidate);
        const char *after = hit + strlen(part);
        if (strncmp(label, candidate, before) == 0 && text_ends_with(label + before, after) &&
            !memmem(label + before, strlen(label + before) - strlen(after), part, strlen(part)))
            return true;
    }
    return false;
}

/* Of several that fit, the longest label shares the most: net10-gpu takes net10-cpu, whatever else there is.
 * A label may hold the part by chance, as new/alphafold holds "old", so that alone makes no baseline.
 */
static const struct entry *counterpart(const struct entry_list *list, const struct entry *entry,
                                       const char *part)
{
    const struct entry *best = NULL;
    for (const struct entry *other = list->items; other < list->items + list->count; other++)
        if (differs_only_in(entry->label, other->label, part) &&
            (!best || strlen(other->label) > strlen(best->label)))
            best = other;
    return best || !strstr(entry->label, part) ? best : entry;
}

static bool refuse_choice(const struct entry_list *list, const char *choice, struct error *err)
{
    struct strlist labels = { 0 };
    for (size_t i = 0; i < list->count; i++)
        strlist_add(&labels, list->items[i].label);
    error_set(err, "--baseline '%s' matches no run; %s", choice,
              text_hint(choice, (const char *const *)labels.items).text);
    strlist_free(&labels);
    return false;
}

bool baselines_choose(const struct entry_list *list, const char *choice, const struct entry **baselines,
                      struct error *err)
{
    size_t partial = 0;
    const struct entry *only = choice ? named_entry(list, choice, &partial) : first_measured(list);
    if (!only && (!partial || !*choice))
        return refuse_choice(list, choice, err);

    bool paired = false;
    for (size_t i = 0; i < list->count; i++) {
        baselines[i] = only ? only : counterpart(list, &list->items[i], choice);
        paired = paired || (baselines[i] && baselines[i] != &list->items[i]);
    }
    return only || paired ||
           fail(err,
                "--baseline '%s' matches %zu runs, and no other run differs from one of them in that part "
                "alone",
                choice, partial);
}
