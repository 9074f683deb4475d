/* The noise of a series around any of its nights, in constant time: how far the nights scatter about their
 * levels, and how much each resembles the one before. */
#pragma once

#include "stats/change_points.h"
#include "stats/noise_pool.h"

struct night_sums {
    struct running_sums *before; /* [i] is over the nights before i */
    struct common_noise common;
};

/* `values` have no spikes. */
struct night_sums night_sums_of(const double *values, size_t count, const struct change_points *points,
                                struct common_noise common);
void night_sums_free(struct night_sums *sums);

struct night_noise {
    double deviation; /* of one night */
    double correlation;
    double freedom; /* for Student's t */
};

/* Of the last nights before `end`. A level begins at each change point, and at each of `starts` too. */
struct night_noise night_noise_before(const struct night_sums *sums, size_t end, const size_t *starts,
                                      size_t start_count);

/* The standard error of the difference between the means of two runs of nights. */
double night_noise_error(const struct night_noise *noise, size_t nights, size_t other_nights);
