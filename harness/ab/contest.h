/* One comparison of A and B, by slices or by rounds. This is what the two methods share: the statistical
 * test, the clock, the random numbers, and starting and ending a job. */
#pragma once

#include "base/random.h"
#include "harness/ab/ab.h"
#include "harness/ab/settling.h"
#include "harness/run/checkout_edit.h"
#include "harness/run/watched_job.h"
#include "stats/schedule.h"

struct contest {
    const struct contender *contenders;
    struct ab_options options; /* with the default times filled in */
    struct paired_test test;
    struct random random;
    struct ab_outcome *outcome;
    struct explaining *explaining; /* whoever runs a method sets it */
    bool is_concluded;
    double began;        /* of the measuring, monotonic; NaN before that */
    double overtime_end; /* monotonic; start-ups count, since this may come out of a night's budget */
    double last_pair_at; /* monotonic */
    double next_progress;
    struct schedule schedule; /* rounds use only its time */
    bool start_is_brief;      /* the long start is over; see stats/schedule.h */
    bool wants_restart;
    uint32_t hash_seed; /* of this start, for both sides */
    struct settling settling[SIDES];
    double least_warmup;     /* of later starts */
    bool chooses_round_time; /* the user gave none */
};

enum contest_end {
    CONTEST_DONE,
    CONTEST_FAILED,       /* the error says why */
    CONTEST_NEEDS_ROUNDS, /* slices cannot measure these jobs; the error says why */
};

struct contest contest_new(const struct contender contenders[SIDES], const struct ab_options *options,
                           enum ab_method method, double pivot, struct ab_outcome *outcome);

/* Call it before each start of the two jobs. */
void contest_next_start(struct contest *contest);
void contest_draw_hash_seed(struct contest *contest);
double contest_warmup_seconds(const struct contest *contest, int side);

/* Starts the clock, unless it runs already. */
void contest_begin(struct contest *contest);
void contest_add(struct contest *contest, struct turn_pair pair);

/* Whether the answer is clear, the time is up or a signal came. A noisy test is given its overtime here. */
bool contest_is_over(struct contest *contest);

/* Ends the test with the pairs that it has. */
void contest_run_out_of_time(struct contest *contest);

/* Puts the result into the outcome, once. The contest is over from then on. */
void contest_conclude(struct contest *contest);

/* Concludes it and frees the test. Its options, random numbers and outcome can still be used. */
void contest_finish(struct contest *contest);

/* Adds the warning to the outcome unless it is there already. Takes over the text. */
void contest_warn_once(struct contest *contest, char *warning);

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

/* Stores the work of the side's step in the outcome. Call it before side_run_finish. */
void contest_note_step_work(struct contest *contest, int side, const struct side_run *run);

/* From its first step line to its latest. */
double side_run_trained_seconds(const struct side_run *run);

/* After side_run_finish: whether a time limit or the stall timeout ended it. */
bool side_run_timed_out(const struct side_run *run);

/* Makes the checkout's edits, runs the set-up commands and starts the job. On success, call side_run_finish.
 */
bool side_run_start(struct side_run *run, const struct contest *contest, int side, struct error *err);

/* The same for the contender's profiling job. */
bool side_run_start_profiling(struct side_run *run, const struct contest *contest, int side,
                              struct error *err);

/* Polls until more steps are done (true), or until the job stops or its clock shows `deadline`. */
bool side_run_await_step(struct side_run *run, double deadline);

/* Ends the job, and fails where `run` would, except for a job whose steps were too few for a speed. Free
 * run->result afterwards. */
bool side_run_finish(struct side_run *run, struct error *err);

enum contest_end slices_run(struct contest *contest, struct error *err);
enum contest_end rounds_run(struct contest *contest, struct error *err);
