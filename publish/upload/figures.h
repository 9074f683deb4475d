/* What the targets that store numbers take from a record, under the names that they all share. */
#pragma once

#include "base/json.h"

struct gauge {
    const char *name; /* a fixed word, or for a log's own metric, its name as the log has it */
    const char *help; /* NULL for a log's own metric */
    double value;     /* finite */
};

struct gauge_list {
    struct gauge *items; /* the caller frees this; the texts belong to the record */
    size_t count;
};

/* A failed run has an ips of 0 and no steady speed, so that it is never charted as a healthy one. */
struct gauge_list gauges_of(const cJSON *record);

struct fact {
    const char *name;
    const char *path; /* of a text in the record */
};

/* Both end with a NULL name. Labels stay the same from night to night; details change. */
extern const struct fact label_facts[];
extern const struct fact detail_facts[];

/* The fact as valid UTF-8, cut to a length that every target takes; NULL if it is unknown or empty.
 * The caller frees it. */
char *fact_text(const cJSON *record, const struct fact *fact);

/* The same for any text, cut at `limit` bytes. */
char *clipped_text(const char *text, size_t limit);

enum { FACT_LENGTH_LIMIT = 1000 };
