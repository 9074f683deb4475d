/* Not every table with a time in it is the log of one training. It may compare models, with a row for each,
 * or interleave their logs, or come from a simulation. This tells by what changes from row to row. */
#pragma once

#include "parsers/rows/row_reader.h"

enum { SURVEYED_COLUMNS = 32 };

/* Zero-initialise it. */
struct row_survey {
    bool has_index; /* the file has its own step beside the cells */

    struct surveyed_column {
        uint32_t column;
        double last;
    } columns[SURVEYED_COLUMNS];
    size_t column_count;
    size_t cells[ROLE_COUNT], rises[ROLE_COUNT], falls[ROLE_COUNT];
    bool says_phase;
    double sum;          /* of all the figures, which only a copy of the file shares */
    struct strlist runs; /* the first few, in the order in which they came */
    char *run;
    size_t run_changes, run_returns;
};

void row_survey_note_cell(struct row_survey *survey, struct term term, const struct cell *cell);
void row_survey_note_run(struct row_survey *survey, const char *run);

/* Why the rows give no training's speed; or NULL. `speed` is the meaning of the column that the general
 * reader took for one, if it took any. */
const char *row_survey_objection(const struct row_survey *survey, struct term speed);
void row_survey_free(struct row_survey *survey);
