/* The options that every verb which runs benchmarks has. */
#pragma once

#include "harness/plan/plan.h"
#include "results/meter.h"
#include "results/tree.h"

/* Start from RUN_DEFAULTS. Times are seconds, and 0 turns a limit off. */
struct run_options {
    double precision;
    double min_time; /* with a precision */
    double max_time; /* negative if not given */
    long repeat;
    const char *target;
    const char *watch;
    double samples_per_epoch;
    double stall_timeout; /* negative if not given */
    double grace;
};

#define RUN_DEFAULTS                                                                                         \
    {                                                                                                        \
        .min_time = 10, .max_time = -1, .repeat = 1, .stall_timeout = -1, .grace = 10                        \
    }

/* For a struct run_options. */
extern const struct option_row run_option_rows[];

bool run_options_check(const struct run_options *options, struct error *err);

/* What holds for a whole sweep or night. */
struct session_options {
    bool resume;
    bool dry_run;
    bool quiet;
    long parallel; /* 0 counts as 1 */
    struct tree_options tree;
};

/* For the flags of a struct session_options. */
extern const struct option_row session_option_rows[];

/* What may differ between the benchmarks of a suite. */
struct benchmark_options {
    struct plan_options plan;
    struct run_options run;
};

/* The option groups for those two structs, at their offsets in a command's settings. `run` takes no config,
 * and so only COMMAND_OPTION_GROUPS. */
/* clang-format off */
#define COMMAND_OPTION_GROUPS(offset) \
    { "How to measure", run_option_rows, (offset) + offsetof(struct benchmark_options, run) }, \
    { NULL, profile_option_rows, (offset) + offsetof(struct benchmark_options, plan) }, \
    COMMAND_PLAN_OPTION_GROUPS((offset) + offsetof(struct benchmark_options, plan))
#define BENCHMARK_OPTION_GROUPS(offset) \
    COMMAND_OPTION_GROUPS(offset), \
    { "TIPC configs", dialect_option_rows, (offset) + offsetof(struct benchmark_options, plan) }
#define SESSION_OPTION_GROUPS(offset) \
    { "All the runs", session_option_rows, (offset) }, \
    { "Output", tree_option_rows, (offset) + offsetof(struct session_options, tree) }
/* clang-format on */

/* --target METRIC=VALUE. */
bool target_parse(const char *text, struct target *target, struct error *err);

/* Call after each line. Does nothing if there is no target. */
void target_look(struct target *target, const struct meter *meter, double seconds);
