#include "parsers/rows/clock.h"

/* A clock's rounding must be small beside the run: stamps in whole seconds have to cover 40 s. */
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

static double first_known(const struct track *track)
{
    size_t row = 0;
    while (row + 1 < track->length && isnan(track_at(track, row)))
        row++;
    return track_at(track, row);
}

/* A spreadsheet counts the days since 1900, and these are the years 2015 to 2050. A clock that counts the
 * seconds since the machine started may show the same numbers. */
static bool may_count_days(const struct track *track)
{
    double last = track->last.value;
    return track->term.role == ROLE_CLOCK && !track->term.scale && last > 42000 && last < 55000 &&
           fabs(last - first_known(track)) < 100;
}

static bool has_other_timing(const struct series *series)
{
    for (size_t i = 0; i < series->track_count; i++) {
        enum role role = series->tracks[i]->term.role;
        if (role >= ROLE_RATE && role <= ROLE_CLOCK && !may_count_days(series->tracks[i]))
            return true;
    }
    return false;
}

/* "14:05" may be a timer's minutes and seconds, or a time of day. A timer would have started near zero. */
static bool may_be_time_of_day(const struct plan *plan)
{
    enum { MINUTES_OF_A_DAY = 24 * 60, START_UP_SECONDS = 60, START_UP_ROWS = 5 };
    const struct track *clock = plan->clock;
    if (plan->series->bar || !clock->last.has_one_colon || clock->last.value >= MINUTES_OF_A_DAY)
        return false;
    return first_known(clock) >
           START_UP_SECONDS + START_UP_ROWS * span_of(plan, clock) / (double)clock->known;
}

const char *plan_doubt_of_clock(const struct plan *plan)
{
    if (!plan->clock || series_track(plan->series, COLUMN_ARRIVAL, false))
        return NULL;
    if (may_count_days(plan->clock))
        return "the time stamps may be seconds or a spreadsheet's numbers of days; save them as dates with a "
               "time";
    if (may_be_time_of_day(plan))
        return "the times may be hours and minutes, or minutes and seconds; print them as hh:mm:ss";
    return NULL;
}

bool plan_could_be_clock(const struct plan *plan, const struct track *track)
{
    if (may_count_days(track) && has_other_timing(plan->series))
        return false;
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
