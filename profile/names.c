#include "profile/names.h"

#include <uthash.h>

#include "base/memory.h"

#undef uthash_malloc
#define uthash_malloc xmalloc

struct name {
    UT_hash_handle hh;
    uint32_t number;
    char text[];
};

/* NOLINTNEXTLINE(readability-function-cognitive-complexity): the branches are those of uthash's macros */
uint32_t names_add(struct names *names, const void *bytes, size_t length)
{
    struct name *name = NULL;
    HASH_FIND(hh, names->table, bytes, length, name);
    if (name)
        return name->number;
    name = xcalloc(1, sizeof *name + length + 1);
    memcpy(name->text, bytes, length);
    name->number = (uint32_t)names->count;
    names->items = array_grow(names->items, names->count, sizeof(struct name *));
    names->items[names->count++] = name;
    HASH_ADD_KEYPTR(hh, names->table, name->text, length, name);
    return name->number;
}

const char *names_text(const struct names *names, uint32_t number)
{
    return names->items[number]->text;
}

void names_free(struct names *names)
{
    HASH_CLEAR(hh, names->table);
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (struct names){ 0 };
}
