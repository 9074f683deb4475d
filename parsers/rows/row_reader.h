/* The general reader: it takes rows of named numbers, from any kind of file, and makes samples and evidence
 * of them. The vocabulary says what a name may mean, and the numbers' behaviour settles it. */
#pragma once

#include "measure/evidence.h"
#include "parsers/rows/row.h"

struct row_reader;

/* Borrows the vocabulary. `keeps_steps` is that of struct source_settings. */
struct row_reader *row_reader_new(const struct vocabulary *vocabulary, bool keeps_steps);
void row_reader_free(struct row_reader *reader);

/* From here on printed speeds are passed over, and only a clock times the steps. */
void row_reader_count_only(struct row_reader *reader);

/* From here on nothing of TRUST_GUESS gives the speed, as in a known framework's log that lacks its steps. */
void row_reader_refuse_guesses(struct row_reader *reader);

/* The column of a name, which is copied. It is a hash look-up. Join the keys of nested objects with "/". */
uint32_t row_reader_column(struct row_reader *reader, const char *name, size_t length);

/* Makes a cell of a text: a number, "5/100", "12%", a duration such as "0:01:02" or "1m 3s", a date and time,
 * or the "train" or "val" of a column such as "mode". Returns false if it is none of these. */
bool row_reader_cell(struct row_reader *reader, uint32_t column, const char *text, size_t length,
                     struct cell *cell);

/* Settings such as a batch size are cells too, in a row of their own or in any other. Returns whether the
 * row looks like a further step of the training. */
bool row_reader_add(struct row_reader *reader, const struct row *row);

/* As the functions of the same names in struct source_type. Over a run they take constant time a row. */
struct training_progress row_reader_progress(struct row_reader *reader);
double row_reader_metric(struct row_reader *reader, const char *name);

/* How surely the rows are a training's, from least to most. */
enum trust {
    TRUST_NONE,
    TRUST_UNTIMED, /* they are steps, but nothing times them */
    TRUST_GUESS,   /* a progress bar or a speed that may be of anything */
    TRUST_SUMMARY, /* one figure for the whole training */
    TRUST_COUNT,   /* a counter and a clock, with nothing of the training beside them */
    TRUST_STEPS,
};

/* While rows come, what they mean is weighed only now and then. This weighs all of them, as finish does. */
void row_reader_settle(struct row_reader *reader);

enum trust row_reader_trust(struct row_reader *reader);

/* What the rows state of the batch and the cards, for a caller that reads the steps by itself. */
struct sizes row_reader_sizes(const struct row_reader *reader, struct launch_span launch);

/* For such a caller: a size that the log states after its first step, at this order among its samples. */
void row_reader_add_size(struct row_reader *reader, const struct cell *cell, double order);

/* Gives the readings, the loss, a failure for a loss that ends as nan, the sizes, the metrics, the warnings
 * and why_no_steps. The caller adds `format`. *timeline is borrowed. */
struct evidence row_reader_finish(struct row_reader *reader, struct timeline **timeline);

/* After finish: which columns gave the count, the clock, the speed and the loss. */
void row_reader_explain(const struct row_reader *reader, struct buf *out);

/* After finish: the name whose values gave the speed, or else the count; NULL if there is none. */
const char *row_reader_name_read(const struct row_reader *reader);
