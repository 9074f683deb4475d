#include "prepare/checkout_view.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "prepare/cache.h"
#include "prepare/folders.h"
#include "prepare/stamp.h"

struct folder_pair {
    const char *cached, *view;
};

/* Linux allows no hard link to another user's read-only file, and some file systems have none at all. */
static bool share_file(const char *from, const char *to)
{
    return link(from, to) == 0 || symlink(from, to) == 0;
}

static bool add_entry(const struct stamp_entry *entry, void *context, struct error *err)
{
    const struct folder_pair *folders = context;
    char *from = path_join(folders->cached, entry->path);
    char *to = path_join(folders->view, entry->path);
    bool ok = entry->is_folder ? mkdir(to, 0777) == 0
              : entry->link    ? symlink(entry->link, to) == 0
                               : share_file(from, to);
    if (!ok)
        error_set(err, "%s: cannot make it: %s", to, strerror(errno));
    free(to);
    free(from);
    return ok;
}

/* A view shares the stamp too, which tells whether the data set has been made again since. */
static bool shares_stamp(const char *cached, const char *view)
{
    char *paths[] = { path_join(cached, STAMP_NAME), path_join(view, STAMP_NAME) };
    struct stat theirs, ours;
    bool same = stat(paths[0], &theirs) == 0 && stat(paths[1], &ours) == 0 && theirs.st_ino == ours.st_ino;
    free(paths[0]);
    free(paths[1]);
    return same;
}

static bool refresh(const char *cached, const char *view, const char *staged, struct error *err)
{
    if (shares_stamp(cached, view)) {
        if (stamp_check(view, err) != STAMP_BROKEN)
            return true;
        if (interrupt_signal())
            return fail(err, "interrupted");
        print_warning("%s", err->message);
    }
    struct folder_pair folders = { cached, staged };
    return folders_remove(staged, err) && folder_make(staged, err) &&
           stamp_each(cached, add_entry, &folders, err) &&
           add_entry(&(struct stamp_entry){ STAMP_NAME }, &folders, err) && cache_replace(view, staged, err);
}

char *checkout_view_make(const char *cached, const char *place, struct error *err)
{
    /* Whoever cannot write to the cache can spoil nothing in it. */
    if (!cache_is_writable(cached))
        return xstrdup(cached);

    char *real = realpath(place, NULL);
    const char *name = real ? real : place;
    char *view = xformat("%s.checkout-%.12s", cached, sha256_of(name, strlen(name)).text);
    char *staged = cache_scratch_path(view, "work");
    int lock = cache_lock(view, err);
    if (lock < 0 || !refresh(cached, view, staged, err))
        replace_string(&view, NULL);
    if (lock >= 0)
        close(lock);
    free(staged);
    free(real);
    return view;
}
