/* Vectors to and from tensors that are stored in 32 or 16 bits. Narrowing rounds to the nearest, ties to
 * even. */
#pragma once

#include "trainer/cpu/kernels/vector.h"

typedef uint16_t hvec __attribute__((vector_size(LANES * 2), aligned(2), may_alias));

#if defined __F16C__ && LANES >= 8
#include <immintrin.h>

union octets {
    vec whole;
    __m256 parts[LANES / 8];
};

TEMPLATE vec load_fp16(const uint16_t *from)
{
    union octets value;
    unrolled_for (size_t i = 0; i < LANES / 8; i++)
        value.parts[i] = _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + 8 * i)));
#if LANES == 16 && (defined __clang__ || __GNUC__ >= 12)
    /* Joins the halves in registers; through the union, GCC joins them in memory. */
    return __builtin_shufflevector(value.parts[0], value.parts[1], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12,
                                   13, 14, 15);
#else
    return value.whole;
#endif
}

TEMPLATE void store_fp16(uint16_t *to, vec whole)
{
    union octets value = { whole };
    unrolled_for (size_t i = 0; i < LANES / 8; i++)
        _mm_storeu_si128((void *)(to + 8 * i), _mm256_cvtps_ph(value.parts[i], _MM_FROUND_TO_NEAREST_INT));
}

#elif defined __aarch64__ && LANES == 4
#include <arm_neon.h>

TEMPLATE vec load_fp16(const uint16_t *from)
{
    return (vec)vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

TEMPLATE void store_fp16(uint16_t *to, vec value)
{
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32((float32x4_t)value)));
}

#else
/* fp16 has 13 bits less of mantissa, and an exponent bias that is 112 smaller. */
enum {
    DROPPED_BITS = 13,
    REBIAS = 112 << 23,
    FP16_INFINITY = 0x7c00,
    FP16_NAN = 0x7e00,
    FP16_NORMAL = 0x400
};

TEMPLATE vec load_fp16(const uint16_t *from)
{
    uvec bits = __builtin_convertvector(*(const hvec *)from, uvec);
    ivec size = (ivec)(bits & 0x7fff);
    ivec normal = (size << DROPPED_BITS) + REBIAS + ((size >= FP16_INFINITY) & REBIAS);
    vec value = choose(size < FP16_NORMAL, __builtin_convertvector(size, vec) * 0x1p-24F, (vec)normal);
    return (vec)((uvec)value | (bits >> 15 << 31));
}

TEMPLATE void store_fp16(uint16_t *to, vec value)
{
    uvec bits = (uvec)value & 0x7fffffff;
    vec size = (vec)bits;
    uvec normal = (bits - REBIAS + 0xfff + (bits >> DROPPED_BITS & 1)) >> DROPPED_BITS;
    /* Floats near 0.5 lie 2^-24 apart, as fp16's subnormals do. So adding 0.5 rounds the value to one of
     * those, and leaves its bits in the mantissa. */
    uvec subnormal = (uvec)(size + 0.5F) - (uvec)splat(0.5F);
    uvec special = FP16_INFINITY | ((uvec)(bits > 0x7f800000) & FP16_NAN);
    vec half = choose(size < 0x1p16F, choose(size < 0x1p-14F, (vec)subnormal, (vec)normal), (vec)special);
    *(hvec *)to = __builtin_convertvector((uvec)half | ((uvec)value >> 31 << 15), hvec);
}
#endif

TEMPLATE vec load_stored(const void *tensor, size_t index, enum precision precision)
{
    if (precision == PRECISION_FP32)
        return load((const float *)tensor + index);
    const uint16_t *from = (const uint16_t *)tensor + index;
    if (precision == PRECISION_FP16)
        return load_fp16(from);
    return (vec)(__builtin_convertvector(*(const hvec *)from, uvec) << 16);
}

TEMPLATE void store_stored(void *tensor, size_t index, vec value, enum precision precision)
{
    uvec bits = (uvec)value;
    if (precision == PRECISION_FP32)
        store((float *)tensor + index, value);
    else if (precision == PRECISION_FP16)
        store_fp16((uint16_t *)tensor + index, value);
    else
        *(hvec *)((uint16_t *)tensor + index) =
            __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, hvec);
}

/* Stores only the first `lanes`. */
TEMPLATE void store_lanes(void *tensor, size_t index, vec value, enum precision precision, size_t lanes)
{
    if (lanes == LANES) {
        store_stored(tensor, index, value, precision);
        return;
    }
    vec whole;
    size_t size = precision == PRECISION_FP32 ? 4 : 2;
    store_stored(&whole, 0, value, precision);
    memcpy((char *)tensor + index * size, &whole, lanes * size);
}
