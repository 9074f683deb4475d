#include "prepare/folders.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum { OPEN_FOLDER_LIMIT = 32 };

bool path_is_plain(const char *path)
{
    do {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") == length)
            return false;
        path += length + (path[length] == '/');
    } while (*path);
    return true;
}

bool entry_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

char *link_target(const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target);
    return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

static bool is_real_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

char *folders_open_path(const char *root, const char *inner, struct error *err)
{
    char *path = path_join(root, inner);
    size_t length = strlen(path);
    char *start = path + length - strlen(inner);
    /* A trailing slash would make the kernel follow a link of that name. */
    if (path[length - 1] == '/')
        path[length - 1] = '\0';
    for (char *slash = strchr(start, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int cause = mkdir(path, 0777) == 0 ? 0 : errno;
        if (cause && !is_real_folder(path)) {
            error_set(err, "cannot reach %s through %s: %s", inner, path,
                      cause == EEXIST ? "it is a link or a file" : strerror(cause));
            free(path);
            return NULL;
        }
        *slash = '/';
    }
    return path;
}

bool folders_move(const char *from, const char *to, struct error *err)
{
    if (!entry_exists(to))
        return rename(from, to) == 0 || fail(err, "cannot move %s to %s: %s", from, to, strerror(errno));
    if (!is_real_folder(from) || !is_real_folder(to))
        return fail(err, "two entries of the data set would both be called %s", path_name(to));

    struct strlist names = { 0 };
    bool ok = folder_list(from, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *inner_from = path_join(from, names.items[i]);
        char *inner_to = path_join(to, names.items[i]);
        ok = folders_move(inner_from, inner_to, err);
        free(inner_from);
        free(inner_to);
    }
    strlist_free(&names);
    return ok && (rmdir(from) == 0 || fail(err, "cannot move %s to %s: %s", from, to, strerror(errno)));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

bool folders_remove(const char *path, struct error *err)
{
    if (entry_exists(path) && nftw(path, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS) != 0)
        return fail(err, "%s: cannot remove: %s", path, strerror(errno));
    return true;
}
