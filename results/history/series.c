#include "results/history/series.h"

#include <fnmatch.h>
#include <math.h>
#include <obstack.h>
#include <string.h>

#include "base/clock.h"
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

/* In the order of run_columns. */
enum column {
    RECORD,
    RUN_ID,
    STARTED_AT,
    MEMORY,
    GPU_MEMORY,
    LAST_STEP,
    LAST_LOSS,
    COMMIT,
    CONFIG_HASH,
    SESSION,
    ACCEPTED,
    IGNORED,
    ALTERED,
    RERUN,
    INTERRUPTED,
    FAILED,
    IPS,
    IPS_UNIT,
    STEADY_UNIT,
    PER_CARD,
    CARDS,
    STEADY,
    REPEATS = STEADY + 3,
    COUNTED = REPEATS + 3,
    LOGGED,
    LOGGED_UNIT,
    LOGGED_PER_CARD,
    LOGGED_CARDS,
    PRINTED,
    PRINTED_UNIT,
    STEPS_PER_SECOND,
    HOST,
    DIRTY,
    BY_SUITE,
    FINISHED,
    STARTUP,
    CPU_CORES,
    MEMORY_GROWTH,
    STEP_WORK,
    TARGET,
    TARGET_SECONDS,
    TARGET_MISSED,
};

static const char run_columns[] =
    "SELECT record, run_id, started_at, memory, gpu_memory, last_step, last_loss, model_commit, config_hash,"
    " session, accepted, ignored, altered, rerun, interrupted, failed, ips, ips_unit, steady_unit, per_card,"
    " cards, steady, low, high, repeats, repeats_low, repeats_high, counted, logged, logged_unit,"
    " logged_per_card, logged_cards, printed, printed_unit, steps_per_second, host, dirty, by_suite,"
    " finished, startup, cpu_cores, memory_growth, step_work, goal, target_seconds, target_missed"
    " FROM runs WHERE series = ? ORDER BY started_at, record";

static enum scope read_scope(const struct query *query, enum column column)
{
    return query_long(query, column) ? SCOPE_PER_CARD : SCOPE_GLOBAL;
}

static struct run_speeds read_speeds(const struct query *query)
{
    struct run_speeds speeds = {
        .failed = query_long(query, FAILED),
        .ips = query_double(query, IPS),
        .ips_unit = unit_named(query_text(query, IPS_UNIT)),
        .steady_unit = unit_named(query_text(query, STEADY_UNIT)),
        .scope = read_scope(query, PER_CARD),
        .cards = query_double(query, CARDS),
        .steady = read_interval(query, STEADY),
        .repeats = read_interval(query, REPEATS),
        .counted = query_long(query, COUNTED),
        .printed = { query_double(query, PRINTED), NAN, NULL, SCOPE_GLOBAL },
        .steps_per_second = query_double(query, STEPS_PER_SECOND),
    };
    if (speeds.printed.value > 0)
        speeds.printed.unit = unit_named(query_text(query, PRINTED_UNIT));
    if (speeds.counted)
        speeds.logged = (struct side_speed){ query_double(query, LOGGED), query_double(query, LOGGED_CARDS),
                                             unit_named(query_text(query, LOGGED_UNIT)),
                                             read_scope(query, LOGGED_PER_CARD) };
    return speeds;
}

static struct run_row read_row(const struct query *query, struct series *series, const struct run_row *before)
{
    double last_step = query_double(query, LAST_STEP), step_work = query_double(query, STEP_WORK);
    return (struct run_row){
        .key = query_long(query, RECORD),
        .run_id = keep_text(series, query_text(query, RUN_ID)),
        .started_at = query_double(query, STARTED_AT),
        .speeds = read_speeds(query),
        .memory = query_double(query, MEMORY),
        .gpu_memory = query_double(query, GPU_MEMORY),
        .last_step = last_step,
        .last_loss = query_double(query, LAST_LOSS),
        .work_done = step_work > 0 ? round(last_step * step_work) : last_step,
        .work_is_counted = step_work > 0,
        .memory_growth = query_double(query, MEMORY_GROWTH),
        .startup = query_double(query, STARTUP),
        .cpu_cores = query_double(query, CPU_CORES),
        .target_seconds = query_double(query, TARGET_SECONDS),
        .target_missed = query_long(query, TARGET_MISSED),
        .target = keep_repeated(series, query_text(query, TARGET), before->target),
        .host = keep_repeated(series, query_text(query, HOST), before->host),
        .commit = keep_repeated(series, query_text(query, COMMIT), before->commit),
        .config_hash = keep_repeated(series, query_text(query, CONFIG_HASH), before->config_hash),
        .session = keep_repeated(series, query_text(query, SESSION), before->session),
        .accepted = keep_reason(series, query_text(query, ACCEPTED)),
        .ignored = keep_reason(series, query_text(query, IGNORED)),
        .altered = query_long(query, ALTERED),
        .rerun = query_long(query, RERUN),
        .interrupted = query_long(query, INTERRUPTED),
        .failed = query_long(query, FAILED),
        .finished = query_long(query, FINISHED),
        .dirty = query_long(query, DIRTY),
        .by_suite = query_long(query, BY_SUITE),

    };
}

bool history_load_runs(struct history *history, struct series *series, struct error *err)
{
    series_unload(series);
    series->texts = xmalloc(sizeof *series->texts);
    obstack_specify_allocation(series->texts, 0, 0, xmalloc, free);
    struct query query = query_start(history, run_columns, "l", series->key);
    struct run_row row = { 0 };
    series->run_count = 0;
    while (query_next(&query)) {
        row = read_row(&query, series, &row);
        *ARRAY_PUSH(series->runs, series->run_count) = row;
    }
    series_arrange(series, NULL);
    return query_end(&query, err);
}

bool history_load_milestones(struct history *history, const struct series *series,
                             struct milestone (*milestones)[MILESTONE_COUNT], struct error *err)
{
    const char *sql = "SELECT record, milestones FROM runs WHERE series = ? AND started_at >= ? ORDER BY "
                      "started_at, record";
    struct query query =
        query_start(history, sql, "ld", series->key, series->run_count ? series->runs->started_at : 0);
    for (size_t run = 0; run < series->run_count && query_next(&query);) {
        while (run + 1 < series->run_count && series->runs[run].misdated)
            run++;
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
            .newest_at = fmin(query_double(&query, 6), clock_wall()),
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
    return runs_share_start(earlier, later) && earlier->rerun == later->rerun &&
           earlier->altered == later->altered;
}

/* The last of several repeats also holds their mean. That is used only if the history lacks the earlier
 * repeats, because a person may have ignored one of them. */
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
