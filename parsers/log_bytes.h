/* The bytes of a saved log: a file, a pipe or standard input, plain or compressed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct log_bytes;

/* "-" is standard input. gzip, xz, zstd and bzip2 are told by their content. Returns NULL on failure. */
struct log_bytes *log_bytes_open(const char *path, struct error *err);

/* Gives the next piece of the log: `size` bytes, or fewer at its end. Returns their count, or -1. They are in
 * `buffer`, or for a large plain file in a mapping of it. A compressed log that is cut or damaged ends there;
 * see log_bytes_damage. */
ssize_t log_bytes_next(struct log_bytes *log, char *buffer, size_t size, const char **bytes,
                       struct error *err);

/* Before the first log_bytes_next: shows up to `size` of the first bytes, which that will still give. */
ssize_t log_bytes_peek(struct log_bytes *log, size_t size, const char **bytes, struct error *err);

/* Hands all the pieces to `take`, or stops early once `refusal` has a message. */
bool log_bytes_pour(struct log_bytes *log, void (*take)(void *context, const char *bytes, size_t length),
                    void *context, const struct error *refusal, struct error *err);

/* For messages. */
const char *log_bytes_name(const struct log_bytes *log);

/* How many bytes log_bytes_next has still to give; 0 where that is unknown, as for all but a mapped file. */
size_t log_bytes_left(const struct log_bytes *log);

/* Says that the oldest `length` bytes are no longer needed, so that a mapped file can leave memory. */
void log_bytes_release(struct log_bytes *log, size_t length);

/* Why decompression stopped early, or NULL. */
const char *log_bytes_damage(const struct log_bytes *log);

#define DAMAGE_WARNING "only the start of the compressed log could be read: %s; fetch the file again"

/* Takes NULL. */
void log_bytes_close(struct log_bytes *log);
