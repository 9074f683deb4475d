/* A copy of a tree that may be published. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "results/history/database.h"
#include "results/masked_log.h"
#include "results/record.h"

/* Every log goes to archive/, where the run's id finds it. */
static bool copy_log(const char *root, const char *folder, const cJSON *record, enum tree_file log,
                     struct error *err)
{
    char *from = tree_find_log(root, record, log);
    if (!from)
        return true;
    char *in_place = tree_path("", json_text(record, "name"), log);
    char *path = xformat("%s/archive/%s/%s", folder, json_text(record, "run_id"), path_name(in_place));
    char *parent = path_folder(path);
    bool ok = folder_make(parent, err);
    int to = ok ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
    ok = ok && (to >= 0 || fail(err, "%s: cannot write: %s", path, strerror(errno))) &&
         masked_log_copy(root, record, log, from, to, err);
    if (to >= 0)
        close(to);
    free(parent);
    free(path);
    free(in_place);
    free(from);
    return ok;
}

static bool copy_run(struct history *copy, long key, const char *root, const char *folder, struct error *err)
{
    cJSON *record = history_load_record(copy, key, err);
    struct buf json = { 0 };
    bool ok = record && copy_log(root, folder, record, TREE_TRAIN_LOG, err) &&
              copy_log(root, folder, record, TREE_PROFILING_LOG, err);
    if (ok)
        record_write(&json, record);
    ok = ok &&
         query_run(query_start(copy, "UPDATE records SET json = ? WHERE id = ?", "tl", json.data, key), err);
    buf_free(&json);
    cJSON_Delete(record);
    return ok;
}

static void mask_in_sql(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *text = count ? (const char *)sqlite3_value_text(values[0]) : NULL;
    sqlite3_result_text(context, text ? secrets_masked(text) : NULL, -1, free);
}

static void mask_json_in_sql(sqlite3_context *context, int count, sqlite3_value **values)
{
    const char *text = count ? (const char *)sqlite3_value_text(values[0]) : NULL;
    sqlite3_result_text(context, json_to_store(cJSON_Parse(text)), -1, free);
}

static bool mask_and_store(struct history *copy, const char *root, const char *folder, struct error *err)
{
    sqlite3_create_function(copy->db, "masked", 1, SQLITE_UTF8, NULL, mask_in_sql, NULL, NULL);
    sqlite3_create_function(copy->db, "masked_json", 1, SQLITE_UTF8, NULL, mask_json_in_sql, NULL, NULL);
    bool ok = database_execute(copy, "PRAGMA query_only = 0; BEGIN", err);
    struct query runs = query_start(copy, "SELECT record FROM runs", "");
    while (ok && query_next(&runs))
        ok = copy_run(copy, query_long(&runs, 0), root, folder, err);
    /* VACUUM leaves behind the free pages, which still hold the text as it was. */
    char *path = path_join(folder, HISTORY_FILE);
    ok = query_end(&runs, err) && ok &&
         database_execute(copy,
                          "UPDATE runs SET accepted = masked(accepted), ignored = masked(ignored);"
                          "UPDATE pairs SET trouble = masked(trouble), causes = masked_json(causes),"
                          " old_profile = masked_json(old_profile), profile = masked_json(profile);"
                          "UPDATE deliveries SET reason = masked(reason); COMMIT",
                          err) &&
         query_run(query_start(copy, "VACUUM INTO ?", "t", path), err);
    free(path);
    return ok;
}

bool history_copy_masked(const char *root, const char *folder, struct error *err)
{
    char *path = path_join(root, HISTORY_FILE), *absolute = path_absolute(folder);
    struct history *copy = history_open_copy(path, err);
    struct strlist names = { 0 };
    bool ok = copy && folder_make(folder, err) && folder_list(folder, &names, err) &&
              (!names.count || fail(err, "%s is not empty; the copy needs a folder of its own", folder)) &&
              mask_and_store(copy, root, absolute, err);
    strlist_free(&names);
    history_close(copy);
    free(absolute);
    free(path);
    return ok;
}
