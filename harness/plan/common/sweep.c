#include "harness/plan/common/sweep.h"

#include <string.h>

#include "base/memory.h"
#include "harness/plan/plan.h"

static bool (*const field_readers[AXIS_COUNT])(const char *, struct spec *, struct error *) = {
    [AXIS_BATCH_SIZE] = spec_read_batch_size,
    [AXIS_PRECISION] = spec_read_precision,
    [AXIS_MODE] = spec_read_mode,
    [AXIS_DEVICES] = spec_read_devices,
    [AXIS_TYPE] = spec_read_type,
};

/* Whether this third argument asks for a sweep, and not for one spec. */
static bool is_sweep(const char *spec)
{
    /* An empty argument comes from a script's unset variable, and upstream takes it for none. */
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

static const struct strlist *values_of(const struct sweep *sweep, int axis)
{
    return sweep->chosen[axis].count ? &sweep->chosen[axis] : &sweep->values[axis];
}

static bool read_combination(const struct sweep *sweep, size_t index, struct spec *spec, struct error *err)
{
    *spec = (struct spec){ .mode = "DP", .machines = 1, .cards = 1 };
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
