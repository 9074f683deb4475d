/* Is a series, on its newest night, below its norm? (docs/gate.md) The values are logarithms, higher is
 * better, and there is one a night. The answer depends on nothing else, so it can be given again later. */
#pragma once

#include "stats/change_points.h"
#include "stats/noise_pool.h"

/* Nights that it takes to make a norm. */
enum { LEVEL_LEAST_NIGHTS = 5 };

/* A quarter of the speed, as a difference of logarithms. */
static const double level_deep_change = 0.29;

struct level_rules {
    double least_change;
    double false_alarms; /* the chance that a quiet night of this series is called worse */
    struct common_noise common;
    size_t accepted; /* the level that this many nights end in is the norm; 0 if nobody has said so */
};

enum level_state { LEVEL_TOO_FEW, LEVEL_SAME, LEVEL_WORSE, LEVEL_BETTER };

struct level_verdict {
    enum level_state state;
    double norm, noise; /* NaN until there are enough nights for a norm */
    size_t norm_nights;
    double level; /* the new level if worse or better, else the newest value */
    size_t since; /* worse or better: the first night away from the norm */
};

/* For count > 0. `points` are the change points of the values, or of a longer series that starts with them.
 */
struct level_verdict level_judge(const double *values, size_t count, const struct change_points *points,
                                 const struct level_rules *rules);
