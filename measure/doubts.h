/* The reasons to doubt a speed that hold whatever its source. */
#pragma once

#include "measure/measurement.h"

/* Adds a sentence for each to the evidence's warnings. `cards` is what the speed is for, or 0. */
void doubts_add(struct evidence *evidence, const struct timeline *timeline, const struct run_knowledge *known,
                double cards);
