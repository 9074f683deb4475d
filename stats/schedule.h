/* How a test in slices spends its time: first on one long start of each job, which gets as far as their
 * stalls, and then on brief ones, which average out what differs between starts (docs/methods.md). Times
 * are seconds since the first slice. */
#pragma once

#include "stats/paired.h"

enum { SCHEDULE_DEFAULT_SECONDS = 60 };

struct schedule {
    double time;                  /* when the test ends */
    double long_until, long_most; /* when the long start ends, and the latest that it may be put off to */
    bool may_grow;                /* putting it off adds to `time` */
    double restart_most;          /* the most seconds of `time` that one restart may use up */
    double restart_seconds;       /* what the latest restart used up */
    double least_brief;           /* a brief start is measured for at least these seconds */
    double brief_until;
    size_t pairs_due; /* this start goes on until the test has so many pairs */
};

enum schedule_step { SCHEDULE_GO_ON, SCHEDULE_RESTART, SCHEDULE_CLEAR };

struct schedule schedule_new(double time, bool may_grow);

/* Call it when both jobs have started again, which took `seconds`. Returns how many of those do not count
 * towards the time, so that a slow start-up leaves time to measure. `now` still includes them. */
double schedule_restarted(struct schedule *schedule, const struct paired_test *test, double now,
                          double seconds);

/* Call it after each pair. With SCHEDULE_CLEAR the test may stop, and *result is set. */
enum schedule_step schedule_next(struct schedule *schedule, struct paired_test *test, double now,
                                 struct paired_result *result);

/* Call it when the time is up. If the test is too noisy, this adds time, at most `spare` seconds, and returns
 * true. It serves rounds too. */
bool schedule_add_overtime(struct schedule *schedule, const struct paired_test *test, double now,
                           double spare);
