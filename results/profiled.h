/* Where a run's result meets its profile (docs/why.md). */
#pragma once

#include "profile/profile.h"
#include "profile/sampled_process.h"
#include "results/run_result.h"

/* Of a profiling run that printed its layers' times: one stretch, which is its mean step. NULL without any.
 */
struct profile *profile_of_layers(const struct run_result *run);

/* The FLOPs that those layers state. */
struct step_flops flops_of_layers(const struct run_result *run);

/* Adds what a timed run shows of the job: its work a step, packages and settings. `variables` are the
 * environment's that bear on the speed. */
void profile_add_facts(struct profile *profile, const struct run_result *timed,
                       const struct strlist *variables);

/* Sets timed->efficiency from a profiling run's count and the timed run's speed. `peak_tflops` is 0 unless
 * the user gave it. */
void efficiency_find(struct run_result *timed, const struct step_flops *flops, double peak_tflops);
