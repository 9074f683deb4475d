/* Applies every format's rules to one line: literals first, then the patterns of the rules that had one. */
#pragma once

#include "parsers/format.h"
#include "parsers/lines.h"
#include "parsers/number.h"
#include "parsers/pairs.h"

struct capture {
    uint32_t start, length; /* in the line */
    enum field field;
    struct number_layout layout;
    const char *name;
};

/* One rule's find in a line. It holds places and no values, so it serves every line of the same shape. */
struct match {
    const struct rule *rule;
    const struct unit *unit; /* of the speed */
    uint32_t start;
    uint32_t first_capture; /* the step fields come first */
    uint32_t capture_count;
    uint32_t step_field_count;
    uint32_t first_number;           /* one for each step field, in the same order */
    uint8_t place[STEP_FIELD_COUNT]; /* of each of them among the captures */
    uint32_t step_fields;            /* a bit for each that is there */
    struct resolution resolution;
    struct extent date;        /* before the stamp */
    uint32_t row;              /* for the rule that is_row: its place among the matcher's rows */
    bool is_called_evaluation; /* by the word before a step's match */
    uint64_t facts;            /* equal for two matches that state the same facts; 0 if that is not known */
};

struct matcher {
    struct format_set *set;
    const struct byte_loops *loops;
    uint64_t *candidates; /* a bit for each rule */
    pcre2_match_data *found;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;

    /* They grow until matcher_forget. */
    struct match *matches;
    size_t match_count, match_capacity;
    struct capture *captures;
    size_t capture_count, capture_capacity;
    struct number_place *numbers;
    size_t number_count, number_capacity;
    struct line_rows rows;
    const char *shape;  /* of the line in hand */
    size_t aside_start; /* where a rule that means an aside matched that line; else its length */

    const atomic_bool *skips_rows; /* once it is true nobody needs the general reader's rows; may be NULL */
    bool holds_for_shape;          /* the last line's matches are those of any line of its shape */
    size_t gave_up;                /* lines on which a pattern reached PCRE2's limits */
};

void matcher_init(struct matcher *matcher, struct format_set *set);

/* Appends the line's matches. `shape` is its shape, padded as needles_find needs. */
void matcher_match(struct matcher *matcher, const struct line *line, const char *shape);

/* Drops all matches, and keeps their memory. */
void matcher_forget(struct matcher *matcher);

void matcher_free(struct matcher *matcher);
