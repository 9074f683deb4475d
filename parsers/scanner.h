/* Finds the rules' matches in a run of whole lines and reads their numbers. It knows nothing of what came
 * before, so several scanners can work on one log at once.
 *
 * Most lines of a log differ from an earlier one only in their digits. The scanner remembers the matches of
 * each such shape, and a line whose shape it knows needs no search at all. */
#pragma once

#include "parsers/matcher.h"

struct hit {
    struct line line;
    uint32_t match;
    uint32_t first_value; /* one for each of the match's step fields */
    uint32_t date;        /* a digest of the match's date, which spares the reader a look at the text */
    bool superseded;      /* a later hit states all the same facts */
};

struct known_shape;

/* What a scan found lasts until the next scan, and borrows from the scanned text. */
struct scanner {
    struct matcher matcher;
    struct hit *hits;
    size_t hit_count, hit_capacity;
    double *values;
    size_t value_count, value_capacity;
    struct position length; /* the line ends in the text */

    struct buf cleaned;
    struct buf shape;
    struct known_shape *known; /* a hash table */
    /* Two small tables by hash, which stay in the nearest cache while lines that never repeat go by. */
    uint16_t *seen;                           /* a tag of the last shape that was not known */
    bool *may_know;                           /* false: `known` does not have the shape */
    const struct known_shape *by_length[256]; /* the latest that fitted, by its length modulo 256 */
    struct buf known_text;
    size_t *last_hit; /* by rule: 1 + its latest hit, or 0 */
};

void scanner_init(struct scanner *scanner, struct format_set *set);
void scanner_scan(struct scanner *scanner, const char *text, size_t length);
void scanner_free(struct scanner *scanner);

static inline const struct match *hit_match(const struct scanner *scanner, const struct hit *hit)
{
    return &scanner->matcher.matches[hit->match];
}

static inline const struct capture *match_captures(const struct scanner *scanner, const struct match *match)
{
    return match->capture_count ? &scanner->matcher.captures[match->first_capture] : NULL;
}
