#include "results/history/outstanding.h"

#include "base/clock.h"
#include "base/memory.h"
#include "results/history/database.h"

bool history_expect(struct history *history, const char *suite, const char *session,
                    const struct strlist *names, struct error *err)
{
    if (!transaction_begin(history, err))
        return false;
    double now = clock_wall();
    bool ok = query_run(query_start(history, "DELETE FROM expected WHERE suite = ?", "t", suite), err);
    for (size_t i = 0; ok && i < names->count; i++)
        ok = query_run(query_start(history, "INSERT OR IGNORE INTO expected VALUES (?, ?, ?, ?)", "tttd",
                                   suite, names->items[i], session, now),
                       err);
    return transaction_end(history, ok, err);
}

bool history_list_absent(struct history *history, const char *session, struct absence_list *list,
                         struct error *err)
{
    *list = (struct absence_list){ 0 };
    struct query query =
        query_start(history,
                    "SELECT name, suite, max(since) FROM expected"
                    " WHERE (?1 IS NULL OR session = ?1) AND NOT EXISTS ("
                    "  SELECT 1 FROM series JOIN runs ON runs.series = series.id"
                    "  WHERE series.name = expected.name AND NOT interrupted"
                    "  AND (runs.session = expected.session OR (?1 IS NULL AND started_at > since)))"
                    " GROUP BY name ORDER BY name",
                    "t", session);
    while (query_next(&query)) {
        *ARRAY_PUSH(list->items, list->count) = (struct absence){
            .name = xstrdup(query_text(&query, 0)),
            .suite = xstrdup(query_text(&query, 1)),
            .since = query_double(&query, 2),
        };
    }
    return query_end(&query, err);
}

void absence_list_free(struct absence_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].suite);
    }
    free(list->items);
    *list = (struct absence_list){ 0 };
}

bool history_stop_expecting(struct history *history, const char *name, struct error *err)
{
    return query_run(query_start(history, "DELETE FROM expected WHERE name = ?", "t", name), err);
}

bool history_list_undelivered(struct history *history, const char *target, struct delivery_list *list,
                              struct error *err)
{
    *list = (struct delivery_list){ 0 };
    struct query query = query_start(history,
                                     "SELECT runs.record, state = 'refused', reason FROM runs"
                                     " LEFT JOIN deliveries ON target = ? AND deliveries.record = runs.record"
                                     " WHERE state IS NOT 'confirmed' ORDER BY started_at, runs.record",
                                     "t", target);
    while (query_next(&query)) {
        *ARRAY_PUSH(list->items, list->count) = (struct delivery){
            .key = query_long(&query, 0),
            .state = query_long(&query, 1) ? DELIVERY_REFUSED : DELIVERY_PENDING,
            .reason = copy_optional(query_text(&query, 2)),
        };
    }
    return query_end(&query, err);
}

void delivery_list_free(struct delivery_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].reason);
    free(list->items);
    *list = (struct delivery_list){ 0 };
}

bool history_set_delivery(struct history *history, const char *target, const long *keys, size_t count,
                          enum delivery_state state, const char *reason, struct error *err)
{
    static const char *const stored_as[] = {
        [DELIVERY_PENDING] = "pending",
        [DELIVERY_CONFIRMED] = "confirmed",
        [DELIVERY_REFUSED] = "refused",
    };
    if (!transaction_begin(history, err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = query_run(query_start(history, "INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?, ?)", "tltt",
                                   target, keys[i], stored_as[state], reason),
                       err);
    return transaction_end(history, ok, err);
}
