/* One printed speed and what stood beside it. */
#pragma once

#include "parsers/matcher.h"

struct reading {
    const struct match *match;
    double value[STEP_FIELD_COUNT]; /* NaN where the line has none */
    double rate;                    /* the speed as work a second; NaN on a counted line */
    double arrival;
    double evaluated_at; /* the stamp at which an evaluation since the reading before ended; else NaN */
    bool after_launch;   /* the log has announced a launch since the reading before */
    bool after_pause;
    bool bare; /* nobody will ask for its step and loss */
};

/* How a reading follows the one before. */
struct advance {
    double steps;       /* that it covers */
    double steps_since; /* since the reading before, over an epoch's edge too; NaN if unknown */
    double first_step;  /* 0 or 1: where this trainer starts to count */
    bool starts_over;   /* the first of a launch or of an epoch that counts its own steps */
};
