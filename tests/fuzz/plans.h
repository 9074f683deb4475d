/* For the targets whose input ends in a plan. Planning starts nothing. */
#pragma once

#include "harness/plan/plan.h"

/* Plans and prints one run of the config, or its sweep, as `variant` decides. */
void check_plan(const char *config, const char *dialect, size_t variant);
