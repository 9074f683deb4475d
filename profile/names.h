/* Numbers byte strings from 0 in the order in which they are first seen, and keeps one copy of each.
 * Zero-initialise it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NO_NAME UINT32_MAX

struct names {
    struct name **items;
    size_t count;
    struct name *table;
};

uint32_t names_add(struct names *names, const void *bytes, size_t length);

/* NUL-terminated, and valid until names_free. */
const char *names_text(const struct names *names, uint32_t number);

void names_free(struct names *names);
