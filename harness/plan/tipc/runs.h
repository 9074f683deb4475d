/* The runs of a TIPC config: its sweep, the refusals, and each run's settings from the dialect. */
#pragma once

#include "harness/plan/common/planner.h"

bool tipc_plan(struct planner *planner, const char *file, const struct buf *text, const char *spec,
               struct error *err);
bool tipc_datasets(struct planner *planner, const char *file, const struct buf *text,
                   struct planned_dataset **datasets, size_t *count, struct error *err);
