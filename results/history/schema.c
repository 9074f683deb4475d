/* The stored format. A migration that has shipped is never edited: a change is one more at the end.
 * tests/releases has a history as each release left it. */
#include "base/memory.h"
#include "results/history/database.h"

/* "BTrn" in the file's header, which tells a history from any other SQLite file. */
enum { APPLICATION_ID = 0x4254726e };

/* migrations[n] takes schema version n to n + 1. */
static const char *const migrations[] = {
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
};

static const long newest_version = COUNT_OF(migrations);

static bool read_version(struct history *history, long *version, struct error *err)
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
    if (*version > newest_version)
        return fail(err,
                    "%s: the history has schema version %ld, and this program knows up to %ld; "
                    "install a later benchmark_train, or give another --log-dir",
                    history->path, *version, newest_version);
    return true;
}

bool schema_check(struct history *history, struct error *err)
{
    long version = 0;
    return read_version(history, &version, err);
}

static bool migrate(struct history *history, struct error *err)
{
    /* Read again under the lock: another process may have done the work meanwhile. */
    long version = 0;
    bool ok = read_version(history, &version, err);
    for (; ok && version < newest_version; version++) {
        char *stamp =
            xformat("PRAGMA application_id = %d; PRAGMA user_version = %ld", APPLICATION_ID, version + 1);
        ok = database_execute(history, migrations[version], err) && database_execute(history, stamp, err);
        free(stamp);
    }
    return ok;
}

bool schema_upgrade(struct history *history, struct error *err)
{
    long version = 0;
    if (!read_version(history, &version, err))
        return false;
    return version == newest_version ||
           (transaction_begin(history, err) && transaction_end(history, migrate(history, err), err));
}
