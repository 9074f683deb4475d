/* Each line of a stamp is a JSON object from paths to their facts, so that a million entries need not be in
 * memory at once. Paths are percent-encoded, because JSON holds only UTF-8 and a name may be any bytes. */
#include "prepare/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/url.h"
#include "prepare/folders.h"
#include "prepare/progress.h"
#include "prepare/sums.h"

/* Up to this many files are flushed one by one. For more, one flush of their whole file system is far
 * quicker. */
enum { FEW_FILES = 32 };

struct listing {
    const char *root;
    struct buf text;
    size_t count;
    double bytes;
    struct progress progress;
};

static double modified_at(const struct stat *status)
{
    return (double)status->st_mtim.tv_sec + (double)status->st_mtim.tv_nsec / 1e9;
}

static bool flush(const char *path, int (*sync_function)(int), struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && sync_function(fd) == 0) || fail(err, "%s: cannot write: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return ok;
}

static char *encoded(const char *path)
{
    struct buf text = { 0 };
    url_add_encoded(&text, path, "/");
    return buf_take(&text);
}

static bool describe_file(const char *path, const struct stat *status, cJSON *facts, struct error *err)
{
    struct sha256_hex sum;
    if (!sum_of_file(path, &sum, err))
        return false;
    /* Some file systems have no permissions to take away. A change is still noticed there. */
    chmod(path, status->st_mode & 0555);
    json_set_number(facts, "size", (double)status->st_size);
    json_set_number(facts, "modified", modified_at(status));
    json_set_text(facts, "sha256", sum.text);
    return true;
}

static bool list_content(struct listing *listing, const char *inner, struct error *err);

static bool list_entry(struct listing *listing, const char *inner, struct error *err)
{
    char *path = path_join(listing->root, inner);
    char *text = encoded(inner);
    char *target = link_target(path);
    cJSON *line = cJSON_CreateObject();
    cJSON *facts = cJSON_AddObjectToObject(line, text);
    struct stat status;
    bool ok = lstat(path, &status) == 0 || fail(err, "%s: %s", path, strerror(errno));
    if (target) {
        replace_string(&text, encoded(target));
        json_set_text(facts, "link", text);
    } else if (ok && S_ISDIR(status.st_mode)) {
        json_set_bool(facts, "folder", true);
    } else if (ok && S_ISREG(status.st_mode)) {
        ok = describe_file(path, &status, facts, err);
        progress_update(&listing->progress, listing->bytes += (double)status.st_size, 0);
    }
    if (ok && facts->child) {
        json_write(&listing->text, line);
        buf_add_text(&listing->text, "\n");
        ok = ++listing->count > FEW_FILES || target || flush(path, fsync, err);
    }
    cJSON_Delete(line);
    free(target);
    free(text);
    free(path);
    return ok && (!S_ISDIR(status.st_mode) || list_content(listing, inner, err));
}

/* A NULL `inner` is the root. */
static bool list_content(struct listing *listing, const char *inner, struct error *err)
{
    struct strlist names = { 0 };
    char *path = inner ? path_join(listing->root, inner) : xstrdup(listing->root);
    bool ok = folder_list(path, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        replace_string(&path, inner ? path_join(inner, names.items[i]) : xstrdup(names.items[i]));
        ok = text_equal(path, STAMP_NAME) || list_entry(listing, path, err);
    }
    free(path);
    strlist_free(&names);
    return ok;
}

bool stamp_write(const char *folder, struct error *err)
{
    struct listing listing = { .root = folder, .progress = { "listing" } };
    bool ok = list_content(&listing, NULL, err) && (listing.count <= FEW_FILES || flush(folder, syncfs, err));
    progress_pause(&listing.progress);
    if (!listing.count)
        buf_add_text(&listing.text, "{}\n");

    char *path = path_join(folder, STAMP_NAME);
    /* An archive may have brought a link of that name, which the write would follow. */
    char *target = link_target(path);
    if (target)
        unlink(path);
    ok = ok && file_write_atomic(path, listing.text.data, listing.text.length, err);
    free(target);
    free(path);
    buf_free(&listing.text);
    return ok;
}

bool stamp_exists(const char *folder)
{
    char *path = path_join(folder, STAMP_NAME);
    bool exists = path_exists(path);
    free(path);
    return exists;
}

static bool visit_line(const char *stamp, const char *line,
                       bool (*visit)(const struct stamp_entry *, void *, struct error *), void *context,
                       struct error *err)
{
    cJSON *entries = cJSON_Parse(line);
    bool ok = cJSON_IsObject(entries) || fail(err, "%s is damaged", stamp);
    for (const cJSON *facts = ok ? entries->child : NULL; ok && facts; facts = facts->next) {
        char *path = url_decode(facts->string, strlen(facts->string));
        const char *link = json_text(facts, "link");
        char *target = link ? url_decode(link, strlen(link)) : NULL;
        struct stamp_entry entry = { path,
                                     json_is_true(facts, "folder"),
                                     target,
                                     json_text(facts, "sha256"),
                                     json_number(facts, "size"),
                                     json_number(facts, "modified") };
        ok = path_is_plain(path) ? visit(&entry, context, err) : fail(err, "%s is damaged", stamp);
        free(target);
        free(path);
    }
    cJSON_Delete(entries);
    return ok;
}

bool stamp_each(const char *folder, bool (*visit)(const struct stamp_entry *, void *, struct error *),
                void *context, struct error *err)
{
    char *path = path_join(folder, STAMP_NAME);
    FILE *stamp = fopen(path, "re");
    bool ok = stamp || fail(err, "%s: cannot open: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    size_t count = 0;
    for (; ok && getline(&line, &capacity, stamp) > 0; count++)
        ok = interrupt_signal() ? fail(err, "interrupted") : visit_line(path, line, visit, context, err);
    if (ok && (!count || ferror(stamp)))
        ok = fail(err, "%s is damaged", path);
    if (stamp)
        fclose(stamp);
    free(line);
    free(path);
    return ok;
}

struct check {
    const char *folder;
    bool outdated;
};

/* A file is read only if its time has changed, as it does when a cache is copied. */
static bool is_unchanged(const char *path, const struct stat *status, const struct stamp_entry *entry,
                         struct check *check, struct error *err)
{
    if (entry->is_folder)
        return S_ISDIR(status->st_mode);
    if (entry->link) {
        char *target = link_target(path);
        bool same = text_equal(target, entry->link);
        free(target);
        return same;
    }
    /* The stamps of version 0.1.0 name a folder or link, and say nothing more of it. */
    if (!entry->sha256)
        return check->outdated = true;
    if (!S_ISREG(status->st_mode) || (double)status->st_size != entry->size)
        return false;
    if (modified_at(status) == entry->modified)
        return true;
    check->outdated = true;
    struct sha256_hex found;
    return sum_of_file(path, &found, err) && sum_check(&found, entry->sha256, err);
}

static bool check_entry(const struct stamp_entry *entry, void *context, struct error *err)
{
    struct check *check = context;
    char *path = path_join(check->folder, entry->path);
    struct stat status;
    /* In a checkout's view, a link may stand for a file. */
    bool ok = fstatat(AT_FDCWD, path, &status, entry->sha256 ? 0 : AT_SYMLINK_NOFOLLOW) == 0
                  ? is_unchanged(path, &status, entry, check, err) || fail(err, "%s has changed", path)
                  : fail(err, "%s is missing", path);
    free(path);
    return ok;
}

enum stamp_state stamp_check(const char *folder, struct error *err)
{
    struct check check = { folder };
    if (!stamp_each(folder, check_entry, &check, err))
        return STAMP_BROKEN;
    return check.outdated ? STAMP_OUTDATED : STAMP_CURRENT;
}
