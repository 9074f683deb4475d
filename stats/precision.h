/* When to stop a run that was asked for a precision (docs/methods.md). */
#pragma once

#include "stats/steady.h"

/* Set the first two fields and zero the rest. The greatest duration is the caller's time limit. */
struct precision_rule {
    double target;        /* half the interval's width, as a share of the value: 0.01 for 1% */
    double least_seconds; /* of training */
    size_t last_look;     /* the count of readings then */
    int good_looks;       /* the latest in a row that were settled and precise enough */
};

/* Whether to stop, given all readings of the `seconds` trained so far. It looks at them ever more rarely, so
 * ask after every reading. The rule pays for its repeated looks by stopping late, so the interval to report
 * is steady_estimate's own, over all the readings that the run gave. */
bool precision_reached(struct precision_rule *rule, const struct steady_input *input, double seconds);
