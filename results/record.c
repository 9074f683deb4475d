#include "results/record.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/version.h"
#include "profile/summary.h"

static const char *const stop_reason_names[] = {
    [STOP_FINISHED] = "finished", [STOP_PRECISE] = "precise", [STOP_TIME_LIMIT] = "time_limit",
    [STOP_STALLED] = "stalled",   [STOP_CRASHED] = "crashed", [STOP_INTERRUPTED] = "interrupted",
};

const char *const timing_names[] = {
    [TIMED_BY_SPEEDS] = "readings",        [TIMED_BY_MEAN] = "running_mean",
    [TIMED_BY_ELAPSED] = "elapsed_time",   [TIMED_BY_STAMPS] = "time_stamps",
    [TIMED_BY_ARRIVALS] = "arrival_times", [TIMED_BY_PROBE] = "probe",
};

/* For a member that is left out where it does not apply. */
static void set_if_known(cJSON *object, const char *key, double number, int decimals)
{
    if (!isnan(number))
        json_set_rounded(object, key, number, decimals);
}

static void set_interval(cJSON *object, struct interval interval)
{
    json_set_number(object, "value", interval.value);
    json_set_number(object, "low", interval.low);
    json_set_number(object, "high", interval.high);
}

/* A later NAME=VALUE replaces an earlier one. */
static void set_pairs(cJSON *object, const struct strlist *pairs)
{
    for (size_t i = 0; i < pairs->count; i++) {
        char *name = xstrndup(pairs->items[i], strcspn(pairs->items[i], "="));
        json_set_text(object, name, pairs->items[i] + strlen(name) + 1);
        free(name);
    }
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct named_number *)left)->name, ((const struct named_number *)right)->name);
}

/* By name, since the order in which they were first noted depends on where the stream was split. */
static void set_numbers(cJSON *object, const struct named_numbers *numbers)
{
    struct named_number sorted[FACT_LIMIT] = { { 0 } };
    for (size_t i = 0; i < numbers->count; i++)
        sorted[i] = numbers->items[i];
    qsort(sorted, numbers->count, sizeof *sorted, by_name);
    for (size_t i = 0; i < numbers->count; i++)
        if (strcmp(sorted[i].name, "name") != 0)
            json_set_number(object, sorted[i].name, sorted[i].value);
}

/* In TIPC's order and types, so that existing dashboards keep working. */
static void write_tipc_fields(const struct run_result *result, cJSON *record)
{
    const struct run_labels *labels = result->labels;
    const struct analysis *analysis = &result->analysis;
    const struct speed *speed = &result->measurement.speed;
    bool analysed = analysis->unit != NULL;
    json_set_text(record, "model_branch", result->model_branch);
    json_set_text(record, "model_commit", result->model_commit);
    json_set_text(record, "model_name", labels->model_name);
    json_set_number(record, "batch_size", labels->batch_size ? (double)labels->batch_size : NAN);
    json_set_text(record, "fp_item", labels->fp_item);
    json_set_text(record, "run_process_type", labels->run_process_type);
    json_set_text(record, "run_mode", labels->run_mode);

    const char *loss = analysed ? analysis->convergence_value : result->measurement.evidence.loss_text;
    json_set(record, "convergence_value",
             loss && (analysed || *loss) ? cJSON_CreateString(loss) : cJSON_CreateNumber(0));
    json_set_text(record, "convergence_key", analysed ? analysis->convergence_key : "loss:");
    json_set_number(record, "ips",
                    result->failure.cause ? 0
                    : analysed            ? analysis->ips
                    : speed->unit         ? speed->interval.value
                                          : 0);
    json_set_text(record, "speed_unit", analysed ? analysis->unit : speed->unit ? speed->unit->name : "");
    json_set_text(record, "device_num", labels->device_num);

    char whole_seconds[32];
    snprintf(whole_seconds, sizeof whole_seconds, "%.0f",
             floor(fmax(round(1e3 * result->wall_seconds) / 1e3, 0)));
    json_set_text(record, "model_run_time", result->context.command ? whole_seconds : result->model_run_time);
    json_set_text(record, "frame_commit", result->frame_commit);
    json_set_text(record, "frame_version",
                  result->frame_version ? result->frame_version : result->framework.version);
}

static cJSON *failure_json(const struct failure *failure)
{
    cJSON *out = cJSON_CreateObject();
    json_set_text(out, "cause", cause_names[failure->cause]);
    json_set_number(out, "line", failure->line ? (double)failure->line : NAN);
    json_set_text(out, "text", failure->text);
    if (failure->has_rank) {
        json_set_number(out, "rank", (double)failure->rank);
        json_set_text(out, "host", failure->host);
    }
    if (failure->hint)
        json_set_text(out, "hint", failure->hint);
    return out;
}

static cJSON *readings_json(const struct readings *readings)
{
    bool any = readings->unit != NULL;
    cJSON *out = cJSON_CreateObject();
    json_set_number(out, "count", (double)readings->count);
    json_set_number(out, "first", any ? readings->first : NAN);
    json_set_number(out, "last", any ? readings->last : NAN);
    json_set_number(out, "mean", any ? readings->mean : NAN);
    json_set_text(out, "unit", any ? readings->unit->name : NULL);
    json_set_text(out, "field", readings->field);
    json_set_text(out, "scope", any ? scope_names[readings->kind.scope] : NULL);
    json_set_text(out, "kind", any ? coverage_names[readings->kind.coverage] : NULL);
    return out;
}

static cJSON *steady_json(const struct measurement *measurement)
{
    const struct steady *steady = &measurement->steady;
    cJSON *out = cJSON_CreateObject();
    set_interval(out, measurement->speed.interval);
    json_set_text(out, "unit", measurement->speed.unit->name);
    json_set_number(out, "warmup", (double)steady->warmup);
    json_set(out, "settled", steady->shape == STEADY_TOO_FEW ? NULL : cJSON_CreateBool(steady->settled));
    json_set_text(out, "scope", scope_names[measurement->speed.scope]);
    json_set_number(out, "cards", measurement->speed.cards);
    json_set_number(out, "count", (double)measurement->laps);
    json_set_text(out, "source", timing_names[measurement->timing]);
    json_set_number(out, "steps_per_second",
                    measurement->count.steps ? measurement->count.steps_per_second : NAN);
    if (measurement->logged.unit) {
        cJSON *logged = json_child(out, "logged");
        json_set_rounded(logged, "value", measurement->logged.interval.value, 12);
        json_set_text(logged, "unit", measurement->logged.unit->name);
        json_set_text(logged, "scope", scope_names[measurement->logged.scope]);
        json_set_number(logged, "cards", measurement->logged.cards);
    }
    if (steady->stalls.count) {
        cJSON *stalls = json_child(out, "stalls");
        json_set_number(stalls, "count", (double)steady->stalls.count);
        json_set_number(stalls, "period", steady->stalls.period);
        json_set_number(stalls, "seconds", steady->stalls.seconds);
        json_set_number(stalls, "share", steady->stalls.share);
    }
    return out;
}

static const char *ips_method(const struct run_result *result)
{
    if (result->analysis.unit || !result->measurement.speed.unit)
        return *result->analysis.method ? result->analysis.method : NULL;
    return result->measurement.speed.scope == SCOPE_PER_CARD
               ? "steady.value: work / time after warm-up, per card (their number is unknown)"
               : "steady.value: work / time after warm-up";
}

static cJSON *device_json(const struct run_result *result)
{
    if (!result->device.type && !result->device.name && !result->device.count &&
        !(result->measured && result->stop_reason))
        return NULL;
    cJSON *out = cJSON_CreateObject();
    json_set_text(out, "type", device_type_names[result->device.type]);
    json_set_text(out, "name", result->device.name);
    json_set_number(out, "count", result->device.count ? result->device.count : NAN);
    if (result->measurement.count.steps)
        json_set_text(out, "precision", result->measurement.count.precision);
    return out;
}

static cJSON *unless_empty(cJSON *object)
{
    if (object->child)
        return object;
    cJSON_Delete(object);
    return NULL;
}

static cJSON *environment_json(const struct run_result *result)
{
    const struct machine *machine = &result->machine;
    const struct framework *framework = &result->framework;
    cJSON *out = cJSON_CreateObject();
    if (result->context.command) {
        json_set_text(out, "host", machine->host);
        json_set_text(out, "cpu", machine->cpu);
        json_set_number(out, "cores", machine->cores);
        json_set_number(out, "memory_bytes", machine->memory_bytes);
        json_set_text(out, "os", machine->os);
        json_set_text(out, "kernel", machine->kernel);
        json_set_text(out, "gpu", result->gpu.name ? result->gpu.name : machine->gpu);
        json_set_text(out, "driver", result->gpu.name ? result->gpu.driver : machine->driver);
        json_set_text(out, "harness", PROJECT_VERSION);
        set_pairs(json_child(out, "variables"), &result->context.variables);
        char *versioned = framework->version ? xformat("%s %s", framework->name, framework->version) : NULL;
        json_set_text(out, "framework", versioned ? versioned : framework->name);
        free(versioned);
        json_set(out, "dirty", result->context.in_checkout ? cJSON_CreateBool(result->context.dirty) : NULL);
    }
    if (result->measurement.count.packages.count)
        set_pairs(json_child(out, "packages"), &result->measurement.count.packages);
    if (result->measurement.evidence.facts.settings.count)
        set_pairs(json_child(out, "settings"), &result->measurement.evidence.facts.settings);
    return unless_empty(out);
}

static cJSON *resources_json(const struct run_result *result)
{
    cJSON *out = cJSON_CreateObject();
    set_if_known(out, "queue_seconds", result->queue_seconds, 3);
    set_if_known(out, "wall_seconds", result->wall_seconds, 3);
    set_if_known(out, "peak_memory_bytes", result->cpu.peak_memory_bytes, 0);
    set_if_known(out, "memory_growth_bytes_per_step", result->cpu.memory_growth, 0);
    set_if_known(out, "cpu_seconds", result->cpu.cpu_seconds, 3);
    set_if_known(out, "cpu_cores_used", result->cpu.cores_used, 2);
    set_if_known(out, "other_load_cores", result->cpu.other_load_cores, 2);
    if (!isnan(result->wall_seconds))
        json_set_rounded(out, "first_step_seconds", result->first_step_seconds, 3);
    if (result->measurement.speed.unit && !isnan(result->measurement.data_wait_share))
        json_set_number(out, "data_wait_share", result->measurement.data_wait_share);
    if (result->gpu.name) {
        cJSON *gpu = json_child(out, "gpu");
        json_set(gpu, "uuids", json_from_strlist(&result->gpu.uuids));
        json_set_rounded(gpu, "utilization_percent", result->gpu.utilization_percent, 1);
        json_set_number(gpu, "peak_memory_bytes", result->gpu.peak_memory_bytes);
        json_set_rounded(gpu, "mean_power_watts", result->gpu.mean_power_watts, 1);
        json_set_rounded(gpu, "energy_joules", result->gpu.energy_joules, 1);
        json_set_rounded(gpu, "throttled_share", result->gpu.throttled_share, 3);
        json_set_rounded(gpu, "joules_per_sample", result->gpu.joules_per_sample, 6);
    }
    return unless_empty(out);
}

static cJSON *layers_json(const struct layer_times *layers)
{
    cJSON *out = cJSON_CreateArray();
    for (size_t i = 0; i < layers->count; i++) {
        cJSON *layer = cJSON_CreateObject();
        json_set_text(layer, "name", layers->items[i].name);
        json_set(layer, "forward_ms", NULL);
        json_set(layer, "backward_ms", NULL);
        set_numbers(layer, &layers->items[i].numbers);
        cJSON_AddItemToArray(out, layer);
    }
    return out;
}

static void write_count(const struct count *count, cJSON *record)
{
    cJSON *work = json_set(record, "work", count->steps ? cJSON_CreateObject() : NULL);
    cJSON *time = json_set(record, "time", count->steps ? cJSON_CreateObject() : NULL);
    cJSON *ranks = json_set(record, "ranks", count->steps ? cJSON_CreateArray() : NULL);
    json_set_number(record, "slow_rank", count->steps ? count->slow_rank : NAN);
    if (!count->steps)
        return;
    json_set_rounded(work, "samples_per_step", count->samples_per_step, 4);
    json_set_rounded(work, "tokens_per_step", count->tokens_per_step, 4);
    json_set_number(time, "startup_seconds", count->time.startup);
    json_set_number(time, "training_seconds", count->time.training);
    json_set_number(time, "evaluation_seconds", count->time.evaluation);
    json_set_number(time, "other_seconds", count->time.other);
    json_set_number(time, "shutdown_seconds", count->time.shutdown);
    for (size_t i = 0; i < count->rank_count; i++) {
        cJSON *rank = cJSON_CreateObject();
        json_set_number(rank, "rank", (double)count->ranks[i].rank);
        json_set_text(rank, "host", count->ranks[i].host);
        json_set_rounded(rank, "data_wait_share", count->ranks[i].data_wait_share, 4);
        cJSON_AddItemToArray(ranks, rank);
    }
}

/* YAML leaves it to the reader what is a number. Text such as 3.10 or 007 would not survive being one. */
static cJSON *matrix_json(const struct strlist *pairs)
{
    static const char plain[] =
        "\\A(true|false|-?(0|[1-9]\\d{0,14})(\\.(0|\\d{0,14}[1-9]))?([eE][-+]?\\d\\d?)?)\\z";
    cJSON *out = cJSON_CreateObject();
    for (size_t i = 0; pairs && i < pairs->count; i++) {
        char *key = xstrndup(pairs->items[i], strcspn(pairs->items[i], "="));
        const char *value = pairs->items[i] + strlen(key) + 1;
        json_set(out, key, regex_find(plain, value, NULL) ? cJSON_Parse(value) : cJSON_CreateString(value));
        free(key);
    }
    return unless_empty(out);
}

static cJSON *efficiency_json(const struct efficiency *efficiency)
{
    cJSON *out = cJSON_CreateObject();
    json_set_rounded(out, "flops_per_step", efficiency->flops_per_step, 0);
    json_set_number(out, "tflops_per_card", efficiency->tflops_per_card);
    json_set_number(out, "peak_tflops", efficiency->peak_tflops);
    json_set_text(out, "peak_source", efficiency->peak_source);
    json_set_number(out, "mfu", efficiency->mfu);
    return out;
}

/* The fields that only a run which the harness started has. */
static void write_context(const struct run_result *result, cJSON *record)
{
    json_set_bool(record, "altered", result->context.altered);
    json_set_text(record, "session", result->context.session);
    json_set_text(record, "suite", result->context.suite);
    json_set_text(record, "rerun_of", result->context.rerun_of);
    json_set_text(record, "launcher", result->context.launcher);
    json_set_text(record, "base_branch", result->context.base_branch);
    json_set(record, "matrix", matrix_json(result->context.matrix));
    write_count(&result->measurement.count, record);
    json_set(record, "efficiency", result->efficiency.is_known ? efficiency_json(&result->efficiency) : NULL);
    json_set(record, "profile", result->profile ? profile_summary(result->profile) : NULL);
    if (*result->target.metric) {
        cJSON *target = json_child(record, "target");
        json_set_text(target, "metric", result->target.metric);
        json_set_number(target, "value", result->target.value);
        json_set_bool(target, "reached", result->target.reached);
        json_set_rounded(target, "seconds", result->target.seconds, 3);
        json_set_number(target, "step", result->target.step);
    }
    if (result->repeat.count) {
        cJSON *repeat = json_child(record, "repeat");
        json_set_number(repeat, "index", (double)result->repeat.index);
        json_set_number(repeat, "count", (double)result->repeat.count);
        json_set_number(repeat, "runs", (double)result->repeat.runs);
        set_interval(repeat, result->repeat.speed);
    }
}

cJSON *record_of(const struct run_result *result)
{
    const struct measurement *measurement = &result->measurement;
    const struct evidence *evidence = &measurement->evidence;
    cJSON *record = cJSON_CreateObject();
    write_tipc_fields(result, record);
    json_set_number(record, "schema", RECORD_SCHEMA);
    json_set_text(record, "run_id", result->run_id);
    json_set_text(record, "started_at",
                  isnan(result->started_at) ? NULL : clock_format_iso(result->started_at).text);
    json_set_text(record, "name", result->labels->name);
    json_set(record, "to_static", result->labels->name ? cJSON_CreateBool(result->labels->to_static) : NULL);
    json_set_text(record, "config_hash", result->context.config_hash);
    json_set_text(record, "status", result->failure.cause ? "failed" : "ok");
    json_set_text(record, "stop_reason", stop_reason_names[result->stop_reason]);
    json_set(record, "failure", result->failure.cause ? failure_json(&result->failure) : NULL);
    json_set_text(record, "format", evidence->format || !result->measured ? evidence->format : "unknown");
    json_set(record, "readings", result->measured ? readings_json(&evidence->readings) : NULL);
    json_set(record, "steady", measurement->speed.unit ? steady_json(measurement) : NULL);
    json_set_text(record, "ips_method", ips_method(result));
    json_set_number(record, "last_loss", result->measured ? evidence->loss : NAN);
    json_set_number(record, "last_step", result->measured ? measurement->last_step : NAN);
    json_set(record, "device", device_json(result));
    json_set(record, "command", result->context.command ? json_from_strlist(result->context.command) : NULL);
    json_set(record, "environment", environment_json(result));
    json_set(record, "resources", resources_json(result));
    json_set(record, "layers", layers_json(&evidence->facts.layers));
    set_numbers(json_child(record, "metrics"), &evidence->facts.metrics);
    json_set(record, "warnings", cJSON_CreateArray());
    for (size_t i = 0; i < result->warnings.count; i++)
        record_warn(record, "%s", result->warnings.items[i]);
    if (result->context.command)
        write_context(result, record);
    return secrets_mask_json(record);
}

cJSON *record_new(void)
{
    const struct run_labels none = { 0 };
    struct run_result nothing = run_result_new(&none);
    return record_of(&nothing);
}

void record_fail(cJSON *record, enum cause cause, const char *text)
{
    json_set(record, "failure", failure_json(&(struct failure){ cause, 0, (char *)text }));
    json_set_text(record, "status", "failed");
    json_set_number(record, "ips", 0);
}

bool record_failed(const cJSON *record)
{
    return text_equal(json_text(record, "status"), "failed");
}

void record_warn(cJSON *record, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    replace_string(&text, secrets_masked(text));

    cJSON *warnings = json_get(record, "warnings");
    if (!cJSON_IsArray(warnings))
        warnings = json_set(record, "warnings", cJSON_CreateArray());
    const cJSON *same = warnings->child;
    while (same && !text_equal(same->valuestring, text))
        same = same->next;
    if (!same)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(text));
    free(text);
}

void record_write(struct buf *out, const cJSON *record)
{
    cJSON *view = cJSON_CreateObject();
    for (cJSON *field = record->child; field; field = field->next)
        cJSON_AddItemReferenceToObject(view, field->string, field);
    double ips = json_number(record, "ips");
    char whole[32];
    if (ips > 0 && ips < 1e15 && ips == floor(ips) && snprintf(whole, sizeof whole, "%.1f", ips))
        json_set(view, "ips", cJSON_CreateRaw(whole));
    json_write(out, view);
    cJSON_Delete(view);
}

void record_print(const cJSON *record)
{
    struct buf line = { 0 };
    record_write(&line, record);
    /* The workers of --parallel share this output, and a long line takes several writes. An output that
     * cannot be locked is written all the same. */
    fcntl(STDOUT_FILENO, F_SETLKW, &(struct flock){ .l_type = F_WRLCK });
    puts(buf_text(&line));
    fflush(stdout);
    fcntl(STDOUT_FILENO, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
    buf_free(&line);
}
