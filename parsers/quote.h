/* A line of the log that is kept to be shown. */
#pragma once

#include "parsers/lines.h"

/* Zero-initialise it. */
struct quote {
    struct buf text;
    struct position position;
    size_t mark_start, mark_length; /* the part that was read */
};

/* Keeps the line, or of a very long one the part around the mark. */
void quote_set(struct quote *quote, const struct line *line, size_t mark_start, size_t mark_length);

static inline bool quote_is_set(const struct quote *quote)
{
    return quote->text.length > 0;
}

void quote_free(struct quote *quote);
