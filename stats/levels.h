/* Is a series, on its newest night, below its norm? (docs/gate.md) The values are logarithms, higher is
 * better, and there is one a night. The answer depends on nothing else, so it can be given again later. */
#pragma once

#include "stats/change_points.h"
#include "stats/noise_pool.h"

/* Nights that it takes to judge a series, and to make a rise the norm. */
enum { LEVEL_LEAST_NIGHTS = 5 };

struct level_rules {
    double least_change;
    double false_alarms;             /* the chance that a quiet night of this series is called worse */
    double first_night_false_alarms; /* the same or more, for the test of the newest night alone */
    const struct noise_pool *pool;
    struct common_noise common; /* of that pool */
    /* A one-night drop proves nothing if more than this share of nights had one like it. */
    double stray_share;
    double deepest_stray;  /* unless it is deeper than this */
    const bool *confirmed; /* for each night: a rerun agreed with it */
    size_t accepted;       /* the nights up to the one whose level a person accepted as the norm; or 0 */
};

enum level_state { LEVEL_TOO_FEW, LEVEL_SAME, LEVEL_WORSE, LEVEL_BETTER };

/* Its figures are NaN with too few nights. */
struct level_verdict {
    enum level_state state;
    double norm, noise;
    size_t norm_nights;
    double detectable; /* the drop that one night shows 9 times in 10; infinite if none would */
    double level;      /* the newest level if worse or better, else the newest value */
    size_t since;      /* worse or better: the first night away from the norm */
    bool is_new;       /* worse, and the night before was not */

    /* For LEVEL_SAME: reasons to doubt it. */
    bool strayed;  /* the newest night is far off, but such single nights have often come back */
    bool unproven; /* the newest nights are well below the norm, but too few to be sure */
};

/* For count > 0. `points` are the change points of the values. */
struct level_verdict level_judge(const double *values, size_t count, const struct change_points *points,
                                 const struct level_rules *rules);
