/* A source turns what a job writes into samples and evidence. Each is one file, and one entry in source.c. */
#pragma once

#include "measure/evidence.h"

struct decoder;
struct format_set;
struct log_bytes;

/* Borrowed until the source is closed. */
struct source_settings {
    struct format_set *formats;
    bool keeps_steps;        /* the step and loss of each lap, which double its memory */
    const char *named_field; /* the word before the speed, where the user has named it; else NULL */
    bool live;               /* a job is writing: the signs of progress are wanted */
    size_t threads;          /* for read_file; 0: the available cores */

    /* Optional: also gets every byte, decompressed and in order. */
    void (*copy)(void *context, const char *bytes, size_t length);
    void *copy_context;

    const char *watched_path; /* for watched_source, which copies it */
};

/* So much of a file tells its kind. */
enum { FILE_START_SIZE = 64 << 10 };

struct file_start {
    const char *name;
    const char *bytes; /* decompressed */
    size_t length;
    const char *text; /* the same, with its byte-order mark applied */
    size_t text_length;
};

/* `source` is what `open` returned. It gets one read_file or any number of feeds, and then one finish. */
struct source_type {
    /* NULL for a source that is not in the list of source.c. */
    bool (*recognises)(const struct file_start *start, const struct source_settings *settings);
    void *(*open)(const struct source_settings *settings);
    bool (*read_file)(void *source, struct log_bytes *file, struct error *err);

    /* The result does not depend on where the bytes are split. `arrival` is when they came. In a live run,
     * NaN says that the harness was away, and the job may have had to wait for it. */
    void (*feed)(void *source, const char *bytes, size_t length, double arrival);

    /* These take constant time. A metric is "loss" or a name such as "accuracy"; NaN if there is none yet. */
    struct training_progress (*progress)(const void *source);
    double (*metric)(const void *source, const char *name);

    /* *timeline is borrowed. It becomes NULL if no step was timed, and why_no_steps then says why. */
    struct evidence (*finish)(void *source, struct timeline **timeline);

    /* After finish, for a person: how it was read, and what came nearest to a speed, if anything did. */
    void (*explain)(const void *source, struct buf *out);
    void (*show_nearest)(const void *source, struct buf *out);
    void (*close)(void *source);

    const struct decoder
        *decoder; /* set if the source is a struct row_source, which can take several files */
};

/* A console log (docs/log-formats.md). */
extern const struct source_type text_source;

/* The other files that jobs write (docs/parsing.md). */
extern const struct source_type event_source, json_source, table_source, mlflow_source, notebook_source,
    wrapped_source;

/* The source for a file that starts with these bytes. Returns NULL for a binary file that none reads. */
const struct source_type *source_type_of(const char *name, const char *bytes, size_t length,
                                         const struct source_settings *settings, struct error *err);

/* Whether the user has said how to read a console log: by a format, a pattern or a keyword. */
bool source_wants_console(const struct source_settings *settings);
