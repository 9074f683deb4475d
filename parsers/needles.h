/* Finds which of many literals a line holds, in one pass for the short ones and one for the long. All digits
 * count as the same. */
#pragma once

#include "parsers/vector.h"

enum { NEEDLE_LEAST_LENGTH = 2 };

struct needle;

/* Zero-initialise it. */
struct needles {
    struct needle *items;
    size_t count;
    struct triple_sets sets;
    float frequency[128], shares[8]; /* for choosing the triples and their sets */
    bool *triples;   /* by the hash of a pair and the byte after it: whether a needle may have them */
    uint32_t *first; /* by the same hash: 1 + the position of a needle, or 0 */

    uint64_t *grams;      /* a bit by the hash of a few bytes: whether a long needle is filed under them */
    uint32_t *first_long; /* as `first`, by the top of that hash */
};

void needles_add(struct needles *needles, const char *text, size_t owner);

/* Sets bit `owner` of `found` for each needle in a shape (vector.h), which is followed by VECTOR_PADDING
 * readable bytes. Returns whether there was any. */
bool needles_find(const struct needles *needles, const struct byte_loops *loops, const char *shape,
                  size_t length, uint64_t *found);

void needles_free(struct needles *needles);
