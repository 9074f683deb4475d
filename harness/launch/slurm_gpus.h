/* A Slurm job's GPUs: asking for them, and keeping its tasks to as many as the run counts. */
#pragma once

#include "harness/launch/launcher.h"

/* Adds srun's option for GPUs, if the job needs one. */
void slurm_request_gpus(const struct launch *launch, const struct job *job, struct strlist *words);

/* Slurm replaces CUDA_VISIBLE_DEVICES in each task, by all the GPUs of its step or by nothing. This wraps the
 * job's command so that it is set again there. */
void slurm_confine_gpus(const struct launch *launch, struct job *job);
