/* The record's config_hash. Histories store it, so the bytes that are hashed for a given run must not change.
 */
#pragma once

#include "harness/plan/plan.h"

/* `portable` is the run's timed job with its place forgotten (facts_forget_place). The caller frees the
 * result. */
char *config_hash(const struct planned_run *run, const struct job *portable);
