#include "parsers/needles.h"

#include <string.h>

#include "base/memory.h"

enum { TRIPLE_BITS = 14, GATHERED = 16 };

struct needle {
    char *shape;
    size_t length;
    size_t pair_at; /* where its rarest pair of bytes starts */
    size_t owner;
    uint32_t next; /* with the same hash, counted as first is */
    uint32_t twin; /* the same text for another owner, which shares this one's search; counted alike */
};

static size_t triple_slot(const char *triple)
{
    uint32_t word;
    memcpy(&word, triple, sizeof word);
    word = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word << 8 : word >> 8;
    return word * 2654435761U >> (32 - TRIPLE_BITS);
}

/* Needles are filed by their pair and the byte after it, which is 0 for one that ends with its pair. */
static uint32_t *first_with(const struct needles *needles, const char *pair, char after)
{
    return &needles->first[triple_slot((char[4]){ pair[0], pair[1], after })];
}

/* Most places that have a needle's pair go on differently. A needle that ends with its pair allows any byte.
 */
static void add_triples(struct needles *needles, const char *pair)
{
    for (int byte = 0; byte < (pair[2] ? 1 : 256); byte++)
        needles->triples[triple_slot((char[4]){ pair[0], pair[1], (char)(pair[2] ? pair[2] : byte) })] = true;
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
    /* Its letters are rare, but every other word of a log ends in "ing". */
    return pair[0] == 'n' && pair[1] == 'g' ? 10 * product : product;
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
    const char *pair = newest->shape + newest->pair_at;
    uint32_t next = *first_with(needles, pair, pair[2]);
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
        needles->first = xcalloc(1 << TRIPLE_BITS, sizeof *needles->first);
        needles->triples = xcalloc(1 << TRIPLE_BITS, sizeof *needles->triples);
        fill_frequencies(needles);
    }
    struct needle *needle = ARRAY_PUSH(needles->items, needles->count);
    *needle = (struct needle){ .shape = xstrdup(text), .length = strlen(text), .owner = owner };
    plain_byte_loops.write_shape(needle->shape, text, needle->length);
    for (size_t i = 1; i + 2 < needle->length; i++)
        if (pair_frequency(needles, needle->shape + i) <
            pair_frequency(needles, needle->shape + needle->pair_at))
            needle->pair_at = i;

    if (join_twin(needles, needle))
        return;
    const char *pair = needle->shape + needle->pair_at;
    add_to_best_set(needles, pair);
    add_triples(needles, pair);
    needle->next = *first_with(needles, pair, pair[2]);
    *first_with(needles, pair, pair[2]) = (uint32_t)needles->count;
}

static void mark_owners(const struct needles *needles, const struct needle *needle, uint64_t *found)
{
    for (; needle; needle = needle->twin ? &needles->items[needle->twin - 1] : NULL)
        found[needle->owner / 64] |= UINT64_C(1) << needle->owner % 64;
}

static bool confirm(const struct needles *needles, const char *shape, size_t length, size_t at, uint32_t next,
                    uint64_t *found)
{
    bool any = false;
    while (next) {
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
    const bool *triples = needles->triples;
    bool any = false;
    for (size_t start = 0; start < length;) {
        /* Gathered first and without a branch on each, since most marks are mixtures that no needle has. */
        uint32_t places[GATHERED + 32] = { 0 };
        size_t count = 0;
        for (; start < length && count < GATHERED; start += 32) {
            for (uint32_t marks = loops->mark_pairs(&needles->sets, shape + start); marks;
                 marks &= marks - 1) {
                size_t place = start + (size_t)__builtin_ctz(marks);
                places[count] = (uint32_t)place;
                count += triples[triple_slot(shape + place)];
            }
        }
        for (size_t i = 0; i < count; i++) {
            const char *pair = shape + places[i];
            uint32_t longer = needles->first[triple_slot(pair)], as_long = *first_with(needles, pair, 0);
            any |= longer && confirm(needles, shape, length, places[i], longer, found);
            any |= as_long && confirm(needles, shape, length, places[i], as_long, found);
        }
    }
    return any;
}

void needles_free(struct needles *needles)
{
    for (size_t i = 0; i < needles->count; i++)
        free(needles->items[i].shape);
    free(needles->items);
    free(needles->first);
    free(needles->triples);
    *needles = (struct needles){ 0 };
}
