/* Finds which of many literals a line holds, in one pass. All digits count as the same. */
#pragma once

#include "parsers/vector.h"

enum { NEEDLE_LEAST_LENGTH = 2 };

struct needle;

/* Zero-initialise it. */
struct needles {
    struct needle *items;
    size_t count;
    uint64_t *misses;  /* by the hash of a pair of bytes: a byte for each place, with a bit for each group */
    uint32_t *first;   /* by the hash of a key: 1 + the position of a needle, or 0 */
    uint64_t at_start; /* the misses that keep a key from starting before the line */
};

void needles_add(struct needles *needles, const char *text, size_t owner);

/* Sets bit `owner` of `found` for each needle in a shape (vector.h), which is followed by VECTOR_PADDING
 * readable bytes. Returns whether there was any. */
bool needles_find(const struct needles *needles, const char *shape, size_t length, uint64_t *found);

void needles_free(struct needles *needles);
