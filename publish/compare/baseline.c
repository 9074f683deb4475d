/* Which run each run of a comparison is measured against. */
#include <string.h>

#include "base/memory.h"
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

/* Where labels have the part that --baseline names: how many bytes come before it and after it. However many
 * runs there are, there are few such places. */
struct places {
    struct margins {
        size_t before, after;
    } * items;
    size_t count;
};

static void add_places(struct places *places, const char *label, const char *part)
{
    for (const char *hit = strstr(label, part); hit; hit = strstr(hit + 1, part)) {
        struct margins place = { (size_t)(hit - label), strlen(hit) - strlen(part) };
        size_t i = 0;
        while (i < places->count && memcmp(&places->items[i], &place, sizeof place) != 0)
            i++;
        if (i == places->count)
            *ARRAY_PUSH(places->items, places->count) = place;
    }
}

/* The run whose label is `label` with the part in that place, instead of some other text; or NULL. */
static const struct entry *with_part_at(const struct entry_list *list, const char *label, const char *part,
                                        struct margins place)
{
    size_t length = strlen(label), kept = place.before + place.after;
    if (kept > length || memmem(label + place.before, length - kept, part, strlen(part)))
        return NULL;
    char *wanted = xformat("%.*s%s%s", (int)place.before, label, part, label + length - place.after);
    size_t at = keys_search(&list->by_label, wanted);
    bool found = at < list->count && text_equal(list->by_label.items[at].text, wanted);
    free(wanted);
    return found ? &list->items[list->by_label.items[at].entry] : NULL;
}

/* The baseline of an entry: the run whose label has `part` in place of some of the entry's. If several fit,
 * the longest label wins, so net10-gpu gets net10-cpu. An entry is its own baseline only if none fits and its
 * label has the part, since a label may have it by chance, as new/alphafold has "old". */
static const struct entry *counterpart(const struct entry_list *list, const struct entry *entry,
                                       const char *part, const struct places *places)
{
    const struct entry *best = NULL;
    for (size_t i = 0; i < places->count; i++) {
        const struct entry *other = with_part_at(list, entry->label, part, places->items[i]);
        if (other && (!best || strlen(other->label) > strlen(best->label)))
            best = other;
    }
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

    struct places places = { 0 };
    for (size_t i = 0; !only && i < list->count; i++)
        add_places(&places, list->items[i].label, choice);
    bool paired = false;
    for (size_t i = 0; i < list->count; i++) {
        baselines[i] = only ? only : counterpart(list, &list->items[i], choice, &places);
        paired = paired || (baselines[i] && baselines[i] != &list->items[i]);
    }
    free(places.items);
    return only || paired ||
           fail(err,
                "--baseline '%s' matches %zu runs, and no other run differs from one of them in that part "
                "alone",
                choice, partial);
}
