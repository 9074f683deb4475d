#include "results/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/secrets.h"
#include "base/terminal.h"
#include "base/text.h"
#include "results/history/history.h"
#include "results/record.h"

enum { RECORD_SIZE_LIMIT = 64 << 20, BLOCK_BYTES = 64 << 10 };

/* Several times what a record and its steps take in index/, the history and its journal. */
enum { RESERVED_BYTES = 512 << 10 };

/* Holds a file for each benchmark: its lock, whose content is the run_id that the logs in place belong to.
 * The record in index/ cannot say that, because a run that was killed leaves logs and no record. */
static const char claims_folder[] = ".claims";

static const struct {
    const char *folder, *suffix;
} layout[] = {
    [TREE_RECORD] = { "index", "speed" },
    [TREE_TRAIN_LOG] = { "train_log", "log" },
    [TREE_PROFILING_LOG] = { "profiling_log", "profiling" },
};

const struct option_row tree_option_rows[] = {
    { "log-dir", OPTION_TEXT, offsetof(struct tree_options, log_dir), "FOLDER",
      "the output tree (default: $BENCHMARK_LOG_DIR, else ./benchmark_log)" },
    { NULL },
};

char *tree_root(const struct tree_options *options)
{
    const char *root = options->log_dir ? options->log_dir : getenv("BENCHMARK_LOG_DIR");
    return path_absolute(root && *root ? root : "benchmark_log");
}

char *tree_path(const char *root, const char *name, enum tree_file file)
{
    char *within = xformat("%s/%s_%s", layout[file].folder, name, layout[file].suffix);
    char *path = path_join(root, within);
    free(within);
    return path;
}

bool tree_check_outputs(const char *root, const struct option_group *groups, const void *settings,
                        const struct strlist *input_files, struct error *err)
{
    struct inputs inputs = { 0 };
    if (input_files)
        strlist_extend(&inputs.files, input_files);
    strlist_add_owned(&inputs.files, path_join(root, HISTORY_FILE));
    strlist_add_owned(&inputs.files, path_join(root, "results.log"));
    strlist_add_owned(&inputs.folders, path_join(root, "archive"));
    for (size_t i = 0; i < COUNT_OF(layout); i++)
        strlist_add_owned(&inputs.folders, path_join(root, layout[i].folder));
    bool ok = outputs_check(groups, settings, &inputs, err);
    inputs_free(&inputs);
    return ok;
}

static bool make_writable_folder(const char *root, const char *name, struct error *err)
{
    char *folder = path_join(root, name);
    bool ok = folder_make(folder, err) &&
              (access(folder, W_OK) == 0 || fail(err, "%s: cannot write there: %s", folder, strerror(errno)));
    free(folder);
    return ok;
}

bool tree_create(const char *root, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(layout); i++)
        if (!make_writable_folder(root, layout[i].folder, err))
            return false;
    return make_writable_folder(root, claims_folder, err);
}

cJSON *tree_newest_record(const char *root, const char *name)
{
    char *path = tree_path(root, name, TREE_RECORD);
    struct buf text = { 0 };
    struct error absent;
    cJSON *record = file_read(path, RECORD_SIZE_LIMIT, &text, &absent) ? cJSON_Parse(text.data) : NULL;
    buf_free(&text);
    free(path);
    return secrets_mask_json(record);
}

/* Names and ids come from records, which may have been imported; they must not lead out of the tree. */
static bool is_file_name(const char *text)
{
    return text && *text && !strchr(text, '/') && strcmp(text, "..") != 0;
}

static char *claim_path(const char *root, const char *name)
{
    return xformat("%s/%s/%s", root, claims_folder, name);
}

/* The run that the logs in place belong to, or NULL if TIPC's scripts wrote them. */
static char *owner_of_logs(const char *root, const char *name)
{
    char *path = claim_path(root, name);
    struct buf claimed = { 0 };
    struct error absent;
    file_read(path, 256, &claimed, &absent);
    cJSON *record = claimed.length ? NULL : tree_newest_record(root, name);
    const char *owner = claimed.length ? claimed.data : json_text(record, "run_id");
    char *copy = is_file_name(owner) ? xstrdup(owner) : NULL;
    cJSON_Delete(record);
    buf_free(&claimed);
    free(path);
    return copy;
}

static char *archived_path(const char *root, const char *run_id, const char *name, enum tree_file file)
{
    return xformat("%s/archive/%s/%s_%s", root, run_id, name, layout[file].suffix);
}

/* Replaces the file by PATH.gz, with the same mode and times, since `history prune` goes by the time of the
 * last write. If that fails, as on a full disk, the file stays as it is and is read as it is. */
static void compress_log(const char *path)
{
    char *packed = xformat("%s.gz", path), *partial = xformat("%s.part", packed), block[BLOCK_BYTES];
    struct stat status;
    int from = lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    int to = from < 0 ? -1 : open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    gzFile out =
        to < 0 ? NULL : gzdopen(dup(to), "wb3"); /* higher levels take far longer and gain little on logs */
    ssize_t got = -1;
    while (out && (got = read(from, block, sizeof block)) > 0 && gzwrite(out, block, (unsigned)got) == got)
        continue;
    bool ok = gzclose(out) == Z_OK && got == 0 && fchmod(to, status.st_mode) == 0 &&
              futimens(to, (struct timespec[]){ status.st_atim, status.st_mtim }) == 0 && fsync(to) == 0 &&
              rename(partial, packed) == 0;
    unlink(ok ? path : partial);
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    free(partial);
    free(packed);
}

/* The archived log, compressed or not; NULL if there is none. */
static char *find_archived(const char *root, const char *run_id, const char *name, enum tree_file file)
{
    char *path = archived_path(root, run_id, name, file);
    if (!path_exists(path))
        replace_string(&path, xformat("%s.gz", path));
    if (!path_exists(path))
        replace_string(&path, NULL);
    return path;
}

static bool archive_file(const char *root, const char *run_id, const char *name, enum tree_file file,
                         struct error *err)
{
    char *from = tree_path(root, name, file);
    char *to = archived_path(root, run_id, name, file);
    char *taken = find_archived(root, run_id, name, file);
    if (taken) /* something else wrote to the tree since that run's log was archived */
        replace_string(&to, xformat("%s.%016llx", to, (unsigned long long)random_entropy()));
    char *folder = path_folder(to);
    bool ok = !path_exists(from) ||
              (folder_make(folder, err) &&
               (rename(from, to) == 0 || fail(err, "%s: cannot move to %s: %s", from, to, strerror(errno))));
    if (ok && file != TREE_RECORD) /* `history import` reads the records */
        compress_log(to);
    free(folder);
    free(taken);
    free(to);
    free(from);
    return ok;
}

static bool archive_earlier_run(const char *root, const char *name, struct error *err)
{
    char *owner = owner_of_logs(root, name);
    if (!owner)
        owner = xformat("before-%.0f", clock_wall());

    /* Our own records are in the history; one of TIPC's exists nowhere else. */
    cJSON *record = tree_newest_record(root, name);
    bool ok = (json_text(record, "run_id") || archive_file(root, owner, name, TREE_RECORD, err)) &&
              archive_file(root, owner, name, TREE_TRAIN_LOG, err) &&
              archive_file(root, owner, name, TREE_PROFILING_LOG, err);
    cJSON_Delete(record);
    free(owner);
    return ok;
}

static bool write_owner(int claim, const char *path, const char *run_id, struct error *err)
{
    size_t length = strlen(run_id);
    return (write_all(claim, run_id, length) && ftruncate(claim, (off_t)length) == 0) ||
           fail(err, "%s: cannot write: %s", path, strerror(errno));
}

int tree_claim(const char *root, const char *name, const char *run_id, bool wait, struct error *err)
{
    char *path = claim_path(root, name);
    int claim = file_lock(path, wait, err);
    int cause = claim < 0 ? errno : 0;
    if (claim >= 0 && !(archive_earlier_run(root, name, err) && write_owner(claim, path, run_id, err))) {
        close(claim);
        claim = -1;
    }
    free(path);
    errno = cause;
    return claim;
}

int tree_reserve_room(const char *root)
{
    /* A file without a name, so that not even a kill leaves it behind. */
    int room = open(root, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (room < 0 || fallocate(room, 0, 0, RESERVED_BYTES) == 0)
        return room;
    close(room);
    return -1;
}

static void add_field(struct buf *line, const char *before, const cJSON *record, const char *path)
{
    const char *text = json_text(record, path);
    buf_add_text(line, before);
    terminal_add_printable(line, text ? text : "-");
}

static bool append_status_line(const char *root, const cJSON *record, struct error *err)
{
    struct buf line = { 0 };
    add_field(&line, "", record, "started_at");
    add_field(&line, " ", record, "status");
    add_field(&line, " ", record, "name");
    add_field(&line, " ", record, "stop_reason");
    if (record_failed(record)) {
        add_field(&line, " ", record, "failure.cause");
        add_field(&line, ": ", record, "failure.text");
    } else {
        double ips = json_number(record, "ips");
        buf_printf(&line, ips < 0.1 ? " %.3g" : " %.3f", ips);
        add_field(&line, " ", record, "speed_unit");
    }
    buf_add_char(&line, '\n');

    char *path = path_join(root, "results.log");
    bool ok = file_append(path, line.data, line.length, err);
    free(path);
    buf_free(&line);
    return ok;
}

bool tree_store(const char *root, const cJSON *record, struct error *err)
{
    struct buf text = { 0 };
    record_write(&text, record);
    char *path = tree_path(root, json_text(record, "name"), TREE_RECORD);
    bool ok = file_write_atomic(path, text.data, text.length, err) && append_status_line(root, record, err);
    free(path);
    buf_free(&text);
    return ok;
}

char *tree_find_log(const char *root, const cJSON *record, enum tree_file log)
{
    const char *name = json_text(record, "name");
    const char *run_id = json_text(record, "run_id");
    if (!is_file_name(name) || !is_file_name(run_id))
        return NULL;

    char *owner = owner_of_logs(root, name);
    char *path = find_archived(root, run_id, name, log);
    if (!path && text_equal(owner, run_id))
        path = tree_path(root, name, log);
    if (path && !path_exists(path))
        replace_string(&path, NULL);
    free(owner);
    return path;
}

int tree_open_log(const char *path, struct error *err)
{
    if (!text_ends_with(path, ".gz")) {
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            error_set(err, "%s: cannot open: %s", path, strerror(errno));
        return fd;
    }
    char block[BLOCK_BYTES];
    gzFile packed = gzopen(path, "rbe");
    FILE *copy = packed ? tmpfile() : NULL;
    int got = -1;
    while (copy && (got = gzread(packed, block, sizeof block)) > 0 &&
           write_all(fileno(copy), block, (size_t)got))
        continue;
    int cause = errno;
    bool whole = gzclose(packed) == Z_OK && got == 0;
    int fd = whole && lseek(fileno(copy), 0, SEEK_SET) == 0 ? fcntl(fileno(copy), F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0)
        error_set(err, "%s: cannot unpack: %s", path,
                  copy && got <= 0 ? "it is cut or damaged" : strerror(cause));
    if (copy)
        fclose(copy);
    return fd;
}
