#include "results/history/database.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"

/* Long enough to sit out a large import: giving up would lose a finished run. */
enum { LOCK_PATIENCE_SECONDS = 600 };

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
        return fail(err, "%s: %s; restore it from a backup, or move it away to start a new history",
                    history->path, message);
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

/* An empty `file` is a temporary database. */
static struct history *open_file(const char *file, const char *shown_as, int flags, struct error *err)
{
    struct history *history = xcalloc(1, sizeof *history);
    history->path = xstrdup(shown_as);
    if (sqlite3_open_v2(file, &history->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        database_fail(history, err);
        history_close(history);
        return NULL;
    }
    sqlite3_busy_handler(history->db, wait_for_lock, NULL);
    return history;
}

/* SQLite would give a new file the mode 0644, which shuts the group out of a shared tree. A failure is left
 * for SQLite to report. */
static bool create_file(const char *root, const char *path, struct error *err)
{
    if (!folder_make(root, err))
        return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        close(fd);
    return true;
}

/* A writer must learn this before it has trained for an hour. */
static bool check_writable(const struct history *history, struct error *err)
{
    if (sqlite3_db_readonly(history->db, "main") != 1)
        return true;
    int cause = eaccess(history->path, W_OK) == 0 ? EACCES : errno;
    return fail(err, "%s: cannot write there: %s%s", history->path, strerror(cause),
                cause == EACCES ? "; its owner can allow that with chmod g+w" : "");
}

struct history *history_open(const char *root, enum history_access access, struct error *err)
{
    char *path = path_join(root, HISTORY_FILE);
    char *absolute = path_absolute(path); /* SQLite would read a root that starts with "file:" as a URI */
    struct history *history = NULL;
    if (access == HISTORY_EXISTING && !path_exists(path))
        error_set(err, "%s: there is no history yet; run a benchmark, use 'history import' or give --log-dir",
                  path);
    else if (access == HISTORY_EXISTING || create_file(root, path, err))
        history = open_file(absolute, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err);
    free(absolute);
    free(path);

    /* The journal stays SQLite's default, a rollback journal: WAL needs shared memory, which NFS lacks. */
    if (history &&
        !((access == HISTORY_EXISTING || check_writable(history, err)) && schema_upgrade(history, err))) {
        history_close(history);
        return NULL;
    }
    return history;
}

static bool copy_pages(struct history *from, struct history *to, struct error *err)
{
    sqlite3_backup *backup = sqlite3_backup_init(to->db, "main", from->db, "main");
    int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    sqlite3_backup_finish(backup);
    return status == SQLITE_DONE || fail(err, "%s: %s", from->path, sqlite3_errstr(status));
}

struct history *database_open_copy(const char *path, struct error *err)
{
    /* Opened for writing where that is allowed, since only a writer can undo what a crash left half done. */
    char *absolute = path_absolute(path);
    struct history *original = open_file(absolute, path, SQLITE_OPEN_READWRITE, err);
    struct history *copy = original ? open_file("", path, SQLITE_OPEN_READWRITE, err) : NULL;
    if (copy && !(copy_pages(original, copy, err) && schema_upgrade(copy, err))) {
        history_close(copy);
        copy = NULL;
    }
    history_close(original);
    free(absolute);
    return copy;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->prepared_count; i++)
        sqlite3_finalize(history->prepared[i].statement);
    sqlite3_close(history->db);
    free(history->prepared);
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

bool transaction_begin(struct history *history, struct error *err)
{
    /* IMMEDIATE, because two readers that both go on to write cannot wait for each other. */
    if (!database_execute(history, "BEGIN IMMEDIATE", err))
        return false;
    /* A night is long enough for a later version to have upgraded the file since it was opened. */
    return schema_check(history, err) || transaction_end(history, false, err);
}

bool transaction_end(struct history *history, bool ok, struct error *err)
{
    if (ok && database_execute(history, "COMMIT", err))
        return true;
    sqlite3_exec(history->db, "ROLLBACK", NULL, NULL, NULL);
    return false;
}
