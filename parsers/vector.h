/* The loops that touch every byte of a log: AVX2 where the processor has it, plain C elsewhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that must be readable after the text given to mark_triples. */
enum { VECTOR_PADDING = 40 };

/* The first byte of a no-break space in UTF-8, and of a few other characters. */
#define NO_BREAK_LEAD '\xc2'

/* Eight sets of byte triples, one a bit, looked up by nibble as in Hyperscan's "Teddy": a triple is in a set
 * if the entries of all its six nibbles have that bit. */
struct triple_sets {
    uint8_t low[3][16];
    uint8_t high[3][16];
};

struct byte_loops {
    /* The first byte below a space that is no tab, the first NO_BREAK_LEAD, or `end`. */
    const char *(*find_control)(const char *text, const char *end);

    /* Writes the text's shape, which has '0' for every digit, and returns a hash of that. */
    uint64_t (*write_shape)(char *shape, const char *text, size_t length);

    /* Bit i is set if the triple at text + i is in any of the sets, for i below 32. */
    uint32_t (*mark_triples)(const struct triple_sets *sets, const char *text);
};

extern const struct byte_loops plain_byte_loops;

const struct byte_loops *fastest_byte_loops(void);
