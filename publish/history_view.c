#include "publish/history_view.h"

#include "base/clock.h"
#include "base/memory.h"
#include "publish/table.h"
#include "publish/verdicts.h"
#include "results/summary.h"

static void add_time(struct table *table, double since_1970)
{
    struct time_text time = clock_format_iso(since_1970);
    table_printf(table, "%.10s %.5s", time.text, time.text + 11);
}

static void add_status(struct table *table, const struct run_row *run)
{
    table_text(table, run->interrupted ? "interrupted" : run->failed ? "failed" : "ok");
    table_style(table, run->failed ? STYLE_RED : STYLE_PLAIN);
}

static void print_series_json(const struct series *series, const struct run_row *newest)
{
    cJSON *line = cJSON_CreateObject();
    json_set_text(line, "name", series->name);
    json_set_text(line, "hardware", known_text(series->hardware));
    json_set_text(line, "branch", known_text(series->branch));
    json_set_text(line, "base_branch", known_text(series->base_branch));
    json_set_number(line, "runs", (double)series->run_count);
    json_set_text(line, "run_id", newest->run_id);
    json_set_text(line, "started_at", clock_format_iso(newest->started_at).text);
    json_set_text(line, "status", newest->failed ? "failed" : "ok");
    json_set_number(line, "ips", newest->speeds.ips);
    json_set_text(line, "speed_unit", newest->speeds.ips_unit->name);
    struct speed speed = series_speed(series, newest);
    json_set_number(line, "speed", speed.interval.value);
    json_set_text(line, "unit", known_text(speed_unit_name(&speed)));
    json_set_bool(line, "per_card", *speed_scope_suffix(&speed));
    json_print_line(line);
    cJSON_Delete(line);
}

static void add_series_row(struct table *table, const struct series *series, const struct run_row *newest)
{
    table_text(table, series->name);
    table_text(table, known_text(series->hardware));
    table_text(table, known_text(series->branch));
    table_text(table, known_text(series->base_branch));
    table_printf(table, "%zu", series->run_count);
    add_time(table, newest->started_at);
    add_status(table, newest);
    struct speed speed = series_speed(series, newest);
    table_figure(table, speed.interval.value);
    table_unit(table, &speed);
}

bool history_view_series(struct history *history, const struct series_filter *filter, bool json,
                         struct error *err)
{
    struct table table = { 0 };
    table_column(&table, "name", ALIGN_LEFT);
    table_column(&table, "hardware", ALIGN_LEFT);
    table_column(&table, "branch", ALIGN_LEFT);
    table_optional_column(&table, "into", ALIGN_LEFT);
    table_column(&table, "runs", ALIGN_RIGHT);
    table_column(&table, "newest (UTC)", ALIGN_LEFT);
    table_column(&table, "status", ALIGN_LEFT);
    table_column(&table, "speed", ALIGN_RIGHT);
    table_optional_column(&table, "unit", ALIGN_LEFT);
    struct series_list list;
    bool ok = history_list_series(history, filter, &list, err);
    for (size_t i = 0; ok && i < list.count; i++) {
        struct series *series = &list.items[i];
        ok = history_load_runs(history, series, err);
        if (ok && series->run_count && json)
            print_series_json(series, &series->runs[series->run_count - 1]);
        else if (ok && series->run_count)
            add_series_row(&table, series, &series->runs[series->run_count - 1]);
        series_unload(series);
    }
    if (ok && !json)
        table_print(&table, stdout);
    table_free(&table);
    series_list_free(&list);
    return ok;
}

static void add_remarks(struct table *table, const struct gate_result *result, size_t position)
{
    const struct run_row *run = &result->series->runs[position];
    struct strlist remarks = { 0 };
    for (size_t i = 0; i < result->change_count; i++)
        if (result->changes[i].position == position)
            strlist_printf(&remarks, "new level: %+.1f%%", result->changes[i].change_percent);
    if (run->altered)
        strlist_add(&remarks, "altered");
    if (run->trial)
        strlist_add(&remarks, gate_why_passed_over(run));
    if (run->misdated)
        strlist_add(&remarks, "dated in the future");
    if (run->rerun)
        strlist_add(&remarks, "rerun");
    if (run->accepted)
        strlist_printf(&remarks, "accepted: %s", run->accepted);
    if (run->ignored)
        strlist_printf(&remarks, "ignored: %s", run->ignored);
    char *text = strlist_join(&remarks, "; ");
    table_text(table, known_text(text));
    free(text);
    strlist_free(&remarks);
}

void history_view_runs(const struct gate_result *result, size_t last)
{
    const struct series *series = result->series;
    const char *unit = speed_unit_name(&result->terms);
    struct table table = { 0 };
    table_column(&table, "#", ALIGN_RIGHT);
    table_column(&table, "started (UTC)", ALIGN_LEFT);
    table_column(&table, "run", ALIGN_LEFT);
    table_optional_column(&table, "commit", ALIGN_LEFT);
    table_column(&table, "status", ALIGN_LEFT);
    table_column(&table, *unit ? unit : "speed", ALIGN_RIGHT);
    table_optional_column(&table, "memory", ALIGN_RIGHT);
    table_optional_column(&table, "loss", ALIGN_RIGHT);
    table_optional_column(&table, "remarks", ALIGN_LEFT);
    for (size_t i = last && last < series->run_count ? series->run_count - last : 0; i < series->run_count;
         i++) {
        const struct run_row *run = &series->runs[i];
        char *commit = xstrndup(run->commit, 10);
        table_printf(&table, "%zu", i);
        add_time(&table, run->started_at);
        table_printf(&table, "%.12s", run->run_id);
        table_text(&table, known_text(commit));
        add_status(&table, run);
        table_figure(&table, gate_speed(result, run).interval.value);
        table_text(&table, run->memory > 0 ? bytes_text(run->memory).text : NULL);
        table_figure(&table, run->last_loss);
        add_remarks(&table, result, i);
        free(commit);
    }
    table_print(&table, stdout);
    table_free(&table);
    putchar('\n');
    verdict_print_changes(result, stdout);
}
