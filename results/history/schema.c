/* Opening a history, in today's format. A migration that has shipped is never edited: a change is one more at
 * the end. tests/releases has a history as each release left it. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "results/history/store.h"

/* migrations[n] takes schema version n to n + 1. */
static const char *const migrations[HISTORY_VERSION] = {
    "CREATE TABLE records ("
    "  id INTEGER PRIMARY KEY,"
    "  run_id TEXT NOT NULL UNIQUE,"
    "  json TEXT NOT NULL);"

    /* `model` is model_name and device_num: all that TIPC's own records have for a name. */
    "CREATE TABLE series ("
    "  id INTEGER PRIMARY KEY,"
    "  name TEXT NOT NULL, hardware TEXT NOT NULL, branch TEXT NOT NULL, base_branch TEXT NOT NULL,"
    "  model TEXT,"
    "  UNIQUE (name, hardware, branch, base_branch));"
    "CREATE INDEX series_by_model ON series (model);"

    /* What the gate reads, kept apart from the JSON and in the order in which it is read. */
    "CREATE TABLE runs ("
    "  series INTEGER NOT NULL REFERENCES series,"
    "  started_at REAL NOT NULL,"
    "  record INTEGER NOT NULL UNIQUE REFERENCES records,"
    "  run_id TEXT NOT NULL, session TEXT,"
    "  failed INTEGER NOT NULL, interrupted INTEGER NOT NULL, altered INTEGER NOT NULL, rerun INTEGER NOT "
    "NULL,"
    "  ips REAL, ips_unit TEXT, steady REAL, low REAL, high REAL, steady_unit TEXT,"
    "  memory REAL, gpu_memory REAL, last_step REAL, last_loss REAL,"
    "  milestones BLOB," /* pairs of little-endian doubles: step and loss */
    "  model_commit TEXT, config_hash TEXT, accepted TEXT, ignored TEXT,"
    "  PRIMARY KEY (series, started_at, record)) WITHOUT ROWID;"

    /* A point is four little-endian doubles: reading, step, speed and loss. */
    "CREATE TABLE steps ("
    "  record INTEGER PRIMARY KEY REFERENCES records,"
    "  points BLOB NOT NULL);"

    "CREATE TABLE expected ("
    "  suite TEXT NOT NULL, name TEXT NOT NULL, session TEXT NOT NULL, since REAL NOT NULL,"
    "  PRIMARY KEY (suite, name)) WITHOUT ROWID;"

    "CREATE TABLE deliveries ("
    "  target TEXT NOT NULL,"
    "  record INTEGER NOT NULL REFERENCES records,"
    "  state TEXT NOT NULL CHECK (state IN ('pending', 'confirmed', 'refused')),"
    "  reason TEXT,"
    "  PRIMARY KEY (target, record)) WITHOUT ROWID;",

    /* More of what the gate reads. upgrade() fills them in from the records. */
    "ALTER TABLE runs ADD COLUMN per_card INTEGER;"
    "ALTER TABLE runs ADD COLUMN cards REAL;"
    "ALTER TABLE runs ADD COLUMN repeats REAL;"
    "ALTER TABLE runs ADD COLUMN repeats_low REAL;"
    "ALTER TABLE runs ADD COLUMN repeats_high REAL;"
    "ALTER TABLE runs ADD COLUMN counted INTEGER;"
    "ALTER TABLE runs ADD COLUMN logged REAL;"
    "ALTER TABLE runs ADD COLUMN logged_unit TEXT;"
    "ALTER TABLE runs ADD COLUMN logged_per_card INTEGER;"
    "ALTER TABLE runs ADD COLUMN logged_cards REAL;"
    "ALTER TABLE runs ADD COLUMN printed REAL;"
    "ALTER TABLE runs ADD COLUMN printed_unit TEXT;"
    "ALTER TABLE runs ADD COLUMN steps_per_second REAL;"
    "ALTER TABLE runs ADD COLUMN host TEXT;"
    "ALTER TABLE runs ADD COLUMN dirty INTEGER;"
    "ALTER TABLE runs ADD COLUMN by_suite INTEGER;"
    "ALTER TABLE runs ADD COLUMN finished INTEGER;"
    "ALTER TABLE runs ADD COLUMN startup REAL;"
    "ALTER TABLE runs ADD COLUMN cpu_cores REAL;"
    "ALTER TABLE runs ADD COLUMN memory_growth REAL;"
    "ALTER TABLE runs ADD COLUMN step_work REAL;"
    "ALTER TABLE runs ADD COLUMN goal TEXT;"
    "ALTER TABLE runs ADD COLUMN target_seconds REAL;"
    "ALTER TABLE runs ADD COLUMN target_missed INTEGER;"

    /* A night's commit beside an earlier one (pairs.h). */
    "CREATE TABLE pairs ("
    "  series INTEGER NOT NULL, session TEXT NOT NULL, model_commit TEXT NOT NULL, old_commit TEXT NOT NULL,"
    "  finding INTEGER NOT NULL, change REAL, low REAL, high REAL, level REAL, trouble TEXT,"
    "  unexplained REAL, causes TEXT, old_profile TEXT, profile TEXT," /* the texts are JSON */
    "  UNIQUE (series, session));"

    "CREATE TABLE good_runs (series INTEGER PRIMARY KEY, record INTEGER NOT NULL);",
};

static bool upgrade(struct history *history, struct error *err)
{
    if (!transaction_begin(history, err))
        return false;
    /* Read again under the lock: another process may have done the work meanwhile. */
    long from = 0;
    bool ok = database_version(history, &from, err);
    for (long version = from; ok && version < HISTORY_VERSION; version++)
        ok = database_execute(history, migrations[version], err);
    char *stamp =
        xformat("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, HISTORY_VERSION);
    ok = ok && (from != 1 || store_refresh_rows(history, err)) && database_execute(history, stamp, err);
    free(stamp);
    return transaction_end(history, ok, err);
}

/* Passes NULL on, and closes the history if it fails. */
static struct history *up_to_date(struct history *history, struct error *err)
{
    long version = 0;
    if (history && database_version(history, &version, err) &&
        (version == HISTORY_VERSION || upgrade(history, err)))
        return history;
    history_close(history);
    return NULL;
}

struct history *history_open_copy(const char *path, struct error *err)
{
    /* Opened for writing where that is allowed, since only a writer can undo what a crash left half done. */
    struct history *original = database_open(path, path, err);
    struct history *copy = original ? database_open("", path, err) : NULL;
    sqlite3_backup *backup = copy ? sqlite3_backup_init(copy->db, "main", original->db, "main") : NULL;
    int status = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    sqlite3_backup_finish(backup);
    history_close(original);
    if (copy && status != SQLITE_DONE) {
        error_set(err, "%s: %s", path, sqlite3_errstr(status));
        history_close(copy);
        return NULL;
    }
    copy = up_to_date(copy, err);
    if (copy) /* what was written to it would be lost unseen */
        sqlite3_exec(copy->db, "PRAGMA query_only = 1", NULL, NULL, NULL);
    return copy;
}

/* A writer must learn before it has trained for an hour that it cannot write, or that the file is damaged. */
static struct history *open_to_write(const char *root, const char *path, struct error *err)
{
    if (!folder_make(root, err))
        return NULL;
    /* SQLite would give a new file the mode 0644, which shuts the group out of a shared tree. */
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0)
        close(fd);
    else if (errno != EEXIST || eaccess(path, W_OK) != 0) {
        error_set(err, "%s: cannot write there: %s%s", path, strerror(errno),
                  errno == EACCES ? "; its owner can allow that with chmod g+w" : "");
        return NULL;
    }
    struct history *history = up_to_date(database_open(path, path, err), err);
    if (!history || (transaction_begin(history, err) && transaction_end(history, true, err)))
        return history;
    history_close(history);
    return NULL;
}

/* One who may not upgrade an older history reads an upgraded copy. */
static struct history *open_existing(const char *root, const char *path, struct error *err)
{
    struct history *history = database_open(path, path, err);
    long version = 0;
    bool writable = eaccess(path, W_OK) == 0 && eaccess(root, W_OK) == 0;
    if (!history || writable || !database_version(history, &version, err) || version == HISTORY_VERSION)
        return up_to_date(history, err);
    history_close(history);
    return history_open_copy(path, err);
}

/* The journal stays SQLite's default, a rollback journal: WAL needs shared memory, which NFS lacks. */
struct history *history_open(const char *root, enum history_access access, struct error *err)
{
    char *path = path_join(root, HISTORY_FILE);
    struct history *history = NULL;
    if (access == HISTORY_CREATE)
        history = open_to_write(root, path, err);
    else if (path_exists(path))
        history = open_existing(root, path, err);
    else
        error_set(err, "%s: there is no history yet; run a benchmark, use 'history import' or give --log-dir",
                  path);
    free(path);
    return history;
}
