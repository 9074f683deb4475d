/* Single runs into and out of a history. */
#include "results/history/store.h"

#include <math.h>
#include <search.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "results/record.h"
#include "results/stored_speed.h"

enum {
    POINT_BYTES = 4 * sizeof(double),
    SHORTEST_ID_PREFIX = 4, /* a shorter one is more likely a mistyped name */
};

static bool insert_steps(struct history *history, long key, const struct step_series *steps,
                         struct error *err)
{
    struct step_series thinned;
    step_series_thin(steps, &thinned);
    struct buf bytes = { 0 };
    for (size_t i = 0; i < thinned.count; i++) {
        blob_add_double(&bytes, (double)thinned.points[i].reading);
        blob_add_double(&bytes, thinned.points[i].step);
        blob_add_double(&bytes, thinned.points[i].speed);
        blob_add_double(&bytes, thinned.points[i].loss);
    }
    bool ok = query_run(query_start(history, "INSERT INTO steps VALUES (?, ?)", "lb", key, &bytes), err);
    buf_free(&bytes);
    step_series_free(&thinned);
    return ok;
}

bool history_load_steps(struct history *history, long key, struct step_series *steps, struct error *err)
{
    *steps = (struct step_series){ 0 };
    struct query query = query_start(history, "SELECT points FROM steps WHERE record = ?", "l", key);
    if (query_next(&query)) {
        const char *point = sqlite3_column_blob(query.statement, 0);
        size_t count = (size_t)sqlite3_column_bytes(query.statement, 0) / POINT_BYTES;
        for (size_t i = 0; i < count; i++, point += POINT_BYTES) {
            step_series_add(steps, blob_double(point, 1), blob_double(point, 2), blob_double(point, 3));
            steps->points[i].reading = (size_t)fmin(fmax(blob_double(point, 0), 0), 1e18);
        }
    }
    return query_end(&query, err);
}

static bool write_speeds(struct history *history, long key, const cJSON *record, struct error *err)
{
    struct run_speeds run = speeds_of_record(record);
    const char *sql =
        "UPDATE runs SET (ips, ips_unit, steady, low, high, steady_unit, per_card, cards, repeats,"
        " repeats_low, repeats_high, counted, logged, logged_unit, logged_per_card, logged_cards, printed,"
        " printed_unit, steps_per_second) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE "
        "record = ?";
    return query_run(query_start(history, sql, "dtdddtlddddldtlddtdl", run.ips, run.ips_unit->name,
                                 run.steady.value, run.steady.low, run.steady.high, run.steady_unit->name,
                                 (long)(run.scope == SCOPE_PER_CARD), run.cards, run.repeats.value,
                                 run.repeats.low, run.repeats.high, (long)run.counted, run.logged.value,
                                 run.logged.unit->name, (long)(run.logged.scope == SCOPE_PER_CARD),
                                 run.logged.cards, run.printed.value, run.printed.unit->name,
                                 run.steps_per_second, key),
                     err);
}

/* The job's CPU time divided by the seconds from its first step on, so that a wait before that step plays no
 * part. Unknown for less than a second, where the kernel's clock ticks are too coarse. */
static double training_cores(const cJSON *resources)
{
    double seconds =
        json_number(resources, "wall_seconds") - fmax(json_number(resources, "first_step_seconds"), 0);
    return seconds >= 1 ? json_number(resources, "cpu_seconds") / seconds : NAN;
}

/* `last_step` is the log's, and may count epochs, or batches of which the optimiser takes several. Times
 * this, it gives the samples of the steps that the probe counted. NaN without the probe. */
static double samples_per_logged_step(const cJSON *record)
{
    double last_step = json_number(record, "last_step");
    double samples = json_number(record, "steady.count") * json_number(record, "work.samples_per_step");
    return last_step > 0 ? samples / last_step : NAN;
}

static bool write_circumstances(struct history *history, long key, const cJSON *record, struct error *err)
{
    const cJSON *resources = json_get(record, "resources"), *target = json_get(record, "target");
    char *goal = json_text(target, "metric")
                     ? xformat("%s=%g", json_text(target, "metric"), json_number(target, "value"))
                     : NULL;
    bool missed = goal && isnan(json_number(target, "seconds"));
    const char *sql =
        "UPDATE runs SET (host, dirty, by_suite, finished, startup, cpu_cores, memory_growth, step_work,"
        " goal, target_seconds, target_missed) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE record = ?";
    struct query update = query_start(
        history, sql, "tlllddddtdll", json_text(record, "environment.host"),
        (long)json_is_true(record, "environment.dirty"), (long)(json_text(record, "suite") != NULL),
        (long)text_equal(json_text(record, "stop_reason"), "finished"),
        json_number(resources, "first_step_seconds"), training_cores(resources),
        json_number(resources, "memory_growth_bytes_per_step"), samples_per_logged_step(record), goal,
        missed ? json_number(resources, "wall_seconds") : json_number(target, "seconds"), (long)missed, key);
    bool ok = query_run(update, err);
    free(goal);
    return ok;
}

bool store_refresh_rows(struct history *history, struct error *err)
{
    struct query records = query_start(history, "SELECT id, json FROM records", "");
    bool ok = true;
    while (ok && query_next(&records)) {
        cJSON *record = cJSON_Parse(query_text(&records, 1));
        long key = query_long(&records, 0);
        ok = !record ||
             (write_speeds(history, key, record, err) && write_circumstances(history, key, record, err));
        cJSON_Delete(record);
    }
    /* Version 1 did not store which runs a suite made. All runs of a suite's benchmarks are taken for that
     * suite's, so that their nights stay as they were. */
    const char *mark_suites = "UPDATE runs SET by_suite = 1 WHERE session IS NOT NULL AND series IN"
                              " (SELECT id FROM series JOIN expected USING (name))";
    return query_end(&records, err) && ok && database_execute(history, mark_suites, err);
}

static bool insert_row(struct history *history, long key, long series, const cJSON *record,
                       const struct step_series *steps, struct error *err)
{
    const char *started_text = json_text(record, "started_at");
    double started_at = clock_wall();
    if (started_text && !clock_parse_iso(started_text, &started_at))
        return fail(err, "started_at is '%s', which is not an ISO 8601 date", started_text);

    struct milestone milestones[MILESTONE_COUNT] = { 0 };
    struct buf milestone_bytes = { 0 };
    for (size_t i = 0, count = steps ? step_series_milestones(steps, milestones) : 0; i < count; i++) {
        blob_add_double(&milestone_bytes, milestones[i].step);
        blob_add_double(&milestone_bytes, milestones[i].loss);
    }

    struct query insert = query_start(
        history,
        "INSERT INTO runs (series, started_at, record, run_id, session, failed, altered, rerun, memory,"
        " gpu_memory, last_step, last_loss, model_commit, config_hash, interrupted, milestones)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "ldlttlllddddttlb", series, started_at, key, json_text(record, "run_id"),
        json_text(record, "session"), (long)record_failed(record), (long)json_is_true(record, "altered"),
        (long)(json_text(record, "rerun_of") != NULL), json_number(record, "resources.peak_memory_bytes"),
        json_number(record, "resources.gpu.peak_memory_bytes"), json_number(record, "last_step"),
        json_number(record, "last_loss"), json_text(record, "model_commit"), json_text(record, "config_hash"),
        (long)text_equal(json_text(record, "stop_reason"), "interrupted"), &milestone_bytes);
    bool ok = query_run(insert, err) && write_speeds(history, key, record, err) &&
              write_circumstances(history, key, record, err);
    buf_free(&milestone_bytes);
    return ok;
}

/* Runs a statement whose arguments are the record's run_id and its JSON. */
static bool write_record(struct history *history, const char *sql, const cJSON *record, struct error *err)
{
    struct buf json = { 0 };
    record_write(&json, record);
    bool ok = query_run(query_start(history, sql, "tt", json_text(record, "run_id"), buf_text(&json)), err);
    buf_free(&json);
    return ok;
}

bool store_lookup(struct history *history, const cJSON *record, long *key, struct error *err)
{
    const char *run_id = json_text(record, "run_id");
    if (!run_id)
        return fail(err, "the record has no run_id");
    return query_one_long(query_start(history, "SELECT id FROM records WHERE run_id = ?", "t", run_id), key,
                          err);
}

bool store_insert(struct history *history, const cJSON *record, const struct step_series *steps, long *key,
                  struct error *err)
{
    long series = 0;
    if (!placement_find(history, record, &series, err) ||
        !write_record(history, "INSERT INTO records (run_id, json) VALUES (?, ?)", record, err))
        return false;
    *key = (long)sqlite3_last_insert_rowid(history->db);
    return insert_row(history, *key, series, record, steps, err) &&
           (!steps || !steps->count || insert_steps(history, *key, steps, err));
}

bool store_move(struct history *history, long key, const cJSON *record, struct error *err)
{
    long from = 0, to = 0;
    const char *drop_if_empty =
        "DELETE FROM series WHERE id = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE series = id)";
    const char *move_pair = "UPDATE OR IGNORE pairs SET series = ?1"
                            " WHERE (series, session) = (SELECT series, session FROM runs WHERE record = ?2)";
    const char *move_good_run = "UPDATE OR IGNORE good_runs SET series = ?1 WHERE record = ?2";
    return query_one_long(query_start(history, "SELECT series FROM runs WHERE record = ?", "l", key), &from,
                          err) &&
           placement_find(history, record, &to, err) &&
           write_record(history, "UPDATE records SET json = ?2 WHERE run_id = ?1", record, err) &&
           query_run(query_start(history, move_pair, "ll", to, key), err) &&
           query_run(query_start(history, move_good_run, "ll", to, key), err) &&
           query_run(query_start(history, "UPDATE runs SET series = ? WHERE record = ?", "ll", to, key),
                     err) &&
           query_run(query_start(history, drop_if_empty, "l", from), err);
}

bool history_add(struct history *history, const cJSON *record, const struct step_series *steps,
                 struct error *err)
{
    if (!transaction_begin(history, err))
        return false;
    long key = 0;
    bool ok =
        store_lookup(history, record, &key, err) && (key || store_insert(history, record, steps, &key, err));
    return transaction_end(history, ok, err);
}

bool history_find_run(struct history *history, const char *run_id, long *key, struct error *err)
{
    /* No UTF-8 text has the byte 0xff, so this bounds all that starts with run_id. */
    char *bound = xformat("%s\xff", run_id);
    struct query query = query_start(
        history, "SELECT id, run_id = ?1 FROM records WHERE run_id >= ?1 AND run_id < ?2 ORDER BY run_id",
        "tt", run_id, bound);
    bool found = query_next(&query);
    found = found && (query_long(&query, 1) || strlen(run_id) >= SHORTEST_ID_PREFIX);
    *key = found ? query_long(&query, 0) : 0;
    bool several = found && !query_long(&query, 1) && query_next(&query);
    bool ok = query_end(&query, err);
    free(bound);
    if (ok && !found)
        return fail(err, "%s: no run has the id '%s'", history->path, run_id);
    if (ok && several)
        return fail(err, "%s: the ids of several runs start with '%s'; give more of it", history->path,
                    run_id);
    return ok;
}

static cJSON *load_json(struct history *history, const char *sql, long key, struct error *err)
{
    struct query query = query_start(history, sql, "l", key);
    cJSON *record = query_next(&query) ? cJSON_Parse(query_text(&query, 0)) : NULL;
    if (query_end(&query, err) && !record)
        error_set(err, "%s: record %ld is missing or damaged", history->path, key);
    return secrets_mask_json(record); /* version 0.1.0 stored records unmasked */
}

cJSON *history_load_record(struct history *history, long key, struct error *err)
{
    return load_json(history, "SELECT json FROM records WHERE id = ?", key, err);
}

/* The gate asks for the runs around a change many times, and even skipping a record's profile is slow. */
struct brief_record {
    long key;
    char json[];
};

static int by_key(const void *left_record, const void *right_record)
{
    const struct brief_record *left = left_record, *right = right_record;
    return (left->key > right->key) - (left->key < right->key);
}

static void keep_brief_record(struct history *history, long key, const cJSON *record)
{
    struct buf json = { 0 };
    json_write(&json, record);
    struct brief_record *brief = xmalloc(sizeof *brief + json.length + 1);
    brief->key = key;
    memcpy(brief->json, json.data, json.length + 1);
    if (!tsearch(brief, &history->brief_records, by_key))
        free(brief);
    buf_free(&json);
}

cJSON *history_load_brief_record(struct history *history, long key, struct error *err)
{
    struct brief_record **known = tfind(&(struct brief_record){ key }, &history->brief_records, by_key);
    if (known)
        return cJSON_Parse((*known)->json);
    const char *sql = "SELECT json_remove(json, '$.profile', '$.layers') FROM records WHERE id = ?";
    cJSON *record = load_json(history, sql, key, err);
    if (record)
        keep_brief_record(history, key, record);
    /* SQLite's parser is stricter than cJSON, and its message would not name the record. */
    return record ? record : history_load_record(history, key, err);
}

cJSON *history_typical_record(struct history *history, const char *name)
{
    const char *sql = "SELECT record FROM runs JOIN series ON series = id WHERE name = ? AND NOT altered"
                      " ORDER BY failed, started_at DESC LIMIT 1";
    long key = 0;
    struct error unreadable;
    return query_one_long(query_start(history, sql, "t", name), &key, &unreadable) && key
               ? history_load_record(history, key, &unreadable)
               : NULL;
}

bool history_mark(struct history *history, long key, enum run_mark mark, const char *reason,
                  struct error *err)
{
    const char *sql = mark == MARK_ACCEPTED ? "UPDATE runs SET accepted = ? WHERE record = ?"
                                            : "UPDATE runs SET ignored = ? WHERE record = ?";
    char *masked = reason ? secrets_masked(reason) : NULL;
    bool ok = query_run(query_start(history, sql, "tl", masked, key), err);
    free(masked);
    return ok;
}
