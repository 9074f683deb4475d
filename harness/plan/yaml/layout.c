#include "harness/plan/yaml/layout.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

enum { CARDS, MACHINES, PER_MACHINE, KEY_COUNT };
static const char *const keys[] = { "cards", "machines", "cards_per_machine", NULL };

bool is_layout_key(const char *key)
{
    return text_index(key, keys) >= 0;
}

bool matrix_has_layout(const struct node *matrix)
{
    for (size_t i = 0; matrix && i < matrix->count; i++)
        if (is_layout_key(matrix->keys[i]->text))
            return true;
    return false;
}

static bool check_counts(const char *key, const struct strlist *values, struct error *err)
{
    long count = 0;
    for (size_t i = 0; i < values->count; i++)
        if (!parse_long(values->items[i], &count) || count < 1 || count > CARD_LIMIT)
            return fail(err, "%s must be a whole number from 1 to %d, not '%s'", key, CARD_LIMIT,
                        values->items[i]);
    return values->count || fail(err, "expected a number or a list of numbers for '%s'", key);
}

/* 0 for a list that is empty because the matrix lacks its key. */
static long count_at(const struct strlist *values, size_t index)
{
    long count = 0;
    return values->count && parse_long(values->items[index], &count) ? count : 0;
}

/* With `per_machine`, the cards fill one machine after another, so fewer than that stay on one. */
static bool add_devices(long cards, long machines, long per_machine, struct strlist *devices,
                        struct error *err)
{
    if (per_machine && cards > per_machine && cards % per_machine)
        return fail(err, "%ld cards do not fill machines of %ld each", cards, per_machine);
    struct spec spec = { 0 };
    if (!spec_set_cards(&spec, cards, MAX(per_machine ? cards / per_machine : machines, 1), err))
        return false;
    char *text = spec_devices(&spec);
    if (!strlist_contains(devices, text))
        strlist_add(devices, text);
    free(text);
    return true;
}

static bool combine(const struct strlist lists[KEY_COUNT], struct strlist *devices, struct error *err)
{
    enum { MOST_COMBINATIONS = 1000 };
    if (!lists[CARDS].count)
        return fail(err, "the matrix also needs 'cards': the number over all machines");
    if (lists[MACHINES].count && lists[PER_MACHINE].count)
        return fail(err, "give 'machines' or 'cards_per_machine', not both");
    size_t spreads = MAX(lists[MACHINES].count + lists[PER_MACHINE].count, 1);
    if (lists[CARDS].count * spreads > MOST_COMBINATIONS)
        return fail(err, "the cards and machines are past the limit of %d combinations", MOST_COMBINATIONS);
    for (size_t i = 0; i < lists[CARDS].count; i++)
        for (size_t j = 0; j < spreads; j++)
            if (!add_devices(count_at(&lists[CARDS], i), count_at(&lists[MACHINES], j),
                             count_at(&lists[PER_MACHINE], j), devices, err))
                return false;
    return true;
}

static bool read_lists(const struct node *matrix, struct strlist lists[KEY_COUNT], struct sweep *sweep,
                       struct error *err)
{
    const struct node *last = matrix;
    for (size_t i = 0; i < matrix->count; i++) {
        const struct node *key = matrix->keys[i];
        int which = text_index(key->text, keys);
        if (text_equal(key->text, "device_num"))
            return node_fail(key, err, "give 'cards' or 'device_num', not both");
        if (which < 0)
            continue;
        last = key;
        if (!node_read_strings(matrix, key->text, &lists[which], err))
            return false;
        if (!check_counts(key->text, &lists[which], err))
            return node_fail(key, err, "%s", err->message);
    }
    return combine(lists, &sweep->values[AXIS_DEVICES], err) || node_fail(last, err, "%s", err->message);
}

static bool override_lists(struct overrides *overrides, struct strlist lists[KEY_COUNT], const char *spec,
                           struct sweep *sweep, struct error *err)
{
    const char *changed = NULL;
    for (size_t i = 0; i < overrides->count; i++) {
        struct override *override = &overrides->items[i];
        int which = text_index(override->key, keys);
        if (which < 0)
            continue;
        changed = override->key;
        override->in_config = true;
        strlist_free(&lists[which]);
        strlist_split(&lists[which], override->value, '|');
        if (!check_counts(changed, &lists[which], err))
            return fail_within(err, "--set");
    }
    if (!changed)
        return true;
    struct strlist devices = { 0 };
    bool ok = combine(lists, &devices, err) || fail_within(err, "--set %s", changed);
    char *chosen = strlist_join(&devices, "|");
    ok = ok && sweep_choose(sweep, AXIS_DEVICES, changed, chosen, spec, err);
    free(chosen);
    strlist_free(&devices);
    return ok;
}

/* --cards alone keeps the matrix's way of spreading cards over machines. */
static bool choose_by_flags(const struct planner *planner, struct strlist lists[KEY_COUNT], const char *spec,
                            struct sweep *sweep, struct error *err)
{
    if (!sweep_choose_cards(sweep, &planner->asked, spec, err))
        return false;
    if (!planner->asked.cards || planner->options->machines ||
        !(lists[MACHINES].count || lists[PER_MACHINE].count))
        return true;
    strlist_free(&lists[CARDS]);
    strlist_printf(&lists[CARDS], "%ld", planner->asked.cards);
    strlist_free(&sweep->chosen[AXIS_DEVICES]);
    return combine(lists, &sweep->chosen[AXIS_DEVICES], err) || fail_within(err, "--cards");
}

bool layout_read(struct planner *planner, const struct node *matrix, const char *spec, struct sweep *sweep,
                 struct error *err)
{
    struct strlist lists[KEY_COUNT] = { 0 };
    bool ok = !matrix_has_layout(matrix) || (read_lists(matrix, lists, sweep, err) &&
                                             override_lists(&planner->overrides, lists, spec, sweep, err));
    ok = ok && choose_by_flags(planner, lists, spec, sweep, err);
    for (size_t i = 0; i < KEY_COUNT; i++)
        strlist_free(&lists[i]);
    return ok;
}
