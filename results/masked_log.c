#include "results/masked_log.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "parsers/splitter.h"

enum { LONGEST_SECRET = 1 << 20 };

/* A line for each secret: its offset and its length. */
static char *notes_path(const char *root, const cJSON *record, enum tree_file log)
{
    return xformat("%s/.masks/%s_%s", root, json_text(record, "run_id"),
                   log == TREE_TRAIN_LOG ? "log" : "profiling");
}

static void list_places(const char *bytes, size_t size, struct buf *notes)
{
    struct strlist seen = { 0 };
    for (size_t at = 0, length; (length = secrets_find_learned(bytes, size, &at)); at += length) {
        char *secret = xstrndup(bytes + at, length);
        if (!strlist_contains(&seen, secret)) {
            strlist_add(&seen, secret);
            buf_printf(notes, "%zu %zu\n", at, length);
        }
        free(secret);
    }
    strlist_free(&seen);
}

static bool note_log(const char *root, const cJSON *record, enum tree_file log, struct error *err)
{
    char *path = tree_find_log(root, record, log);
    int fd = path ? tree_open_log(path, err) : -1;
    off_t size = fd < 0 ? 0 : lseek(fd, 0, SEEK_END);
    char *bytes = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    bool ok = (!path || fd >= 0) &&
              (bytes != MAP_FAILED || fail(err, "%s: cannot read: %s", path, strerror(errno)));
    struct buf notes = { 0 };
    if (ok && bytes) {
        list_places(bytes, (size_t)size, &notes);
        munmap(bytes, (size_t)size);
    }
    replace_string(&path, notes_path(root, record, log));
    char *folder = path_folder(path);
    ok = ok && (!notes.length ||
                (folder_make(folder, err) && file_write_atomic(path, notes.data, notes.length, err)));
    if (fd >= 0)
        close(fd);
    buf_free(&notes);
    free(folder);
    free(path);
    return ok;
}

bool masked_log_note_secrets(const char *root, const cJSON *record, struct error *err)
{
    return note_log(root, record, TREE_TRAIN_LOG, err) && note_log(root, record, TREE_PROFILING_LOG, err);
}

void masked_log_recall_secrets(const char *root, const cJSON *record, enum tree_file log, int fd)
{
    char *path = notes_path(root, record, log);
    struct buf notes = { 0 };
    struct error most_have_none;
    file_read(path, CONFIG_SIZE_LIMIT, &notes, &most_have_none);
    for (char *at = notes.data; at;) {
        long offset = strtol(at, &at, 10), length = strtol(at, &at, 10);
        if (length <= 0 || length > LONGEST_SECRET)
            break;
        char *secret = xcalloc((size_t)length + 1, 1);
        if (pread(fd, secret, (size_t)length, offset) == length)
            secrets_add_for_run(secret);
        free(secret);
    }
    buf_free(&notes);
    free(path);
}

struct copy {
    int to;
    int write_error;
    struct buf lines;
};

static void write_masked(struct copy *copy)
{
    struct buf masked = { 0 };
    secrets_add_masked(&masked, buf_text(&copy->lines), copy->lines.length);
    if (!write_all(copy->to, masked.data, masked.length))
        copy->write_error = errno;
    buf_truncate(&copy->lines, 0);
    buf_free(&masked);
}

/* A private key takes many lines, and is recognised only whole. */
static void take_lines(void *context, const char *text, size_t length)
{
    struct copy *copy = context;
    buf_add(&copy->lines, text, length);
    const char *at = copy->lines.data, *end = at + copy->lines.length;
    while (at && (at = memmem(at, (size_t)(end - at), "-----BEGIN", strlen("-----BEGIN"))))
        if (!(at = memmem(at, (size_t)(end - at), "-----END", strlen("-----END"))) &&
            copy->lines.length < LONGEST_SECRET)
            return;
    write_masked(copy);
}

bool masked_log_copy(const char *root, const cJSON *record, enum tree_file log, const char *path, int to,
                     struct error *err)
{
    int from = tree_open_log(path, err);
    if (from < 0)
        return false;
    masked_log_recall_secrets(root, record, log, from);
    struct copy copy = { .to = to };
    struct splitter splitter = { take_lines, &copy };
    char *block = xmalloc(BLOCK_SIZE);
    ssize_t got = 0;
    while (!copy.write_error && (got = TEMP_FAILURE_RETRY(read(from, block, BLOCK_SIZE))) > 0)
        splitter_feed(&splitter, block, (size_t)got);
    int read_error = got < 0 ? errno : 0;
    splitter_finish(&splitter);
    write_masked(&copy);
    splitter_free(&splitter);
    buf_free(&copy.lines);
    free(block);
    close(from);
    return (!read_error && !copy.write_error) || fail(err, "%s: cannot make a masked copy: %s", path,
                                                      strerror(read_error ? read_error : copy.write_error));
}
