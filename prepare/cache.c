#include "prepare/cache.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/terminal.h"
#include "prepare/assemble.h"
#include "prepare/folders.h"
#include "prepare/progress.h"
#include "prepare/stamp.h"

#define FOUR_HEX_DIGITS "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"

char *cache_root(const struct prepare_options *options)
{
    const char *chosen = options->cache_dir ? options->cache_dir : getenv("BENCHMARK_TRAIN_CACHE");
    return chosen && *chosen ? path_absolute(chosen) : path_user_folder("XDG_CACHE_HOME", ".cache");
}

char *cache_folder(const struct manifest *manifest, const struct prepare_options *options, struct error *err)
{
    char *root = cache_root(options);
    if (!root) {
        error_set(err, "there is no place for data sets: set HOME, or give --cache-dir");
        return NULL;
    }
    char *inner = xformat("datasets/%s-%.12s", manifest->name, manifest->identity.text);
    char *folder = path_join(root, inner);
    free(inner);
    free(root);
    return folder;
}

bool cache_could_hold(const char *path)
{
    return fnmatch("*/datasets/*-" FOUR_HEX_DIGITS FOUR_HEX_DIGITS FOUR_HEX_DIGITS, path, 0) == 0;
}

bool cache_is_writable(const char *folder)
{
    char *parent = path_folder(folder);
    bool writable = access(parent, W_OK) == 0;
    free(parent);
    return writable;
}

char *cache_scratch_path(const char *folder, const char *ending)
{
    char *path = path_folder(folder);
    replace_string(&path, xformat("%s/.%s.%s", path, path_name(folder), ending));
    return path;
}

int cache_lock(const char *folder, struct error *err)
{
    char *parent = path_folder(folder);
    char *path = cache_scratch_path(folder, "lock");
    int lock =
        folder_make(parent, err) ? file_lock_announced(path, "another prepare of this data set", err) : -1;
    free(path);
    free(parent);
    return lock;
}

bool cache_replace(const char *folder, const char *staged, struct error *err)
{
    bool ok = true;
    if (entry_exists(folder)) {
        char *aside = xformat("%s.damaged-%08x", folder, (unsigned)random_entropy());
        ok = folders_move(folder, aside, err);
        if (ok)
            print_warning("the old copy is in %s, for you to remove", aside);
        free(aside);
    }
    return ok && folders_move(staged, folder, err);
}

static enum stamp_state examine(const struct manifest *manifest, const char *folder, struct error *err)
{
    const char *missing = first_missing_path(manifest, folder);
    if (!missing)
        return stamp_check(folder, err);
    error_set(err, "%s/%s is missing", folder, missing);
    return STAMP_BROKEN;
}

static bool build(const struct manifest *manifest, const struct prepare_options *options, const char *folder,
                  const char *work, struct error *err)
{
    progress_say("Preparing %s", manifest->name);
    char *root = cache_root(options);
    char *staged = path_join(work, "staged");
    bool ok = assemble_dataset(manifest, options, root, work, staged, err) && stamp_write(staged, err) &&
              cache_replace(folder, staged, err);
    if (ok && manifest->note)
        progress_say("Note: %s", manifest->note);
    free(staged);
    free(root);
    return ok;
}

static bool fill_locked(const struct manifest *manifest, const struct prepare_options *options,
                        const char *folder, const char *work, struct error *err)
{
    /* An empty folder is all that is left when someone clears it out. */
    rmdir(folder);
    if (entry_exists(folder)) {
        if (!stamp_exists(folder))
            return fail(err, "%s was not made by prepare, so it is left alone: move it away", folder);
        enum stamp_state state = examine(manifest, folder, err);
        if (state != STAMP_BROKEN)
            return state == STAMP_CURRENT || stamp_write(folder, err);
        if (interrupt_signal())
            return fail(err, "interrupted");
        print_warning("%s", err->message);
    }
    return folder_make(work, err) && build(manifest, options, folder, work, err) && folders_remove(work, err);
}

bool cache_fill(const struct manifest *manifest, const struct prepare_options *options, const char *folder,
                struct error *err)
{
    /* This takes no lock, so a cache that is ready may be read-only. */
    struct error not_ready;
    enum stamp_state state = examine(manifest, folder, &not_ready);
    if (state == STAMP_CURRENT || (state == STAMP_OUTDATED && !cache_is_writable(folder)))
        return true;

    char *work = cache_scratch_path(folder, "work");
    int lock = cache_lock(folder, err);
    bool ok = lock >= 0 && fill_locked(manifest, options, folder, work, err);
    if (lock >= 0)
        close(lock);
    free(work);
    return ok;
}
