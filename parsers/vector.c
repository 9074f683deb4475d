#include "parsers/vector.h"

#include <string.h>

static const uint64_t golden = 0x9e3779b97f4a7c15U;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * golden;
    return hash ^ (hash >> 32);
}

static const char *plain_find_control(const char *text, const char *end)
{
    while (text < end && ((unsigned char)*text >= ' ' || *text == '\t') && *text != NO_BREAK_LEAD)
        text++;
    return text;
}

static char shape_of(char byte)
{
    return (char)(byte >= '0' && byte <= '9' ? '0' : byte);
}

static uint64_t plain_write_shape(char *shape, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        shape[i] = shape_of(text[i]);
    uint64_t hash = length;
    for (size_t i = 0; i < length; i += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, shape + i, length - i < sizeof word ? length - i : sizeof word);
        hash = mix(hash, word);
    }
    return hash;
}

static bool plain_has_shape(const char *text, const char *shape, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (shape_of(text[i]) != shape[i])
            return false;
    return true;
}

const struct byte_loops plain_byte_loops = { plain_find_control, plain_write_shape, plain_has_shape };

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

AVX2 static __m256i load(const char *text)
{
    return _mm256_loadu_si256((const __m256i *)text);
}

AVX2 static __m256i at_most(__m256i bytes, char limit)
{
    return _mm256_cmpeq_epi8(_mm256_min_epu8(bytes, _mm256_set1_epi8(limit)), bytes);
}

AVX2 static const char *avx2_find_control(const char *text, const char *end)
{
    for (; end - text >= 32; text += 32) {
        __m256i bytes = load(text);
        __m256i tabs = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\t'));
        __m256i leads = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(NO_BREAK_LEAD));
        __m256i controls = _mm256_andnot_si256(tabs, at_most(bytes, ' ' - 1));
        unsigned found = (unsigned)_mm256_movemask_epi8(_mm256_or_si256(controls, leads));
        if (found)
            return text + __builtin_ctz(found);
    }
    return plain_find_control(text, end);
}

AVX2 static __m256i add_to_shape(__m256i sum, char *shape, const char *text)
{
    __m256i bytes = load(text);
    __m256i values = _mm256_sub_epi8(bytes, _mm256_set1_epi8('0'));
    bytes = _mm256_sub_epi8(bytes, _mm256_and_si256(values, at_most(values, 9)));
    _mm256_storeu_si256((__m256i *)shape, bytes);
    return _mm256_add_epi64(_mm256_add_epi64(sum, bytes), _mm256_slli_epi64(sum, 3));
}

AVX2 static uint64_t avx2_write_shape(char *shape, const char *text, size_t length)
{
    if (length < 32)
        return plain_write_shape(shape, text, length);
    __m256i sum = _mm256_setzero_si256();
    for (size_t i = 0; i + 32 < length; i += 32)
        sum = add_to_shape(sum, shape + i, text + i);
    sum = add_to_shape(sum, shape + length - 32, text + length - 32);

    uint64_t lanes[4];
    memcpy(lanes, &sum, sizeof lanes);
    return mix(mix(length, lanes[0]) + mix(1, lanes[1]), mix(2, lanes[2]) + 3 * mix(3, lanes[3]));
}

/* Zero where the text fits the shape. The digits are the bytes whose XOR with '0' is at most 9. */
AVX2 static __m256i misfits(const char *text, const char *shape)
{
    __m256i wanted = load(shape);
    __m256i leeway = _mm256_and_si256(_mm256_cmpeq_epi8(wanted, _mm256_set1_epi8('0')), _mm256_set1_epi8(9));
    return _mm256_subs_epu8(_mm256_xor_si256(load(text), wanted), leeway);
}

AVX2 static bool avx2_has_shape(const char *text, const char *shape, size_t length)
{
    if (length < 32)
        return plain_has_shape(text, shape, length);
    size_t last = length - 32;
    __m256i any = misfits(text + last, shape + last);
    for (size_t i = 0; i < last; i += 32)
        any = _mm256_or_si256(any, misfits(text + i, shape + i));
    return _mm256_testz_si256(any, any);
}
#endif

const struct byte_loops *fastest_byte_loops(void)
{
#ifdef __x86_64__
    static const struct byte_loops avx2 = { avx2_find_control, avx2_write_shape, avx2_has_shape };
    if (__builtin_cpu_supports("avx2"))
        return &avx2;
#endif
    return &plain_byte_loops;
}
