/* Numbers names in the order in which they are added, and finds them again by hash. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

/* Zero-initialise it. */
struct name_index {
    struct strlist names;
    uint32_t *slots; /* 1 + a name's number, or 0 */
    size_t slot_count;
};

uint64_t name_hash(const char *name, size_t length);

/* The name's number, or -1. A name ends at its first NUL. */
long name_index_find(const struct name_index *index, const char *name, size_t length);

/* Copies a name that is not there yet, and returns its number. */
size_t name_index_add(struct name_index *index, const char *name, size_t length);

void name_index_free(struct name_index *index);
