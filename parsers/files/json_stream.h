/* JSON as training scripts write it, piece by piece: one document or a value a line, with Python's NaN and
 * Infinity, and with a line that is cut or is other text costing only that line. */
#pragma once

#include "parsers/splitter.h"

enum { JSON_DEPTH_LIMIT = 64, JSON_TOKEN_LIMIT = 64 << 20 };

enum json_event {
    JSON_OPEN,   /* of an object or array, which `depth` counts already */
    JSON_CLOSE,  /* `depth` still counts it */
    JSON_VALUE,  /* a number or string with its text; true, false or null with none */
    JSON_BROKEN, /* the containers that are open will never close; `depth` still counts them */
    JSON_STRAY,  /* a line that is not JSON, or the start of a long one */
};

/* Set the first two fields and zero the rest. */
struct json_stream {
    void (*take)(void *context, enum json_event event, const char *text, size_t length);
    void *context;

    /* For reading. Level 0 is the outermost container. */
    size_t depth;
    bool is_array[JSON_DEPTH_LIMIT];
    struct buf keys[JSON_DEPTH_LIMIT]; /* of each object's latest member; empty for an array */
    size_t values;                     /* outermost ones that have closed */
    size_t lines;                      /* that have ended */
    struct error error;                /* "LINE: cause", where a document cannot be read any further */

    /* Its own. */
    struct splitter splitter;
    struct yajl_handle_t *parser;
    struct buf unparsed, word, line;
    size_t value_line;
    bool in_string, escaped, holds_comma, skips_line, has_one_line_values;
};

void json_stream_feed(struct json_stream *stream, const char *bytes, size_t length);

/* Returns false if the text stops inside a value. */
bool json_stream_end(struct json_stream *stream);
void json_stream_free(struct json_stream *stream);
