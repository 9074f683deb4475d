/* The two kinds of config. Each gives the runs of the planner's config, or the data sets that it needs. */
#pragma once

#include "harness/plan/common/planner.h"

bool tipc_plan(struct planner *planner, const char *spec, struct error *err);
bool tipc_datasets(struct planner *planner, struct planned_dataset **datasets, size_t *count,
                   struct error *err);
bool yaml_plan(struct planner *planner, const char *spec, struct error *err);
bool yaml_datasets(struct planner *planner, struct planned_dataset **datasets, size_t *count,
                   struct error *err);
