#include "parsers/scanner.h"

#include <string.h>

#include "base/memory.h"

enum { KNOWN_SLOTS = 1 << 12, KNOWN_TEXT_LIMIT = 512 << 10, CAPTURE_LIMIT = 16 << 10, LONGEST_KNOWN = 4096 };

struct match_range {
    uint32_t first, count;
};

struct known_shape {
    uint64_t hash;
    uint32_t text_at;
    uint32_t length; /* 0: the slot is free */
    struct match_range matches;
};

void scanner_init(struct scanner *scanner, struct format_set *set)
{
    *scanner = (struct scanner){
        .known = xcalloc(KNOWN_SLOTS, sizeof *scanner->known),
        .seen = xcalloc(KNOWN_SLOTS, sizeof *scanner->seen),
        .may_know = xcalloc(KNOWN_SLOTS, sizeof *scanner->may_know),
        .last_hit = xcalloc(set->rule_count, sizeof *scanner->last_hit),
    };
    matcher_init(&scanner->matcher, set);
}

void scanner_free(struct scanner *scanner)
{
    matcher_free(&scanner->matcher);
    free(scanner->hits);
    free(scanner->values);
    free(scanner->known);
    free(scanner->seen);
    free(scanner->may_know);
    free(scanner->last_hit);
    buf_free(&scanner->cleaned);
    buf_free(&scanner->shape);
    buf_free(&scanner->known_text);
}

/* Each shape has two slots; a newcomer takes the second if the first is in use. */
static struct known_shape *slot_of(const struct scanner *scanner, uint64_t hash)
{
    struct known_shape *slot = &scanner->known[hash % KNOWN_SLOTS];
    return slot->hash != hash && slot->length ? &scanner->known[(hash >> 32) % KNOWN_SLOTS] : slot;
}

static bool *may_know(const struct scanner *scanner, uint64_t hash)
{
    return &scanner->may_know[(hash >> 16) % KNOWN_SLOTS];
}

/* A shape is stored when it comes a second time, so that lines which never repeat cost no copy. */
static void remember(struct scanner *scanner, uint64_t hash, size_t length, struct match_range matches)
{
    uint16_t *seen = &scanner->seen[hash % KNOWN_SLOTS], tag = (uint16_t)(hash >> 48);
    bool store = *seen == tag && length <= LONGEST_KNOWN && scanner->matcher.holds_for_shape;
    *seen = tag;
    if (!store)
        return;
    *may_know(scanner, hash) = true;
    *slot_of(scanner, hash) =
        (struct known_shape){ hash, (uint32_t)scanner->known_text.length, (uint32_t)length, matches };
    buf_add(&scanner->known_text, scanner->shape.data, length);
}

static bool fits(const struct scanner *scanner, const struct known_shape *known, const struct line *line)
{
    return known->length == line->length &&
           scanner->matcher.loops->has_shape(line->text, scanner->known_text.data + known->text_at,
                                             line->length);
}

static struct match_range match_line(struct scanner *scanner, const struct line *line)
{
    /* Most lines have the shape of the last line of their length, and need no hash. */
    const struct known_shape **likely = &scanner->by_length[line->length % COUNT_OF(scanner->by_length)];
    if (*likely && fits(scanner, *likely, line))
        return (*likely)->matches;

    struct matcher *matcher = &scanner->matcher;
    if (scanner->shape.capacity <= line->length + VECTOR_PADDING) {
        buf_reserve(&scanner->shape, line->length + VECTOR_PADDING);
        memset(scanner->shape.data, 0, scanner->shape.capacity);
    }
    char *shape = scanner->shape.data;
    uint64_t hash = matcher->loops->write_shape(shape, line->text, line->length);
    shape[line->length] = '\0'; /* or a longer line before would seem to go on here */

    const struct known_shape *slot = *may_know(scanner, hash) ? slot_of(scanner, hash) : NULL;
    if (slot && slot->hash == hash && fits(scanner, slot, line)) {
        *likely = slot;
        return slot->matches;
    }

    struct match_range matches = { (uint32_t)matcher->match_count, 0 };
    matcher_match(matcher, line, shape);
    matches.count = (uint32_t)matcher->match_count - matches.first;
    remember(scanner, hash, line->length, matches);
    return matches;
}

/* Differs between two days. It is of the date's first and last eight bytes, since the day is at one end. */
static uint32_t date_digest(const char *text, struct extent date)
{
    uint64_t first = 0, last = 0;
    if (date.length < sizeof first) {
        for (size_t i = 0; i < date.length; i++)
            first = first << 8 | (unsigned char)text[date.start + i];
    } else {
        memcpy(&first, text + date.start, sizeof first);
        memcpy(&last, text + date.start + date.length - sizeof last, sizeof last);
    }
    uint64_t mixed = first * 0x9e3779b97f4a7c15U + last * 0xc2b2ae3d27d4eb4fU;
    return (uint32_t)(mixed >> 32);
}

/* Facts such as an accuracy count only with their last value, so a hit is marked once a later one restates
 * them all. A last line without its end may be cut, and supersedes nothing. */
static void add_hit(struct scanner *scanner, const struct line *line, uint32_t index)
{
    const struct match *match = &scanner->matcher.matches[index];
    size_t *last = &scanner->last_hit[match->rule->index];
    if (*last && match->facts && !line->unended &&
        hit_match(scanner, &scanner->hits[*last - 1])->facts == match->facts)
        scanner->hits[*last - 1].superseded = true;
    *ARRAY_ROOM(scanner->hits, scanner->hit_count, scanner->hit_capacity) =
        (struct hit){ *line, index, (uint32_t)scanner->value_count, date_digest(line->text, match->date),
                      false };
    *last = scanner->hit_count;

    if (scanner->value_count + STEP_FIELD_COUNT > scanner->value_capacity) {
        scanner->value_capacity = 2 * scanner->value_capacity + STEP_FIELD_COUNT;
        scanner->values = xrealloc(scanner->values, scanner->value_capacity, sizeof *scanner->values);
    }
    if (match->step_field_count)
        numbers_read(line->text, &scanner->matcher.numbers[match->first_number], match->step_field_count,
                     scanner->values + scanner->value_count);
    scanner->value_count += match->step_field_count;
}

/* Bounds the memory of a log whose shapes keep changing. */
static void forget_if_full(struct scanner *scanner)
{
    struct matcher *matcher = &scanner->matcher;
    if (scanner->known_text.length < KNOWN_TEXT_LIMIT &&
        matcher->capture_count + matcher->match_count + matcher->rows.pair_count < CAPTURE_LIMIT)
        return;
    memset(scanner->known, 0, KNOWN_SLOTS * sizeof *scanner->known);
    memset(scanner->may_know, 0, KNOWN_SLOTS * sizeof *scanner->may_know);
    buf_truncate(&scanner->known_text, 0);
    matcher_forget(matcher);
}

/* A mapped file is in no cache, so the text ahead is fetched while a line is worked on. Returns how much of
 * it has been asked for. */
static size_t fetch_ahead(const char *text, size_t length, size_t fetched, size_t scanned)
{
    enum { CACHE_LINE = 64, LEAD = 2048 };
    for (; fetched < length && fetched < scanned + LEAD; fetched += CACHE_LINE)
        __builtin_prefetch(text + fetched);
    return fetched;
}

void scanner_scan(struct scanner *scanner, const char *text, size_t length)
{
    forget_if_full(scanner);
    if (scanner->hit_count)
        memset(scanner->last_hit, 0, scanner->matcher.set->rule_count * sizeof *scanner->last_hit);
    scanner->hit_count = scanner->value_count = scanner->matcher.gave_up = 0;

    struct line_walk walk = line_walk_start(text, length, &scanner->cleaned);
    size_t fetched = 0;
    for (struct line line; line_walk_next(&walk, &line);) {
        fetched = fetch_ahead(text, length, fetched, (size_t)(walk.next - text));
        struct match_range matches = match_line(scanner, &line);
        for (uint32_t i = 0; i < matches.count; i++)
            add_hit(scanner, &line, matches.first + i);
    }
    scanner->length = walk.position;
}
