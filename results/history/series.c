#include "results/history/series.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "results/history/database.h"

enum { TEXT_BLOCK_BYTES = 8192 };

/* The texts of a series' runs, in a chain of blocks: millions of small allocations would double the memory.
 */
struct text_block {
    struct text_block *next;
    size_t used, size;
    char bytes[];
};

const char *known_text(const char *text)
{
    return text && *text ? text : NULL;
}

static const char *keep_text(struct series *series, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    struct text_block *block = series->texts;
    if (!block || block->size - block->used < size) {
        block = xmalloc(sizeof *block + TEXT_BLOCK_BYTES + size);
        *block = (struct text_block){ .next = series->texts, .size = TEXT_BLOCK_BYTES + size };
        series->texts = block;
    }
    block->used += size;
    return memcpy(block->bytes + block->used - size, text, size);
}

/* Most texts repeat those of the run before. */
static const char *keep_repeated(struct series *series, const char *text, const char *before)
{
    return !text ? "" : text_equal(text, before) ? before : keep_text(series, text);
}

static struct run_row read_row(const struct query *query, struct series *series, const struct run_row *before)
{
    return (struct run_row){
        .key = query_long(query, 0),
        .run_id = keep_text(series, query_text(query, 1)),
        .started_at = query_double(query, 2),
        .ips = query_double(query, 3),
        .steady = query_double(query, 4),
        .low = query_double(query, 5),
        .high = query_double(query, 6),
        .memory = query_double(query, 7),
        .gpu_memory = query_double(query, 8),
        .last_step = query_double(query, 9),
        .last_loss = query_double(query, 10),
        .ips_unit = keep_repeated(series, query_text(query, 11), before->ips_unit),
        .steady_unit = keep_repeated(series, query_text(query, 12), before->steady_unit),
        .commit = keep_repeated(series, query_text(query, 13), before->commit),
        .config_hash = keep_repeated(series, query_text(query, 14), before->config_hash),
        .accepted = keep_text(series, query_text(query, 15)),
        .ignored = keep_text(series, query_text(query, 16)),
        .failed = query_long(query, 17),
        .altered = query_long(query, 18),
        .rerun = query_long(query, 19),
        .interrupted = query_long(query, 20),
        .session = keep_repeated(series, query_text(query, 21), before->session),
    };
}

bool history_load_runs(struct history *history, struct series *series, struct error *err)
{
    series_unload(series);
    struct query query = query_start(
        history,
        "SELECT record, run_id, started_at, ips, steady, low, high, memory, gpu_memory, last_step, last_loss,"
        " ips_unit, steady_unit, model_commit, config_hash, accepted, ignored, failed, altered, rerun,"
        " interrupted, session"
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
    while (series->texts) {
        struct text_block *next = series->texts->next;
        free(series->texts);
        series->texts = next;
    }
    free(series->runs);
    series->runs = NULL;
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
