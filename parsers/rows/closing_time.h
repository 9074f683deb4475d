/* A line such as "Training complete in 12m 3s" times the epochs before it, where nothing else does. */
#pragma once

#include "parsers/rows/plan.h"

/* Makes that time the plan's speed, if its series is such a line. Returns whether it did. */
bool plan_take_closing_time(const struct ledger *ledger, struct plan *plan);
