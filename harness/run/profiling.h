/* Profiling a watched job that was started as `profilable` (docs/why.md):
 *
 *     profiling_begin(job);
 *     profiling_train(job, (struct training_span){ 2, 8, 300, 30 });
 *     profiling_end(job);
 *     profiler_take_profiles(job->probe.profiler, ...);
 *
 * Its steps are slower from then on, so none of them may count in a speed. */
#pragma once

#include "harness/run/watched_job.h"

/* The first steps allocate, tune and compile, and are never profiled. */
enum { PROFILING_FIRST_STEPS = 2 };

/* Whether the job has a Python process that the profiler got into. The rest needs that. */
bool profiling_is_possible(const struct watched_job *job);

void profiling_begin(struct watched_job *job);

/* Training goes on for both the least time and the least steps, unless it reaches the most of either. */
struct training_span {
    double least_seconds, least_steps, most_steps, most_seconds;
};

bool training_span_is_over(struct training_span span, double seconds, double steps);

/* Lets the job train, up to the end of a step. Returns whether the job goes on. */
bool profiling_train(struct watched_job *job, struct training_span span);

/* Lets the job run until all its processes have answered, or have long been silent. */
void profiling_end(struct watched_job *job);

/* All of the above for a job that has just been started, with its own warm-up, which is profiled too since
 * the job may be short. It adds nothing where the job cannot be profiled. `trouble` is as for
 * profiler_take_profiles. */
void profiling_take(struct watched_job *job, struct training_span span, struct script_alias script,
                    struct profile_turns *turns, struct error *trouble);

/* Has the framework count the FLOPs of the next few steps. The job may have just been started. */
struct step_flops profiling_count_flops(struct watched_job *job, bool may_uncompile, struct error *trouble);
