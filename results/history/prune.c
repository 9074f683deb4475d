#include "results/history/prune.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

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
