/* The speed of one run: work ÷ time after a warm-up found from the data, with a 95% interval that allows for
 * correlated steps (docs/methods.md). Linear time, and under 1 MB beyond the input. */
#pragma once

#include <stdbool.h>

#include "base/strlist.h"

/* Borrowed arrays, one element a reading. Every element is finite and positive. */
struct steady_input {
    const double *seconds;
    const double *work; /* NULL: 1 for each reading */
    size_t count;
    bool fixed_warmup; /* drop exactly `warmup` readings instead of looking for the warm-up */
    size_t warmup;
};

enum steady_shape {
    STEADY_TOO_FEW, /* too few readings to tell: there is no interval, and `settled` is unknown */
    STEADY_LEVEL,
    STEADY_DRIFT,
    STEADY_LEVEL_CHANGE,
    STEADY_WANDER, /* between levels that last for a good part of the run */
};

/* Slow readings that come back at regular distances, such as checkpoints. They count in the speed. */
struct stalls {
    size_t count;   /* after the warm-up; 0 if there are none */
    double period;  /* in readings */
    double seconds; /* that one stall adds, on average */
    double share;   /* of the time after the warm-up, in [0, 1) */
};

struct steady {
    double value;     /* work a second; NaN if no reading is left */
    double low, high; /* NaN with too few readings */
    size_t warmup;    /* readings dropped */
    bool settled;     /* shape is STEADY_LEVEL */
    enum steady_shape shape;
    double change;    /* drift or level change: the speed at the end ÷ the speed at the start - 1 */
    size_t change_at; /* level change: the first reading of the new level, from 0 */
    struct stalls stalls;
};

struct steady steady_estimate(const struct steady_input *input);

/* Adds a sentence if the run did not settle. */
void steady_warnings(const struct steady *steady, struct strlist *warnings);
