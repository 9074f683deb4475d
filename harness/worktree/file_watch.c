#include "harness/worktree/file_watch.h"

#include <dirent.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

/* A job that reads a data set opens far more files than its code has. */
enum { MOST_FILES = 200000 };

bool is_python_environment(const char *folder)
{
    char *venv = path_join(folder, "pyvenv.cfg"), *conda = path_join(folder, "conda-meta");
    bool found = path_exists(venv) || path_exists(conda);
    free(venv);
    free(conda);
    return found;
}

/* `within` is empty or ends with a slash. */
static void watch_folder(struct file_watch *watch, const char *top, const char *within,
                         const struct strlist *skipped)
{
    char *path = xformat("%s/%s", top, within);
    DIR *folder = is_python_environment(path) && *within ? NULL : opendir(path);
    int number =
        folder ? inotify_add_watch(watch->events, path, IN_OPEN | IN_CLOSE_WRITE | IN_CREATE | IN_MOVED_TO)
               : 0;
    watch->incomplete |= number < 0;
    while (number > 0 && watch->folders.count < (size_t)number)
        strlist_add(&watch->folders, within);
    for (const struct dirent *entry; number > 0 && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if ((entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN) || text_equal(name, ".") ||
            text_equal(name, "..") || text_equal(name, ".git"))
            continue;
        char *inner = xformat("%s%s", within, name);
        if (!strlist_contains(skipped, inner)) {
            replace_string(&inner, xformat("%s/", inner));
            watch_folder(watch, top, inner, skipped);
        }
        free(inner);
    }
    if (folder)
        closedir(folder);
    free(path);
}

void file_watch_start(struct file_watch *watch, const char *top, const struct strlist *skipped)
{
    *watch = (struct file_watch){ .events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
    watch_folder(watch, top, "", skipped);
    /* The walk has opened every folder. If those events overflowed the queue, none that matters was lost. */
    bool incomplete = watch->incomplete;
    file_watch_collect(watch);
    watch->incomplete = incomplete;
}

static char *source_path(const char *folder, const char *name)
{
    static const char cache[] = "__pycache__/";
    if (!text_ends_with(folder, cache))
        return xformat("%s%s", folder, name);
    return xformat("%.*s%.*s.py", (int)(strlen(folder) - strlen(cache)), folder, (int)strcspn(name, "."),
                   name);
}

static void note_event(struct file_watch *watch, const struct inotify_event *event)
{
    watch->incomplete |= event->mask & IN_Q_OVERFLOW || watch->opened.count >= MOST_FILES;
    if (watch->incomplete || !event->len || event->wd < 1 || (size_t)event->wd > watch->folders.count)
        return;
    const char *folder = watch->folders.items[event->wd - 1];
    if (event->mask & IN_OPEN && !(event->mask & IN_ISDIR))
        strlist_add_owned(&watch->opened, source_path(folder, event->name));
    else if (event->mask & (IN_CLOSE_WRITE | IN_CREATE | IN_MOVED_TO))
        strlist_printf(&watch->written, "%s%s", folder, event->name);
}

void file_watch_collect(struct file_watch *watch)
{
    _Alignas(struct inotify_event) char bytes[65536];
    for (ssize_t length; (length = read(watch->events, bytes, sizeof bytes)) > 0;) {
        for (const char *at = bytes; at < bytes + length;) {
            const struct inotify_event *event = (const void *)at;
            note_event(watch, event);
            at += sizeof *event + event->len;
        }
    }
}

void file_watch_free(struct file_watch *watch)
{
    if (watch->events >= 0)
        close(watch->events);
    strlist_free(&watch->opened);
    strlist_free(&watch->written);
    strlist_free(&watch->folders);
}
