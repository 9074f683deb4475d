/* One profile for programs. */
#pragma once

#include "base/json.h"
#include "profile/breakdown.h"

/* What `why --json` prints. */
cJSON *breakdown_json(const struct breakdown *breakdown);

/* Its first fields, which a summary has too: steps, step_ms, gpu, phases, rank, ranks and slow_rank. */
cJSON *breakdown_outline(const struct breakdown *breakdown);
