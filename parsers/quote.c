#include "parsers/quote.h"

enum { KEPT_AROUND_MARK = 2000 };

void quote_set(struct quote *quote, const struct line *line, size_t mark_start, size_t mark_length)
{
    size_t start = mark_start > KEPT_AROUND_MARK ? mark_start - KEPT_AROUND_MARK : 0;
    size_t end = mark_start + mark_length + KEPT_AROUND_MARK;
    buf_truncate(&quote->text, 0);
    buf_add(&quote->text, line->text + start, (end < line->length ? end : line->length) - start);
    quote->position = line->position;
    quote->mark_start = mark_start - start;
    quote->mark_length = mark_length;
}

void quote_free(struct quote *quote)
{
    buf_free(&quote->text);
}
