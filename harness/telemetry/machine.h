/* What a job runs on: this machine, the variables that bear on speed, and its framework. */
#pragma once

#include "harness/run/processes.h"
#include "results/run_result.h"

/* Whether the machine has the device files of an accelerator that NVML does not cover. */
bool machine_has_other_accelerator(void);

/* Whether one of these processes has opened a GPU or another accelerator. */
bool accelerator_is_open(const struct pid_list *members);

struct machine machine_describe(void);

/* The job's variables that bear on its speed, as NAME=VALUE. `added` and `removed` are the job's changes to
 * our own variables. */
struct strlist job_tuning_variables(const struct strlist *added, const struct strlist *removed);

/* The value that a job with those changes sees, or NULL. */
const char *job_variable(const char *name, const struct strlist *added, const struct strlist *removed);

/* The job's framework and its version, read from its memory map, so it is the copy that really runs, whatever
 * environment the job chose. All zeros if there is none. */
struct framework framework_identify(const struct pid_list *members);
