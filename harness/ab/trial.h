/* One trial of A against B, and what its two methods share: the test, the clock, the dice and the jobs. */
#pragma once

#include "base/random.h"
#include "harness/ab/ab.h"
#include "harness/ab/settling.h"
#include "harness/run/checkout_edit.h"
#include "harness/run/watched_job.h"
#include "stats/schedule.h"

struct trial {
    const struct contender *contenders;
    struct ab_options options; /* with no time left to derive */
    struct paired_test test;
    struct random random;
    struct ab_outcome *outcome;
    struct explaining *explaining; /* whoever runs a method sets it */
    bool is_concluded;
    double began;        /* of the measuring, monotonic; NaN before that */
    double last_pair_at; /* monotonic */
    double next_progress;
    struct schedule schedule; /* rounds use only its time */
    bool start_is_brief, wants_restart;
    uint32_t hash_seed; /* of this start, for both sides */
    struct settling settling[SIDES];
    double least_warmup;     /* of later starts */
    bool chooses_round_time; /* the user gave none */
};

enum trial_end {
    TRIAL_DONE,
    TRIAL_FAILED,       /* the error says why */
    TRIAL_NEEDS_ROUNDS, /* slices cannot measure these jobs; the error says why */
};

struct trial trial_new(const struct contender contenders[SIDES], const struct ab_options *options,
                       enum ab_method method, double pivot, struct ab_outcome *outcome);

/* Call it before each start of the two jobs. */
void trial_next_start(struct trial *trial);
double trial_warmup_seconds(const struct trial *trial, int side);

/* Starts the clock, unless it runs already. */
void trial_begin(struct trial *trial);
void trial_add(struct trial *trial, struct pair pair);

/* Whether the answer is clear, the time is up or a signal came. */
bool trial_is_over(const struct trial *trial);

/* Puts the result into the outcome, once. The trial is over from then on. */
void trial_conclude(struct trial *trial);

/* Concludes and releases it. Its options, dice and outcome stay of use. */
void trial_finish(struct trial *trial);

/* `reason` says why the contender cannot be frozen, or is NULL. With --slices it is only warned of. */
bool trial_allows_slices(const struct ab_options *options, const struct contender *contender,
                         const char *reason, struct ab_outcome *outcome, struct error *err);

/* One start of a contender. */
struct side_run {
    const struct contender *contender; /* NULL until it has started */
    struct checkout_hold hold;
    struct job command; /* the planned one, but with variables of its own */
    struct watched_job job;
    struct run_result result;
    double first_step_at; /* on the job's clock */
    bool had_python;      /* after side_run_finish: it could have been profiled */
};

/* Before side_run_finish. */
void trial_note_step_work(struct trial *trial, int side, const struct side_run *run);

/* From its first step line to its latest. */
double side_run_trained_seconds(const struct side_run *run);

/* After side_run_finish: whether a time limit or the stall timeout ended it. */
bool side_run_timed_out(const struct side_run *run);

/* Makes the checkout's edits, runs the set-up commands and starts the job. On success, call side_run_finish.
 */
bool side_run_start(struct side_run *run, const struct trial *trial, int side, struct error *err);

/* The same for the contender's profiling job. */
bool side_run_start_profiling(struct side_run *run, const struct trial *trial, int side, struct error *err);

/* Polls until more steps are done (true), or until the job stops or its clock shows `deadline`. */
bool side_run_await_step(struct side_run *run, double deadline);

/* Ends the job, and fails where `run` would, except for a job whose steps were too few for a speed. Free
 * run->result afterwards. */
bool side_run_finish(struct side_run *run, struct error *err);

enum trial_end slices_run(struct trial *trial, struct error *err);
enum trial_end rounds_run(struct trial *trial, struct error *err);
