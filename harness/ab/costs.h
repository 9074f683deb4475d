/* One whole run, measured for a metric other than the speed. */
#pragma once

#include "harness/ab/contest.h"

/* Zero it for each round. */
struct cost_round {
    double seconds; /* of training in each run, where the metric needs training; INFINITY: all of it */
    double steps;   /* that the round's first run took */
};

/* Runs one side once. The cost is stored as the turn's work, in a turn of one second, so that the test of
 * speeds gives the change in the cost. It is NaN if the harness was suspended meanwhile. If the run trained
 * for less than *trained_seconds, that is lowered. */
bool cost_take_turn(struct contest *contest, struct cost_round *round, int side, struct turn *turn,
                    double *trained_seconds, struct error *err);
