#include "parsers/lines.h"

#include <string.h>

#include "base/secrets.h"
#include "base/utf8.h"
#include "parsers/splitter.h"

enum { ESCAPE = 0x1b, REDRAW_BACKSPACES = 8, EXCERPT_START = 300, EXCERPT_END = 200 };

struct line_walk line_walk_start(const char *text, size_t length, struct buf *cleaned)
{
    /* Cleaning never lengthens, so with this room earlier lines never move. */
    buf_truncate(cleaned, 0);
    buf_reserve(cleaned, length);
    return (struct line_walk){ text, text + length, { 0, 0 }, fastest_byte_loops(), cleaned };
}

static bool between(const char *at, const char *end, char least, char most)
{
    return at < end && *at >= least && *at <= most;
}

/* Skips the sequence after an ESC (ECMA-48). Sets *redraw if it moves the cursor up or back. */
static const char *skip_escape(const char *at, const char *end, bool *redraw)
{
    if (between(at, end, ']', ']')) {
        while (at < end && (unsigned char)*at >= ' ')
            at++;
        return at;
    }
    bool control_sequence = between(at, end, '[', '[');
    at += control_sequence;
    while (between(at, end, ' ', control_sequence ? '?' : '/'))
        at++;
    if (!between(at, end, '0', '~'))
        return at;
    *redraw = control_sequence && (*at == 'A' || (*at >= 'E' && *at <= 'H'));
    return at + 1;
}

/* The length of " 7/10 " if the line ends with that; else 0. */
static size_t closing_count(const char *at, const char *end)
{
    size_t length = 0;
    while (at + length < end && at[length] && strchr(" /0123456789", at[length]))
        length++;
    return at + length < end && is_line_end(at[length]) && memchr(at, '/', length) ? length : 0;
}

/* A few backspaces correct characters; many start a progress bar again, as Keras does. Some bars go back only
 * to write their count. That is put first, since on a narrow terminal it would cover a figure. */
static const char *apply_backspaces(const char *at, const char *end, char *out, size_t *length, bool *redraw)
{
    size_t count = 0;
    for (; at < end && *at == '\b'; at++)
        count++;
    size_t patch = count < *length ? closing_count(at, end) : 0;
    if (patch && patch + REDRAW_BACKSPACES < count) {
        memmove(out + patch, out, *length);
        memcpy(out, at, patch);
        *length += patch;
        return at + patch;
    }
    *redraw = count >= REDRAW_BACKSPACES || count >= *length || at == end || is_line_end(*at);
    if (!*redraw)
        *length -= count;
    return at;
}

/* A log that was copied from a web page has no-break spaces. */
static const char *copy_or_space(const char *at, const char *end, char *out)
{
    bool is_space = end - at > 1 && at[1] == '\xa0';
    *out = (char)(is_space ? ' ' : *at);
    return at + 1 + is_space;
}

/* Copies the line at walk->next, whose first control byte is at `stop`, and returns where it ends. */
static const char *clean(struct line_walk *walk, const char *stop, struct line *line)
{
    char *out = walk->cleaned->data + walk->cleaned->length;
    size_t length = 0;
    bool redraw = false;
    for (const char *at = walk->next;; stop = walk->loops->find_control(at, walk->end)) {
        memcpy(out + length, at, (size_t)(stop - at));
        length += (size_t)(stop - at);
        if (stop == walk->end || is_line_end(*stop))
            break;
        if (*stop == ESCAPE)
            at = skip_escape(stop + 1, walk->end, &redraw);
        else if (*stop == '\b')
            at = apply_backspaces(stop, walk->end, out, &length, &redraw);
        else if (*stop == NO_BREAK_LEAD)
            at = copy_or_space(stop, walk->end, &out[length++]);
        else
            at = stop + 1;
        if (redraw) {
            stop = at;
            break;
        }
    }
    walk->cleaned->length += length;
    line->text = out;
    line->length = length;
    return stop;
}

bool line_walk_next(struct line_walk *walk, struct line *line)
{
    while (walk->next < walk->end) {
        const char *stop =
            is_line_end(*walk->next) ? walk->next : walk->loops->find_control(walk->next, walk->end);
        line->text = walk->next;
        line->length = (size_t)(stop - walk->next);
        line->position = walk->position;
        if (stop < walk->end && !is_line_end(*stop))
            stop = clean(walk, stop, line);
        line->unended = stop == walk->end;
        if (!line->unended && is_line_end(*stop)) {
            walk->position.feeds += *stop == '\n';
            walk->position.returns += *stop == '\r';
            stop++;
        }
        walk->next = stop;
        if (line->length)
            return true;
    }
    return false;
}

char *line_excerpt(const char *text, size_t length)
{
    for (; length && (*text == ' ' || *text == '\t'); length--)
        text++;
    while (length && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    struct buf masked = { 0 }, valid = { 0 };
    secrets_add_masked(&masked, text, length);
    utf8_add_repaired(&valid, masked.data, masked.length);
    buf_free(&masked);
    if (valid.length <= EXCERPT_START + EXCERPT_END)
        return buf_take(&valid);

    struct buf shortened = { 0 };
    buf_add(&shortened, valid.data, utf8_char_start(valid.data, EXCERPT_START));
    buf_printf(&shortened, " ... %s", valid.data + utf8_char_start(valid.data, valid.length - EXCERPT_END));
    buf_free(&valid);
    return buf_take(&shortened);
}

enum { KEPT_AROUND_MARK = 2000 };

void quote_mask(struct quote *quote, const struct line *line, size_t mark_start, size_t mark_length)
{
    buf_truncate(&quote->text, 0);
    secrets_add_masked(&quote->text, line->text, mark_start);
    quote->mark_start = quote->text.length;
    secrets_add_masked(&quote->text, line->text + mark_start, line->length - mark_start);
    size_t rest = quote->text.length - quote->mark_start;
    quote->mark_length = mark_length < rest ? mark_length : rest;
}

void quote_set(struct quote *quote, const struct line *line, size_t mark_start, size_t mark_length)
{
    struct quote whole = { { (char *)line->text, line->length },
                           .mark_start = mark_start,
                           .mark_length = mark_length };
    struct quote masked = { 0 };
    if (line->length > KEPT_AROUND_MARK) { /* a secret that was cut would not be recognised later */
        quote_mask(&masked, line, mark_start, mark_length);
        whole = masked;
    }
    size_t start = whole.mark_start > KEPT_AROUND_MARK ? whole.mark_start - KEPT_AROUND_MARK : 0;
    size_t end = whole.mark_start + whole.mark_length + KEPT_AROUND_MARK;
    buf_truncate(&quote->text, 0);
    buf_add(&quote->text, whole.text.data + start,
            (end < whole.text.length ? end : whole.text.length) - start);
    quote->position = line->position;
    quote->mark_start = whole.mark_start - start;
    quote->mark_length = whole.mark_length;
    buf_free(&masked.text);
}
