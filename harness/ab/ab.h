/* Is B faster than A? Runs two contenders in turns until that is clear or the time is up (docs/ab.md).
 *
 * A turn is either a slice, a few steps of one job while the other is frozen (slices.c), or a whole run
 * (rounds.c). A turn of A and the turn of B next to it meet the same load, and are compared as a pair. */
#pragma once

#include "harness/ab/contender.h"
#include "harness/ab/metric.h"
#include "profile/causes.h"
#include "stats/paired.h"

/* Start from AB_DEFAULTS. A negative time is derived from the others. */
struct ab_options {
    int metric; /* an enum ab_metric */
    const char *target;
    double time, extend_to;
    double margin;
    bool rounds, slices;
    double slice, warmup, round_time, stall_timeout;
    long seed; /* negative: unpredictable */
    bool quiet;
    struct plan_options plan;
};

#define AB_DEFAULTS                                                                                          \
    {                                                                                                        \
        .time = -1, .margin = 0.02, .slice = 0.04, .warmup = -1, .round_time = -1, .stall_timeout = -1,      \
        .seed = -1                                                                                           \
    }

/* For a struct ab_options; its `plan` has PLAN_OPTION_GROUPS. */
extern const struct option_row ab_option_rows[];
bool ab_options_check(const struct ab_options *options, struct error *err);

enum ab_method { AB_SLICES, AB_ROUNDS };

struct ab_outcome {
    enum ab_metric metric;
    struct paired_result result; /* its speeds and changes are of the metric, and "slower" means worse */
    enum ab_method method;
    char *rounds_reason; /* why rounds were used unasked, or NULL */
    const char *against; /* A's commit, where it ran in a worktree; borrowed */
    char *doubt;         /* why the sides may have run the same code, or NULL */
    bool stopped_early;
    size_t starts; /* of each job */
    double seconds;
    const struct unit *unit; /* of the result's speeds; NULL if there are none */
    struct step_work {
        double amount;
        const struct unit *unit; /* of a speed in this kind of work */
    } step_work[SIDES];
    /* NULL and empty unless the speeds differ. The profile of a job that could not be profiled has only its
     * facts, and no stretches. */
    struct profile *profiles[SIDES];
    struct causes causes; /* from A to B */
    struct strlist warnings;
    double trained_seconds; /* the longest that both jobs have trained in one start */
    int failed_side;        /* where ab_run fails: the side that is to blame, or SIDES for neither */
    bool too_slow;          /* that side failed by running out of time */
};

/* `pivot` is 0, except for bisect: the verdict then says whether B's change lies below or above it. A caught
 * signal ends the test with what it has. Call ab_outcome_free whatever the result. */
bool ab_run(const struct contender contenders[SIDES], const struct ab_options *options, double pivot,
            struct ab_outcome *outcome, struct error *err);
void ab_outcome_free(struct ab_outcome *outcome);

/* The samples or tokens in a side's mean step; NaN unless those are what was compared. */
double ab_step_work(const struct ab_outcome *outcome, size_t side);

/* How long that step takes; NaN if that is unknown, or the metric is not the speed. */
double ab_step_ms(const struct ab_outcome *outcome, size_t side);
