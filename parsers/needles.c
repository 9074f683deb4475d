#include "parsers/needles.h"

#include <string.h>

#include "base/memory.h"

enum { TRIPLE_BITS = 14, GATHERED = 16 };

/* A line is looked up by the GRAM bytes at every STRIDE-th place. So a long needle is filed under as many
 * neighbouring places of its own, one of which must be hit. Short ones are found by a vector search for
 * triples, which marks ever more places in vain the more needles it has. */
enum { GRAM = 6, STRIDE = 3, LONG_NEEDLE = GRAM + STRIDE - 1, GRAM_BITS = 17, LONG_BITS = 12 };

struct needle {
    char *shape;
    size_t length;
    size_t pair_at; /* where the bytes start under which it is filed */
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

/* In arbitrary units, for comparing runs of one length. */
static float run_frequency(const struct needles *needles, const char *run, size_t length)
{
    float frequency = 1;
    for (size_t i = 0; i + 1 < length; i++)
        frequency *= 100 * pair_frequency(needles, run + i);
    return frequency;
}

/* A needle that ends with its pair allows any third byte. */
static void add_to_set(struct triple_sets *sets, int set, const char *pair)
{
    for (int place = 0; place < 3; place++) {
        for (int nibble = 0; nibble < 16; nibble++) {
            unsigned char byte = (unsigned char)pair[place];
            sets->low[place][nibble] |= (uint8_t)((!byte || (byte & 15) == nibble) << set);
            sets->high[place][nibble] |= (uint8_t)((!byte || byte >> 4 == nibble) << set);
        }
    }
}

/* The share of a log's places that one set would mark. */
static float marked_share(const struct needles *needles, const struct triple_sets *sets, int set)
{
    float sums[3] = { 0, 0, 0 };
    for (int place = 0; place < 3; place++)
        for (size_t row = 2; row < 8; row++)
            for (size_t column = 0; sets->high[place][row] >> set & 1 && column < 16; column++)
                sums[place] +=
                    (float)(sets->low[place][column] >> set & 1) * needles->frequency[16 * row + column];
    return sums[0] * sums[1] * sums[2];
}

/* A set also marks every mixture of its triples' nibbles, so a triple joins the set to which it adds the
 * fewest.
 */
static void add_to_best_set(struct needles *needles, const char *pair)
{
    int best = 0;
    float best_share = 0;
    for (int set = 0; set < 8; set++) {
        struct triple_sets trial = needles->sets;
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

static uint32_t gram_hash(const char *gram)
{
    uint64_t word;
    memcpy(&word, gram, sizeof word);
    word = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word << 8 * (8 - GRAM) : word >> 8 * (8 - GRAM);
    return (uint32_t)(word * 0x9e3779b97f4a7c15U >> (64 - GRAM_BITS));
}

static struct needle *push_needle(struct needles *needles, const char *text, size_t owner)
{
    struct needle *needle = ARRAY_PUSH(needles->items, needles->count);
    *needle = (struct needle){ .shape = xcalloc(strlen(text) + sizeof(uint64_t), 1),
                               .length = strlen(text),
                               .owner = owner };
    plain_byte_loops.write_shape(needle->shape, text, needle->length);
    return needle;
}

/* Roughly how often a log has any of the STRIDE runs that start here. Words recur, and their neighbours do
 * not. */
static float places_frequency(const struct needles *needles, const char *text)
{
    float sum = 0;
    for (const char *run = text; run < text + STRIDE; run++)
        sum += run_frequency(needles, run, GRAM) * (memchr(run + 1, ' ', GRAM - 2) ? 1.0F : 1000.0F);
    return sum;
}

static void add_long(struct needles *needles, const char *text, size_t owner)
{
    size_t rarest = 0;
    for (size_t place = 0; place < STRIDE; place++) {
        struct needle *needle = push_needle(needles, text, owner);
        for (size_t at = 1; !place && at + LONG_NEEDLE <= needle->length; at++)
            if (places_frequency(needles, needle->shape + at) <
                places_frequency(needles, needle->shape + rarest))
                rarest = at;
        needle->pair_at = rarest + place;
        uint32_t hash = gram_hash(needle->shape + needle->pair_at);
        needles->grams[hash / 64] |= UINT64_C(1) << hash % 64;
        needle->next = needles->first_long[hash >> (GRAM_BITS - LONG_BITS)];
        needles->first_long[hash >> (GRAM_BITS - LONG_BITS)] = (uint32_t)needles->count;
    }
}

void needles_add(struct needles *needles, const char *text, size_t owner)
{
    if (!needles->count) {
        needles->first = xcalloc(1 << TRIPLE_BITS, sizeof *needles->first);
        needles->triples = xcalloc(1 << TRIPLE_BITS, sizeof *needles->triples);
        needles->grams = xcalloc((1 << GRAM_BITS) / 64, sizeof *needles->grams);
        needles->first_long = xcalloc(1 << LONG_BITS, sizeof *needles->first_long);
        fill_frequencies(needles);
    }
    if (strlen(text) >= LONG_NEEDLE) {
        add_long(needles, text, owner);
        return;
    }
    struct needle *needle = push_needle(needles, text, owner);
    for (size_t i = 1; i + 2 < needle->length; i++)
        if (run_frequency(needles, needle->shape + i, 3) <
            run_frequency(needles, needle->shape + needle->pair_at, 3))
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

static bool find_long(const struct needles *needles, const char *shape, size_t length, uint64_t *found)
{
    const uint64_t *grams = needles->grams;
    bool any = false;
    for (size_t at = 0; at + GRAM <= length; at += STRIDE) {
        uint32_t hash = gram_hash(shape + at);
        if (__builtin_expect((long)(grams[hash / 64] >> hash % 64 & 1), 0))
            any |= confirm(needles, shape, length, at, needles->first_long[hash >> (GRAM_BITS - LONG_BITS)],
                           found);
    }
    return any;
}

bool needles_find(const struct needles *needles, const struct byte_loops *loops, const char *shape,
                  size_t length, uint64_t *found)
{
    if (!needles->count)
        return false;
    const bool *triples = needles->triples;
    uint32_t places[GATHERED + 32] = { 0 };
    bool any = find_long(needles, shape, length, found);
    for (size_t start = 0; start < length;) {
        /* Gathered first and without a branch on each, since most marks are mixtures that no needle has. */
        size_t count = 0;
        for (; start < length && count < GATHERED; start += 32) {
            for (uint32_t marks = loops->mark_triples(&needles->sets, shape + start); marks;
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
    free(needles->grams);
    free(needles->first_long);
    *needles = (struct needles){ 0 };
}
