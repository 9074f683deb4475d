#include "parsers/rows/name_index.h"

#include <string.h>

#include "base/memory.h"

/* FNV-1a. */
uint64_t name_hash(const char *name, size_t length)
{
    uint64_t hash = 14695981039346656037U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * 1099511628211U;
    return hash;
}

/* The slot that holds the name, or the empty one where it belongs. */
static uint32_t *slot_of(const struct name_index *index, const char *name, size_t length)
{
    length = strnlen(name, length);
    for (uint64_t hash = name_hash(name, length);; hash++) {
        uint32_t *slot = &index->slots[hash & (index->slot_count - 1)];
        const char *held = *slot ? index->names.items[*slot - 1] : NULL;
        if (!held || (strncmp(held, name, length) == 0 && !held[length]))
            return slot;
    }
}

long name_index_find(const struct name_index *index, const char *name, size_t length)
{
    return index->slot_count ? (long)*slot_of(index, name, length) - 1 : -1;
}

size_t name_index_add(struct name_index *index, const char *name, size_t length)
{
    strlist_add_owned(&index->names, xstrndup(name, length));
    size_t first = index->names.count - 1;
    if (2 * index->names.count > index->slot_count) {
        free(index->slots);
        index->slot_count = index->slot_count ? 4 * index->slot_count : 64;
        index->slots = xcalloc(index->slot_count, sizeof *index->slots);
        first = 0;
    }
    for (size_t i = first; i < index->names.count; i++)
        *slot_of(index, index->names.items[i], strlen(index->names.items[i])) = (uint32_t)i + 1;
    return index->names.count - 1;
}

void name_index_free(struct name_index *index)
{
    strlist_free(&index->names);
    free(index->slots);
}
