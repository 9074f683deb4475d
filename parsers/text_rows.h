/* Hands the named numbers of a log's lines to the general reader. */
#pragma once

#include "parsers/lines.h"
#include "parsers/pairs.h"
#include "parsers/rows/row_reader.h"
#include "parsers/size_names.h"
#include "parsers/stamp.h"

/* Set `reader` and zero the rest. */
struct text_rows {
    struct row_reader *reader;
    struct stamp_clock clock;
    struct buf name;
    struct known_name {
        uint64_t hash;
        uint32_t column;
    } known[256]; /* the latest names, by their hash */
    struct cell cells[PAIR_LIMIT];

    uint32_t heading[PAIR_LIMIT]; /* the columns of the latest table */
    size_t heading_count;
    size_t heading_counter; /* the place of a step or an epoch among them */
    struct row box;         /* the pairs so far of a table that has a line for each; they are in `cells` */
    struct buf section;     /* of that table, such as "time/" */
    bool after_start;
    const struct cell *loss; /* set by a row that has a training loss */

    /* How the latest line with a figure ended, to tell a last line that was cut. */
    struct {
        uint32_t column;
        float resolution;
        bool had_text_after;
    } endings[ROLE_COUNT];
    bool cut_value;
    size_t first_past_limit; /* the first line that was not read whole, from 1; or 0 */
};

/* `when` has the line's arrival and number. Returns whether the row looks like a further step. */
bool text_rows_add(struct text_rows *rows, const struct line_row *found, const struct pair *pairs,
                   const struct line *line, struct row when);

/* Once a format reads the steps, only the sizes that a later launch may state are of use. */
void text_rows_add_sizes(struct text_rows *rows, const struct size_names *names, const struct line_row *found,
                         const struct pair *pairs, const struct line *line, double order);

void text_rows_finish(struct text_rows *rows);
void text_rows_free(struct text_rows *rows);
