/* The runs of a YAML config (docs/configs.md): its command, filled from each combination of its matrix. */
#pragma once

#include "harness/plan/common/planner.h"

bool yaml_plan(struct planner *planner, const char *file, const struct buf *text, const char *spec,
               struct error *err);
bool yaml_datasets(struct planner *planner, const char *file, const struct buf *text,
                   struct planned_dataset **datasets, size_t *count, struct error *err);
