/* A lap is a stretch of training between two samples, as work and seconds. Laps are what the statistics take.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct lap {
    double work, seconds;
    double step, loss;
};

/* Zero-initialise it. 32 bytes a lap, or 16 without keeps_steps. */
struct laps {
    double *work, *seconds;
    double *steps, *losses;
    size_t count, capacity;
    bool keeps_steps; /* or else steps and losses stay NULL */
};

/* A lap whose work or seconds are not finite and positive is left out. */
void laps_add(struct laps *laps, struct lap lap);

void laps_scale(struct laps *laps, double factor);

/* Merges neighbours among the laps before `end`, until each has `least_work`. */
void laps_merge_start(struct laps *laps, size_t end, double least_work);

void laps_free(struct laps *laps);

/* How a sample follows the one before. */
struct advance {
    double steps;       /* that it covers */
    double steps_since; /* since the sample before, over an epoch's edge too; NaN if unknown */
    double first_step;  /* 0 or 1: where this trainer starts to count */
    bool starts_over;   /* the first of a launch or of an epoch that counts its own steps */
    bool evaluated;     /* an evaluation lies between the two */
};
