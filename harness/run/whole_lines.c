#include "harness/run/whole_lines.h"

#include "parsers/splitter.h"

/* A longer line is no step line, and is left to the reader's own limit. */
enum { MOST_HELD_BYTES = 64 << 10 };

void whole_lines_feed(struct whole_lines *lines, const char *bytes, size_t length, double arrival)
{
    /* A progress bar puts its carriage return first, so each redraw is only ended by the next. */
    if (lines->open.length && length && is_line_end(*bytes)) {
        buf_add_char(&lines->open, *bytes++);
        length--;
        whole_lines_flush(lines);
    }
    size_t whole = through_last_line_end(bytes, length);
    if (whole) {
        whole_lines_flush(lines);
        lines->deliver(lines->context, bytes, whole, arrival);
    }
    buf_add(&lines->open, bytes + whole, length - whole);
    lines->open_arrival = arrival;
    if (lines->open.length > MOST_HELD_BYTES)
        whole_lines_flush(lines);
}

void whole_lines_flush(struct whole_lines *lines)
{
    if (lines->open.length)
        lines->deliver(lines->context, lines->open.data, lines->open.length, lines->open_arrival);
    buf_truncate(&lines->open, 0);
}
