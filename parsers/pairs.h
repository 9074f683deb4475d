/* Finds the named numbers of any line: "loss: 2.3", "step 5/100", "350 ms/step", a progress bar, a table's
 * row. It looks only at the line's shape (vector.h), so what it finds holds for every line of that shape. */
#pragma once

#include "base/buffer.h"
#include "parsers/number.h"
#include "parsers/rows/row.h"

/* Of one line. A longer line, or more pairs, are left to the formats' patterns. */
enum { PAIRS_LINE_LIMIT = 64 << 10, PAIR_LIMIT = 512 };

struct extent {
    uint32_t start, length; /* in the line */
};

struct pair {
    struct extent name, unit, value;
    const char *given_name;      /* for a number that the line leaves unnamed, such as a bar's count */
    enum role role;              /* as far as the shape tells */
    bool inverted;               /* a bar's s/it, to be read as it/s */
    bool evaluated;              /* a word before it says that it is an evaluation's */
    struct number_layout layout; /* of the value; NUMBER_SHORT if it is a plain number and no more */
    uint64_t name_hash;          /* of the whole name; 0 if that has digits, which the shape hides */
    bool is_mean;                /* in brackets after the figure of this name */
};

enum row_form {
    FORM_PAIRS,
    FORM_BAR,
    FORM_BOXED,    /* one pair of a table that has a line for each; without a value, it names a section */
    FORM_HEADING,  /* names without values */
    FORM_VALUES,   /* values without names, perhaps under a heading */
    FORM_TOO_LONG, /* past PAIRS_LINE_LIMIT; it has no pairs */
};

struct line_row {
    uint32_t first_pair, pair_count;
    enum row_form form;
    enum row_phase phase;
    struct extent stamp, date, rank;
    uint32_t prefix_end; /* where the first figure's name starts */
};

/* They grow until the owner empties them. */
struct line_rows {
    struct line_row *items;
    size_t count, capacity;
    struct pair *pairs;
    size_t pair_count, pair_capacity;
    struct buf name; /* scratch */
};

/* Appends the line's rows: several where something was printed behind a progress bar. It leaves `rank` unset.
 */
void pairs_find(const struct vocabulary *vocabulary, const char *shape, size_t length,
                struct line_rows *rows);

/* Puts the pair's whole name into `out`, with its unit and what else the line says of it. */
void pair_name(const struct pair *pair, const char *line, struct buf *out);

/* Works out once what every line of this shape would need: the layouts and hashes of the row's pairs. */
void line_rows_prepare(struct line_rows *rows, const struct line_row *row, const char *shape);

void line_rows_free(struct line_rows *rows);
