#include "parsers/files/known_rows.h"

#include <string.h>
#include <uthash.h>

#include "base/memory.h"
#include "base/random.h"

struct known_row {
    uint64_t fingerprint;
    bool may_recur;
    UT_hash_handle hh;
};

static uint64_t mix(uint64_t seed, double number)
{
    struct random random;
    memcpy(&random.state, &number, sizeof number);
    random.state ^= seed;
    return random_below(&random, UINT64_MAX);
}

/* A sum over the cells, since a writer that adds a column may also put the others in a new order. */
static uint64_t fingerprint_of(const struct row *row)
{
    uint64_t sum = mix(mix(row->phase, row->step), row->time);
    for (size_t i = 0; i < row->count; i++)
        sum += mix(mix(0, row->cells[i].column), row->cells[i].value);
    return sum;
}

// NOLINTBEGIN(readability-function-cognitive-complexity,clang-analyzer-unix.Malloc): uthash's macros
bool known_rows_add(struct known_rows *known, const struct row *row, bool may_recur)
{
    uint64_t fingerprint = fingerprint_of(row);
    struct known_row *entry;
    HASH_FIND(hh, known->table, &fingerprint, sizeof fingerprint, entry);
    if (entry)
        return false;
    entry = xmalloc(sizeof *entry);
    *entry = (struct known_row){ fingerprint, may_recur };
    HASH_ADD(hh, known->table, fingerprint, sizeof fingerprint, entry);
    return true;
}

void known_rows_forget(struct known_rows *known, bool only_recurring)
{
    for (struct known_row *entry = known->table, *next; entry; entry = next) {
        next = entry->hh.next;
        if (entry->may_recur || !only_recurring) {
            HASH_DEL(known->table, entry);
            free(entry);
        }
    }
}
// NOLINTEND(readability-function-cognitive-complexity,clang-analyzer-unix.Malloc)
