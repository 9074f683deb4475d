#include "results/history/pairs.h"

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "profile/summary.h"
#include "results/history/database.h"

void profile_pair_free(struct profile_pair *profiles)
{
    profile_free(profiles->before);
    profile_free(profiles->after);
    *profiles = (struct profile_pair){ 0 };
}

bool history_add_pair(struct history *history, const struct series *series, const struct stored_pair *pair,
                      const struct profile_pair *profiles, struct error *err)
{
    if (!transaction_begin(history, err))
        return false;
    char *trouble = pair->trouble ? secrets_masked(pair->trouble) : NULL;
    char *causes = json_to_store(cJSON_Duplicate(pair->causes, true));
    char *before = json_to_store(profiles->before ? profile_summary(profiles->before) : NULL);
    char *after = json_to_store(profiles->after ? profile_summary(profiles->after) : NULL);
    const char *sql = "INSERT OR REPLACE INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    bool ok =
        query_run(query_start(history, sql, "ltttlddddtdttt", series->key, pair->session, pair->commit,
                              pair->old_commit, (long)pair->finding, pair->change, pair->low, pair->high,
                              pair->level, trouble, pair->unexplained_share, causes, before, after),
                  err);
    free(trouble);
    free(causes);
    free(before);
    free(after);
    return transaction_end(history, ok, err);
}

/* The last counted run of a session, looking from `from` on; or NULL. */
static const struct run_row *last_of_session(const struct series *series, const struct run_row *from,
                                             const char *session)
{
    const struct run_row *found = NULL;
    for (const struct run_row *run = from; run < series->runs + series->run_count; run++) {
        if (text_equal(run->session, session))
            found = run_is_counted(run) ? run : found;
        else if (found)
            break;
    }
    return found;
}

static int by_night(const void *left_pair, const void *right_pair)
{
    const struct stored_pair *left = left_pair, *right = right_pair;
    return (left->run > right->run) - (left->run < right->run);
}

bool history_load_pairs(struct history *history, const struct series *series, struct pair_list *pairs,
                        struct error *err)
{
    *pairs = (struct pair_list){ 0 };
    struct query query =
        query_start(history,
                    "SELECT session, model_commit, old_commit, finding, change, low, high, level, trouble,"
                    " unexplained, causes FROM pairs WHERE series = ? ORDER BY rowid",
                    "l", series->key);
    const struct run_row *from = series->runs;
    while (query_next(&query)) {
        /* Pairs are stored in the order of their nights, unless older ones were imported later. */
        const struct run_row *run = last_of_session(series, from, query_text(&query, 0));
        run = run ? run : last_of_session(series, series->runs, query_text(&query, 0));
        if (!run)
            continue;
        from = run;
        *ARRAY_PUSH(pairs->items, pairs->count) = (struct stored_pair){
            .session = xstrdup(query_text(&query, 0)),
            .commit = xstrdup(query_text(&query, 1)),
            .old_commit = xstrdup(query_text(&query, 2)),
            .finding = (enum pair_finding)query_long(&query, 3),
            .change = query_double(&query, 4),
            .low = query_double(&query, 5),
            .high = query_double(&query, 6),
            .level = query_double(&query, 7),
            .trouble = copy_optional(query_text(&query, 8)),
            .unexplained_share = query_double(&query, 9),
            .causes = query_json(&query, 10),
            .run = run,
        };
    }
    if (pairs->count)
        qsort(pairs->items, pairs->count, sizeof *pairs->items, by_night);
    return query_end(&query, err);
}

void pair_list_free(struct pair_list *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].session);
        free(pairs->items[i].commit);
        free(pairs->items[i].old_commit);
        free(pairs->items[i].trouble);
        cJSON_Delete(pairs->items[i].causes);
    }
    free(pairs->items);
}

static struct profile *query_profile(const struct query *query, int column)
{
    cJSON *summary = query_json(query, column);
    struct error damage; /* a damaged profile only means no graph */
    struct profile *profile = summary ? profile_from_summary(summary, &damage) : NULL;
    cJSON_Delete(summary);
    return profile;
}

bool history_load_pair_profiles(struct history *history, const struct series *series,
                                const struct stored_pair *pair, struct profile_pair *profiles,
                                struct error *err)
{
    *profiles = (struct profile_pair){ 0 };
    struct query query =
        query_start(history, "SELECT old_profile, profile FROM pairs WHERE series = ? AND session = ?", "lt",
                    series->key, pair->session);
    if (query_next(&query))
        *profiles = (struct profile_pair){ query_profile(&query, 0), query_profile(&query, 1) };
    if (!profiles->before || !profiles->after)
        profile_pair_free(profiles);
    return query_end(&query, err);
}

bool history_load_good_run(struct history *history, const struct series *series, const struct run_row **run,
                           struct error *err)
{
    long key;
    *run = NULL;
    if (!query_one_long(
            query_start(history, "SELECT record FROM good_runs WHERE series = ?", "l", series->key), &key,
            err))
        return false;
    for (size_t i = 0; i < series->run_count; i++)
        if (series->runs[i].key == key && run_is_counted(&series->runs[i]))
            *run = &series->runs[i];
    return true;
}

bool history_set_good_run(struct history *history, const struct series *series, const struct run_row *run,
                          struct error *err)
{
    return transaction_begin(history, err) &&
           transaction_end(history,
                           query_run(query_start(history, "INSERT OR REPLACE INTO good_runs VALUES (?, ?)",
                                                 "ll", series->key, run->key),
                                     err),
                           err);
}
