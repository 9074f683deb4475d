/* Records that something else wrote. */
#pragma once

#include "base/json.h"

/* JSON objects in a row, on a line each or not, or in arrays. */
struct record_stream {
    struct buf text;
    size_t offset;
    size_t line;    /* on which the last record began */
    size_t counted; /* the offset that `line` belongs to */
};

/* Takes over the bytes of a file. */
void record_stream_open(struct record_stream *stream, struct buf *bytes);

/* Sets *record to the next one, which the caller deletes, or to NULL at the end. After a failure the stream
 * goes on at the next line. */
bool record_stream_next(struct record_stream *stream, cJSON **record, struct error *err);

/* A record with all of our fields from one that may have TIPC's alone. It keeps the null run_id and
 * started_at of a record that has none. Returns NULL if a field cannot be what it says. */
cJSON *record_from_foreign(const cJSON *foreign, struct error *err);

/* The text whose hash names a record that has no run_id. It is json_write's, but with the keys in a fixed
 * order: first TIPC's, as `record` (may be NULL) has them, then the others sorted. */
void foreign_write_in_order(struct buf *out, const cJSON *value, const cJSON *record);

/* The text that was hashed for a history of version 1, whose runs must still be recognised: the keys as they
 * came, and no short escapes but \n, \" and \\. */
void foreign_write_as_version_1(struct buf *out, const cJSON *value);
