/* What the paired test takes: the turns of two jobs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SIDE_A, SIDE_B, SIDES };

/* A whole run needs only the first two fields. */
struct turn {
    double work, seconds; /* of the timed part; both are positive */

    /* The steps between the job's previous turn and the timed part. The job was frozen during them, and a
     * sleep goes on in a frozen job. So alone they would have taken between `seconds` and `seconds +
     * frozen_seconds`. */
    struct lead_in {
        double work, seconds, frozen_seconds;
    } lead_in;

    /* The longest wait for a step line, in either part. */
    struct slowest_line {
        double work, seconds;
        double steps, last_step; /* that it covered, and the job's count of steps after it */
        bool in_lead_in;
    } slowest;
};

struct turn_pair {
    struct turn a, b;
    size_t start; /* which start of the two jobs; 0 for whole runs, where each pair has its own */
};
