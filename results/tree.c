#include "results/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/terminal.h"
#include "base/text.h"
#include "base/words.h"
#include "results/record.h"

enum { RECORD_SIZE_LIMIT = 64 << 20 };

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
    return record;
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

static bool archive_file(const char *root, const char *run_id, const char *name, enum tree_file file,
                         struct error *err)
{
    char *from = tree_path(root, name, file);
    char *to = archived_path(root, run_id, name, file);
    if (path_exists(to)) /* something else wrote to the tree since that run's log was archived */
        replace_string(&to, xformat("%s.%016llx", to, (unsigned long long)random_entropy()));
    char *folder = path_folder(to);
    bool ok = !path_exists(from) ||
              (folder_make(folder, err) &&
               (rename(from, to) == 0 || fail(err, "%s: cannot move to %s: %s", from, to, strerror(errno))));
    free(folder);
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
    char *path = archived_path(root, run_id, name, log);
    if (!path_exists(path) && text_equal(owner, run_id))
        replace_string(&path, tree_path(root, name, log));
    if (!path_exists(path))
        replace_string(&path, NULL);
    free(owner);
    return path;
}
