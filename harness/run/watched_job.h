/* One job from its start to its result, for `run` and `ab` alike: its output is saved and read, its use of
 * the machine is followed, and it is stopped when a limit says so. The caller drives it by polling, so it can
 * watch several at once. */
#pragma once

#include "harness/launch/node.h"
#include "harness/probe/probe_link.h"
#include "harness/run/run_options.h"
#include "harness/run/whole_lines.h"
#include "harness/telemetry/usage_watch.h"
#include "results/meter.h"
#include "stats/precision.h"

/* Borrowed until the job is finished. */
struct job_request {
    const struct planned_run *run;
    const struct job *job; /* the run's timed or profiling one */
    const char *folder;
    const char *log_path; /* NULL: the output is not saved */
    struct format_set *formats;
    struct run_options options;
    bool analysed;         /* TIPC's analyser gives ips, if the run has one */
    bool profilable;       /* its Python processes wait for the requests of profiling.h */
    bool exact_arrivals;   /* the caller times single steps: read at once, and look at the machine only in
                              pauses */
    double (*clock)(void); /* seconds that never go back, such as clock_monotonic */
};

/* Times are on the job's own clock, which starts when it does and stands still while it is paused or the
 * harness is suspended. */
struct watched_job {
    /* For reading. */
    struct job_request request;
    struct process_tree tree;
    struct meter meter;
    struct training_progress progress;
    double last_step_at;      /* when progress.steps_done last changed */
    double suspended_seconds; /* of the harness, as by Ctrl-Z; the job ran on unwatched */
    double time_limit;        /* INFINITY for none */
    double patience; /* without a sign of progress or, where the user gave no limit, without output */
    bool queued;     /* a remote job that has not begun: no limit applies yet */
    enum stop_reason stop_reason;
    struct error trouble; /* why it did not start, or why its log is not whole; else empty */

    /* The watcher's own. */
    struct run_result *result;
    double origin, paused_at; /* by request.clock; paused_at is NaN while it runs */
    double last_look, last_output, last_sign, first_reading, last_reading, longest_gap, next_sample;
    char *chunk;
    int log;
    struct whole_lines lines;
    struct node_line node;
    struct probe_link probe;
    struct usage_watch usage;
    struct gpu_watch *gpus;
    bool framework_sought;
    struct precision_rule precision;
};

/* What becomes known goes into *result. A job that cannot start is stopped at once, and is finished like any
 * other. *job must stay where it is. */
void watched_job_start(struct watched_job *job, const struct job_request *request, struct run_result *result);

/* Takes the output that is there, waiting at most `seconds` (which may be 0) for some, and applies the
 * limits. Returns whether the job goes on; if not, stop_reason says why. */
bool watched_job_poll(struct watched_job *job, double seconds);
double watched_job_seconds(const struct watched_job *job);

/* Pausing at a step's edge, which is safe with several ranks, on other machines and on a GPU:
 *
 *     watched_job_hold(job);
 *     watched_job_pause(job);
 *     ...
 *     watched_job_resume(job);
 *
 * A held job has every rank at the end of the same optimiser step, and its GPUs idle. So the change of
 * progress.counted from one hold to the next is exactly the work and the training time between them. The hold
 * comes after the step under way, or a later one, and after any evaluation before that. It can be had while
 * the probe hears every rank; when that ends, as it does with the job, the request lapses. */
bool watched_job_can_hold(const struct watched_job *job);

/* Polls until the job is held, and returns whether it is. */
bool watched_job_hold(struct watched_job *job);

/* Stops the job's clock and freezes every process of it on this machine, such as a held job's loader workers.
 * Resuming also ends a hold. The probe does not time a step that a freeze has cut in two. */
void watched_job_pause(struct watched_job *job);
void watched_job_resume(struct watched_job *job);

/* By its log, by the driver, or by the devices that it has opened. */
bool watched_job_uses_gpu(const struct watched_job *job);

/* Ends what is left of the job within the grace, completes the result and releases the rest. A job that still
 * ran counts as stopped because it was measured well enough. */
void watched_job_finish(struct watched_job *job);
