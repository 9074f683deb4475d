#include "parsers/needles.h"

#include <string.h>

#include "base/memory.h"

enum { PAIR_SLOTS = 1 << 14, GATHERED = 16 };

struct needle {
    char *shape;
    size_t length;
    size_t pair_at; /* where its rarest pair of bytes starts */
    size_t owner;
    uint32_t next; /* with the same pair hash, counted as first_by_pair is */
    uint32_t twin; /* the same text for another owner, which shares this one's search; counted alike */
};

static size_t pair_slot(const char *pair)
{
    return ((size_t)(unsigned char)pair[0] << 7 ^ (unsigned char)pair[1]) % PAIR_SLOTS;
}

/* Roughly how often each ASCII byte occurs in the shapes of log lines. Other bytes are as rare as the rarest.
 */
static void fill_frequencies(struct needles *needles)
{
    static const char commonest_first[] = " 0etaoinsrlcdp.mu_h-gf/:b,yvwk[]=x()";
    for (size_t i = 0; i < COUNT_OF(needles->frequency); i++)
        needles->frequency[i] = i < ' ' ? 0 : 0.001F;
    float frequency = 0.12F;
    for (const char *byte = commonest_first; *byte; byte++, frequency *= 0.89F)
        needles->frequency[(size_t)*byte] = frequency;
}

static float pair_frequency(const struct needles *needles, const char *pair)
{
    float product = 1;
    for (int place = 0; place < 2; place++) {
        size_t byte = (unsigned char)pair[place];
        product *= byte >= ' ' && byte < COUNT_OF(needles->frequency) ? needles->frequency[byte] : 0.001F;
    }
    return product;
}

static void add_to_set(struct pair_sets *sets, int set, const char *pair)
{
    for (int place = 0; place < 2; place++) {
        sets->low[place][(unsigned char)pair[place] & 15] |= (uint8_t)(1 << set);
        sets->high[place][(unsigned char)pair[place] >> 4] |= (uint8_t)(1 << set);
    }
}

/* The share of a log's places that one set would mark. */
static float marked_share(const struct needles *needles, const struct pair_sets *sets, int set)
{
    float sums[2] = { 0, 0 };
    for (int place = 0; place < 2; place++)
        for (size_t row = 2; row < 8; row++)
            for (size_t column = 0; sets->high[place][row] >> set & 1 && column < 16; column++)
                sums[place] +=
                    (float)(sets->low[place][column] >> set & 1) * needles->frequency[16 * row + column];
    return sums[0] * sums[1];
}

/* A set also marks every mixture of its pairs' nibbles, so a pair joins the set to which it adds the fewest.
 */
static void add_to_best_set(struct needles *needles, const char *pair)
{
    int best = 0;
    float best_share = 0;
    for (int set = 0; set < 8; set++) {
        struct pair_sets trial = needles->sets;
        add_to_set(&trial, set, pair);
        float share = marked_share(needles, &trial, set);
        if (set == 0 || share - needles->shares[set] < best_share - needles->shares[best]) {
            best = set;
            best_share = share;
        }
    }
    add_to_set(&needles->sets, best, pair);
    needles->shares[best] = best_share;
}

/* Whether the newest needle could join an earlier one of the same shape. */
static bool join_twin(struct needles *needles, struct needle *newest)
{
    uint32_t next = needles->first_by_pair[pair_slot(newest->shape + newest->pair_at)];
    while (next && strcmp(needles->items[next - 1].shape, newest->shape) != 0)
        next = needles->items[next - 1].next;
    if (!next)
        return false;
    newest->twin = needles->items[next - 1].twin;
    needles->items[next - 1].twin = (uint32_t)needles->count;
    return true;
}

void needles_add(struct needles *needles, const char *text, size_t owner)
{
    if (!needles->count) {
        needles->first_by_pair = xcalloc(PAIR_SLOTS, sizeof *needles->first_by_pair);
        fill_frequencies(needles);
    }
    struct needle *needle = ARRAY_PUSH(needles->items, needles->count);
    *needle = (struct needle){ .shape = xstrdup(text), .length = strlen(text), .owner = owner };
    plain_byte_loops.write_shape(needle->shape, text, needle->length);
    for (size_t i = 1; i + 1 < needle->length; i++)
        if (pair_frequency(needles, needle->shape + i) <
            pair_frequency(needles, needle->shape + needle->pair_at))
            needle->pair_at = i;

    if (join_twin(needles, needle))
        return;
    const char *pair = needle->shape + needle->pair_at;
    add_to_best_set(needles, pair);
    needle->next = needles->first_by_pair[pair_slot(pair)];
    needles->first_by_pair[pair_slot(pair)] = (uint32_t)needles->count;
}

static void mark_owners(const struct needles *needles, const struct needle *needle, uint64_t *found)
{
    for (; needle; needle = needle->twin ? &needles->items[needle->twin - 1] : NULL)
        found[needle->owner / 64] |= UINT64_C(1) << needle->owner % 64;
}

static bool confirm(const struct needles *needles, const char *shape, size_t length, size_t at,
                    uint64_t *found)
{
    bool any = false;
    for (uint32_t next = needles->first_by_pair[pair_slot(shape + at)]; next;) {
        const struct needle *needle = &needles->items[next - 1];
        next = needle->next;
        if (at < needle->pair_at || at - needle->pair_at + needle->length > length)
            continue;
        const char *start = shape + at - needle->pair_at;
        size_t last = needle->length - 1;
        if (start[0] == needle->shape[0] && start[last] == needle->shape[last] &&
            memcmp(start, needle->shape, last) == 0) {
            mark_owners(needles, needle, found);
            any = true;
        }
    }
    return any;
}

bool needles_find(const struct needles *needles, const struct byte_loops *loops, const char *shape,
                  size_t length, uint64_t *found)
{
    bool any = false;
    for (size_t start = 0; start < length;) {
        /* Gathered first and without a branch on each, since most marks are mixtures that no needle has. */
        uint32_t places[GATHERED + 32] = { 0 };
        size_t count = 0;
        for (; start < length && count < GATHERED; start += 32) {
            for (uint32_t marks = loops->mark_pairs(&needles->sets, shape + start); marks;
                 marks &= marks - 1) {
                places[count] = (uint32_t)start + (uint32_t)__builtin_ctz(marks);
                count += needles->first_by_pair[pair_slot(shape + places[count])] != 0;
            }
        }
        for (size_t i = 0; i < count; i++)
            any |= confirm(needles, shape, length, places[i], found);
    }
    return any;
}

void needles_free(struct needles *needles)
{
    for (size_t i = 0; i < needles->count; i++)
        free(needles->items[i].shape);
    free(needles->items);
    free(needles->first_by_pair);
    *needles = (struct needles){ 0 };
}
