/* The general reader: it takes rows of named numbers, from any kind of file, and makes samples and evidence
 * of them. The vocabulary says what a name may mean, and the numbers' behaviour settles it. */
#pragma once

#include <stdint.h>

#include "measure/evidence.h"
#include "parsers/rows/vocabulary.h"

/* Names past this many are passed over, unless the vocabulary knows them. */
enum { COLUMN_LIMIT = 4096 };

struct cell {
    uint32_t column;  /* from row_reader_column */
    float resolution; /* what the last digit is worth; 0 for a binary number */
    double value;     /* NaN is a value, as of a loss that diverged: leave an empty cell out */
    double total;     /* the 100 of "5/100", or 0 */
    double scale;     /* to seconds, where the value has a unit of its own as "1m 3s" has; or 0 */
};

/* Rows come in the file's order, and need not be whole: each tag of an event file may be a row of one cell.
 * Unknown numbers are NaN. */
struct row {
    const struct cell *cells;
    size_t count;
    double step;           /* the file's own index beside the cells, as an event has; it may count epochs */
    double time;           /* the file's own clock beside the cells, in seconds */
    float time_resolution; /* 0 for a binary number */
    double arrival;        /* as a source's `feed` gets it */
    unsigned absences;     /* how many feeds so far had no arrival */
    double rank;
    enum phase phase;  /* where the file says so outside the cells, as Keras's folder "validation" does */
    bool after_launch; /* the file says that a new launch starts here. A count that goes back needs no mark */
    size_t line;       /* from 1, for a failure; 0 if the file has no lines */
};

/* A row with no cells, of which nothing is known. */
struct row row_blank(void);

struct row_reader;

/* Borrows the vocabulary. `keeps_steps` is that of struct source_settings. */
struct row_reader *row_reader_new(const struct vocabulary *vocabulary, bool keeps_steps);
void row_reader_free(struct row_reader *reader);

/* The column of a name, which is copied. It is a hash look-up. Join the keys of nested objects with "/". */
uint32_t row_reader_column(struct row_reader *reader, const char *name, size_t length);

/* Makes a cell of a text: a number, "5/100", "12%", a duration such as "0:01:02" or "1m 3s", a date and time,
 * or the "train" or "val" of a column such as "mode". Returns false if it is none of these. */
bool row_reader_cell(const struct row_reader *reader, uint32_t column, const char *text, size_t length,
                     struct cell *cell);

/* Settings such as a batch size are cells too, in a row of their own or in any other. */
void row_reader_add(struct row_reader *reader, const struct row *row);

/* As the functions of the same names in struct source_type. Over a run they take constant time a row. */
struct training_progress row_reader_progress(struct row_reader *reader);
double row_reader_metric(struct row_reader *reader, const char *name);

/* Gives the readings, the loss, a failure for a loss that ends as nan, the sizes, the metrics, the warnings
 * and why_no_steps. The caller adds `format`. *timeline and `readings.field` are borrowed. */
struct evidence row_reader_finish(struct row_reader *reader, struct timeline **timeline);

/* After finish: which columns gave the count, the clock, the speed and the loss. */
void row_reader_explain(const struct row_reader *reader, struct buf *out);
