/* What must be done before a planned run's own command starts. */
#pragma once

#include "harness/plan/plan.h"

bool setup_prepare_data(const struct planned_run *run, const struct prepare_options *options,
                        struct error *err);

/* `folder` is the plan's. */
bool setup_run_commands(const struct planned_run *run, const char *folder, struct error *err);

/* Looks for the run's program as execvp would from `folder`, so that a typing error leaves no failed run
 * behind. A run with set-up commands passes: they may make it. */
bool program_check(const struct planned_run *run, const char *folder, struct error *err);
