/* Student's test between the earlier and the later values of a stretch, at any position in constant time. */
#pragma once

#include "stats/noise_pool.h"

/* Values with their running sums. Zero-initialise it, and set what is known of the noise. */
struct stretch {
    struct stretch_entry *entries; /* [i] has value i, and the sums of the values before it */
    size_t count;
    double origin; /* subtracted from each value, so that the sums of squares keep their digits */

    struct common_noise common;
    double borrowed_variance; /* from before the stretch, for as long as it has few values of its own */
    double borrowed_freedom;
};

struct stretch_entry {
    double value;
    size_t position; /* the caller's */
    double sum, squares, products;
};

void stretch_add(struct stretch *stretch, double value, size_t position);

/* Takes out the values [from, to). */
void stretch_cut(struct stretch *stretch, size_t from, size_t to);
double stretch_mean(const struct stretch *stretch, size_t from, size_t to);
void stretch_free(struct stretch *stretch);

struct stretch_test {
    size_t at, end; /* [0, at) against [at, end) */
    double before, after;
    double noise_before; /* a standard deviation */
    double t;            /* positive where `after` is higher */
    double freedom;
};

/* For 0 < at < end <= count. */
struct stretch_test stretch_split(const struct stretch *stretch, size_t at, size_t end);

/* The same with no allowance for correlation. */
struct stretch_test stretch_split_independent(const struct stretch *stretch, size_t at, size_t end);

/* One-sided: the chance of so large a difference in this direction. */
double split_p_value(const struct stretch_test *split);
