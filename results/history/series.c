#include "results/history/series.h"

#include <fnmatch.h>
#include <math.h>
#include <obstack.h>
#include <string.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "results/history/database.h"

const char *known_text(const char *text)
{
    return text && *text ? text : NULL;
}

/* glibc's macro aligns a pointer by adding to NULL, at which clang's sanitizer would stop. */
__attribute__((no_sanitize("pointer-overflow"))) static const char *keep_text(struct series *series,
                                                                              const char *text)
{
    return text ? obstack_copy0(series->texts, text, (int)strlen(text)) : NULL;
}

/* Most texts repeat those of the run before. */
static const char *keep_repeated(struct series *series, const char *text, const char *before)
{
    return !text ? "" : text_equal(text, before) ? before : keep_text(series, text);
}

static const char *keep_reason(struct series *series, const char *text)
{
    char *masked = text ? secrets_masked(text) : NULL;
    const char *kept = keep_text(series, masked);
    free(masked);
    return kept;
}

static struct interval read_interval(const struct query *query, int first)
{
    return (struct interval){ query_double(query, first), query_double(query, first + 1),
                              query_double(query, first + 2) };
}

static struct run_row read_row(const struct query *query, struct series *series, const struct run_row *before)
{
    return (struct run_row){
        .key = query_long(query, 0),
        .run_id = keep_text(series, query_text(query, 1)),
        .started_at = query_double(query, 2),
        .memory = query_double(query, 3),
        .gpu_memory = query_double(query, 4),
        .last_step = query_double(query, 5),
        .last_loss = query_double(query, 6),
        .commit = keep_repeated(series, query_text(query, 7), before->commit),
        .config_hash = keep_repeated(series, query_text(query, 8), before->config_hash),
        .session = keep_repeated(series, query_text(query, 9), before->session),
        .accepted = keep_reason(series, query_text(query, 10)),
        .ignored = keep_reason(series, query_text(query, 11)),
        .altered = query_long(query, 12),
        .rerun = query_long(query, 13),
        .interrupted = query_long(query, 14),
        .failed = query_long(query, 15),
        .speeds = {
            .failed = query_long(query, 15),
            .ips = query_double(query, 16),
            .ips_unit = unit_named(query_text(query, 17)),
            .steady_unit = unit_named(query_text(query, 18)),
            .scope = query_long(query, 19) ? SCOPE_PER_CARD : SCOPE_GLOBAL,
            .cards = query_double(query, 20),
            .steady = read_interval(query, 21),
            .repeats = read_interval(query, 24),
        },
    };
}

bool history_load_runs(struct history *history, struct series *series, struct error *err)
{
    series_unload(series);
    series->texts = xmalloc(sizeof *series->texts);
    obstack_specify_allocation(series->texts, 0, 0, xmalloc, free);
    struct query query = query_start(history,
                                     "SELECT record, run_id, started_at, memory, gpu_memory, last_step, "
                                     "last_loss, model_commit, config_hash,"
                                     " session, accepted, ignored, altered, rerun, interrupted, failed, ips, "
                                     "ips_unit, steady_unit, per_card,"
                                     " cards, steady, low, high, repeats, repeats_low, repeats_high"
                                     " FROM runs WHERE series = ? ORDER BY started_at, record",
                                     "l", series->key);
    struct run_row row = { 0 };
    series->run_count = 0;
    while (query_next(&query)) {
        row = read_row(&query, series, &row);
        *ARRAY_PUSH(series->runs, series->run_count) = row;
        series->newest_at = row.started_at;
    }
    return query_end(&query, err);
}

bool history_load_milestones(struct history *history, const struct series *series,
                             struct milestone (*milestones)[MILESTONE_COUNT], struct error *err)
{
    struct query query = query_start(
        history, "SELECT record, milestones FROM runs WHERE series = ? ORDER BY started_at, record", "l",
        series->key);
    for (size_t run = 0; query_next(&query) && run < series->run_count;) {
        if (query_long(&query, 0) != series->runs[run].key)
            continue; /* stored since the runs were loaded */
        const void *blob = sqlite3_column_blob(query.statement, 1);
        size_t count = (size_t)sqlite3_column_bytes(query.statement, 1) / (2 * sizeof(double));
        for (size_t i = 0; i < count && i < MILESTONE_COUNT; i++)
            milestones[run][i] = (struct milestone){ blob_double(blob, 2 * i), blob_double(blob, 2 * i + 1) };
        run++;
    }
    return query_end(&query, err);
}

void series_unload(struct series *series)
{
    if (series->texts)
        obstack_free(series->texts, NULL);
    free(series->texts);
    free(series->runs);
    series->texts = NULL;
    series->runs = NULL;
}

bool series_filter_takes_name(const struct series_filter *filter, const char *name)
{
    for (size_t i = 0; i < filter->names.count; i++)
        if (text_equal(filter->names.items[i], name) || fnmatch(filter->names.items[i], name, 0) == 0)
            return true;
    return filter->names.count == 0;
}

bool history_list_series(struct history *history, const struct series_filter *filter,
                         struct series_list *list, struct error *err)
{
    static const struct series_filter everything;
    filter = filter ? filter : &everything;
    *list = (struct series_list){ 0 };
    struct query query =
        query_start(history,
                    "SELECT id, name, hardware, branch, base_branch,"
                    " (SELECT count(*) FROM runs WHERE series = id),"
                    " (SELECT max(started_at) FROM runs WHERE series = id)"
                    " FROM series"
                    " WHERE (?1 IS NULL OR branch = ?1) AND (?2 IS NULL OR instr(lower(hardware), lower(?2)))"
                    " AND (?3 IS NULL OR EXISTS (SELECT 1 FROM runs WHERE series = id AND session = ?3))"
                    " ORDER BY name, hardware, branch, base_branch",
                    "ttt", filter->branch, filter->hardware, filter->session);
    while (query_next(&query)) {
        if (!series_filter_takes_name(filter, query_text(&query, 1)))
            continue;
        *ARRAY_PUSH(list->items, list->count) = (struct series){
            .key = query_long(&query, 0),
            .name = xstrdup(query_text(&query, 1)),
            .hardware = xstrdup(query_text(&query, 2)),
            .branch = xstrdup(query_text(&query, 3)),
            .base_branch = xstrdup(query_text(&query, 4)),
            .run_count = (size_t)query_long(&query, 5),
            .newest_at = query_double(&query, 6),
        };
    }
    return query_end(&query, err);
}

void series_list_free(struct series_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        series_unload(&list->items[i]);
        free(list->items[i].name);
        free(list->items[i].hardware);
        free(list->items[i].branch);
        free(list->items[i].base_branch);
    }
    free(list->items);
    *list = (struct series_list){ 0 };
}

bool run_is_counted(const struct run_row *run)
{
    return !run->ignored && !run->altered && !run->interrupted;
}

bool runs_share_night(const struct run_row *earlier, const struct run_row *later)
{
    return later->rerun || (*later->session && strcmp(earlier->session, later->session) == 0);
}

void series_add_terms(const struct series *series, enum speed_method method, struct speed *terms)
{
    for (size_t i = series->run_count; i-- > 0;)
        if (run_is_counted(&series->runs[i]))
            speed_terms_add(terms, speed_by_method(&series->runs[i].speeds, method));
    for (size_t i = series->run_count; !terms->unit && i-- > 0;)
        speed_terms_add(terms, speed_by_method(&series->runs[i].speeds, method));
}

static bool is_repeat_of(const struct run_row *earlier, const struct run_row *later)
{
    return runs_share_night(earlier, later) && earlier->rerun == later->rerun &&
           earlier->altered == later->altered;
}

/* A record's own mean of the repeats stands in for them only where the history lacks them: some may be
 * ignored. */
struct speed series_run_speed(const struct series *series, const struct run_row *run,
                              const struct speed *terms)
{
    struct run_speeds speeds = run->speeds;
    if (run > series->runs && is_repeat_of(run - 1, run))
        speeds.repeats = (struct interval){ NAN, NAN, NAN };
    return speed_in_terms(&speeds, terms);
}

struct speed series_mean_speed(const struct series *series, const struct run_row *run,
                               const struct speed *terms)
{
    struct speed mean = series_run_speed(series, run, terms);
    const struct run_row *first = run;
    while (first > series->runs && is_repeat_of(first - 1, first))
        first--;
    if (first == run || !mean.unit)
        return mean;
    double *values = xcalloc((size_t)(run - first) + 1, sizeof *values);
    size_t count = 0;
    for (const struct run_row *repeat = first; repeat <= run; repeat++) {
        values[count] = series_run_speed(series, repeat, terms).interval.value;
        count += !isnan(values[count]) && (repeat == run || !repeat->ignored);
    }
    if (count > 1) {
        mean.interval = interval_between_runs(values, count);
        mean.method = mean.method == SPEED_IPS ? SPEED_IPS : SPEED_REPEATS;
    }
    free(values);
    return mean;
}

struct speed series_speed(const struct series *series, const struct run_row *run)
{
    struct speed terms = speed_of_run(&run->speeds);
    if (terms.unit)
        series_add_terms(series, terms.method, &terms);
    return series_mean_speed(series, run, &terms);
}
