#include "results/history/import.h"

#include <errno.h>
#include <search.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/sha256.h"
#include "base/text.h"
#include "results/history/foreign.h"
#include "results/history/marks.h"
#include "results/history/store.h"
#include "results/record.h"

/* The depth limit ends a search that a link leads in a circle. */
enum { RUN_ID_LENGTH = 32, FOLDER_DEPTH_LIMIT = 6 };

/* A file whose time is this close to that of a stored run may be a copy made right after that run. */
static const double copy_seconds = 3600;

static const char record_suffix[] = "_speed";

struct import {
    struct history *history;
    const struct import_options *options;
    struct import_outcome *outcome;
    size_t files;
    struct buf *piped; /* what read_pipes got for the path at hand; no data if that is not a pipe */
    void *index_files; /* a search tree of struct content */
};

/* Identifies a record that has no run_id. */
struct fingerprint {
    struct sha256_hex in_order, as_written; /* histories of version 1 hold ids that came from the second */
    size_t equal_before;                    /* the different runs with this content that came before it */
};

struct held_failure {
    cJSON *record;
    struct fingerprint fingerprint;
};

/* A file of records. */
struct origin {
    char *name;  /* of the benchmark, where the file's name gives it */
    double time; /* for records with no started_at */
    void *seen;  /* a search tree of struct content */

    /* A benchmark fails in the same words on many nights, so a failure that equals a stored one may be a new
     * run. It is held back until the rest of the file shows whether this is a new night's file, or an old
     * file that has grown. */
    struct held_failure *held;
    size_t held_count;
    bool has_earlier_nights; /* it has a benchmark twice, or a stored run that did not fail */
};

struct content {
    struct sha256_hex hash; /* first, so that strcmp orders contents */
    size_t count;
};

static int compare_contents(const void *left, const void *right)
{
    return strcmp(left, right);
}

static void derive_run_id(cJSON *record, const char *seed, const char *more)
{
    char *text = xformat("%s %s", seed, more);
    struct sha256_hex id = sha256_of(text, strlen(text));
    id.text[RUN_ID_LENGTH] = '\0';
    json_set_text(record, "run_id", id.text);
    free(text);
}

/* How many times this hash was counted before. */
static size_t count_content(void **tree, struct sha256_hex hash)
{
    struct content *content = xmalloc(sizeof *content);
    *content = (struct content){ hash, 0 };
    struct content **found = tsearch(content, tree, compare_contents);
    if (!found || *found != content)
        free(content);
    return found ? (*found)->count++ : 0;
}

/* The fingerprint depends only on the content, so a file that was copied, touched or appended to adds no run
 * twice. Equal records without a started_at are still different runs if they are in one file, or in index/
 * files with different times that one command imports. */
static struct fingerprint fingerprint_of(struct import *import, struct origin *origin, const cJSON *foreign,
                                         const cJSON *record)
{
    struct buf in_order = { 0 }, as_written = { 0 };
    foreign_write_in_order(&in_order, foreign, record);
    foreign_write_as_version_1(&as_written, foreign);
    const char *const labels[] = { origin->name, import->options->name, import->options->branch };
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        buf_printf(&in_order, "\n%s", labels[i] ? labels[i] : "");
        buf_printf(&as_written, "\n%s", labels[i] ? labels[i] : "");
    }
    struct fingerprint print = { sha256_of(in_order.data, in_order.length),
                                 sha256_of(as_written.data, as_written.length) };
    buf_printf(&in_order, "\n%.3f", origin->time);
    if (!json_text(foreign, "started_at")) {
        print.equal_before = count_content(&origin->seen, print.in_order);
        if (origin->name && !count_content(&import->index_files, sha256_of(in_order.data, in_order.length)))
            print.equal_before = count_content(&import->index_files, print.in_order);
    }
    buf_free(&in_order);
    buf_free(&as_written);
    return print;
}

/* Gives the record the id of the nth run with that content, and sets *key as store_lookup does. */
static bool identify(struct import *import, cJSON *record, const struct fingerprint *print, size_t nth,
                     long *key, struct error *err)
{
    char *number = xformat("%zu", nth);
    derive_run_id(record, print->as_written.text, number);
    bool ok = store_lookup(import->history, record, key, err);
    if (ok && !*key) {
        derive_run_id(record, print->in_order.text, number);
        ok = store_lookup(import->history, record, key, err);
    }
    free(number);
    return ok;
}

static bool apply_options(const struct import *import, cJSON *record, struct error *err)
{
    const struct import_options *options = import->options;
    const char *device = json_text(record, "device.name");
    if (options->name)
        json_set_text(record, "name", options->name);
    if (options->branch)
        json_set_text(record, "model_branch", options->branch);
    if (!options->device)
        return true;
    if (device && !text_equal(device, options->device))
        record_warn(record,
                    "the device was '%s' before the record was imported; if that was other hardware, leave "
                    "this run out with `history ignore`",
                    device);
    if (!json_get(record, "device"))
        json_set(record, "device", cJSON_Parse("{\"type\": null, \"name\": null, \"count\": null}"));
    json_set_text(json_get(record, "device"), "name", options->device);
    return placement_guess_branch(import->history, record, err);
}

/* For a record whose id is stored already. With --device, the stored run gets that device if it has none; if
 * it has another, the record may be a new run after all, and *key becomes 0. */
static bool meet_stored(struct import *import, cJSON *record, bool id_is_derived, long *key,
                        struct error *err)
{
    const char *device = import->options->device;
    cJSON *stored = device ? history_load_record(import->history, *key, err) : NULL;
    const char *stored_device = json_text(stored, "device.name");
    bool ok = !device || stored;
    if (stored && !stored_device) {
        ok = apply_options(import, stored, err) && store_move(import->history, *key, stored, err);
        import->outcome->moved++;
    } else {
        if (stored && id_is_derived && !text_equal(stored_device, device)) {
            derive_run_id(record, json_text(record, "run_id"),
                          device); /* the same figures, from other hardware */
            ok = store_lookup(import->history, record, key, err);
        }
        import->outcome->known += *key != 0;
    }
    cJSON_Delete(stored);
    return ok;
}

static bool insert_with_marks(struct import *import, cJSON *record, const struct step_series *steps,
                              struct error *err)
{
    cJSON *marks = marks_detach(record);
    long key = 0;
    bool ok = store_insert(import->history, record, steps, &key, err) &&
              marks_store(import->history, key, marks, err);
    cJSON_Delete(marks);
    import->outcome->added++;
    import->outcome->without_device += !json_text(record, "device.name");
    return ok;
}

/* Gives the record a new id if the stored run with its id has other figures. Ids that people make up, such as
 * a night's number, repeat. */
static bool separate_from_namesake(struct import *import, cJSON *record, long *key, struct error *err)
{
    static const char *const fields[] = { "ips", "model_name", "device_num" };
    cJSON *stored = history_load_record(import->history, *key, err);
    if (!stored)
        return false;
    struct buf own = { 0 }, other = { 0 };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_write(&own, cJSON_GetObjectItemCaseSensitive(record, fields[i]));
        json_write(&other, cJSON_GetObjectItemCaseSensitive(stored, fields[i]));
    }
    bool differs = !text_equal(own.data, other.data), ok = true;
    if (differs) {
        const char *taken = json_text(stored, "run_id");
        derive_run_id(record, taken, own.data);
        ok = store_lookup(import->history, record, key, err);
        if (!*key)
            strlist_printf(&import->outcome->warnings,
                           "another run has the run_id '%s'; this one gets %s. If it is an edited copy, "
                           "leave one of them out with `history ignore`",
                           taken, json_text(record, "run_id"));
    }
    buf_free(&own);
    buf_free(&other);
    cJSON_Delete(stored);
    return ok;
}

static bool take_record(struct import *import, cJSON *record, const struct step_series *steps,
                        bool id_is_derived, struct error *err)
{
    long key = 0;
    return store_lookup(import->history, record, &key, err) &&
           (!key || id_is_derived || separate_from_namesake(import, record, &key, err)) &&
           (!key || meet_stored(import, record, id_is_derived, &key, err)) &&
           (key || (apply_options(import, record, err) && insert_with_marks(import, record, steps, err)));
}

/* Gives the record the id of the equal run that is stored at this time, or else a new one. */
static bool identify_by_time(struct import *import, const struct held_failure *failure, double time,
                             struct error *err)
{
    const char *is_same_run =
        "SELECT abs(started_at - ?2) < ?3 AND NOT EXISTS (SELECT 1 FROM runs later"
        "  WHERE series = runs.series AND started_at > runs.started_at AND started_at <= ?2)"
        " FROM runs WHERE record = ?1";
    double slack = failure->fingerprint.equal_before ? 1 : copy_seconds;
    long key = -1, same = 0;
    bool ok = true;
    for (size_t nth = 0; ok && key && !same; nth++)
        ok = identify(import, failure->record, &failure->fingerprint, nth, &key, err) &&
             query_one_long(query_start(import->history, is_same_run, "ldd", key, time, slack), &same, err);
    return ok;
}

/* Releases them even if `ok` is false. */
static bool take_held_failures(struct import *import, struct origin *origin, bool ok, struct error *err)
{
    for (size_t i = 0; i < origin->held_count; i++) {
        ok = ok &&
             (origin->has_earlier_nights || identify_by_time(import, &origin->held[i], origin->time, err)) &&
             take_record(import, origin->held[i].record, NULL, true, err);
        cJSON_Delete(origin->held[i].record);
    }
    free(origin->held);
    origin->held = NULL;
    origin->held_count = 0;
    return ok;
}

static bool take_foreign(struct import *import, struct origin *origin, const cJSON *foreign, cJSON *record,
                         struct error *err)
{
    const char *run_id = json_text(record, "run_id"), *name = json_text(record, "name");
    if (run_id && *run_id)
        return take_record(import, record, NULL, false, err);
    struct fingerprint print = fingerprint_of(import, origin, foreign, record);
    long key = 0;
    if (!identify(import, record, &print, print.equal_before, &key, err))
        return false;
    if (count_content(&origin->seen, sha256_of(name, strlen(name))) || (key && !record_failed(record)))
        origin->has_earlier_nights = true;
    if (origin->has_earlier_nights)
        return take_held_failures(import, origin, true, err) && take_record(import, record, NULL, true, err);
    if (!key || json_text(foreign, "started_at"))
        return take_record(import, record, NULL, true, err);
    *ARRAY_PUSH(origin->held, origin->held_count) =
        (struct held_failure){ cJSON_Duplicate(record, true), print };
    return true;
}

/* Returns NULL if the record cannot be used. */
static cJSON *complete(struct import *import, struct origin *origin, const cJSON *foreign, struct error *err)
{
    cJSON *record = record_from_foreign(foreign, err);
    if (!record)
        return NULL;
    if (origin->name && !json_text(record, "name")) {
        json_set_text(record, "name", origin->name);
        json_set_bool(record, "to_static", text_ends_with(origin->name, "_d2sT"));
    }
    char *name = import->options->name ? xstrdup(import->options->name) : placement_name(record);
    const char *started_at = json_text(record, "started_at");
    double time = origin->time;
    bool ok = name ? !started_at || clock_parse_iso(started_at, &time) ||
                         fail(err, "started_at is '%s', which is not an ISO 8601 date", started_at)
                   : fail(err, "the record has neither a name nor a model_name; --name gives it one");
    json_set_text(record, "name", name);
    free(name);
    if (!ok) {
        cJSON_Delete(record);
        return NULL;
    }
    if (!started_at || !strchr(started_at, 'T') || !text_ends_with(started_at, "Z"))
        json_set_text(record, "started_at", clock_format_iso(time).text);
    return record;
}

static bool import_stream(struct import *import, const char *path, struct origin *origin,
                          struct record_stream *stream, struct error *err)
{
    for (;;) {
        cJSON *foreign = NULL;
        bool read = record_stream_next(stream, &foreign, err);
        if (read && !foreign)
            return true;
        cJSON *record = read ? complete(import, origin, foreign, err) : NULL;
        bool ok = import->options->skip_bad;
        if (record)
            ok = take_foreign(import, origin, foreign, record, err);
        else if (ok)
            strlist_printf(&import->outcome->warnings, "%s:%zu: skipped: %s", path, stream->line,
                           err->message);
        else
            error_set(err, "%s:%zu: %s\nNothing was imported; --skip-bad takes the rest.", path, stream->line,
                      err->message);
        cJSON_Delete(record);
        cJSON_Delete(foreign);
        if (!ok)
            return false;
    }
}

static bool import_text(struct import *import, const char *path, const struct stat *status, struct error *err)
{
    struct buf bytes = { 0 };
    if (import->piped->data) {
        bytes = *import->piped;
        *import->piped = (struct buf){ 0 };
    } else if (!file_read(path, SIZE_MAX / 2, &bytes, err)) {
        buf_free(&bytes);
        return false;
    }
    if (!bytes.length)
        strlist_printf(&import->outcome->warnings, "%s: the file is empty", path);

    const char *name = path_name(path);
    bool named = text_ends_with(name, record_suffix) && strlen(name) > strlen(record_suffix);
    struct origin origin = {
        .name = named ? xstrndup(name, strlen(name) - strlen(record_suffix)) : NULL,
        .time = S_ISREG(status->st_mode)
                    ? (double)status->st_mtim.tv_sec + 1e-9 * (double)status->st_mtim.tv_nsec
                    : clock_wall(),
    };
    struct record_stream stream;
    record_stream_open(&stream, &bytes);
    bool ok = import_stream(import, path, &origin, &stream, err);
    ok = take_held_failures(import, &origin, ok, err);
    buf_free(&stream.text);
    tdestroy(origin.seen, free);
    free(origin.name);
    return ok;
}

static bool import_stored_run(struct import *import, struct history *other, long key, struct error *err)
{
    struct step_series steps = { 0 };
    cJSON *record = history_load_record(other, key, err);
    bool ok = record && history_load_steps(other, key, &steps, err) &&
              marks_add_to_record(other, key, record, err) && take_record(import, record, &steps, false, err);
    step_series_free(&steps);
    cJSON_Delete(record);
    return ok;
}

static bool import_history(struct import *import, const char *path, struct error *err)
{
    struct history *other = history_open_copy(path, err);
    if (!other)
        return false;
    struct query rows = query_start(other, "SELECT record FROM runs ORDER BY record", "");
    bool ok = true;
    while (ok && query_next(&rows))
        ok = import_stored_run(import, other, query_long(&rows, 0), err);
    ok = query_end(&rows, err) && ok;
    history_close(other);
    return ok;
}

static bool import_file(struct import *import, const char *path, struct error *err)
{
    struct stat status, own;
    if (stat(path, &status) != 0)
        return fail(err, "%s: %s", path, strerror(errno));
    import->files++;
    /* The history's own file is skipped without opening it: closing any descriptor of it would drop SQLite's
     * locks. */
    if (stat(import->history->path, &own) == 0 && own.st_dev == status.st_dev && own.st_ino == status.st_ino)
        return true;
    return file_is_database(path) ? import_history(import, path, err)
                                  : import_text(import, path, &status, err);
}

/* In sorted order, a tree's history comes before its index/, whose records lack their steps. */
static bool import_folder(struct import *import, const char *folder, int depth, struct error *err)
{
    struct strlist names = { 0 };
    bool ok = folder_list(folder, &names, err);
    for (size_t i = 0; ok && i < names.count; i++) {
        const char *name = names.items[i];
        char *path = path_join(folder, name);
        if (path_is_folder(path))
            ok = name[0] == '.' || depth == FOLDER_DEPTH_LIMIT || import_folder(import, path, depth + 1, err);
        else if (name[0] != '.' && (text_equal(name, HISTORY_FILE) || text_ends_with(name, record_suffix) ||
                                    (depth == 0 && text_ends_with(name, ".jsonl"))))
            ok = import_file(import, path, err);
        free(path);
    }
    strlist_free(&names);
    return ok;
}

static const char *file_behind(const char *path)
{
    return text_equal(path, "-") ? "/dev/stdin" : path;
}

/* Before the history is locked, since a pipe may take hours, and its writer may need that history. */
static bool read_pipes(const struct strlist *paths, struct buf *piped, struct error *err)
{
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = file_behind(paths->items[i]);
        struct stat status;
        if (stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
            continue;
        buf_add_text(&piped[i], "");
        if (!file_read(path, SIZE_MAX / 2, &piped[i], err))
            return false;
    }
    return true;
}

static bool import_path(struct import *import, const char *path, struct error *err)
{
    if (!path_is_folder(path))
        return import_file(import, file_behind(path), err);
    size_t before = import->files;
    return import_folder(import, path, 0, err) &&
           (import->files > before ||
            fail(err, "%s: found no " HISTORY_FILE ", *%s or *.jsonl there", path, record_suffix));
}

static bool import_paths(struct import *import, const struct strlist *paths, struct buf *piped,
                         struct error *err)
{
    struct history *history = import->history;
    /* Readers can go on for as long as the changes fit the cache. */
    if (!database_execute(history, "PRAGMA cache_size = -65536", err) || !transaction_begin(history, err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        import->piped = &piped[i];
        ok = import_path(import, paths->items[i], err);
    }
    return transaction_end(history, ok, err);
}

bool history_import(struct history *history, const struct strlist *paths,
                    const struct import_options *options, struct import_outcome *outcome, struct error *err)
{
    *outcome = (struct import_outcome){ 0 };
    struct import import = { history, options, outcome };
    struct buf *piped = xcalloc(paths->count, sizeof *piped);
    bool ok = read_pipes(paths, piped, err) && import_paths(&import, paths, piped, err);
    for (size_t i = 0; i < paths->count; i++)
        buf_free(&piped[i]);
    free(piped);
    tdestroy(import.index_files, free);
    return ok;
}
