#include "harness/plan/common/spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"

/* Keeps the products that dialects form, such as batch size times cards, far from overflow. */
enum { BATCH_SIZE_LIMIT = 1000000000, CARDS_PER_MACHINE_LIMIT = 1024, SPEC_FIELDS = 5 };

static const char *const precisions[] = { "fp32", "fp16", "amp", "bf16", NULL };
static const char *const types[] = { "dynamic", "dynamicTostatic", NULL };

/* Reads a count from 1 to limit and returns what follows it, or NULL. */
static const char *read_count(const char *text, long limit, long *count)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    char *end = NULL;
    *count = strtol(text, &end, 10);
    return *count >= 1 && *count <= limit ? end : NULL;
}

static bool read_type(const char *text, struct spec *spec, struct error *err)
{
    int type = text_index(text, types);
    spec->to_static = type == 1;
    return type >= 0 || fail(err, "the type cannot be '%s'; %s", text, text_hint(text, types).text);
}

static bool read_batch_size(const char *text, struct spec *spec, struct error *err)
{
    const char *end = read_count(text, BATCH_SIZE_LIMIT, &spec->batch_size);
    return (end && !*end) ||
           fail(err, "the batch size must be a whole number from 1 to %d, not '%s'", BATCH_SIZE_LIMIT, text);
}

static bool read_precision(const char *text, struct spec *spec, struct error *err)
{
    if (strcmp(text, "null") == 0)
        text = "fp32";
    if (text_index(text, precisions) < 0)
        return fail(err, "the precision cannot be '%s'; expected fp32, fp16, amp or bf16", text);
    snprintf(spec->precision, sizeof spec->precision, "%s", text);
    return true;
}

static bool read_mode(const char *text, struct spec *spec, struct error *err)
{
    size_t length = strlen(text);
    if (!regex_find("\\A[A-Za-z0-9.+-]+\\z", text, NULL) || length >= sizeof spec->mode)
        return fail(err, "the mode must be a word such as DP or DP2-MP2, of at most %zu characters, not '%s'",
                    sizeof spec->mode - 1, text);
    memcpy(spec->mode, text, length + 1);
    return true;
}

static bool read_devices(const char *text, struct spec *spec, struct error *err)
{
    long machines = 0, cards = 0;
    const char *at = *text == 'N' ? read_count(text + 1, CARD_LIMIT, &machines) : NULL;
    at = at && *at == 'C' ? read_count(at + 1, CARD_LIMIT, &cards) : NULL;
    if (!at || *at)
        return fail(err, "expected machines and cards (1 to %d) such as N1C1 or N4C32, not '%s'", CARD_LIMIT,
                    text);
    return spec_set_cards(spec, cards, machines, err) || fail_within(err, "%s", text);
}

static bool read_fields(char *text, struct spec *spec, struct error *err)
{
    const char *fields[SPEC_FIELDS];
    size_t count = 0;
    for (const char *field; (field = strsep(&text, "_")); count++)
        if (count < SPEC_FIELDS)
            fields[count] = field;
    if (count != SPEC_FIELDS)
        return fail(err, "expected five fields, TYPE_bsBATCH_PRECISION_MODE_NnCc, as in "
                         "dynamic_bs8_fp32_DP_N1C1");
    if (!text_starts_with(fields[1], "bs"))
        return fail(err, "expected a batch size such as bs8, not '%s'", fields[1]);
    return read_type(fields[0], spec, err) && read_batch_size(fields[1] + 2, spec, err) &&
           read_precision(fields[2], spec, err) && read_mode(fields[3], spec, err) &&
           read_devices(fields[4], spec, err);
}

bool spec_parse(const char *text, struct spec *spec, struct error *err)
{
    *spec = (struct spec){ 0 };
    char *copy = xstrdup(text);
    bool ok = read_fields(copy, spec, err);
    free(copy);
    return ok || fail_within(err, "spec '%.200s'", text);
}

bool spec_set_cards(struct spec *spec, long cards, long machines, struct error *err)
{
    spec->cards = cards;
    spec->machines = machines;
    if (cards % machines)
        return fail(err,
                    "the cards are counted over all machines together, and %ld cannot be shared among %ld",
                    cards, machines);
    return spec_cards_per_machine(spec) <= CARDS_PER_MACHINE_LIMIT ||
           fail(err, "%ld cards on a machine are past the limit of %d", spec_cards_per_machine(spec),
                CARDS_PER_MACHINE_LIMIT);
}

char *spec_devices(const struct spec *spec)
{
    return xformat("N%ldC%ld", spec->machines, spec->cards);
}

long spec_cards_per_machine(const struct spec *spec)
{
    return spec->machines ? spec->cards / spec->machines : 0;
}

const char *spec_type(const struct spec *spec)
{
    return types[spec->to_static];
}

char *spec_format(const struct spec *spec)
{
    return xformat("%s_bs%ld_%s_%s_N%ldC%ld", spec_type(spec), spec->batch_size,
                   *spec->precision ? spec->precision : "null", spec->mode, spec->machines, spec->cards);
}

static bool (*const field_readers[AXIS_COUNT])(const char *, struct spec *, struct error *) = {
    [AXIS_BATCH_SIZE] = read_batch_size, [AXIS_PRECISION] = read_precision, [AXIS_MODE] = read_mode,
    [AXIS_DEVICES] = read_devices,       [AXIS_TYPE] = read_type,
};

/* Whether what the user gave as SPEC asks for a sweep, and not for one run. */
static bool is_sweep(const char *spec)
{
    /* An empty argument comes from a script's unset variable, and TIPC's script then runs the sweep. */
    return !spec || !*spec || strcmp(spec, "dynamicTostatic") == 0;
}

bool sweep_check_size(double runs, const char *file, struct error *err)
{
    return runs <= PLAN_RUN_LIMIT ||
           fail(err, "%s: %.0f runs are past the limit of %d in one plan", file, runs, PLAN_RUN_LIMIT);
}

bool sweep_choose(struct sweep *sweep, enum sweep_axis axis, const char *key, const char *list,
                  const char *spec, struct error *err)
{
    if (!is_sweep(spec))
        return fail(err, "--set %s changes the sweep, but a spec was given; change the spec", key);
    struct strlist *chosen = &sweep->chosen[axis];
    strlist_free(chosen);
    strlist_split(chosen, list, '|');
    struct spec unused;
    for (size_t i = 0; i < chosen->count; i++)
        if (!field_readers[axis](chosen->items[i], &unused, err))
            return fail_within(err, "--set %s", key);
    return chosen->count || fail(err, "--set %s needs a value", key);
}

bool sweep_choose_cards(struct sweep *sweep, const struct spec *asked, const char *spec, struct error *err)
{
    if (!asked->cards)
        return true;
    if (!is_sweep(spec))
        return fail(err, "the spec gives the cards and machines, so leave out --cards and --machines");
    if (sweep->chosen[AXIS_DEVICES].count)
        return fail(err, "--cards and --set both choose the cards; leave one out");
    strlist_add_owned(&sweep->chosen[AXIS_DEVICES], spec_devices(asked));
    return true;
}

static const struct strlist *values_of(const struct sweep *sweep, int axis)
{
    return sweep->chosen[axis].count ? &sweep->chosen[axis] : &sweep->values[axis];
}

static bool read_combination(const struct sweep *sweep, size_t index, struct spec *spec, struct error *err)
{
    *spec = (struct spec){ .mode = USUAL_MODE, .machines = 1, .cards = 1 };
    for (int axis = AXIS_COUNT - 1; axis >= 0; axis--) {
        const struct strlist *values = values_of(sweep, axis);
        if (!values->count)
            continue;
        if (!field_readers[axis](values->items[index % values->count], spec, err))
            return sweep->lines[axis] ? fail_within(err, "%s:%zu", sweep->file, sweep->lines[axis])
                                      : fail_within(err, "%s", sweep->file);
        index /= values->count;
    }
    return true;
}

bool sweep_expand(struct sweep *sweep, const char *spec, struct error *err)
{
    if (!is_sweep(spec))
        return spec_parse(spec, ARRAY_PUSH(sweep->specs, sweep->count), err);
    if (spec && *spec) {
        strlist_free(&sweep->chosen[AXIS_TYPE]);
        strlist_add(&sweep->chosen[AXIS_TYPE], spec);
    }

    double runs = 1;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        runs *= values_of(sweep, axis)->count ? (double)values_of(sweep, axis)->count : 1;
    if (!sweep_check_size(runs, sweep->file, err))
        return false;
    for (size_t i = 0; i < (size_t)runs; i++)
        if (!read_combination(sweep, i, ARRAY_PUSH(sweep->specs, sweep->count), err))
            return false;
    return true;
}

bool sweep_lists_only(const struct sweep *sweep, enum sweep_axis axis, const char *value)
{
    return sweep->values[axis].count == 1 && strlist_contains(&sweep->values[axis], value);
}

void sweep_free(struct sweep *sweep)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        strlist_free(&sweep->values[axis]);
        strlist_free(&sweep->chosen[axis]);
    }
    free(sweep->specs);
    *sweep = (struct sweep){ 0 };
}
