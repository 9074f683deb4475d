/* Profiles of a made-up job, as a live one gives them: stacks with lines, operators, and workers. */
#pragma once

#include "base/random.h"
#include "profile/profile.h"

/* A step takes 50 ms. Zero-initialised, nothing is changed. Times are milliseconds a step. */
struct simulated_job {
    double product;   /* more in the matrix products, which take 35 */
    double copy;      /* in a new operator */
    double python;    /* more in a function that calls no operator */
    double optimizer; /* more, spread over eight operators */
    double transform; /* more in a worker's function, on top of 20 */
    double waiting;   /* more for data */
    double package;   /* more in the library function that the worker's one calls */
    int checkpoint;   /* 40 ms every so many steps */
    int moved_lines;
    double slowed;    /* a busy machine makes everything longer by this share, */
    double bursts;    /* and by up to this share more for some steps at a time */
    double less_work; /* the share of the batch that is taken away */
};

struct profile *simulate_job(struct simulated_job job, size_t steps, struct random *random);
