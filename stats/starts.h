/* Two starts of one program differ for good, so the paired test averages over starts (docs/methods.md). */
#pragma once

#include <stddef.h>

#include "stats/turn.h"

/* Of the logarithms of B's speed ÷ A's. */
struct start_average {
    size_t starts;
    double value;          /* unset for one start */
    double error, freedom; /* as for Student's t; for one start, only the part that its pairs cannot show */
};

/* `logs` has a value for each pair. The pairs of one start are neighbours, and `count` is at least 1. */
struct start_average starts_average(const struct turn_pair *pairs, const double *logs, size_t count);
