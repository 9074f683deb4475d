#include "parsers/files/json_stream.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <yajl/yajl_parse.h>

#include "base/text.h"

enum { STRAY_LIMIT = 4096, KEY_LIMIT = 256, LONGEST_WORD = 16 };

static int give(struct json_stream *stream, enum json_event event, const void *text, size_t length)
{
    stream->take(stream->context, event, text, length);
    return true;
}

static int on_null(void *stream)
{
    return give(stream, JSON_VALUE, "", 0);
}

static int on_boolean(void *stream, int value)
{
    (void)value;
    return on_null(stream);
}

static int on_number(void *stream, const char *text, size_t length)
{
    return give(stream, JSON_VALUE, text, length);
}

static int on_string(void *stream, const unsigned char *text, size_t length)
{
    return give(stream, JSON_VALUE, text, length);
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
    struct json_stream *stream = context;
    buf_truncate(&stream->keys[stream->depth - 1], 0);
    buf_add(&stream->keys[stream->depth - 1], text, MIN(length, KEY_LIMIT));
    return true;
}

static int open_container(struct json_stream *stream, bool is_array)
{
    if (stream->depth == JSON_DEPTH_LIMIT)
        return fail(&stream->error, "%zu: the JSON is nested deeper than the limit of %d levels",
                    stream->lines + 1, JSON_DEPTH_LIMIT);
    stream->value_line = stream->depth ? stream->value_line : stream->lines;
    stream->is_array[stream->depth] = is_array;
    buf_truncate(&stream->keys[stream->depth++], 0);
    return give(stream, JSON_OPEN, "", 0);
}

static int on_object(void *stream)
{
    return open_container(stream, false);
}

static int on_array(void *stream)
{
    return open_container(stream, true);
}

static int on_close(void *context)
{
    struct json_stream *stream = context;
    give(stream, JSON_CLOSE, "", 0);
    if (!--stream->depth) {
        stream->values++;
        stream->has_one_line_values = stream->value_line == stream->lines;
    }
    return true;
}

static void give_up_value(struct json_stream *stream)
{
    give(stream, JSON_BROKEN, "", 0);
    if (stream->parser)
        yajl_free(stream->parser);
    stream->parser = NULL;
    stream->depth = 0;
    stream->in_string = stream->escaped = stream->holds_comma = false;
    stream->skips_line = true;
    buf_truncate(&stream->unparsed, 0);
    buf_truncate(&stream->word, 0);
}

/* A mistake inside a document leaves no way to know what the rest belongs to. One in a line, or just after a
 * line that was cut, ends with that line. */
static void note_mistake(struct json_stream *stream, const char *cause)
{
    if (!stream->error.message[0] && stream->depth && stream->lines > stream->value_line + 1)
        error_set(&stream->error, "%zu: this is not valid JSON: %.*s", stream->lines + 1,
                  (int)strcspn(cause, "\n"), cause);
    give_up_value(stream);
}

static void parse(struct json_stream *stream)
{
    static const yajl_callbacks callbacks = { on_null,   on_boolean, NULL,     NULL,     on_number, on_string,
                                              on_object, on_key,     on_close, on_array, on_close };
    if (!stream->parser) {
        stream->parser = yajl_alloc(&callbacks, NULL, stream);
        yajl_config(stream->parser, yajl_allow_multiple_values, 1);
        yajl_config(stream->parser, yajl_dont_validate_strings, 1);
    }
    if (yajl_parse(stream->parser, (unsigned char *)stream->unparsed.data, stream->unparsed.length) ==
        yajl_status_ok) {
        buf_truncate(&stream->unparsed, 0);
        return;
    }
    unsigned char *message = yajl_get_error(stream->parser, false, NULL, 0);
    char cause[200];
    snprintf(cause, sizeof cause, "%s", (const char *)message);
    yajl_free_error(stream->parser, message);
    note_mistake(stream, cause);
}

static void end_word(struct json_stream *stream)
{
    const char *word = stream->word.data;
    buf_add_text(&stream->unparsed, text_equal(word, "NaN") || text_equal(word, "nan")        ? "\"nan\""
                                    : text_equal(word, "Infinity") || text_equal(word, "inf") ? "1e999"
                                                                                              : word);
    buf_truncate(&stream->word, 0);
}

/* Returns how many bytes belong to the string. */
static size_t scan_string(struct json_stream *stream, const char *text, size_t length)
{
    size_t at = 0;
    for (; at < length && stream->in_string; at++) {
        stream->in_string = stream->escaped || text[at] != '"';
        stream->escaped = !stream->escaped && text[at] == '\\';
    }
    buf_add(&stream->unparsed, text, at);
    return at;
}

/* A script that writes its list by hand puts a comma after the last row too. */
static void release_comma(struct json_stream *stream, bool is_wanted)
{
    if (stream->holds_comma && is_wanted)
        buf_add_char(&stream->unparsed, ',');
    stream->holds_comma = false;
}

/* The parser gets the text at brackets, line ends and commas: never a part of a token, which it would scan
 * again with each further part. */
static void scan_byte(struct json_stream *stream, char byte)
{
    if (!stream->depth && byte != '{' && byte != '[') {
        stream->skips_line = byte && !strchr(" \t\r,", byte);
        return;
    }
    if (isalpha((unsigned char)byte) && stream->word.length < LONGEST_WORD) {
        release_comma(stream, true);
        buf_add_char(&stream->word, byte);
        return;
    }
    if (stream->word.length)
        end_word(stream);
    bool closes = byte == '}' || byte == ']';
    if (!isspace((unsigned char)byte))
        release_comma(stream, !closes);
    stream->holds_comma |= byte == ',';
    buf_add_char(&stream->unparsed, (char)(byte == ',' ? ' ' : byte));
    stream->in_string = byte == '"';
    if (closes || byte == '{' || byte == '[' || byte == '\n' ||
        (byte == ',' && stream->unparsed.length > STRAY_LIMIT))
        parse(stream);
}

static void end_line(struct json_stream *stream)
{
    if (stream->in_string || (stream->depth && stream->has_one_line_values))
        note_mistake(stream, "the line ends inside a value");
    else if (stream->depth)
        scan_byte(stream, '\n');
    if (stream->skips_line && !stream->error.message[0])
        give(stream, JSON_STRAY, buf_text(&stream->line), stream->line.length);
    buf_truncate(&stream->line, 0);
    stream->skips_line = false;
    stream->lines++;
}

static void scan_line_part(struct json_stream *stream, const char *text, size_t length)
{
    buf_add(&stream->line, text, MIN(length, STRAY_LIMIT - stream->line.length));
    for (size_t at = 0; at < length && !stream->skips_line;)
        if (stream->in_string)
            at += scan_string(stream, text + at, length - at);
        else
            scan_byte(stream, text[at++]);
    if (stream->unparsed.length > JSON_TOKEN_LIMIT)
        error_set(&stream->error, "%zu: a value is longer than the limit of %d MiB", stream->lines + 1,
                  JSON_TOKEN_LIMIT >> 20);
}

static void scan(void *context, const char *text, size_t length)
{
    struct json_stream *stream = context;
    while (length && !stream->error.message[0]) {
        const char *end = memchr(text, '\n', length);
        size_t part = end ? (size_t)(end - text) : length;
        scan_line_part(stream, text, part);
        if (end && !stream->error.message[0])
            end_line(stream);
        text += part + (end != NULL);
        length -= part + (end != NULL);
    }
}

/* The splitter serves for the encoding only. It is emptied after each piece, since a whole document may be
 * one line, and often has no line end. */
void json_stream_feed(struct json_stream *stream, const char *bytes, size_t length)
{
    stream->splitter.deliver = scan;
    stream->splitter.context = stream;
    for (size_t piece; length; bytes += piece, length -= piece) {
        piece = MIN(length, BLOCK_SIZE);
        splitter_feed(&stream->splitter, bytes, piece);
        if (stream->splitter.encoding != ENCODING_UNDECIDED)
            splitter_finish(&stream->splitter);
    }
}

bool json_stream_end(struct json_stream *stream)
{
    splitter_finish(&stream->splitter);
    bool is_whole = !stream->depth;
    if (!is_whole)
        give_up_value(stream);
    else if (!stream->error.message[0])
        end_line(stream);
    return is_whole;
}

void json_stream_free(struct json_stream *stream)
{
    if (stream->parser)
        yajl_free(stream->parser);
    for (size_t i = 0; i < JSON_DEPTH_LIMIT; i++)
        buf_free(&stream->keys[i]);
    splitter_free(&stream->splitter);
    buf_free(&stream->unparsed);
    buf_free(&stream->word);
    buf_free(&stream->line);
}
