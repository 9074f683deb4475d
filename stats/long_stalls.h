/* Stalls that last several step lines, such as saves. They are too rare to move a median, and so large that
 * they would make a mean very noisy. So the paired test takes them out of the turns and estimates their cost
 * separately (docs/methods.md). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "stats/turn.h"

/* The long stalls of one side. The cost is 0 if neither side has had one since the first third of its work,
 * since such stalls belong to the start. */
struct long_stalls {
    double cost, error; /* the logarithm of its time with them ÷ without, and the standard error of that */
    double freedom;     /* of that error, as for Student's t */
    double longest;     /* seconds */
    enum rhythm { RHYTHM_NONE, RHYTHM_STEPS, RHYTHM_CLOCK } rhythm;
};

/* Whether the other side's stalls cost less than a quarter of these. */
static inline bool long_stalls_stand_alone(const struct long_stalls *own, const struct long_stalls *other)
{
    return other->cost < own->cost / 4;
}

/* Shortens the turns that had one. `count` is at least 1. */
void long_stalls_take(struct turn_pair *pairs, size_t count, struct long_stalls found[SIDES]);
