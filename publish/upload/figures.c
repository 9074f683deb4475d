#include "publish/upload/figures.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/utf8.h"
#include "results/record.h"
#include "results/stored_speed.h"

static const struct {
    const char *name;
    const char *path;
    const char *help;
} sources[] = {
    { "last_loss", "last_loss", "The last loss that the run printed." },
    { "last_step", "last_step", "The last step that the run printed." },
    { "wall_seconds", "resources.wall_seconds", "Length of the timed run." },
    { "cpu_seconds", "resources.cpu_seconds", "Processor time of the timed run." },
    { "peak_memory_bytes", "resources.peak_memory_bytes", "Peak memory of the run's processes." },
    { "gpu_peak_memory_bytes", "resources.gpu.peak_memory_bytes", "Peak GPU memory." },
    { "gpu_utilization_percent", "resources.gpu.utilization_percent", "Mean GPU utilisation." },
    { "gpu_energy_joules", "resources.gpu.energy_joules", "Energy that the GPUs used." },
};

const struct fact label_facts[] = {
    { "model_name", "model_name" },
    { "fp_item", "fp_item" },
    { "run_mode", "run_mode" },
    { "device_num", "device_num" },
    { "ips_unit", "speed_unit" },
    { "steady_unit", "steady.unit" },
    { 0 },
};

const struct fact detail_facts[] = {
    { "run_id", "run_id" },
    { "status", "status" },
    { "failure_cause", "failure.cause" },
    { "failure_text", "failure.text" },
    { "model_commit", "model_commit" },
    { "frame_version", "frame_version" },
    { "frame_commit", "frame_commit" },
    { "config_hash", "config_hash" },
    { "host", "environment.host" },
    { "steady_scope", "steady.scope" },
    { 0 },
};

static void add_gauge(struct gauge_list *list, const char *name, const char *help, double value)
{
    if (isfinite(value))
        *ARRAY_PUSH(list->items, list->count) = (struct gauge){ name, help, value };
}

struct gauge_list gauges_of(const cJSON *record)
{
    struct gauge_list list = { 0 };
    bool failed = record_failed(record);
    add_gauge(&list, "failed", "1 if the run failed, else 0.", failed);
    add_gauge(&list, "ips", "Speed as TIPC reports it; 0 if the run failed.",
              failed ? 0 : json_number(record, "ips"));
    struct run_speeds speeds = speeds_of_record(record);
    struct interval steady = speed_by_method(&speeds, SPEED_STEADY).interval;
    add_gauge(&list, "steady", "Speed after warm-up; with repeats, their mean so far.", steady.value);
    add_gauge(&list, "steady_low", "Lower end of the speed's 95% interval.", steady.low);
    add_gauge(&list, "steady_high", "Upper end of the speed's 95% interval.", steady.high);
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        add_gauge(&list, sources[i].name, sources[i].help, json_number(record, sources[i].path));

    const cJSON *metrics = json_get(record, "metrics");
    for (const cJSON *metric = cJSON_IsObject(metrics) ? metrics->child : NULL; metric; metric = metric->next)
        if (cJSON_IsNumber(metric))
            add_gauge(&list, metric->string, NULL, metric->valuedouble);
    return list;
}

char *clipped_text(const char *text, size_t limit)
{
    struct buf valid = { 0 };
    utf8_add_repaired(&valid, text, strlen(text));
    if (valid.length > limit)
        buf_truncate(&valid, utf8_char_start(valid.data, limit));
    return buf_take(&valid);
}

char *fact_text(const cJSON *record, const struct fact *fact)
{
    const char *text = json_text(record, fact->path);
    return text && *text ? clipped_text(text, FACT_LENGTH_LIMIT) : NULL;
}
