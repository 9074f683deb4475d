/* The vector type that the kernels are written in. The build gives KERNEL_SET, LANES and REGISTERS for each
 * instruction set; without them this is the baseline, which every processor of the architecture runs. */
#pragma once

#include <string.h>

#include "trainer/cpu/arena.h"
#include "trainer/cpu/kernels.h"

#ifndef KERNEL_SET
#define KERNEL_SET baseline
#define LANES 4
#if defined __aarch64__
#define KERNEL_SET_NAME "neon"
#define REGISTERS 32
#else
#define REGISTERS 16
#endif
#endif

#define PASTE_NOW(name, set) name##_##set
#define PASTE(name, set) PASTE_NOW(name, set)
#define KERNEL(name) PASTE(name, KERNEL_SET)
#define DECLARE_KERNEL(name) name##_kernel KERNEL(name);
FOR_EACH_KERNEL(DECLARE_KERNEL)

/* A function marked TEMPLATE is copied into each caller, where constant arguments fix its loop counts.
 * unrolled_for then turns its small arrays into registers. */
#define TEMPLATE static inline __attribute__((always_inline))
#ifdef __clang__
#define unrolled_for(...) _Pragma("clang loop unroll(full)") for (__VA_ARGS__)
#else
#define unrolled_for(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)
#endif

typedef float vec __attribute__((vector_size(LANES * 4)));
typedef int32_t ivec __attribute__((vector_size(LANES * 4)));
typedef uint32_t uvec __attribute__((vector_size(LANES * 4)));
typedef float unaligned_vec __attribute__((vector_size(LANES * 4), aligned(4)));
typedef int32_t unaligned_ivec __attribute__((vector_size(LANES * 4), aligned(4)));

/* multiply keeps TILE_ROWS x PANEL_VECTORS sums in registers. That is three quarters of them, and leaves room
 * for a row of B's panel and a value of A. */
enum { PANEL_VECTORS = REGISTERS / 8, PANEL = PANEL_VECTORS * LANES };

TEMPLATE vec load(const float *from)
{
    return *(const unaligned_vec *)from;
}

TEMPLATE void store(float *to, vec value)
{
    *(unaligned_vec *)to = value;
}

TEMPLATE vec splat(float value)
{
    return value - (vec){ 0 };
}

/* A mask is what comparing vectors gives: all ones in the lanes where it holds. */
TEMPLATE vec keep(ivec mask, vec value)
{
    return (vec)(mask & (ivec)value);
}

TEMPLATE vec choose(ivec mask, vec chosen, vec otherwise)
{
    return (vec)((mask & (ivec)chosen) | (~mask & (ivec)otherwise));
}
