#include "parsers/splitter.h"

#include <string.h>

/* Lines cost more to scan until the log's format is known. Small pieces let the scanner learn of that
 * early. */
enum { PIECE_SIZE = 8 << 10 };

size_t through_first_line_end(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (is_line_end(text[i]))
            return i + 1;
    return 0;
}

size_t through_last_line_end(const char *text, size_t length)
{
    while (length && !is_line_end(text[length - 1]))
        length--;
    return length;
}

static void extend_line(struct splitter *splitter, const char *text, size_t length)
{
    if (!splitter->skipping && splitter->partial.length + length > LINE_LIMIT) {
        splitter->skipping = true;
        splitter->skipped_lines++;
        buf_free(&splitter->partial);
    }
    if (!splitter->skipping && length)
        buf_add(&splitter->partial, text, length);
}

/* The text is far shorter than LINE_LIMIT, so only a line that spans calls can pass that. */
static void split(struct splitter *splitter, const char *text, size_t length)
{
    size_t whole = through_last_line_end(text, length);
    size_t start = 0;
    if (whole && (splitter->partial.length || splitter->skipping)) {
        start = through_first_line_end(text, length);
        extend_line(splitter, text, start - 1);
        buf_add_char(&splitter->partial, text[start - 1]);
        splitter->deliver(splitter->context, splitter->partial.data, splitter->partial.length);
        buf_truncate(&splitter->partial, 0);
        splitter->skipping = false;
    }
    if (whole > start)
        splitter->deliver(splitter->context, text + start, whole - start);
    extend_line(splitter, text + whole, length - whole);
}

static void release_held(struct splitter *splitter)
{
    struct buf *held = &splitter->held, text = { 0 };
    size_t used = splitter->encoding ? 0 : utf8_read_mark(held->data, &splitter->encoding);
    used += utf8_add_converted(&text, splitter->encoding, held->data + used, held->length - used);
    memmove(held->data, held->data + used, held->length - used);
    buf_truncate(held, held->length - used);
    split(splitter, text.data, text.length);
    buf_free(&text);
}

void splitter_feed(struct splitter *splitter, const char *bytes, size_t length)
{
    for (size_t piece; length; bytes += piece, length -= piece) {
        piece = length < PIECE_SIZE ? length : PIECE_SIZE;
        if (splitter->encoding == ENCODING_BYTES) {
            split(splitter, bytes, piece);
            continue;
        }
        buf_add(&splitter->held, bytes, piece);
        if (splitter->encoding != ENCODING_UNDECIDED || splitter->held.length >= LONGEST_MARK)
            release_held(splitter);
    }
}

void splitter_finish(struct splitter *splitter)
{
    if (splitter->held.length)
        release_held(splitter);
    if (splitter->partial.length)
        splitter->deliver(splitter->context, splitter->partial.data, splitter->partial.length);
    buf_free(&splitter->partial);
}

void splitter_free(struct splitter *splitter)
{
    buf_free(&splitter->held);
    buf_free(&splitter->partial);
}
