/* Carving one block of memory into arrays. With no block it only counts, so the code that lays memory out
 * also tells how much is needed. */
#pragma once

#include <stddef.h>

enum { CACHE_LINE = 64 };

struct arena {
    char *block;
    size_t used; /* stops growing at an impossible size instead of wrapping around */
};

/* Starts on a cache line, and has a spare one after it for kernels that overrun by part of a vector. */
void *arena_take(struct arena *arena, size_t count, size_t size);

static inline float *arena_floats(struct arena *arena, size_t count)
{
    return arena_take(arena, count, sizeof(float));
}

/* A table of the offsets 0, step, 2 * step and so on, as struct product takes them. */
size_t *arena_steps(struct arena *arena, size_t count, size_t step);

/* A stride for rows of `floats`, in whole vectors. Rows that lie a multiple of four cache lines apart would
 * compete for the same few sets of the cache, so such a stride gets one line more. */
size_t spread_stride(size_t floats, size_t lanes);

static inline size_t divide_up(size_t value, size_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple)
{
    return divide_up(value, multiple) * multiple;
}

static inline size_t min_size(size_t left, size_t right)
{
    return left < right ? left : right;
}

static inline size_t max_size(size_t left, size_t right)
{
    return left > right ? left : right;
}
