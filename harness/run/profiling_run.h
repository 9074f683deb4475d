/* What a profiling run adds to the result of the timed run that follows it (docs/why.md). */
#pragma once

#include "harness/run/watched_job.h"

/* Start from profiling_run_new. */
struct profiling_run {
    const struct planned_run *planned;
    struct run_result result;
    struct profile *profile;
    struct step_flops flops;
    bool was_tried, lacks_python; /* for a profile from the inside */
    struct strlist warnings;
};

struct profiling_run profiling_run_new(const struct planned_run *planned);

/* Call it after each poll of the job. Once that trains, this profiles it and saves its traces in the tree.
 * Returns whether the job is to go on. */
bool profiling_run_look(struct profiling_run *run, struct watched_job *job, const char *root);

/* Once the job is finished. `folder` is where it ran. */
void profiling_run_finish(struct profiling_run *run, const char *folder);

/* Completes a timed run's result, which then borrows the profile. Does nothing if there was no profiling run.
 */
void profiling_run_apply(struct profiling_run *run, struct run_result *timed);
void profiling_run_free(struct profiling_run *run);
