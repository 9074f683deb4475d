/* Joins what a job's output shows with what the watcher saw of it. */
#pragma once

#include "harness/run/watched_job.h"

/* Sets the stop reason, the failure, the GPUs and the device of a result that has its measurement. */
void ending_judge(const struct watched_job *job, struct run_result *result);

/* For a run whose command was never tried: a signal came, or else `obstacle` says why. */
void ending_unstarted(const char *obstacle, struct run_result *result);
