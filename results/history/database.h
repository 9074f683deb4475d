/* SQL on a history, for the files of this folder alone. */
#pragma once

#include <sqlite3.h>
#include <sys/stat.h>

#include "results/history/history.h"

enum {
    HISTORY_VERSION = 2,
    APPLICATION_ID = 0x4254726e, /* "BTrn" in the file's header tells a history from any other SQLite file */
};

struct history {
    sqlite3 *db;
    char *path;        /* for messages */
    struct stat sound; /* the file when it was last known to be undamaged */
    struct prepared *prepared;
    size_t prepared_count;
    void *brief_records; /* a search tree of what history_load_brief_record has read */
};

/* Opens the file as it is; an empty `path` is a temporary database. Returns NULL on failure. */
struct history *database_open(const char *path, const char *shown_as, struct error *err);

/* 0 for an empty file. Refuses a later version, and another program's file. */
bool database_version(struct history *history, long *version, struct error *err);

/* A statement in use. Its first error is kept for query_end, so that a loop needs no checks of its own. */
struct query {
    struct history *history;
    sqlite3_stmt *statement;
    int status;
};

/* `sql` must outlive the history, which keeps it prepared. `types` has a letter for each argument: t for text
 * (NULL is SQL's NULL), l for long, d for double (NaN is NULL), b for a const struct buf *. Text and bytes
 * are borrowed until query_end. */
struct query query_start(struct history *history, const char *sql, const char *types, ...);
bool query_next(struct query *query);
bool query_end(struct query *query, struct error *err);

/* Runs a statement that gives no rows. */
bool query_run(struct query query, struct error *err);

/* Sets *out from the first column of the first row; to 0 if there is none. */
bool query_one_long(struct query query, long *out, struct error *err);

/* NULL gives 0, NaN and NULL. Text lasts until the next row. */
long query_long(const struct query *query, int column);
double query_double(const struct query *query, int column);
const char *query_text(const struct query *query, int column);

/* Blobs hold little-endian doubles. */
void blob_add_double(struct buf *blob, double value);
double blob_double(const void *blob, size_t index);

/* For the JSON columns of a pair. Both mask every string: unlike secrets_mask_json they spare no names, since
 * those in a profile come from the job. Both pass NULL on, and the caller frees the result. json_to_store
 * deletes its argument. */
cJSON *query_json(const struct query *query, int column);
char *json_to_store(cJSON *json);

/* Runs several statements that take no arguments. */
bool database_execute(struct history *history, const char *sql, struct error *err);
