/* Walks through whole lines as a terminal would show them: without colours and other control sequences, and
 * with each redraw of a progress bar as a line of its own. */
#pragma once

#include "base/buffer.h"
#include "parsers/vector.h"

/* The line ends before a place in the log. */
struct position {
    size_t feeds;
    size_t returns;
};

struct line {
    const char *text;
    size_t length;
    struct position position; /* from the start of the walk */
    bool unended;
};

struct line_walk {
    const char *next, *end;
    struct position position;
    const struct byte_loops *loops;
    struct buf *cleaned;
};

/* Lines borrow from `text` and from `cleaned`, which is emptied first. */
struct line_walk line_walk_start(const char *text, size_t length, struct buf *cleaned);

/* Gives the next line that is not empty. */
bool line_walk_next(struct line_walk *walk, struct line *line);

/* A line as UTF-8 for a message or a record: trimmed, its secrets masked, and shortened in the middle if it
 * is long. The caller frees it. */
char *line_excerpt(const char *text, size_t length);

/* A line that is kept to be shown. Zero-initialise it. */
struct quote {
    struct buf text;
    struct position position;
    size_t mark_start, mark_length; /* the part that was read */
};

/* Keeps the line, or of a very long one the part around the mark. */
void quote_set(struct quote *quote, const struct line *line, size_t mark_start, size_t mark_length);

/* Keeps the whole line with its secrets masked, so that it may be cut. */
void quote_mask(struct quote *quote, const struct line *line, size_t mark_start, size_t mark_length);

static inline bool quote_is_set(const struct quote *quote)
{
    return quote->text.length > 0;
}
