#include "results/history/pairs.h"

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "results/history/database.h"

bool history_add_pair(struct history *history, const struct series *series, const struct stored_pair *pair,
                      struct error *err)
{
    if (!transaction_begin(history, err))
        return false;
    char *trouble = pair->trouble ? secrets_masked(pair->trouble) : NULL;
    bool ok =
        query_run(query_start(history, "INSERT OR REPLACE INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                              "ltttlddddt", series->key, pair->session, pair->commit, pair->old_commit,
                              (long)pair->finding, pair->change, pair->low, pair->high, pair->level, trouble),
                  err);
    free(trouble);
    return transaction_end(history, ok, err);
}

/* Looks from `from` on, since pairs and runs are in the same order. */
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

bool history_load_pairs(struct history *history, const struct series *series, struct pair_list *pairs,
                        struct error *err)
{
    *pairs = (struct pair_list){ 0 };
    struct query query =
        query_start(history,
                    "SELECT session, model_commit, old_commit, finding, change, low, high, level, trouble"
                    " FROM pairs WHERE series = ? ORDER BY rowid",
                    "l", series->key);
    const struct run_row *from = series->runs;
    while (query_next(&query)) {
        const struct run_row *run = last_of_session(series, from, query_text(&query, 0));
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
            .run = run,
        };
    }
    return query_end(&query, err);
}

void pair_list_free(struct pair_list *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        free(pairs->items[i].session);
        free(pairs->items[i].commit);
        free(pairs->items[i].old_commit);
        free(pairs->items[i].trouble);
    }
    free(pairs->items);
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
