#include "results/history/prune.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "results/history/database.h"

/* The archive also holds records that TIPC's scripts wrote, which may exist nowhere else. */
static bool is_log(const char *name)
{
    return fnmatch("*_@(log|profiling)?(.+([0-9a-f]))?(.gz|.gz.part)", name, FNM_EXTMATCH) == 0;
}

static bool prune_folder(const char *folder, double before, bool dry_run, struct prune_outcome *outcome,
                         struct error *err)
{
    struct strlist names = { 0 };
    size_t files_before = outcome->files;
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *path = path_join(folder, names.items[i]);
        struct stat status;
        if (is_log(names.items[i]) && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            (double)status.st_mtime < before) {
            ok = dry_run || unlink(path) == 0 || errno == ENOENT ||
                 fail(err, "%s: cannot delete: %s", path, strerror(errno));
            outcome->files++;
            outcome->bytes += (double)status.st_size;
        }
        free(path);
    }
    if (!dry_run && outcome->files > files_before)
        rmdir(folder); /* which fails, rightly, if anything is left */
    strlist_free(&names);
    return ok;
}

bool prune_logs(const char *root, double before, bool dry_run, struct prune_outcome *outcome,
                struct error *err)
{
    *outcome = (struct prune_outcome){ 0 };
    if (!path_is_folder(root))
        return fail(err, "%s: there is no such tree", root);
    char *archive = path_join(root, "archive");
    struct strlist names = { 0 };
    bool ok = !path_exists(archive) || folder_list(archive, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *folder = path_join(archive, names.items[i]);
        struct stat status;
        if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode))
            ok = prune_folder(folder, before, dry_run, outcome, err);
        free(folder);
    }
    strlist_free(&names);
    free(archive);
    return ok;
}

/* A series' last profiles stay, since a regression that still stands is shown by them. */
#define OLD_PROFILES                                                                                         \
    " WHERE profile IS NOT NULL"                                                                             \
    " AND rowid NOT IN (SELECT last FROM (SELECT pairs.rowid AS last, max(started_at)"                       \
    "  FROM runs JOIN pairs USING (series, session) WHERE profile IS NOT NULL GROUP BY series))"             \
    " AND NOT EXISTS (SELECT 1 FROM runs"                                                                    \
    "  WHERE runs.series = pairs.series AND runs.session = pairs.session AND started_at >= ?)"

static bool drop_profiles(struct history *history, double before, struct error *err)
{
    const char *sql = "UPDATE pairs SET old_profile = NULL, profile = NULL" OLD_PROFILES;
    return transaction_begin(history, err) &&
           transaction_end(history, query_run(query_start(history, sql, "d", before), err), err);
}

bool prune_pair_profiles(const char *root, double before, bool dry_run, long *pairs, struct error *err)
{
    *pairs = 0;
    char *path = path_join(root, HISTORY_FILE);
    bool exists = path_exists(path);
    free(path);
    if (!exists)
        return true;
    struct history *history = history_open(root, HISTORY_EXISTING, err);
    bool ok = history &&
              query_one_long(query_start(history, "SELECT count(*) FROM pairs" OLD_PROFILES, "d", before),
                             pairs, err) &&
              (dry_run || !*pairs || drop_profiles(history, before, err));
    history_close(history);
    return ok;
}
