/* What the sources of event files, JSON, CSV and MLflow runs share. Each is a decoder that turns bytes into
 * rows; this hands the rows to the general reader, and makes a source of the two. */
#pragma once

#include "parsers/files/known_rows.h"
#include "parsers/files/row_survey.h"
#include "parsers/source.h"

struct row_source;

/* `file` is what `open` returned. A run may have several files, and their bytes may come in turns. */
struct decoder {
    const char *format;
    bool only_grows; /* its writers never write a file anew, and a record needs none before it */
    void *(*open)(struct row_source *rows, const char *name);
    void (*feed)(void *file, const char *bytes, size_t length);
    void (*end)(void *file);
    void (*close)(void *file);
};

enum column_use {
    USE_FIGURE,
    USE_LABEL, /* some files have a row for each figure, with its name in one column and its value in another
                */
    USE_VALUE,
    USE_RUN, /* it says whose row this is, as "model" or "seed" does */
};

struct named_column {
    uint32_t id;
    struct term term;
    enum column_use use;
};

struct row_source {
    /* For the decoders. */
    struct source_settings settings;
    const struct vocabulary *vocabulary;
    struct row_reader *reader;
    const char *format;
    size_t rows, losses, strays; /* decoded; of those, with a training loss; lines that were no row */
    double latest_time;          /* of any row's own clock; NaN before the first */
    struct row_survey survey;
    struct strlist warnings;
    struct error refusal; /* once it has a message, the file is bad input and is read no further */

    /* Its own. */
    const struct decoder *decoder;
    void **files;
    size_t file_count, current;
    struct column_note *notes;
    size_t note_count;
    double arrival;
    unsigned absences;
    size_t first_stray_line, ending_line, ending_strays;
    struct buf ending; /* the stray lines after the last row */
    struct known_rows known;
    bool reads_earlier_run;
    bool cut_off; /* the files may stop inside a row, so their last bytes are not to be trusted */
};

/* The members of a struct source_type that all these sources have in common. */
#define ROW_SOURCE_FUNCTIONS                                                                                 \
    .read_file = row_source_read_file, .feed = row_source_feed, .progress = row_source_progress,             \
    .metric = row_source_metric, .finish = row_source_finish, .explain = row_source_explain,                 \
    .show_nearest = row_source_explain, .close = row_source_close

struct row_source *row_source_open(const struct source_settings *settings, const struct decoder *decoder);
bool row_source_read_file(void *source, struct log_bytes *file, struct error *err);
void row_source_feed(void *source, const char *bytes, size_t length, double arrival);
struct training_progress row_source_progress(const void *source);
double row_source_metric(const void *source, const char *name);
struct evidence row_source_finish(void *source, struct timeline **timeline);
void row_source_explain(const void *source, struct buf *out);
void row_source_close(void *source);

/* Says whose bytes come next; files are numbered from 0. `name` is the file's within the run's folder. A
 * source that is never told has one file without a name. */
void row_source_turn_to(struct row_source *rows, size_t file, const char *name);

/* For a file that a job has written anew: its bytes start again. In a live source the rows that have come
 * before are passed over. */
void row_source_rewind(struct row_source *rows, size_t file);

/* Takes the bytes that a file held before the job started. Their rows will not count. */
void row_source_feed_earlier(struct row_source *rows, const char *bytes, size_t length);

/* Whether the bytes fed so far are a file of this decoder's kind. A console log may start with its config
 * as JSON, or print a small table. A real file of rows has few other lines, apart from a traceback at its
 * end. */
bool row_source_fits(const struct row_source *rows);

/* For the decoders. */
struct named_column row_source_column(struct row_source *rows, const char *name, size_t length);
struct term row_source_term(const struct row_source *rows, uint32_t column);
void row_source_add(struct row_source *rows, struct row row);

/* A line that is no row, such as a title, a damaged record or a part of a traceback. */
void row_source_add_stray(struct row_source *rows, size_t line, const char *text, size_t length);

/* Adds a warning unless it is there. */
void row_source_warn(struct row_source *rows, const char *format, ...) PRINTF_LIKE(2);
