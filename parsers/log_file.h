/* Reads a saved log into a reader, on several threads if it is large. */
#pragma once

#include "parsers/reader.h"

/* More threads than this wait for the one that puts the steps in order. */
enum { LOG_THREAD_LIMIT = 4 };

struct log_file_options {
    size_t threads; /* 0: the available cores */

    /* Optional: also gets every byte of the log, decompressed and in order. */
    void (*copy)(void *context, const char *bytes, size_t length);
    void *context;
};

/* Feeds the whole log (see log_bytes.h) and finishes the reader. */
bool reader_read_file(struct reader *reader, const char *path, const struct log_file_options *options,
                      struct error *err);
