/* Reads one training log in a single pass, from a file or as a job prints it. The result does not depend on
 * where the stream is split. results/measurement.h turns a finished reader into a record. */
#pragma once

#include "base/options.h"

/* The log formats: the shipped ones and the user's. Readers share one set, on any thread. */
struct format_set;

/* All NULL: recognise the format. */
struct format_options {
    const char *format;  /* a name or a YAML file */
    const char *pattern; /* a regex with named groups */
    const char *pattern_unit;
};

/* --format, --pattern and --pattern-unit, for a struct format_options. */
extern const struct option_row format_option_rows[];

/* Returns NULL on bad input. `options` may be NULL. Patterns are compiled when a line first needs them. */
struct format_set *format_set_load(const struct format_options *options, struct error *err);
void format_set_free(struct format_set *formats);

struct reader;

/* Borrows the formats. */
struct reader *reader_new(struct format_set *formats);

/* `arrival` is when the bytes came, in seconds on any one clock, or NaN for a saved log. It checks the
 * printed speed, and times the steps of a log that prints none. */
void reader_feed(struct reader *reader, const char *bytes, size_t length, double arrival);

/* Ends the stream. A last line without a line end counts unless it looks cut. */
void reader_finish(struct reader *reader);
void reader_free(struct reader *reader);

/* What the log has shown so far. Unknown numbers are NaN, unknown texts NULL. */
struct progress {
    size_t readings;    /* speeds printed, each rank's and each redraw */
    size_t steps;       /* independent readings: ranks and redraws count once */
    double steps_done;  /* training steps (or epochs) covered since the first reading, that one included */
    double step;        /* the trainer's own count */
    double total_steps; /* that `step` runs to */
    double speed;       /* the last, as printed; for counted lines, the mean so far */
    const char *unit;
    double loss;
};

/* Takes constant time. */
struct progress reader_progress(const struct reader *reader);

/* The latest value of a figure such as "accuracy", or of "loss"; NaN if there is none. */
double reader_metric(const struct reader *reader, const char *name);
