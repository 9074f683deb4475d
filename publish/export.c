#include "publish/export.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "publish/escape.h"
#include "publish/verdicts.h"
#include "results/history/marks.h"
#include "results/record.h"
#include "results/summary.h"

const char *const export_format_names[] = {
    "jsonl", "csv", "bencher", "github-action-benchmark", "github-action-benchmark-memory", NULL,
};

/* People address the columns by position, so a new one goes last. */
/* clang-format off */
static const char *const csv_fields[] = {
    "name", "started_at", "run_id", "status", "ips", "speed_unit",
    "steady.value", "steady.low", "steady.high", "steady.unit",
    "model_name", "batch_size", "fp_item", "run_mode", "device_num", "device.name",
    "model_branch", "model_commit", "frame_version", "frame_commit", "config_hash",
    "last_step", "last_loss", "resources.peak_memory_bytes", "resources.gpu.peak_memory_bytes",
    "stop_reason", "failure.cause", "failure.text", "altered", "accepted", "ignored",
    "base_branch", "session", "rerun_of", "steady.scope", "repeat.value", "repeat.low", "repeat.high",
    "matrix",
};
/* clang-format on */

static void add_csv_header(struct buf *out)
{
    for (size_t i = 0; i < COUNT_OF(csv_fields); i++)
        buf_printf(out, "%s%s", i ? "," : "", csv_fields[i]);
    buf_add_char(out, '\n');
}

static void add_csv_value(struct buf *out, const cJSON *value)
{
    if (cJSON_IsString(value)) {
        escape_csv(out, value->valuestring);
    } else if (cJSON_IsNumber(value) || cJSON_IsBool(value)) {
        json_write(out, value);
    } else if (cJSON_IsObject(value)) {
        struct buf text = { 0 };
        json_write(&text, value);
        escape_csv(out, text.data);
        buf_free(&text);
    }
}

static void add_csv_row(struct buf *out, const cJSON *record)
{
    for (size_t i = 0; i < COUNT_OF(csv_fields); i++) {
        buf_add_text(out, i ? "," : "");
        add_csv_value(out, json_get(record, csv_fields[i]));
    }
}

static void add_steps_header(struct buf *out)
{
    buf_add_text(out, "name,started_at,run_id,step,speed,unit,loss,warmup\n");
}

static void add_csv_number(struct buf *out, double number)
{
    if (isfinite(number))
        buf_printf(out, "%.12g", number);
    buf_add_char(out, ',');
}

static void add_step_rows(struct buf *out, const cJSON *record, const struct step_series *steps)
{
    static const char *const run_fields[] = { "name", "started_at", "run_id" };
    for (const struct step_point *point = steps->points; point < steps->points + steps->count; point++) {
        for (size_t i = 0; i < COUNT_OF(run_fields); i++) {
            add_csv_value(out, json_get(record, run_fields[i]));
            buf_add_char(out, ',');
        }
        add_csv_number(out, point->step);
        add_csv_number(out, point->speed);
        add_csv_value(out, json_get(record, "steady.unit"));
        buf_add_char(out, ',');
        add_csv_number(out, point->loss);
        double warmup = json_number(record, "steady.warmup");
        buf_printf(out, "%s\n", isnan(warmup) ? "" : (double)point->reading < warmup ? "true" : "false");
    }
}

/* A format has a line for each run or each step, or one document about the newest run of each series. */
struct exporter {
    void (*add_header)(struct buf *out);
    void (*add_line)(struct buf *out, const cJSON *record);
    void (*add_steps)(struct buf *out, const cJSON *record, const struct step_series *steps);

    cJSON *(*start_document)(void);
    void (*add_newest)(cJSON *document, const char *name, const struct gate_result *result);
};

static cJSON *add_measure(cJSON *benchmark, const char *measure, double value)
{
    if (!(value > 0))
        return NULL;
    json_set_number(json_child(benchmark, measure), "value", value);
    return json_get(benchmark, measure);
}

/* These tools take a higher value for better, so a time such as s/epoch becomes a rate. */
static struct speed newest_rate(const struct gate_result *result)
{
    return speed_as_rate(series_speed(result->series, result->newest));
}

static void add_bencher(cJSON *document, const char *name, const struct gate_result *result)
{
    cJSON *benchmark = json_child(document, name);
    struct interval rate = newest_rate(result).interval;
    cJSON *speed = add_measure(benchmark, "throughput", rate.value);
    if (speed && isfinite(rate.high - rate.low)) {
        json_set_number(speed, "lower_value", rate.low);
        json_set_number(speed, "upper_value", rate.high);
    }
    add_measure(benchmark, "peak-memory", result->newest->memory);
    add_measure(benchmark, "peak-gpu-memory", result->newest->gpu_memory);
}

static cJSON *add_github_entry(cJSON *document, const char *name, const char *unit, double value)
{
    cJSON *entry = cJSON_CreateObject();
    json_set_text(entry, "name", name);
    json_set_text(entry, "unit", unit);
    json_set_number(entry, "value", value);
    cJSON_AddItemToArray(document, entry);
    return entry;
}

static void add_github_speed(cJSON *document, const char *name, const struct gate_result *result)
{
    struct speed rate = newest_rate(result);
    double half_width = (rate.interval.high - rate.interval.low) / 2;
    cJSON *entry = add_github_entry(document, name, speed_unit_name(&rate), rate.interval.value);
    if (isfinite(half_width)) {
        char *range = xformat("± %s", figure_text(half_width).text);
        json_set_text(entry, "range", range);
        free(range);
    }
    if (*result->series->hardware)
        json_set_text(entry, "extra", result->series->hardware);
}

static void add_github_memory(cJSON *document, const char *name, const struct gate_result *result)
{
    char *on_gpu = xformat("%s (GPU)", name);
    if (result->newest->memory > 0)
        add_github_entry(document, name, "MB", result->newest->memory / 1e6);
    if (result->newest->gpu_memory > 0)
        add_github_entry(document, on_gpu, "MB", result->newest->gpu_memory / 1e6);
    free(on_gpu);
}

static const struct exporter exporters[] = {
    [EXPORT_JSONL] = { .add_line = record_write },
    [EXPORT_CSV] = { .add_header = add_csv_header, .add_line = add_csv_row },
    [EXPORT_BENCHER] = { .start_document = cJSON_CreateObject, .add_newest = add_bencher },
    [EXPORT_GITHUB] = { .start_document = cJSON_CreateArray, .add_newest = add_github_speed },
    [EXPORT_GITHUB_MEMORY] = { .start_document = cJSON_CreateArray, .add_newest = add_github_memory },
    [EXPORT_STEPS] = { .add_header = add_steps_header, .add_steps = add_step_rows },
};

static bool drain(struct buf *out, FILE *stream, struct error *err)
{
    if (!stream || !out->length)
        return true;
    bool ok = fwrite(out->data, out->length, 1, stream) == 1 ||
              fail(err, "cannot write the export: %s", strerror(errno));
    buf_truncate(out, 0);
    return ok;
}

struct timed_run {
    const struct run_row *row;
};

static int compare_times(const void *left_run, const void *right_run)
{
    const struct run_row *left = ((const struct timed_run *)left_run)->row,
                         *right = ((const struct timed_run *)right_run)->row;
    if (left->started_at != right->started_at)
        return left->started_at < right->started_at ? -1 : 1;
    return (left->key > right->key) - (left->key < right->key);
}

static bool add_run(struct history *history, const struct exporter *exporter, const struct run_row *run,
                    struct buf *out, struct error *err)
{
    cJSON *record = history_load_record(history, run->key, err);
    if (!record)
        return false;
    struct step_series steps = { 0 };
    bool ok = exporter->add_line ? marks_add_to_record(history, run->key, record, err)
                                 : history_load_steps(history, run->key, &steps, err);
    if (exporter->add_line) {
        exporter->add_line(out, record);
        buf_add_char(out, '\n');
    } else if (steps.count) {
        exporter->add_steps(out, record, &steps);
    }
    step_series_free(&steps);
    cJSON_Delete(record);
    return ok;
}

static bool export_every_run(struct history *history, const struct series_filter *filter,
                             const struct exporter *exporter, struct buf *out, FILE *stream,
                             struct error *err)
{
    struct series_list list;
    struct timed_run *runs = NULL;
    size_t count = 0;
    bool ok = history_list_series(history, filter, &list, err);
    for (size_t s = 0; ok && s < list.count; s++) {
        ok = history_load_runs(history, &list.items[s], err);
        for (size_t i = 0; ok && i < list.items[s].run_count; i++)
            ARRAY_PUSH(runs, count)->row = &list.items[s].runs[i];
    }
    if (count)
        qsort(runs, count, sizeof *runs, compare_times);
    if (exporter->add_header)
        exporter->add_header(out);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_run(history, exporter, runs[i].row, out, err) && drain(out, stream, err);
    free(runs);
    series_list_free(&list);
    return ok;
}

static bool name_is_shared(const struct gate_report *report, const struct gate_result *result)
{
    for (const struct gate_result *other = report->results; other < report->results + report->count; other++)
        if (other != result && !other->retired && text_equal(other->name, result->name))
            return true;
    return false;
}

/* A series that failed or stopped is left out: these tools would chart a failure as 0, and an older run as if
 * it were tonight's. */
static bool export_newest_runs(struct history *history, const struct series_filter *filter,
                               const struct exporter *exporter, struct buf *out, struct error *err)
{
    struct gate_report report;
    bool ok = gate_judge(history, &(struct gate_options){ .filter = *filter, .without_causes = true },
                         &report, err);
    cJSON *document = exporter->start_document();
    for (size_t i = 0; ok && i < report.count; i++) {
        const struct gate_result *result = &report.results[i];
        if (result->retired || result->stale || isnan(result->findings[METRIC_SPEED].value))
            continue;
        char *name = name_is_shared(&report, result) ? verdict_title(result) : xstrdup(result->name);
        exporter->add_newest(document, name, result);
        free(name);
    }
    json_write(out, document);
    buf_add_char(out, '\n');
    cJSON_Delete(document);
    gate_report_free(&report);
    return ok;
}

bool export_history(struct history *history, const struct series_filter *filter, enum export_format format,
                    struct buf *out, FILE *stream, struct error *err)
{
    const struct exporter *exporter = &exporters[format];
    bool ok = exporter->add_newest ? export_newest_runs(history, filter, exporter, out, err)
                                   : export_every_run(history, filter, exporter, out, stream, err);
    return ok && drain(out, stream, err);
}
