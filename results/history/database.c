#include "results/history/database.h"

#include <endian.h>
#include <math.h>
#include <search.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/secrets.h"

/* Long enough to sit out a large import: giving up would lose a finished run. */
enum { LOCK_PATIENCE_SECONDS = 600 };

static const char damage_advice[] = "restore it from a backup, or move it away to start a new history";

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

static bool database_fail(const struct history *history, struct error *err)
{
    int code = sqlite3_errcode(history->db);
    const char *message = sqlite3_errmsg(history->db);
    if (code == SQLITE_BUSY)
        return fail(err, "%s: another process has kept the history locked for %d s", history->path,
                    LOCK_PATIENCE_SECONDS);
    if (code == SQLITE_NOTADB || code == SQLITE_CORRUPT)
        return fail(err, "%s: %s; %s", history->path, message, damage_advice);
    int cause = sqlite3_system_errno(history->db);
    if (cause && (code == SQLITE_CANTOPEN || code == SQLITE_IOERR))
        return fail(err, "%s: %s: %s", history->path, message, strerror(cause));
    return fail(err, "%s: %s", history->path, message);
}

/* SQLite's own handler sleeps ever longer, so that the writer who has waited longest is the least likely to
 * get the lock. Short random naps give everybody the same chance. */
static int wait_for_lock(void *unused, int attempts)
{
    (void)unused;
    const double mean_nap = 0.005;
    struct random random = { random_entropy() };
    clock_sleep(2 * mean_nap * random_uniform(&random));
    return attempts * mean_nap < LOCK_PATIENCE_SECONDS;
}

struct history *database_open(const char *path, const char *shown_as, struct error *err)
{
    struct history *history = xcalloc(1, sizeof *history);
    history->path = xstrdup(shown_as);
    char *file = *path ? path_absolute(path) : xstrdup(""); /* SQLite reads a leading "file:" as a URI */
    int status = sqlite3_open_v2(file, &history->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    free(file);
    if (status != SQLITE_OK) {
        database_fail(history, err);
        history_close(history);
        return NULL;
    }
    sqlite3_busy_handler(history->db, wait_for_lock, NULL);
    return history;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->prepared_count; i++)
        sqlite3_finalize(history->prepared[i].statement);
    sqlite3_close(history->db);
    free(history->prepared);
    tdestroy(history->brief_records, free);
    free(history->path);
    free(history);
}

static int prepare(struct history *history, const char *sql, sqlite3_stmt **statement)
{
    for (size_t i = 0; i < history->prepared_count; i++) {
        if (history->prepared[i].sql == sql) {
            *statement = history->prepared[i].statement;
            return SQLITE_OK;
        }
    }
    int status = sqlite3_prepare_v2(history->db, sql, -1, statement, NULL);
    if (status == SQLITE_OK)
        *ARRAY_PUSH(history->prepared, history->prepared_count) = (struct prepared){ sql, *statement };
    return status;
}

struct query query_start(struct history *history, const char *sql, const char *types, ...)
{
    struct query query = { .history = history };
    query.status = prepare(history, sql, &query.statement);

    va_list args;
    va_start(args, types);
    for (int i = 0; types[i] && query.status == SQLITE_OK; i++) {
        if (types[i] == 't') {
            query.status = sqlite3_bind_text(query.statement, i + 1, va_arg(args, const char *), -1, NULL);
        } else if (types[i] == 'l') {
            query.status = sqlite3_bind_int64(query.statement, i + 1, va_arg(args, long));
        } else if (types[i] == 'd') {
            query.status = sqlite3_bind_double(query.statement, i + 1, va_arg(args, double));
        } else {
            const struct buf *bytes = va_arg(args, const struct buf *);
            query.status = sqlite3_bind_blob64(query.statement, i + 1, buf_text(bytes), bytes->length, NULL);
        }
    }
    va_end(args);
    return query;
}

bool query_next(struct query *query)
{
    if (query->status == SQLITE_OK || query->status == SQLITE_ROW)
        query->status = sqlite3_step(query->statement);
    return query->status == SQLITE_ROW;
}

bool query_end(struct query *query, struct error *err)
{
    bool ok = query->status == SQLITE_ROW || query->status == SQLITE_DONE;
    if (!ok)
        database_fail(query->history, err);
    sqlite3_reset(query->statement);
    return ok;
}

bool query_run(struct query query, struct error *err)
{
    query_next(&query);
    return query_end(&query, err);
}

bool query_one_long(struct query query, long *out, struct error *err)
{
    *out = query_next(&query) ? query_long(&query, 0) : 0;
    return query_end(&query, err);
}

long query_long(const struct query *query, int column)
{
    return (long)sqlite3_column_int64(query->statement, column);
}

double query_double(const struct query *query, int column)
{
    sqlite3_value *value = sqlite3_column_value(query->statement, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
}

const char *query_text(const struct query *query, int column)
{
    return (const char *)sqlite3_column_text(query->statement, column);
}

void blob_add_double(struct buf *blob, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = htole64(bits);
    buf_add(blob, &bits, sizeof bits);
}

double blob_double(const void *blob, size_t index)
{
    uint64_t bits;
    double value;
    memcpy(&bits, (const char *)blob + index * sizeof bits, sizeof bits);
    bits = le64toh(bits);
    memcpy(&value, &bits, sizeof value);
    return value;
}

bool database_execute(struct history *history, const char *sql, struct error *err)
{
    return sqlite3_exec(history->db, sql, NULL, NULL, NULL) == SQLITE_OK || database_fail(history, err);
}

bool database_version(struct history *history, long *version, struct error *err)
{
    struct query query =
        query_start(history,
                    "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)"
                    " FROM pragma_user_version, pragma_application_id",
                    "");
    bool found = query_next(&query);
    *version = found ? query_long(&query, 0) : 0;
    bool ours = found && query_long(&query, 1) == APPLICATION_ID && *version > 0;
    bool empty = found && query_long(&query, 2) == 0 && *version == 0;
    if (!query_end(&query, err))
        return false;
    if (!ours && !empty)
        return fail(err, "%s: this is a database of some other program, not a history", history->path);
    if (*version > HISTORY_VERSION)
        return fail(err,
                    "%s: the history has schema version %ld, and this program knows up to %d; "
                    "install a later benchmark_train, or give another --log-dir",
                    history->path, *version, HISTORY_VERSION);
    return true;
}

/* Writing to a damaged file can overwrite what is left to recover. The check reads the whole file, so it is
 * repeated only after something else has changed it. */
static bool check_undamaged(struct history *history, struct error *err)
{
    struct stat now;
    if (stat(history->path, &now) == 0 && now.st_size == history->sound.st_size &&
        memcmp(&now.st_ctim, &history->sound.st_ctim, sizeof now.st_ctim) == 0)
        return true;
    sqlite3_db_release_memory(history->db); /* pages that it remembers would hide the damage */
    long undamaged = 0;
    return query_one_long(query_start(history, "SELECT quick_check = 'ok' FROM pragma_quick_check", ""),
                          &undamaged, err) &&
           (undamaged || fail(err, "%s: the file is damaged; %s", history->path, damage_advice));
}

bool transaction_begin(struct history *history, struct error *err)
{
    /* IMMEDIATE, because two readers that both go on to write cannot wait for each other. */
    if (!database_execute(history, "BEGIN IMMEDIATE", err))
        return false;
    /* A night is long enough for a later version to have upgraded the file since it was opened. */
    long version = 0;
    return (database_version(history, &version, err) && check_undamaged(history, err)) ||
           transaction_end(history, false, err);
}

bool transaction_end(struct history *history, bool ok, struct error *err)
{
    if (ok && database_execute(history, "COMMIT", err)) {
        stat(history->path, &history->sound);
        return true;
    }
    sqlite3_exec(history->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}

static cJSON *mask_every_text(cJSON *json)
{
    if (cJSON_IsString(json))
        replace_string(&json->valuestring, secrets_masked(json->valuestring));
    for (cJSON *item = json ? json->child : NULL; item; item = item->next)
        mask_every_text(item);
    return json;
}

cJSON *query_json(const struct query *query, int column)
{
    return mask_every_text(cJSON_Parse(query_text(query, column)));
}

char *json_to_store(cJSON *json)
{
    char *text = json ? cJSON_PrintUnformatted(mask_every_text(json)) : NULL;
    cJSON_Delete(json);
    return text;
}
