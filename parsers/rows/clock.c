#include "parsers/rows/clock.h"

/* What a clock must span to time a run, in steps of its last digit. */
enum { RUN_TICKS = 40 };

/* A Unix time may be in milliseconds or finer. */
static double scale_of_clock(const struct track *track)
{
    double scale = 1;
    for (double last = track_at(track, track->length - 1);
         !track->term.scale && last > 1e11 && isfinite(last); last /= 1000)
        scale /= 1000;
    return scale;
}

static double span_of(const struct plan *plan, const struct track *clock)
{
    double span = 0;
    for (struct pair_walk walk = { plan->series, &plan->counter, clock }; pair_walk_next(&walk);)
        span += fmax(track_at(clock, walk.to) - track_at(clock, walk.from), 0);
    return span * scale_of_clock(clock);
}

bool plan_could_be_clock(const struct plan *plan, const struct track *track)
{
    return role_is_time(track->term.role) && track->term.coverage < 0 &&
           counter_shows_sum(plan->series, &plan->counter, track);
}

/* A bar has its own clock. Elsewhere stamps come first, as their unit is sure, unless they show far less time
 * than a timer does: they were then put on buffered output. */
void plan_choose_clock(struct plan *plan)
{
    const struct series *series = plan->series;
    double longest = 0;
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *track = series->tracks[i];
        if (series->bar && track->term.role == ROLE_ELAPSED) {
            plan->clock = track;
            break;
        }
        if (series->bar || !plan_could_be_clock(plan, track) ||
            (plan->clock && 2 * track->known < plan->clock->known))
            continue;
        double span = span_of(plan, track);
        bool is_finer = plan->clock && longest < RUN_TICKS * plan->clock->resolution &&
                        track->resolution < plan->clock->resolution;
        if (!plan->clock || is_finer || (span > 2 * longest && span < 500 * longest)) {
            plan->clock = track;
            longest = span;
        }
    }
    plan->clock_scale = plan->clock ? scale_of_clock(plan->clock) : 1;
    plan->clock_is_elapsed =
        plan->clock && plan->clock->term.role != ROLE_CLOCK && !(plan->clock->last.value > 1e9);
}

bool plan_clock_suffices(const struct plan *plan)
{
    return plan->clock && plan->leaning != LEANS_TO_SPEED &&
           span_of(plan, plan->clock) >= RUN_TICKS * plan->clock->resolution * plan->clock_scale;
}
