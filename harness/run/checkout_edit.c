/* The journal has four lines for each edit: the file, the line's number, our text and the original.
 * It and the lock lie in the checkout, so that any user or container that shares it finds them. */
#include "harness/run/checkout_edit.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"

static const char journal_name[] = ".benchmark_train.journal";
static const char lock_name[] = ".benchmark_train.lock";

/* `ab` holds one checkout for two runs at once, and would otherwise wait for itself. */
struct shared_hold {
    char *folder;
    char *edits;
    int lock;
    int users;
};
static struct shared_hold *holds;
static size_t hold_count;

/* Where that line starts, or NULL if the text is shorter. */
static const char *find_line(const char *text, size_t line)
{
    for (; text && line > 1; line--) {
        text = strchr(text, '\n');
        text = text ? text + 1 : NULL;
    }
    return text && *text ? text : NULL;
}

/* *text becomes the line, or NULL if the file or the line does not exist. */
static bool read_line(const char *path, size_t line, struct buf *content, char **text, struct error *err)
{
    *text = NULL;
    if (!path_exists(path))
        return true;
    if (!file_read(path, CONFIG_SIZE_LIMIT, content, err))
        return false;
    const char *start = find_line(buf_text(content), line);
    *text = start ? xstrndup(start, strcspn(start, "\n")) : NULL;
    return true;
}

/* Puts `to` in place of the line if it reads `from`. *found becomes what it read; the caller frees that. */
static bool swap_line(const char *path, size_t line, const char *from, const char *to, char **found,
                      struct error *err)
{
    struct buf content = { 0 };
    bool ok = read_line(path, line, &content, found, err);
    if (ok && *found && text_equal(*found, from) && !text_equal(from, to)) {
        size_t start = (size_t)(find_line(content.data, line) - content.data);
        size_t end = start + strlen(from);
        struct buf edited = { 0 };
        buf_add(&edited, content.data, start);
        buf_add_text(&edited, to);
        buf_add(&edited, content.data + end, content.length - end);
        ok = file_write_atomic(path, buf_text(&edited), edited.length, err);
        buf_free(&edited);
    }
    buf_free(&content);
    return ok;
}

/* Only the line is swapped, so whatever else the user has changed in the file stays. */
static bool replay_entry(const char *folder, char *const fields[4], bool undo, struct error *err)
{
    long line = 0;
    if (!fields[3] || !parse_long(fields[1], &line) || line < 1)
        return fail(err, "%s/%s is damaged; check the files that it names, then remove it", folder,
                    journal_name);
    const char *from = fields[undo ? 2 : 3];
    const char *to = fields[undo ? 3 : 2];
    char *path = path_join(folder, fields[0]);
    char *found = NULL;
    bool ok = swap_line(path, (size_t)line, from, to, &found, err);
    if (ok && !text_equal(found, from) && !text_equal(found, to))
        print_warning("%s:%ld: somebody else changed this line, so it was left; it should read '%s'", path,
                      line, to);
    free(found);
    free(path);
    return ok;
}

static bool replay(const char *folder, const char *journal, bool undo, struct error *err)
{
    char *copy = xstrdup(journal);
    bool ok = true;
    for (char *rest = copy; ok && rest && *rest;) {
        char *fields[4];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&rest, "\n");
        ok = replay_entry(folder, fields, undo, err);
    }
    free(copy);
    return ok;
}

static bool undo_journal(const char *folder, struct error *err)
{
    char *path = path_join(folder, journal_name);
    struct buf journal = { 0 };
    bool ok =
        !path_exists(path) ||
        (file_read(path, CONFIG_SIZE_LIMIT, &journal, err) && replay(folder, buf_text(&journal), true, err) &&
         (unlink(path) == 0 || fail(err, "%s: cannot remove: %s", path, strerror(errno))));
    buf_free(&journal);
    free(path);
    return ok;
}

/* Like upstream's sed, this passes over a file or line that the checkout does not have. */
static bool add_entry(const char *folder, const struct checkout_edit *edit, struct buf *journal,
                      struct error *err)
{
    if (strchr(edit->file, '\n') || strchr(edit->text, '\n'))
        return fail(err, "the edit of %s must be one line", edit->file);
    char *path = path_join(folder, edit->file);
    struct buf content = { 0 };
    char *original = NULL;
    bool ok = read_line(path, edit->line, &content, &original, err);
    if (original)
        buf_printf(journal, "%s\n%zu\n%s\n%s\n", edit->file, edit->line, edit->text, original);
    free(original);
    buf_free(&content);
    free(path);
    return ok;
}

static bool write_edits(const char *folder, const struct checkout_edit *edits, size_t count,
                        struct error *err)
{
    struct buf journal = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_entry(folder, &edits[i], &journal, err);
    char *path = path_join(folder, journal_name);
    ok = ok && (!journal.length || (file_write_atomic(path, journal.data, journal.length, err) &&
                                    replay(folder, journal.data, false, err)));
    free(path);
    buf_free(&journal);
    return ok;
}

/* The holder removes the lock's file, so a lock counts only if its file is still the one of that name.
 * Returns -1 on failure, with *busy set if another harness has it. */
static int try_lock(const char *folder, bool *busy, struct error *err)
{
    char *path = path_join(folder, lock_name);
    int lock = file_lock(path, false, err);
    *busy = lock < 0 && errno == EWOULDBLOCK;
    struct stat held;
    struct stat named;
    if (lock >= 0 && (fstat(lock, &held) != 0 || stat(path, &named) != 0 || held.st_ino != named.st_ino)) {
        close(lock);
        lock = -1;
        *busy = true;
    }
    free(path);
    return lock;
}

static int wait_for_lock(const char *folder, struct error *err)
{
    for (bool told = false;; told = true) {
        bool busy = false;
        int lock = try_lock(folder, &busy, err);
        if (!busy)
            return lock;
        if (interrupt_signal()) {
            error_set(err, "interrupted while waiting for another benchmark in %s", folder);
            return -1;
        }
        if (!told)
            print_warning("waiting for another benchmark, which has edited files of %s; another --checkout "
                          "would let both run",
                          folder);
        clock_sleep(0.1);
    }
}

static bool undo_and_unlock(const char *folder, int lock, struct error *err)
{
    bool ok = undo_journal(folder, err);
    char *path = path_join(folder, lock_name);
    unlink(path);
    free(path);
    close(lock);
    return ok;
}

/* A journal whose lock is taken belongs to a harness that lives. */
bool checkout_edits_undo_leftovers(const char *folder, struct error *err)
{
    char *journal = path_join(folder, journal_name);
    char *lock_file = path_join(folder, lock_name);
    bool left = path_exists(journal) || path_exists(lock_file);
    free(journal);
    free(lock_file);
    if (!left)
        return true;
    bool busy = false;
    int lock = try_lock(folder, &busy, err);
    return lock < 0 ? busy : undo_and_unlock(folder, lock, err);
}

static struct shared_hold *find_hold(const char *folder)
{
    for (size_t i = 0; i < hold_count; i++)
        if (text_equal(holds[i].folder, folder))
            return &holds[i];
    return NULL;
}

static bool take_checkout(const char *folder, const struct checkout_edit *edits, size_t count, int *lock,
                          struct error *err)
{
    *lock = wait_for_lock(folder, err);
    if (*lock < 0)
        return false;
    if (undo_journal(folder, err) && write_edits(folder, edits, count, err))
        return true;
    struct error later;
    undo_and_unlock(folder, *lock, &later);
    return false;
}

bool checkout_edits_apply(const char *folder, const struct checkout_edit *edits, size_t count,
                          struct checkout_hold *hold, struct error *err)
{
    *hold = (struct checkout_hold){ 0 };
    if (!count)
        return checkout_edits_undo_leftovers(folder, err);

    struct buf wanted = { 0 };
    for (size_t i = 0; i < count; i++)
        buf_printf(&wanted, "%s:%zu:%s\n", edits[i].file, edits[i].line, edits[i].text);
    struct shared_hold *shared = find_hold(folder);
    int lock = -1;
    bool ok = shared ? text_equal(shared->edits, wanted.data) ||
                           fail(err, "two runs at once need different edits to %s; use two checkouts", folder)
                     : take_checkout(folder, edits, count, &lock, err);
    if (ok && shared)
        shared->users++;
    else if (ok)
        *ARRAY_PUSH(holds, hold_count) = (struct shared_hold){ xstrdup(folder), buf_take(&wanted), lock, 1 };
    hold->folder = ok ? xstrdup(folder) : NULL;
    buf_free(&wanted);
    return ok;
}

bool checkout_edits_undo(struct checkout_hold *hold, struct error *err)
{
    struct shared_hold *shared = hold->folder ? find_hold(hold->folder) : NULL;
    replace_string(&hold->folder, NULL);
    if (!shared || --shared->users)
        return true;
    bool ok = undo_and_unlock(shared->folder, shared->lock, err);
    free(shared->folder);
    free(shared->edits);
    *shared = holds[--hold_count];
    return ok;
}
