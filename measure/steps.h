/* The speed and loss of one run, step by step. */
#pragma once

#include <stddef.h>

enum { STEP_SERIES_LIMIT = 500 };

struct step_point {
    size_t reading; /* position among all the run's readings: those below steady.warmup are the warm-up */
    double step;    /* the trainer's own count */
    double speed;   /* in steady.unit */
    double loss;
};

/* Zero-initialise it. */
struct step_series {
    struct step_point *points;
    size_t count;
};

/* Appends the next reading. NaN stands for what the log does not give. */
void step_series_add(struct step_series *series, double step, double speed, double loss);

/* Fills *thinned with at most STEP_SERIES_LIMIT points. The first readings and the last one are kept as they
 * are; a point between them has its own step and loss, and the speed of all the readings since the point
 * before. Runs of different lengths keep the same steps. */
void step_series_thin(const struct step_series *series, struct step_series *thinned);

enum { MILESTONE_COUNT = 4 };

struct milestone {
    double step, loss;
};

/* The loss at the first reading past each of the last powers of two of the step, latest first. Runs that stop
 * at different steps still share some of these. Returns how many it filled. */
size_t step_series_milestones(const struct step_series *series, struct milestone milestones[MILESTONE_COUNT]);

void step_series_free(struct step_series *series);
