/* What the level of a run does over time. `levels` are logarithms of seconds per work (see cells_levels), and
 * positions count in them. */
#pragma once

#include "stats/steady.h"

struct level_split {
    size_t at;         /* the first value of the later part; 0 if there is no split */
    double difference; /* the earlier part's mean less the later part's */
};

/* The split into two levels, between `first` and `last`, that leaves the least squared error. */
struct level_split shape_best_split(const double *levels, size_t count, size_t first, size_t last);

struct shape {
    enum steady_shape kind;
    double change; /* in speed, as a share */
    size_t at;     /* of a level change */
};

/* For at least 10 values after the warm-up. */
struct shape shape_of(const double *levels, size_t count);
