/* A speed: a value with its interval, unit, scope, cards and method. */
#pragma once

#include "measure/unit.h"
#include "stats/interval.h"

enum speed_method {
    SPEED_IPS,     /* a record's `ips`: TIPC's arithmetic, or whatever another program stored there */
    SPEED_STEADY,  /* work ÷ time after the warm-up of one run */
    SPEED_REPEATS, /* the mean of several runs' steady speeds; the interval is between the runs */
};

/* Unknown numbers are NaN. */
struct speed {
    struct interval interval;
    const struct unit *unit; /* NULL where the value is unknown */
    enum scope scope;
    double cards;
    enum speed_method method;
};
