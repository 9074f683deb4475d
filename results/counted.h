/* Joining what the probe counted with what the log shows. The count gives the speed; the log still gives the
 * loss, the failure and the readings (docs/probe.md). */
#pragma once

#include "results/meter.h"

struct training_progress counted_progress(const struct meter *meter, struct training_progress log);

/* Replaces the log's speed in result->measurement, unless the count is of no use: then a warning says why. */
void counted_join(const struct meter *meter, struct run_result *result);
