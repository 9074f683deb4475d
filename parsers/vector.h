/* The loops that touch every byte of a log: AVX2 where the processor has it, plain C elsewhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that must be readable after a shape. */
enum { VECTOR_PADDING = 40 };

/* The first byte of a no-break space in UTF-8, and of a few other characters. */
#define NO_BREAK_LEAD '\xc2'

struct byte_loops {
    /* The first byte below a space that is no tab, the first NO_BREAK_LEAD, or `end`. */
    const char *(*find_control)(const char *text, const char *end);

    /* Writes the text's shape, which has '0' for every digit, and returns a hash of that. */
    uint64_t (*write_shape)(char *shape, const char *text, size_t length);

    /* Whether write_shape would give this shape. It is much the quicker. */
    bool (*has_shape)(const char *text, const char *shape, size_t length);
};

extern const struct byte_loops plain_byte_loops;

const struct byte_loops *fastest_byte_loops(void);
