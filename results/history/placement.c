/* Which series a record belongs to. */
#include "base/memory.h"
#include "base/text.h"
#include "results/history/store.h"
#include "results/record.h"

struct identity {
    char *name;
    char *model; /* NULL where TIPC's fields cannot tell this benchmark from another */
    const char *hardware, *branch, *base_branch;
};

static const char *text_or_empty(const cJSON *record, const char *path)
{
    const char *text = json_text(record, path);
    return text ? text : "";
}

static char *model_of(const cJSON *record)
{
    const char *model = text_or_empty(record, "model_name"), *devices = text_or_empty(record, "device_num");
    return *model ? xformat("%s%s%s", model, *devices ? "_" : "", devices) : NULL;
}

char *placement_name(const cJSON *record)
{
    const char *name = text_or_empty(record, "name");
    return *name ? xstrdup(name) : model_of(record);
}

static struct identity identify(const cJSON *record)
{
    return (struct identity){
        .name = placement_name(record),
        .model = json_is_true(record, "to_static") ? NULL : model_of(record),
        .hardware = text_or_empty(record, "device.name"),
        .branch = text_or_empty(record, "model_branch"),
        .base_branch = text_or_empty(record, "base_branch"),
    };
}

static void identity_free(struct identity *identity)
{
    free(identity->name);
    free(identity->model);
}

/* Every statement here takes the same arguments. */
#define NAME "?1"
#define MODEL "?2"
#define HARDWARE "?3"
#define BRANCHES "?4, ?5"
#define SAME_BRANCHES " (branch, base_branch) = (" BRANCHES ")"

static bool ask(struct history *history, const char *sql, const struct identity *identity, long *series,
                struct error *err)
{
    return query_one_long(query_start(history, sql, "ttttt", identity->name, identity->model,
                                      identity->hardware, identity->branch, identity->base_branch),
                          series, err);
}

static const char exact_series[] =
    "SELECT id FROM series WHERE name = " NAME " AND hardware = " HARDWARE " AND" SAME_BRANCHES;

/* TIPC's own records have no name, and ours start with the checkout's, so the two are matched by their
 * model. */
static const char series_of_same_model[] =
    "SELECT CASE count(*) WHEN 1 THEN min(id) END FROM series"
    " WHERE model = " MODEL " AND (" NAME " = model OR name = model) AND hardware = " HARDWARE
    " AND" SAME_BRANCHES;

/* A run may fail before it shows what it would have run on. It belongs with its neighbours in time. */
static const char newest_series_of_name[] =
    "SELECT id FROM series WHERE name = " NAME " AND" SAME_BRANCHES
    " ORDER BY (SELECT max(started_at) FROM runs WHERE series = id) DESC LIMIT 1";
static const char series_of_early_failures[] =
    "SELECT id FROM series WHERE name = " NAME " AND hardware = '' AND" SAME_BRANCHES
    " AND NOT EXISTS (SELECT 1 FROM runs WHERE series = id AND NOT failed)";

static bool create_series(struct history *history, const struct identity *identity, long *series,
                          struct error *err)
{
    bool ok = ask(history,
                  "INSERT INTO series (name, model, hardware, branch, base_branch)"
                  " VALUES (" NAME ", " MODEL ", " HARDWARE ", " BRANCHES ")",
                  identity, series, err);
    *series = (long)sqlite3_last_insert_rowid(history->db);
    return ok;
}

static bool find_series(struct history *history, const struct identity *identity, bool failed, long *series,
                        struct error *err)
{
    bool failed_early = failed && !*identity->hardware;
    if (!ask(history, failed_early ? newest_series_of_name : exact_series, identity, series, err))
        return false;
    if (*series)
        return true;

    if (!ask(history, series_of_same_model, identity, series, err) ||
        (!*series && !ask(history, series_of_early_failures, identity, series, err)))
        return false;
    if (!*series)
        return create_series(history, identity, series, err);

    /* The series takes the record's full name and hardware, which its earlier runs lacked. */
    const char *name = text_equal(identity->name, identity->model) ? NULL : identity->name;
    return query_run(query_start(history,
                                 "UPDATE series SET name = coalesce(?, name), hardware = ? WHERE id = ?",
                                 "ttl", name, identity->hardware, *series),
                     err);
}

bool placement_find(struct history *history, const cJSON *record, long *series, struct error *err)
{
    struct identity identity = identify(record);
    bool ok = identity.name ? find_series(history, &identity, record_failed(record), series, err)
                            : fail(err, "the record has neither a name nor a model_name");
    identity_free(&identity);
    return ok;
}

bool placement_guess_branch(struct history *history, cJSON *record, struct error *err)
{
    if (*text_or_empty(record, "model_branch"))
        return true;
    struct identity identity = identify(record);
    struct query query = query_start(history,
                                     "SELECT min(branch), count(*) FROM series"
                                     " WHERE ?1 IN (name, model) AND hardware = ?2 AND base_branch = ''",
                                     "tt", identity.name, identity.hardware);
    if (query_next(&query) && query_long(&query, 1) == 1 && *query_text(&query, 0))
        json_set_text(record, "model_branch", query_text(&query, 0));
    bool ok = query_end(&query, err);
    identity_free(&identity);
    return ok;
}
