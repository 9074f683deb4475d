/* benchmark_train parse: a record for each existing log. */
#include <fnmatch.h>
#include <math.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/command.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/resources.h"
#include "base/terminal.h"
#include "base/text.h"
#include "harness/commands/parse_settings.h"
#include "harness/doctor/remedy.h"
#include "parsers/files/saved_source.h"
#include "publish/escape.h"
#include "results/record.h"
#include "results/summary.h"

/* Threads take the logs in order, read them side by side, and report them in order. */
struct batch {
    struct parse_request request;
    struct format_set *formats;
    struct strlist paths;
    size_t threads_per_log;

    pthread_mutex_t lock;
    pthread_cond_t reported;
    size_t next, turn, records_made;
    struct buf series;
    struct buf records;
    int code;
};

static void add_cell(struct buf *csv, double number, const char *after)
{
    if (!isnan(number))
        buf_printf(csv, "%.12g", number);
    buf_add_text(csv, after);
}

static void add_series(struct batch *batch, const char *path, const struct step_series *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        add_cell(&batch->series, steps->points[i].step, ",");
        add_cell(&batch->series, steps->points[i].speed, ",");
        add_cell(&batch->series, steps->points[i].loss, batch->paths.count > 1 ? "," : "");
        if (batch->paths.count > 1)
            escape_csv(&batch->series, path);
        buf_add_char(&batch->series, '\n');
    }
}

static void add_profile(const struct batch *batch, const char *path, struct run_result *result)
{
    const struct source_type *type = &saved_source;
    void *source = type->open(&(struct source_settings){ batch->formats });
    struct layer_times *layers = &result->measurement.evidence.facts.layers;
    struct error err;
    if (!saved_source_read(source, path, &err)) {
        strlist_printf(&result->warnings, "the profiling log was not read: %s", err.message);
    } else if (!layers->count) {
        struct timeline *unused;
        struct evidence profile = type->finish(source, &unused);
        layer_times_move(&profile.facts.layers, layers);
        evidence_free(&profile);
    }
    type->close(source);
}

static void print_explanation(const struct meter *meter, const struct measurement *measurement)
{
    struct buf text = { 0 };
    meter->type->explain(meter->source, &text);
    if (measurement->speed.unit)
        buf_printf(&text, "  steady is work / time over %zu stretches, less %zu of warm-up; source: %s\n",
                   measurement->laps, measurement->steady.warmup, timing_names[measurement->timing]);
    fputs(buf_text(&text), stderr);
    buf_free(&text);
}

static int report(struct batch *batch, const char *path, const struct meter *meter, struct run_result *result)
{
    const struct parse_settings *settings = batch->request.settings;
    if (settings->log_with_profiler)
        add_profile(batch, settings->log_with_profiler, result);
    remedy_add_hint(&result->measurement.evidence, &result->failure);
    cJSON *record = record_of(result);
    batch->records_made++;
    if (!summary_shares_terminal())
        record_print(record);
    summary_print(stderr, record, path);
    if (settings->explain)
        print_explanation(meter, &result->measurement);
    else
        fputs(buf_text(&result->nearest_lines), stderr);
    add_series(batch, path, &result->measurement.steps);
    if (settings->speed_log_file) {
        buf_add_text(&batch->records, batch->records.length ? "\n" : "");
        record_write(&batch->records, record);
    }
    cJSON_Delete(record);
    return result->failure.cause ? EXIT_RUN_FAILED : EXIT_OK;
}

static void parse_one(struct batch *batch, size_t index)
{
    const struct parse_request *request = &batch->request;
    const char *path = batch->paths.items[index];
    struct source_settings settings = { batch->formats, .keeps_steps = request->settings->series != NULL,
                                        .threads = batch->threads_per_log };
    struct meter meter =
        meter_open(&saved_source, settings, request->analysed ? &request->analyser : NULL, request->known);
    struct run_labels labels = { 0 };
    struct run_result result = run_result_new(&labels);
    struct error err;
    bool ok = meter_read_file(&meter, path, &labels, &err);
    if (ok) {
        meter_finish(&meter, &result);
        parse_request_label(request, &labels, &result);
    }

    pthread_mutex_lock(&batch->lock);
    while (batch->turn != index)
        pthread_cond_wait(&batch->reported, &batch->lock);
    if (!ok)
        print_error("%s", err.message);
    batch->code = exit_code_combine(batch->code, ok ? report(batch, path, &meter, &result) : EXIT_BAD_INPUT);
    batch->turn++;
    pthread_cond_broadcast(&batch->reported);
    pthread_mutex_unlock(&batch->lock);
    run_result_free(&result);
    run_labels_free(&labels);
    meter_close(&meter);
}

static void *parse_next_logs(void *context)
{
    struct batch *batch = context;
    for (;;) {
        pthread_mutex_lock(&batch->lock);
        size_t index = batch->next++;
        pthread_mutex_unlock(&batch->lock);
        if (index >= batch->paths.count)
            return NULL;
        parse_one(batch, index);
    }
}

static void parse_all(struct batch *batch)
{
    size_t cores = (size_t)fmax(1, ceil(cores_available()));
    size_t at_once = cores < batch->paths.count ? cores : batch->paths.count;
    batch->threads_per_log = cores / at_once;
    run_on_threads(parse_next_logs, batch, at_once);
}

/* `parse --series a.log b.log` is an easy slip, in which a.log is not even among the inputs. */
static bool check_not_a_log(const char *flag, const char *output, struct error *err)
{
    struct stat status;
    if (output && stat(output, &status) == 0 && status.st_size &&
        fnmatch("@(*[._]log|*tfevents*|*.ipynb)?(.gz|.xz|.zst|.bz2)", output, FNM_EXTMATCH) == 0)
        return fail(err, "%s %s would replace a log; it takes the name of the file to write", flag, output);
    return true;
}

static bool collect_paths(const struct parse_settings *settings, const struct arguments *args,
                          struct strlist *paths, struct error *err)
{
    if (settings->filename)
        strlist_add(paths, settings->filename);
    strlist_extend(paths, &args->positional);
    strlist_extend(paths, &args->after_dashes);
    size_t standard_inputs = 0;
    for (size_t i = 0; i < paths->count; i++)
        standard_inputs += text_equal(paths->items[i], "-");
    if (!paths->count)
        return fail(err, "expected a log, or - for standard input");
    if (standard_inputs > 1)
        return fail(err, "standard input (-) can be read only once");
    return check_not_a_log("--series", settings->series, err) &&
           check_not_a_log("--speed_log_file", settings->speed_log_file, err);
}

static bool write_output(const char *path, const struct buf *text, struct error *err)
{
    return !path || !text->length || file_write_atomic(path, text->data, text->length, err);
}

static int run_parse(void *given, const struct arguments *args, struct error *err)
{
    const struct parse_settings *settings = given;
    struct batch batch = { .lock = PTHREAD_MUTEX_INITIALIZER, .reported = PTHREAD_COND_INITIALIZER };
    bool ok = collect_paths(settings, args, &batch.paths, err) &&
              parse_request_make(settings, &batch.request, err) &&
              (batch.formats = format_set_load(&settings->formats, err)) != NULL;
    if (ok) {
        buf_printf(&batch.series, "step,speed,loss%s\n", batch.paths.count > 1 ? ",log" : "");
        parse_all(&batch);
        if (batch.records_made && summary_shares_terminal())
            summary_print_line(stderr, "record", "not shown on a terminal; add > FILE or a pipe to get it");
        ok = write_output(settings->speed_log_file, &batch.records, err) &&
             write_output(settings->series, &batch.series, err);
    }
    format_set_free(batch.formats);
    strlist_free(&batch.paths);
    buf_free(&batch.series);
    buf_free(&batch.records);
    return ok ? batch.code : EXIT_BAD_INPUT;
}

const struct command parse_command = {
    .name = "parse",
    .summary = "measure the speed in a log that you already have",
    .usage = {
        .synopsis = "benchmark_train parse [OPTIONS] FILE_OR_FOLDER...",
        .description = "Recognises each log's format and prints a summary on standard error. A pipe or a file gets "
                       "its record as one line of JSON. Besides console logs it reads TensorBoard event files, JSON, JSON Lines, CSV, "
                       "notebooks, an MLflow run, and a folder that holds one run. A file may be compressed; - is "
                       "standard input.",
        .example = "benchmark_train parse train.log\n"
                   "benchmark_train parse lightning_logs/version_3 output/trainer_state.json\n"
                   "benchmark_train parse --explain --series steps.csv train.log.gz\n"
                   "benchmark_train parse --pattern 'step {step} .* rate {speed}' train.log\n"
                   "benchmark_train parse --filename train.log --keyword ips: --skip_steps 2 --device_num N1C8",
        .groups = parse_option_groups,
    },
    .settings_size = sizeof(struct parse_settings),
    .defaults = &parse_defaults,
    .run = run_parse,
};
