/* What many series say together about their noise, where one alone has too few nights to say it: how much a
 * night resembles the night before, and how often a single night drops and comes back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The noise of long ago says little about tonight's. */
enum { NOISE_NIGHTS = 60 };

/* Zero-initialise it. */
struct noise_pool {
    double *correlations, *log_variances; /* of the series that have noise */
    size_t series_count;
    double chance_spread; /* the sum of the variances that log_variances have by chance alone */
    size_t nights;        /* over all those series */
    size_t longest;       /* the nights of the longest series */
    struct dip *dips;
    size_t dip_count;
};

/* `values` and `least_change` are as level_judge takes them. */
void noise_pool_add(struct noise_pool *pool, const double *values, size_t count, double least_change);

/* All zero where the series show nothing for sure. */
struct common_noise {
    double correlation; /* between neighbouring nights */
    double variance;    /* of the typical series */
    double freedom;     /* the degrees of freedom that it is worth: more, the more alike the series are */
};

struct common_noise noise_pool_common(const struct noise_pool *pool);

/* Whether more than `share` of the recent nights had, in some series, a dip like this one that did not last.
 * The depth is in standard deviations, and negative for a peak. */
bool noise_pool_often_dips(const struct noise_pool *pool, double depth, double share);

void noise_pool_free(struct noise_pool *pool);
