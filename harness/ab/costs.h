/* One whole run, measured for a metric other than the speed. */
#pragma once

#include "harness/ab/trial.h"

/* Zero it for each round. */
struct cost_round {
    double seconds; /* of training in each run, where the metric needs training; INFINITY: all of it */
    double steps;   /* that the round's first run took */
};

/* The turn's work is the cost, so the paired test gives the change in the cost. It is NaN if the harness was
 * suspended during the run. Lowers *trained_seconds to the run's. */
bool cost_take_turn(struct trial *trial, struct cost_round *round, int side, struct turn *turn,
                    double *trained_seconds, struct error *err);
