/* Which values dropout keeps. It is a pure function of the seed, step, layer and position, so a mask needs no
 * memory and is the same for any back end and thread count. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define DROPOUT_FUNCTION static inline __host__ __device__
#else
#define DROPOUT_FUNCTION static inline
#endif

/* MurmurHash3's finaliser, in place, for a uint32_t or a vector of them. */
#define DROPOUT_MIX(bits)                                                                                    \
    ((bits) ^= (bits) >> 16, (bits) *= 0x85ebca6bU, (bits) ^= (bits) >> 13, (bits) *= 0xc2b2ae35U,           \
     (bits) ^= (bits) >> 16)

/* Positions are multiplied by this before the key is mixed in. Otherwise two similar keys would give the same
 * mask, with its positions swapped about. */
#define DROPOUT_STRIDE 0x9e3779b9U

DROPOUT_FUNCTION uint32_t dropout_mix(uint32_t bits)
{
    return DROPOUT_MIX(bits);
}

/* `step` counts the back end's compute_gradients calls from 0; `layer` is a position in the graph. */
DROPOUT_FUNCTION uint32_t dropout_key(uint64_t seed, uint64_t step, uint32_t layer)
{
    uint32_t key = dropout_mix((uint32_t)seed + dropout_mix((uint32_t)(seed >> 32) + DROPOUT_STRIDE));
    return dropout_mix(dropout_mix(key + (uint32_t)step) + layer);
}

/* For a rate below 1. */
DROPOUT_FUNCTION uint32_t dropout_threshold(double rate)
{
    return (uint32_t)(rate * 4294967296.0);
}

/* `position` is the value's place in the whole channels-last batch. */
DROPOUT_FUNCTION bool dropout_keeps(uint32_t key, uint32_t position, uint32_t threshold)
{
    return dropout_mix((position * DROPOUT_STRIDE) ^ key) >= threshold;
}
