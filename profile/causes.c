#include "profile/causes.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/compare/attribute.h"
#include "profile/compare/facts.h"

double causes_listed_ms(const struct causes *causes)
{
    double ms = 0;
    for (size_t i = 0; i < causes->count; i++)
        ms += isnan(causes->items[i].ms_per_step) ? 0 : causes->items[i].ms_per_step;
    return ms;
}

static bool work_changed(const struct causes *causes)
{
    for (size_t i = 0; i < causes->count; i++)
        if (causes->items[i].kind == CAUSE_WORK)
            return true;
    return false;
}

static double size_of(const struct change_cause *cause, double ms_of_work)
{
    return cause->kind == CAUSE_WORK ? ms_of_work : isnan(cause->ms_per_step) ? -1 : fabs(cause->ms_per_step);
}

/* Largest first; causes of one size keep their order. A change of work has no time of its own, so it ranks by
 * the part of the slowdown that the other causes leave unexplained. */
static void sort_causes(struct causes *causes, double work_ratio)
{
    double ms_of_work =
        fmax(0, fabs(causes->after_ms - work_ratio * causes->before_ms - causes_listed_ms(causes)));
    for (size_t i = 1; i < causes->count; i++) {
        struct change_cause cause = causes->items[i];
        size_t at = i;
        for (; at && size_of(&causes->items[at - 1], ms_of_work) < size_of(&cause, ms_of_work); at--)
            causes->items[at] = causes->items[at - 1];
        causes->items[at] = cause;
    }
}

/* What got faster is not the reason for a slowdown, however large it is, nor the other way round. */
static void put_opposite_last(struct causes *causes, double work_ratio)
{
    double gain = causes->after_ms - work_ratio * causes->before_ms;
    for (size_t i = 0, kept = 0; i < causes->count; i++) {
        struct change_cause cause = causes->items[i];
        if (cause.ms_per_step * gain < 0)
            continue;
        memmove(&causes->items[kept + 1], &causes->items[kept], (i - kept) * sizeof cause);
        causes->items[kept++] = cause;
    }
}

static bool has_whole_step(const struct profile *profile)
{
    struct blocks blocks = blocks_of(profile, 1);
    free(blocks.of_stretch);
    return blocks.count && profile_step_seconds(profile) > 0;
}

static void add_times(struct causes *causes, const struct profile *before, const struct profile *after,
                      bool tests)
{
    double timed_gain = (causes->after_ms - causes->before_ms) / 1e3;
    struct tally *tally = tally_new(before, after);
    double work_ratio = facts_work_ratio(before, after);
    bool has_steps = !before->unmarked && !after->unmarked;
    causes->without_spread = !has_steps || tally->blocks[BEFORE].count < 2 || tally->blocks[AFTER].count < 2;
    struct noise noise = noise_measure(tally, work_changed(causes) ? work_ratio : 1, tests);
    noise.timed_gain = timed_gain;
    if (!tests || !causes->without_spread) {
        attribute_times(&noise, causes);
        causes->is_clear = tests && noise_step_is_clear(&noise);
        causes->common_factor = noise.has_yardstick ? noise.factor : NAN;
    }
    if (has_steps && isnan(timed_gain)) {
        causes->before_ms = 1e3 * tally_mean(tally, &tally->whole, BEFORE);
        causes->after_ms = 1e3 * tally_mean(tally, &tally->whole, AFTER);
    }
    causes->change_percent = 100 * (work_ratio * causes->before_ms / causes->after_ms - 1);
    double gain = causes->after_ms - causes->before_ms;
    if (causes->is_clear && !work_changed(causes))
        causes->unexplained_share = fmin(1, fmax(0, 1 - causes_listed_ms(causes) / gain));
    sort_causes(causes, work_ratio);
    if (tests)
        put_opposite_last(causes, work_ratio);
    free(noise.in_yardstick);
    tally_free(tally);
}

static struct causes compare(const struct profile *before, const struct profile *after, double before_ms,
                             double after_ms, bool tests)
{
    struct causes causes = { .before_ms = before_ms,
                             .after_ms = after_ms,
                             .change_percent = NAN,
                             .unexplained_share = NAN,
                             .common_factor = NAN };
    if (tests)
        facts_add_causes(&causes, before, after);
    if (has_whole_step(before) && has_whole_step(after))
        add_times(&causes, before, after, tests);
    return causes;
}

struct causes causes_between(const struct profile *before, const struct profile *after)
{
    return compare(before, after, NAN, NAN, true);
}

struct causes causes_of_timed_change(const struct profile *before, const struct profile *after,
                                     double before_ms, double after_ms)
{
    return compare(before, after, before_ms, after_ms, true);
}

struct causes causes_untested(const struct profile *before, const struct profile *after)
{
    return compare(before, after, NAN, NAN, false);
}

void causes_free(struct causes *causes)
{
    for (size_t i = 0; i < causes->count; i++) {
        struct change_cause *cause = &causes->items[i];
        free(cause->name);
        free(cause->before_text);
        free(cause->after_text);
        free(cause->inside);
        free(cause->site);
    }
    free(causes->items);
    causes->items = NULL;
    causes->count = 0;
}
