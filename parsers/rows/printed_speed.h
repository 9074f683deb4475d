/* Which of a series' tracks is its speed, and whether the count and the clock bear it out. */
#pragma once

#include "parsers/rows/plan.h"

/* Needs the plan's counter, clock and sizes. The plan's coverage stays COVERS_COUNT where the clock is to
 * time the steps. */
void plan_choose_speed(const struct ledger *ledger, struct plan *plan);
