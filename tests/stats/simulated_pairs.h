/* Seeded A/B tests in slices on a machine with a bursty neighbour, for the tests and for bench/statistics.c.
 */
#pragma once

#include "base/random.h"
#include "stats/paired.h"

/* Delays of one job, or of the machine. Zeros: none. */
struct stall_model {
    double seconds;
    double every_steps, every_seconds; /* one of the two; seconds are by the wall clock */
    bool at_random;                    /* that often on average */
    bool asleep;                       /* it goes on while the job is frozen */
};

struct pair_model {
    double change; /* of B's speed, as a share */
    double margin;
    double seconds; /* as --time; 0 for its default */
    double burst;   /* how many times as long a step takes while the neighbour runs */
    double wander;  /* the deviation of each job's own slow noise */
    struct stall_model stalls[SIDES];
    double freeze_seconds, freezes; /* the machine stops for up to this long, so many times in 30 s */
    double start_spread;            /* the deviation of one job's speed from start to start */
    double startup_seconds;         /* of each job */
    double extend_to;               /* as --extend-to */
};

/* The change in all work ÷ all time, for jobs that run alone on that machine. */
double pair_true_change(const struct pair_model *model);

struct paired_result simulate_pair(const struct pair_model *model, struct random *random,
                                   double *seconds_used);
