/* A shift-or search over pairs of bytes, the method of Hyperscan's "FDR".
 *
 * Each needle has a key, its rarest few bytes, and belongs to one of eight groups by the key's length. A
 * table has a word of misses for each pair of bytes. The word has a byte for each place in a key, and there a
 * group's bit is set if none of its keys has the pair at that place. The misses of a line's pairs are laid
 * over each other, each shifted by one place. Where a bit stays clear a key of that group may end, and only
 * there are needles compared with the line. */

#include "parsers/needles.h"

#include <string.h>

#include "base/memory.h"

enum { GROUPS = 8, LONG_GROUPS = 4, PAIR_SLOTS = 1 << 13, KEY_BITS = 12 };

/* Every key's last pair is at this place. The byte above it is spare, so that two pairs take one test. */
enum { LAST_PLACE = 6 };

static const size_t key_lengths[GROUPS] = { 2, 3, 4, 6, 8, 8, 8, 8 };

struct needle {
    char *shape;
    size_t length;
    size_t key_end; /* within the shape */
    size_t owner;
    uint32_t next; /* 1 + the position of the next needle whose key has the same hash, or 0 */
};

/* One load and a mask, since it is done for every byte. The bits that remain tell small letters apart. */
static size_t pair_slot(const char *pair)
{
    uint16_t both;
    memcpy(&both, pair, sizeof both);
    return both % PAIR_SLOTS;
}

static size_t key_slot(const char *key, size_t length)
{
    uint64_t word = 0;
    for (size_t i = 0; i < length; i++)
        word = word << 8 | (unsigned char)key[i];
    return (size_t)(word * 0x9e3779b97f4a7c15U >> (64 - KEY_BITS));
}

static uint64_t place_bit(size_t group, size_t pairs_after)
{
    return UINT64_C(1) << (8 * (LAST_PLACE - pairs_after) + group);
}

/* The places before a short key stay clear, so that anything may stand there. */
static uint64_t all_misses(void)
{
    uint64_t misses = 0;
    for (size_t group = 0; group < GROUPS; group++)
        for (size_t after = 0; after + 1 < key_lengths[group]; after++)
            misses |= place_bit(group, after);
    return misses;
}

/* A group lets through every mixture of its keys' pairs, so the many long needles are spread over several. */
static size_t group_of(const struct needle *needle)
{
    size_t group = GROUPS - 1;
    while (key_lengths[group] > needle->length)
        group--;
    return group == GROUPS - 1 ? group - key_slot(needle->shape, needle->length) % LONG_GROUPS : group;
}

/* Higher for a key that ordinary lines are less likely to have: one with unusual bytes, or across two words.
 */
static int rarity(const char *key, size_t length)
{
    int sum = length > 4 && memchr(key + 2, ' ', length - 4) ? 3 : 0;
    for (size_t i = 0; i < length; i++)
        sum += strchr(" 0etaoinsr", key[i]) ? 0 : key[i] >= 'a' && key[i] <= 'z' ? 1 : 2;
    return sum;
}

static const char *rarest_key(const struct needle *needle, size_t length)
{
    const char *rarest = needle->shape;
    for (size_t at = 1; at + length <= needle->length; at++)
        if (rarity(needle->shape + at, length) > rarity(rarest, length))
            rarest = needle->shape + at;
    return rarest;
}

void needles_add(struct needles *needles, const char *text, size_t owner)
{
    if (!needles->count) {
        needles->first = xcalloc(1 << KEY_BITS, sizeof *needles->first);
        needles->misses = xcalloc(PAIR_SLOTS, sizeof *needles->misses);
        needles->at_start = all_misses();
        for (size_t i = 0; i < PAIR_SLOTS; i++)
            needles->misses[i] = needles->at_start;
    }
    struct needle *needle = ARRAY_PUSH(needles->items, needles->count);
    *needle = (struct needle){ .shape = xstrdup(text), .length = strlen(text), .owner = owner };
    plain_byte_loops.write_shape(needle->shape, text, needle->length);

    size_t group = group_of(needle), key_length = key_lengths[group];
    const char *end = rarest_key(needle, key_length) + key_length;
    needle->key_end = (size_t)(end - needle->shape);
    for (size_t after = 0; after + 1 < key_length; after++)
        needles->misses[pair_slot(end - 2 - after)] &= ~place_bit(group, after);
    uint32_t *first = &needles->first[key_slot(end - key_length, key_length)];
    needle->next = *first;
    *first = (uint32_t)needles->count;
}

/* Looks for the needles of some groups, a bit each, whose keys end at `end`. */
static bool confirm(const struct needles *needles, const char *shape, size_t length, size_t end,
                    unsigned groups, uint64_t *found)
{
    bool any = false;
    for (; groups; groups &= groups - 1) {
        size_t key_length = key_lengths[__builtin_ctz(groups)];
        for (uint32_t next = needles->first[key_slot(shape + end - key_length, key_length)]; next;) {
            const struct needle *needle = &needles->items[next - 1];
            next = needle->next;
            if (needle->key_end > end || end - needle->key_end + needle->length > length ||
                memcmp(shape + end - needle->key_end, needle->shape, needle->length) != 0)
                continue;
            found[needle->owner / 64] |= UINT64_C(1) << needle->owner % 64;
            any = true;
        }
    }
    return any;
}

bool needles_find(const struct needles *needles, const char *shape, size_t length, uint64_t *found)
{
    if (!needles->count)
        return false;
    const uint64_t *misses = needles->misses;
    uint64_t state = needles->at_start;
    bool any = false;
    for (size_t at = 0; at + 2 <= length; at += 2) {
        state = state << 16 | (misses[pair_slot(shape + at)] << 8 | misses[pair_slot(shape + at + 1)]);
        if (__builtin_expect(state >= UINT64_MAX << 8 * LAST_PLACE, 1))
            continue;
        unsigned groups = (unsigned)(~state >> 8 * LAST_PLACE);
        any |= confirm(needles, shape, length, at + 2, groups >> 8, found);
        any |= at + 3 <= length && confirm(needles, shape, length, at + 3, groups & UINT8_MAX, found);
    }
    return any;
}

void needles_free(struct needles *needles)
{
    for (size_t i = 0; i < needles->count; i++)
        free(needles->items[i].shape);
    free(needles->items);
    free(needles->first);
    free(needles->misses);
    *needles = (struct needles){ 0 };
}
