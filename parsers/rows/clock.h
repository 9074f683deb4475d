/* Which of a series' tracks is its clock: time stamps, or a time that only grows. */
#pragma once

#include "parsers/rows/plan.h"

/* Needs the plan's counter. */
void plan_choose_clock(struct plan *plan);

bool plan_could_be_clock(const struct plan *plan, const struct track *track);

/* Whether the clock is fine enough to time the run without any printed speed. */
bool plan_clock_suffices(const struct plan *plan);

/* Why the unit of the plan's clock is unsure; NULL if it is not. */
const char *plan_doubt_of_clock(const struct plan *plan);
