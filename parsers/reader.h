/* Reads a console log in one pass, by all formats at once. text_source.c makes a source of it. */
#pragma once

#include "parsers/activity.h"
#include "parsers/failure.h"
#include "parsers/findings.h"
#include "parsers/source.h"
#include "parsers/splitter.h"
#include "parsers/text_rows.h"

/* So much is kept of the log's start, to show the lines that were not read, and of its end, where a
 * launcher's report may be followed by the tracebacks of many ranks. */
enum { OPENING_LIMIT = 1 << 20, TAIL_LIMIT = 4 << 20 };

struct reader {
    struct source_settings settings;
    struct format_set *set;
    struct splitter splitter;
    struct scanner scanner;
    struct findings *findings; /* one for each format of the set */
    struct failure_search failure;
    struct activity activity; /* of a live job only */
    bool has_steps;
    atomic_bool recognised; /* a format that is no guess has readings */
    struct text_rows rows;  /* for the general reader, until then; without one if no format asks for it */
    struct loss row_loss;   /* the latest on such a row: its order and value */
    unsigned starts, evaluations; /* lines that show one, in any log */

    struct position position;
    size_t order;
    size_t launch_order; /* of the last line that began a launch */
    double arrival;
    unsigned blind_feeds; /* those without an arrival */
    size_t gave_up;
    struct buf opening, tail;
    bool far_from_end;       /* these lines will not be in the tail, so they need not be copied */
    struct strlist warnings; /* about the file itself */
};

struct reader *reader_new(const struct source_settings *settings);
void reader_feed(struct reader *reader, const char *bytes, size_t length, double arrival);

/* Feeds a whole file (see log_bytes.h), on several threads if it is large. */
bool reader_read_file(struct reader *reader, struct log_bytes *file, struct error *err);

/* Ends the stream. A last line without a line end counts unless it looks cut. */
void reader_finish(struct reader *reader);
void reader_free(struct reader *reader);

/* Takes in the next lines of the log, which `scanner` has just scanned. The splitter must be between lines.
 */
void reader_apply(struct reader *reader, const struct scanner *scanner, const char *text, size_t length);

/* The findings of the format that the log is in so far; NULL if there is no sign of any. */
struct findings *reader_choice(const struct reader *reader);

/* Whether the general reader has the log's steps, and not the format that is `chosen`, which may be NULL. */
bool reader_prefers_rows(const struct reader *reader, const struct findings *chosen);

/* Counts from 1, as an editor does: by LFs, or by CRs in a log that has no LF. */
size_t reader_line_number(const struct reader *reader, struct position position);
