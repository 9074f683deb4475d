#include "stats/schedule.h"

#include <math.h>

/* The long start takes LONG_SHARE of the time. While it is unclear whose its stalls are, it is prolonged: up
 * to MOST_LONG_SHARE of a time that the user fixed, or else up to MOST_GROWN_LONG_SHARE, and the test grows
 * with it. */
static const double LONG_SHARE = 0.5, MOST_LONG_SHARE = 0.75, MOST_GROWN_LONG_SHARE = 2;

/* A restart and the slices after it each take at most this share, so two brief starts always fit. */
static const double RESTART_SHARE = 0.125;

/* A brief start is measured for as long as its restart took, but at least for these seconds and pairs. */
static const double LEAST_BRIEF_SECONDS = 1;
enum { LEAST_BRIEF_PAIRS = 5 };

/* A job's first seconds do not show its stalls, nor the end of a long warm-up. */
static const double FIRST_LOOK_SECONDS = 10, FIRST_LOOK_SHARE = 0.25;

/* During the long start, the test stops early only if its verdict would survive a stall of this length in the
 * next step. */
static const double NEXT_STALL_SECONDS = 2;

/* Overtime comes in parts of this share of the time so far. Every part ends in a look at the result, and few
 * looks keep the interval honest. A part is not begun with less than LEAST_OVERTIME_SHARE. */
static const double OVERTIME_SHARE = 0.75, LEAST_OVERTIME_SHARE = 0.1;

struct schedule schedule_new(double time, bool may_grow)
{
    return (struct schedule){ .time = time,
                              .long_until = LONG_SHARE * time,
                              .long_most = (may_grow ? MOST_GROWN_LONG_SHARE : MOST_LONG_SHARE) * time,
                              .may_grow = may_grow,
                              .restart_most = RESTART_SHARE * time,
                              .least_brief = LEAST_BRIEF_SECONDS,
                              .pairs_due = LEAST_BRIEF_PAIRS };
}

static double brief_seconds(const struct schedule *schedule)
{
    return fmin(schedule->restart_most, fmax(schedule->least_brief, schedule->restart_seconds));
}

double schedule_restarted(struct schedule *schedule, const struct paired_test *test, double now,
                          double seconds)
{
    schedule->restart_seconds = fmin(seconds, schedule->restart_most);
    double uncounted = seconds - schedule->restart_seconds;
    schedule->brief_until = now - uncounted + brief_seconds(schedule);
    schedule->pairs_due = test->count + LEAST_BRIEF_PAIRS;
    return uncounted;
}

static bool prolong(struct schedule *schedule, const struct paired_test *test)
{
    if (schedule->long_until >= schedule->long_most || !paired_stalls_are_open(test))
        return false;
    double more = fmin(schedule->long_until, schedule->long_most - schedule->long_until);
    schedule->long_until += more;
    schedule->time += schedule->may_grow ? more : 0;
    return true;
}

enum schedule_step schedule_next(struct schedule *schedule, struct paired_test *test, double now,
                                 struct paired_result *result)
{
    bool may_end = test->count >= schedule->pairs_due;
    if (!test->long_count && may_end && now >= schedule->long_until && !prolong(schedule, test)) {
        paired_end_long_starts(test);
        schedule->brief_until = now;
    }
    if (!test->long_count) {
        double unseen = NEXT_STALL_SECONDS / (NEXT_STALL_SECONDS + now / SIDES);
        bool may_look = now >= fmin(FIRST_LOOK_SECONDS, FIRST_LOOK_SHARE * schedule->time);
        return may_look && paired_stop_early(test, unseen, result) ? SCHEDULE_CLEAR : SCHEDULE_GO_ON;
    }
    if (!may_end || now < schedule->brief_until)
        return SCHEDULE_GO_ON;
    if (paired_stop_early(test, 0, result))
        return SCHEDULE_CLEAR;
    bool another_fits = now + schedule->restart_seconds + brief_seconds(schedule) / 2 < schedule->time;
    if (!another_fits)
        schedule->brief_until = INFINITY;
    return another_fits ? SCHEDULE_RESTART : SCHEDULE_GO_ON;
}

bool schedule_add_overtime(struct schedule *schedule, const struct paired_test *test, double now,
                           double spare)
{
    if (spare < LEAST_OVERTIME_SHARE * now || !paired_is_too_noisy(test))
        return false;
    schedule->time = now + fmin(spare, OVERTIME_SHARE * now);
    /* The starts grow with the test, so that less of it goes into restarting. */
    schedule->restart_most = schedule->least_brief = RESTART_SHARE * schedule->time;
    schedule->brief_until = now + schedule->least_brief;
    return true;
}
