/* Groups a profile's steps into a few consecutive blocks, for judging their spread. Neighbouring steps meet
 * the same load, so they would understate it, while the means of blocks are nearly independent. Work that
 * comes every few steps also falls into each block alike. */
#pragma once

#include "profile/profile.h"

enum { MOST_BLOCKS = 16 };

struct blocks {
    size_t count;
    int *of_stretch; /* -1 for a stretch that is no whole step */
    double steps[MOST_BLOCKS];
    double all_steps;
};

/* Up to `most` blocks. The caller frees of_stretch. */
struct blocks blocks_of(const struct profile *profile, size_t most);

/* Adds the place's seconds, times `weight`, to the sum of each block. */
void blocks_add_place(const struct blocks *blocks, const struct tree_place *place, double weight,
                      double *sums);

/* A place's own seconds in all stretches together. */
double place_seconds(const struct tree_place *place);
