#include "parsers/files/followed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "parsers/files/row_source.h"
#include "parsers/files/run_folder.h"
#include "parsers/splitter.h"

/* A file of up to this size that looks like a console log may yet turn out to be a table. */
enum { UNSURE_SIZE = 8192, SAMPLE_SIZE = 256 };

static void read_at(int fd, off_t offset, off_t length, struct buf *out)
{
    buf_truncate(out, 0);
    buf_reserve(out, (size_t)length);
    ssize_t got = TEMP_FAILURE_RETRY(pread(fd, out->data, (size_t)length, offset));
    out->length = got > 0 ? (size_t)got : 0;
    out->data[out->length] = '\0';
}

/* Does not wait for the writer of a pipe. Returns -1 for all but a regular file. */
static int open_regular(const struct following *it, struct stat *status)
{
    int fd = open(it->account->files[it->index].path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

static void note_ends(struct followed_file *file, int fd)
{
    off_t length = MIN(file->size, SAMPLE_SIZE);
    read_at(fd, 0, length, &file->start);
    read_at(fd, file->size - length, length, &file->end);
}

static bool has_same_ends(const struct followed_file *file, int fd)
{
    struct followed_file now = { .size = file->size };
    note_ends(&now, fd);
    bool same = now.start.length == file->start.length && now.end.length == file->end.length &&
                memcmp(now.start.data, buf_text(&file->start), now.start.length) == 0 &&
                memcmp(now.end.data, buf_text(&file->end), now.end.length) == 0;
    followed_file_free(&now);
    return same;
}

static bool can_be_rewritten(const struct source_type *type)
{
    return type && type->decoder && !type->decoder->only_grows;
}

/* NULL for a data set in a watched folder; and, with a refusal, if no source reads the file. */
static const struct source_type *type_by_content(const struct following *it, int fd)
{
    struct buf start = { 0 };
    struct error why;
    read_at(fd, 0, FILE_START_SIZE, &start);
    const struct source_type *type =
        source_type_of(it->account->files[it->index].name, start.data, start.length, it->settings, &why);
    replace_string(&it->file->refusal, type ? NULL : xstrdup(why.message));
    if (*it->account->home && start.length == FILE_START_SIZE &&
        !may_tell_of_training(type, start.data, start.length))
        type = NULL;
    buf_free(&start);
    return type;
}

/* Feeds the bytes from file->size up to `end`. */
static void read_on(const struct following *it, int fd, off_t end, double arrival, bool is_earlier)
{
    struct account *account = it->account;
    struct buf block = { 0 };
    if (!account->source)
        account_open(account, account->type, it->settings);
    if (account->type->decoder)
        row_source_turn_to(account->source, it->index, account->files[it->index].name);
    do {
        read_at(fd, it->file->size, MIN(end - it->file->size, BLOCK_SIZE), &block);
        if (is_earlier)
            row_source_feed_earlier(account->source, block.data, block.length);
        else
            account->type->feed(account->source, block.data, block.length, arrival);
        it->file->size += (off_t)block.length;
    } while (block.length && it->file->size < end);
    buf_free(&block);
}

/* A table or a JSON document is read now: the job may append under its header, or write its rows out again.
 * Of the other kinds only what is added will be read. */
void followed_file_note_earlier(const struct following *it)
{
    struct followed_file *file = it->file;
    struct stat status;
    int fd = open_regular(it, &status);
    if (fd < 0)
        return;
    if (!it->account->type)
        it->account->type = type_by_content(it, fd);
    if (can_be_rewritten(it->account->type))
        read_on(it, fd, status.st_size, NAN, true);
    file->size = file->earlier_size = status.st_size;
    file->modified = status.st_mtim;
    note_ends(file, fd);
    close(fd);
}

/* A file that has become shorter than an earlier run left it was started afresh. Its rows are then the job's
 * own even where they equal that run's, as a seeded job's do. */
static void start_again(const struct following *it, off_t size)
{
    struct account *account = it->account;
    if (account->source && account->type->decoder) {
        row_source_rewind(account->source, it->index);
        if (size < it->file->earlier_size)
            known_rows_forget(&((struct row_source *)account->source)->known, true);
    } else if (account->source) {
        account_open(account, account->type, it->settings);
    }
    it->file->earlier_size = size < it->file->earlier_size ? 0 : it->file->earlier_size;
    it->file->size = 0;
}

/* The first lines of a table, or the first bytes of an event file, pass for a console log, and those of a
 * wrapped log for JSON. A file that had rows stays what it is, however little a rewrite has left of it. */
static void settle_type(const struct following *it, int fd)
{
    struct account *account = it->account;
    bool is_json = account->type == &json_source;
    if (account->type && ((account->type != &text_source && !is_json) || it->file->size > UNSURE_SIZE))
        return;
    const struct source_type *type = type_by_content(it, fd);
    if (type == account->type || (is_json && type != &wrapped_source && type != &notebook_source))
        return;
    if (account->source)
        account->type->close(account->source);
    *account = (struct account){ account->path, account->home, account->files, account->file_count, type };
    it->file->size = 0;
}

/* The file's own time is finer than the looks at it. Another machine's clock may have set it, so it counts
 * only between them. */
static double arrival_of(const struct followed_file *file, const struct stat *status, double now)
{
    double age = clock_wall() - ((double)status->st_mtim.tv_sec + (double)status->st_mtim.tv_nsec / 1e9);
    return age >= 0 && now - age >= file->looked_at - 0.02 ? now - age : now;
}

static void take_change(const struct following *it, int fd, const struct stat *status, double now)
{
    struct followed_file *file = it->file;
    if (file->is_rewritten) {
        start_again(it, status->st_size);
    } else if (status->st_size < file->size || !has_same_ends(file, fd) ||
               (status->st_size == file->size && can_be_rewritten(it->account->type))) {
        file->is_rewritten = true;
        return;
    }
    file->is_rewritten = false;
    settle_type(it, fd);
    if (it->account->type)
        read_on(it, fd, status->st_size, arrival_of(file, status, now), false);
    else
        file->size = status->st_size;
    file->modified = status->st_mtim;
    note_ends(file, fd);
}

bool followed_file_look(const struct following *it, double now)
{
    struct followed_file *file = it->file;
    struct stat status;
    int fd = open_regular(it, &status);
    bool has_changed = fd >= 0 && (file->is_rewritten || status.st_size != file->size ||
                                   status.st_mtim.tv_sec != file->modified.tv_sec ||
                                   status.st_mtim.tv_nsec != file->modified.tv_nsec);
    if (has_changed)
        take_change(it, fd, &status, now);
    if (fd >= 0)
        close(fd);
    file->has_changed |= has_changed;
    file->looked_at = file->is_rewritten || isnan(now) ? file->looked_at : now;
    return has_changed;
}

void followed_file_free(struct followed_file *file)
{
    buf_free(&file->start);
    buf_free(&file->end);
    free(file->refusal);
}
