/* Turns a stream of bytes, split anywhere, into runs of whole lines. A line ends at LF or CR. A byte-order
 * mark is dropped, and UTF-16 that has one becomes UTF-8; all other bytes pass unchanged. */
#pragma once

#include "base/utf8.h"

enum { LINE_LIMIT = 16 << 20, BLOCK_SIZE = 256 << 10 };

/* Takes the limit in MiB, and a splitter's skipped_lines. */
#define SKIPPED_LINES_WARNING                                                                                \
    "lines skipped for being longer than %d MiB: %zu; break them up if they hold steps"

/* Set `deliver` and `context`, and zero the rest. */
struct splitter {
    /* The text ends with a line end, except for the stream's last line. */
    void (*deliver)(void *context, const char *text, size_t length);
    void *context;

    enum encoding encoding;
    struct buf held;    /* too few bytes for a byte-order mark, or part of a UTF-16 character */
    struct buf partial; /* the line that has not ended yet */
    bool skipping;
    size_t skipped_lines; /* longer than LINE_LIMIT: delivered as empty lines */
};

void splitter_feed(struct splitter *splitter, const char *bytes, size_t length);
void splitter_finish(struct splitter *splitter);
void splitter_free(struct splitter *splitter);

static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* The bytes up to and including the first line end, or the last; 0 if there is none. */
size_t through_first_line_end(const char *text, size_t length);
size_t through_last_line_end(const char *text, size_t length);
