#include "results/history/marks.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "results/history/database.h"
#include "results/history/pairs.h"

static const char *const finding_names[] = {
    [PAIR_NONE] = "none",     [PAIR_UNCLEAR] = "unclear", [PAIR_CLEARS] = "clears",
    [PAIR_SLOWER] = "slower", [PAIR_FASTER] = "faster",   NULL,
};

/* Leaves the key out for NULL. */
static void set_masked(cJSON *object, const char *key, const char *text)
{
    char *masked = text ? secrets_masked(text) : NULL;
    if (masked)
        json_set_text(object, key, masked);
    free(masked);
}

static bool add_pair(struct history *history, long key, cJSON *record, struct error *err)
{
    const char *sql = "SELECT pairs.model_commit, old_commit, finding, change, pairs.low, pairs.high, level,"
                      " trouble, unexplained, causes, old_profile, profile"
                      " FROM runs JOIN pairs USING (series, session) WHERE record = ? AND session IS NOT ("
                      "  SELECT next.session FROM runs next WHERE next.series = runs.series"
                      "  AND (next.started_at, next.record) > (runs.started_at, runs.record)"
                      "  ORDER BY next.started_at, next.record LIMIT 1)";
    struct query query = query_start(history, sql, "l", key);
    if (query_next(&query)) {
        cJSON *pair = json_set(record, "stored_pair", cJSON_CreateObject());
        size_t finding = (size_t)query_long(&query, 2);
        json_set_text(pair, "commit", query_text(&query, 0));
        json_set_text(pair, "old_commit", query_text(&query, 1));
        json_set_text(pair, "finding", finding_names[finding <= PAIR_FASTER ? finding : PAIR_NONE]);
        json_set_number(pair, "change", query_double(&query, 3));
        json_set_number(pair, "low", query_double(&query, 4));
        json_set_number(pair, "high", query_double(&query, 5));
        json_set_number(pair, "level", query_double(&query, 6));
        set_masked(pair, "trouble", query_text(&query, 7));
        json_set_number(pair, "unexplained_share", query_double(&query, 8));
        json_set(pair, "causes", query_json(&query, 9));
        json_set(pair, "old_profile", query_json(&query, 10));
        json_set(pair, "profile", query_json(&query, 11));
    }
    return query_end(&query, err);
}

bool marks_add_to_record(struct history *history, long key, cJSON *record, struct error *err)
{
    const char *sql = "SELECT accepted, ignored, good_runs.record IS NOT NULL"
                      " FROM runs LEFT JOIN good_runs USING (series, record) WHERE runs.record = ?";
    struct query query = query_start(history, sql, "l", key);
    if (query_next(&query)) {
        set_masked(record, "accepted", query_text(&query, 0));
        set_masked(record, "ignored", query_text(&query, 1));
        if (query_long(&query, 2))
            json_set_bool(record, "last_good_run", true);
    }
    return query_end(&query, err) && add_pair(history, key, record, err);
}

/* -1 if the pair has none that is known. */
static int finding_of(const cJSON *pair)
{
    const char *name = json_text(pair, "finding");
    return name ? text_index(name, finding_names) : -1;
}

bool marks_check(const cJSON *record, struct error *err)
{
    static const char *const numbers[] = { "change", "low", "high", "level" };
    const cJSON *pair = json_get(record, "stored_pair");
    if (!pair)
        return true;
    if (!json_text(record, "session") || !json_text(pair, "commit") || !json_text(pair, "old_commit"))
        return fail(err, "stored_pair needs a commit and an old_commit, and its record needs a session");
    if (finding_of(pair) < 0)
        return fail(err, "stored_pair.finding must be none, unclear, clears, slower or faster");
    for (size_t i = 0; finding_of(pair) != PAIR_NONE && i < COUNT_OF(numbers); i++)
        if (isnan(json_number(pair, numbers[i])))
            return fail(err, "stored_pair.%s must be a number", numbers[i]);
    return !json_get(pair, "causes") || cJSON_IsArray(json_get(pair, "causes")) ||
           fail(err, "stored_pair.causes must be a list");
}

cJSON *marks_detach(cJSON *record)
{
    static const char *const fields[] = { "accepted", "ignored", "last_good_run", "stored_pair" };
    cJSON *marks = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        json_set(marks, fields[i], cJSON_DetachItemFromObjectCaseSensitive(record, fields[i]));
    return marks;
}

static bool store_pair(struct history *history, long key, const cJSON *pair, struct error *err)
{
    const char *sql = "INSERT OR IGNORE INTO pairs SELECT series, session, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
                      " FROM runs WHERE record = ?";
    char *causes = json_to_store(cJSON_Duplicate(json_get(pair, "causes"), true));
    char *before = json_to_store(cJSON_Duplicate(json_get(pair, "old_profile"), true));
    char *after = json_to_store(cJSON_Duplicate(json_get(pair, "profile"), true));
    struct query insert =
        query_start(history, sql, "ttlddddtdtttl", json_text(pair, "commit"), json_text(pair, "old_commit"),
                    (long)finding_of(pair), json_number(pair, "change"), json_number(pair, "low"),
                    json_number(pair, "high"), json_number(pair, "level"), json_text(pair, "trouble"),
                    json_number(pair, "unexplained_share"), causes, before, after, key);
    bool ok = query_run(insert, err);
    free(causes);
    free(before);
    free(after);
    return ok;
}

static bool store_good_run(struct history *history, long key, struct error *err)
{
    const char *sql = "INSERT OR REPLACE INTO good_runs SELECT series, record FROM runs WHERE record = ?"
                      " AND NOT EXISTS (SELECT 1 FROM good_runs JOIN runs good USING (series, record)"
                      "  WHERE good.series = runs.series AND good.started_at > runs.started_at)";
    return query_run(query_start(history, sql, "l", key), err);
}

bool marks_store(struct history *history, long key, const cJSON *marks, struct error *err)
{
    const char *accepted = json_text(marks, "accepted"), *ignored = json_text(marks, "ignored");
    const cJSON *pair = json_get(marks, "stored_pair");
    return (!accepted || history_mark(history, key, MARK_ACCEPTED, accepted, err)) &&
           (!ignored || history_mark(history, key, MARK_IGNORED, ignored, err)) &&
           (!json_is_true(marks, "last_good_run") || store_good_run(history, key, err)) &&
           (!pair || store_pair(history, key, pair, err));
}
