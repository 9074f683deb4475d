/* A contender while it runs: its processes, and its output read as steps. */
#pragma once

#include "harness/ab/contender.h"
#include "harness/run/checkout_edit.h"
#include "harness/run/log_tail.h"
#include "harness/run/process_tree.h"
#include "harness/run/whole_lines.h"

/* The moment at which the job printed that this many steps were done. */
struct step_mark {
    double time, steps;
};

struct live_job {
    const struct contender *contender;
    struct process_tree tree;
    struct checkout_hold hold;
    struct whole_lines lines;
    struct reader *reader;
    struct log_tail tail;
    struct step_mark mark; /* the latest; steps is 0 before the first */
    double silence_limit;  /* how long it may run without a step line; 0 for ever */
    double waiting_since;
    bool started;
};

enum job_event {
    JOB_STEPPED,
    JOB_TIME_UP,
    JOB_ENDED, /* by itself, well or badly */
    JOB_STALLED,
    JOB_INTERRUPTED,
};

/* Makes the checkout's edits, runs the set-up commands and starts the job. On success, call live_job_finish.
 */
bool live_job_start(struct live_job *job, const struct contender *contender, double silence_limit,
                    struct error *err);

/* Reads until new step lines have come, and moves the mark. `deadline` is monotonic and may be INFINITY. */
enum job_event live_job_next(struct live_job *job, double deadline);

void live_job_freeze(struct live_job *job);

/* Lines that were printed just before the freeze are read first, so that they do not count as new. */
void live_job_thaw(struct live_job *job);

/* Whether none of its processes is running or ready to run at this instant. */
bool live_job_is_idle(const struct live_job *job);

/* As contender_unfreezable, by what the job has opened and printed so far. */
const char *live_job_unfreezable(const struct live_job *job);

/* The samples or tokens in one step, over all cards, and the unit of their rate; NaN if that is not sure. */
double live_job_step_work(const struct live_job *job, const char **unit);

/* Ends the job after its `last` event and releases it. Returns the record of its log, for the caller to
 * delete, or NULL, with the reason, if the job failed, stalled or ended without a step line. */
cJSON *live_job_finish(struct live_job *job, enum job_event last, struct error *err);
