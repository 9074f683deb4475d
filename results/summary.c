#include "results/summary.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "results/record.h"

struct figure_text figure_text(double value)
{
    struct figure_text out = { "-" };
    if (!isfinite(value))
        return out;
    double size = value == 0 ? 3 : floor(log10(fabs(value)));
    if (size < -6 || size > 15)
        snprintf(out.text, sizeof out.text, "%.4g", value);
    else
        snprintf(out.text, sizeof out.text, "%.*f", (int)fmax(3 - size, 0), value);
    return out;
}

struct figure_text bytes_text(double bytes)
{
    struct figure_text out;
    if (bytes >= 1e9)
        snprintf(out.text, sizeof out.text, "%.2f GB", bytes / 1e9);
    else
        snprintf(out.text, sizeof out.text, "%.0f MB", bytes / 1e6);
    return out;
}

static const char *text_or(const cJSON *record, const char *path, const char *fallback)
{
    const char *text = json_text(record, path);
    return text ? text : fallback;
}

/* Prints the pieces as one labelled line, if there are any, and empties the list. */
static void print_line(FILE *out, const char *label, enum style style, struct strlist *pieces)
{
    if (!pieces->count)
        return;
    char *joined = strlist_join(pieces, ", ");
    struct buf safe = { 0 };
    terminal_add_printable(&safe, joined);
    fprintf(out, "  %s%-9s%s %s\n", terminal_style(out, style), label, terminal_style(out, STYLE_PLAIN),
            buf_text(&safe));
    buf_free(&safe);
    free(joined);
    strlist_free(pieces);
}

/* The record of such a run has the status "failed", but the training itself may have gone well. */
static bool lacks_only_speed(const cJSON *record)
{
    return text_equal(json_text(record, "failure.cause"), cause_names[CAUSE_NO_READINGS]);
}

static void describe_missing_speed(struct strlist *line, const cJSON *record)
{
    if (lacks_only_speed(record))
        strlist_add(line, text_or(record, "failure.text", "none"));
}

static void describe_failure(struct strlist *line, const cJSON *record)
{
    const cJSON *failure = lacks_only_speed(record) ? NULL : json_get(record, "failure");
    double number = json_number(failure, "line");
    if (failure && isnan(number))
        strlist_printf(line, "%s: %s", text_or(failure, "cause", "?"), text_or(failure, "text", ""));
    else if (failure)
        strlist_printf(line, "%s at line %.0f: %s", text_or(failure, "cause", "?"), number,
                       text_or(failure, "text", ""));
}

static void describe_dead_rank(struct strlist *line, const cJSON *record)
{
    const char *host = json_text(record, "failure.host");
    if (json_get(record, "failure.rank"))
        strlist_printf(line, "rank %.0f%s%s died first", json_number(record, "failure.rank"),
                       host ? " on " : "", host ? host : "");
}

static void describe_hint(struct strlist *line, const cJSON *record)
{
    if (json_text(record, "failure.hint"))
        strlist_add(line, json_text(record, "failure.hint"));
}

static void describe_interval(struct strlist *line, const cJSON *figure, const char *kind)
{
    double low = json_number(figure, "low");
    double high = json_number(figure, "high");
    if (isnan(low) || isnan(high))
        strlist_printf(line, "too little data for an interval %s", kind);
    else
        strlist_printf(line, "95%% interval %s %s to %s (±%.1f%%)", kind, figure_text(low).text,
                       figure_text(high).text, 50 * (high - low) / json_number(figure, "value"));
}

static void describe_speed(struct strlist *line, const cJSON *record)
{
    double value = json_number(record, "steady.value");
    if (isnan(value))
        return;
    bool per_card = text_equal(json_text(record, "steady.scope"), "per_card");
    strlist_printf(line, "%s %s%s%s", figure_text(value).text, text_or(record, "steady.unit", ""),
                   per_card ? " per card" : "", record_failed(record) ? " before the failure" : "");
    describe_interval(line, json_get(record, "steady"), "within this run");
}

static void describe_warmup(struct strlist *line, const cJSON *record)
{
    double warmup = json_number(record, "steady.warmup");
    if (!isnan(warmup))
        strlist_printf(line, "%.0f dropped as warm-up", warmup);
    if (cJSON_IsFalse(json_get(record, "steady.settled")))
        strlist_add(line, "not settled");
}

static bool was_counted(const cJSON *record)
{
    return json_get(record, "steady.steps_per_second") != NULL;
}

static void describe_work(struct strlist *line, double work, const char *kind)
{
    if (work == floor(work))
        strlist_printf(line, "%.0f %s a step", work, kind);
    else if (!isnan(work))
        strlist_printf(line, "%s %s a step", figure_text(work).text, kind);
}

static void describe_count(struct strlist *line, const cJSON *record)
{
    if (!was_counted(record))
        return;
    strlist_printf(line, "%.0f steps", json_number(record, "steady.count"));
    describe_warmup(line, record);
    strlist_printf(line, "%s steps/s", figure_text(json_number(record, "steady.steps_per_second")).text);
    describe_work(line, json_number(record, "work.samples_per_step"), "samples");
    describe_work(line, json_number(record, "work.tokens_per_step"), "tokens");
    if (json_get(record, "slow_rank"))
        strlist_printf(line, "the other ranks wait for rank %.0f", json_number(record, "slow_rank"));
}

static void describe_stalls(struct strlist *line, const cJSON *record)
{
    const cJSON *stalls = json_get(record, "steady.stalls");
    if (!stalls)
        return;
    strlist_printf(line, "one every %.0f %s", json_number(stalls, "period"),
                   was_counted(record) ? "steps" : "readings");
    if (!isnan(json_number(stalls, "seconds")))
        strlist_printf(line, "%.3g s each", json_number(stalls, "seconds"));
    strlist_printf(line, "%.1f%% of the time, included in the speed", 100 * json_number(stalls, "share"));
}

static void describe_time(struct strlist *line, const cJSON *record)
{
    const cJSON *parts = json_get(record, "time");
    for (const cJSON *part = cJSON_IsObject(parts) ? parts->child : NULL; part; part = part->next)
        if (cJSON_GetNumberValue(part) > 0)
            strlist_printf(line, "%.*s %s", (int)strcspn(part->string, "_"), part->string,
                           clock_format_duration(part->valuedouble).text);
}

static void describe_cards(struct strlist *line, const cJSON *record)
{
    double value = json_number(record, "steady.value");
    double cards = json_number(record, "steady.cards");
    const char *unit = text_or(record, "steady.unit", "");
    if (cards > 1 && (text_starts_with(unit, "samples") || text_starts_with(unit, "tokens")))
        strlist_printf(line, "%s %s per card, %s in total on %.0f cards", figure_text(value / cards).text,
                       unit, figure_text(value).text, cards);
}

static void describe_repeats(struct strlist *line, const cJSON *record)
{
    const cJSON *repeat = json_get(record, "repeat");
    if (!(json_number(repeat, "runs") > 1))
        return;
    strlist_printf(line, "%s %s over %.0f runs", figure_text(json_number(repeat, "value")).text,
                   text_or(record, "steady.unit", ""), json_number(repeat, "runs"));
    describe_interval(line, repeat, "between runs");
}

/* TIPC's figure, shown only where it is not the speed. */
static void describe_ips(struct strlist *line, const cJSON *record)
{
    double ips = json_number(record, "ips");
    double steady = json_number(record, "steady.value");
    if (ips > 0 && !(fabs(ips - steady) <= 0.001))
        strlist_printf(line, "%.3f %s (%s)", ips, text_or(record, "speed_unit", ""),
                       text_or(record, "ips_method", "?"));
}

/* Where the probe counted the steps, the speed owes nothing to the log's readings. */
static void describe_readings(struct strlist *line, const cJSON *record)
{
    double count = json_number(record, "readings.count");
    if (!(count > 0) || was_counted(record))
        return;
    strlist_printf(line, "%.0f in %s (format %s)", count, text_or(record, "readings.unit", "?"),
                   text_or(record, "format", "?"));
    describe_warmup(line, record);
}

static void describe_loss(struct strlist *line, const cJSON *record)
{
    double loss = json_number(record, "last_loss");
    double step = json_number(record, "last_step");
    if (!isnan(loss))
        strlist_printf(line, "%.6g", loss);
    /* The log may number epochs, and would then seem to contradict the count. */
    if (!isnan(loss) && !isnan(step) && !was_counted(record))
        strlist_printf(line, "last step %.0f", step);
}

static void describe_target(struct strlist *line, const cJSON *record)
{
    const cJSON *target = json_get(record, "target");
    if (!target)
        return;
    strlist_printf(line, "%s %g", text_or(target, "metric", "?"), json_number(target, "value"));
    if (json_is_true(target, "reached") && !json_get(target, "seconds"))
        strlist_add(line, "reached");
    else if (json_is_true(target, "reached"))
        strlist_printf(line, "reached after %s", clock_format_duration(json_number(target, "seconds")).text);
    else
        strlist_add(line, "not reached");
}

static void describe_metrics(struct strlist *line, const cJSON *record)
{
    const cJSON *metrics = json_get(record, "metrics");
    for (const cJSON *metric = cJSON_IsObject(metrics) ? metrics->child : NULL; metric; metric = metric->next)
        if (cJSON_IsNumber(metric))
            strlist_printf(line, "%s %.6g", metric->string, metric->valuedouble);
}

static void describe_layers(struct strlist *line, const cJSON *record)
{
    const cJSON *layers = json_get(record, "layers");
    const char *slowest = NULL;
    double slowest_ms = 0;
    double forward = 0;
    double backward = 0;
    for (const cJSON *layer = layers ? layers->child : NULL; layer; layer = layer->next) {
        double layer_forward = fmax(json_number(layer, "forward_ms"), 0);
        double layer_backward = fmax(json_number(layer, "backward_ms"), 0);
        forward += layer_forward;
        backward += layer_backward;
        if (layer_forward + layer_backward > slowest_ms) {
            slowest_ms = layer_forward + layer_backward;
            slowest = text_or(layer, "name", "?");
        }
    }
    if (slowest)
        strlist_printf(line, "%d timed, forward %s ms, backward %s ms, slowest %s (%.0f%%)",
                       cJSON_GetArraySize(layers), figure_text(forward).text, figure_text(backward).text,
                       slowest, 100 * slowest_ms / (forward + backward));
}

static void describe_profile(struct strlist *line, const cJSON *record)
{
    const cJSON *phases = json_get(record, "profile.phases");
    double step = json_number(record, "profile.step_ms");
    if (step > 0)
        strlist_printf(line, "%s ms a profiled step", figure_text(step).text);
    for (const cJSON *phase = cJSON_IsObject(phases) ? phases->child : NULL; phase; phase = phase->next)
        if (cJSON_GetNumberValue(phase) >= step / 200)
            strlist_printf(line, "%s %.0f%%", phase->string, 100 * phase->valuedouble / step);
}

static void describe_efficiency(struct strlist *line, const cJSON *record)
{
    const cJSON *efficiency = json_get(record, "efficiency");
    if (json_get(efficiency, "flops_per_step"))
        strlist_printf(line, "%s GFLOP a step",
                       figure_text(json_number(efficiency, "flops_per_step") / 1e9).text);
    if (json_get(efficiency, "tflops_per_card"))
        strlist_printf(line, "%s TFLOP/s a card",
                       figure_text(json_number(efficiency, "tflops_per_card")).text);
    if (json_get(efficiency, "mfu"))
        strlist_printf(line, "MFU %.1f%% of %g", 100 * json_number(efficiency, "mfu"),
                       json_number(efficiency, "peak_tflops"));
}

static void describe_device(struct strlist *line, const cJSON *record)
{
    double count = json_number(record, "device.count");
    if (json_text(record, "device.type"))
        strlist_add(line, json_text(record, "device.type"));
    if (json_text(record, "device.name") && count > 1)
        strlist_printf(line, "%.0f × %s", count, json_text(record, "device.name"));
    else if (json_text(record, "device.name"))
        strlist_add(line, json_text(record, "device.name"));
}

static void describe_resources(struct strlist *line, const cJSON *record)
{
    const cJSON *used = json_get(record, "resources");
    if (json_get(used, "peak_memory_bytes"))
        strlist_printf(line, "%s at the peak", bytes_text(json_number(used, "peak_memory_bytes")).text);
    if (json_get(used, "cpu_cores_used"))
        strlist_printf(line, "%.1f cores", json_number(used, "cpu_cores_used"));
    if (json_get(used, "first_step_seconds"))
        strlist_printf(line, "first step after %s",
                       clock_format_duration(json_number(used, "first_step_seconds")).text);
    if (json_get(used, "data_wait_share"))
        strlist_printf(line, "%.1f%% waiting for data", 100 * json_number(used, "data_wait_share"));
}

static void describe_gpu(struct strlist *line, const cJSON *record)
{
    const cJSON *gpu = json_get(record, "resources.gpu");
    if (json_get(gpu, "utilization_percent"))
        strlist_printf(line, "%.0f%% busy", json_number(gpu, "utilization_percent"));
    if (json_get(gpu, "peak_memory_bytes"))
        strlist_printf(line, "%s at the peak", bytes_text(json_number(gpu, "peak_memory_bytes")).text);
    if (json_get(gpu, "mean_power_watts"))
        strlist_printf(line, "%.0f W", json_number(gpu, "mean_power_watts"));
    if (json_get(gpu, "joules_per_sample"))
        strlist_printf(line, "%s J a sample", figure_text(json_number(gpu, "joules_per_sample")).text);
}

static const struct {
    const char *label;
    enum style style;
    void (*describe)(struct strlist *line, const cJSON *record);
} lines[] = {
    { "failure", STYLE_RED, describe_failure },
    { "rank", STYLE_RED, describe_dead_rank },
    { "no speed", STYLE_YELLOW, describe_missing_speed },
    { "remedy", STYLE_YELLOW, describe_hint },
    { "speed", STYLE_BOLD, describe_speed },
    { "counted", STYLE_DIM, describe_count },
    { "time", STYLE_DIM, describe_time },
    { "cards", STYLE_DIM, describe_cards },
    { "repeats", STYLE_BOLD, describe_repeats },
    { "ips", STYLE_DIM, describe_ips },
    { "readings", STYLE_DIM, describe_readings },
    { "stalls", STYLE_DIM, describe_stalls },
    { "loss", STYLE_DIM, describe_loss },
    { "target", STYLE_DIM, describe_target },
    { "metrics", STYLE_DIM, describe_metrics },
    { "layers", STYLE_DIM, describe_layers },
    { "profile", STYLE_DIM, describe_profile },
    { "flops", STYLE_DIM, describe_efficiency },
    { "device", STYLE_DIM, describe_device },
    { "used", STYLE_DIM, describe_resources },
    { "gpu", STYLE_DIM, describe_gpu },
};

static const char *ending_text(const char *stop_reason)
{
    return text_equal(stop_reason, "precise")      ? "precise enough"
           : text_equal(stop_reason, "time_limit") ? "reached its time limit"
                                                   : stop_reason;
}

static void print_heading(FILE *out, const cJSON *record, const char *log_path)
{
    struct buf heading = { 0 };
    terminal_add_printable(&heading, text_or(record, "name", log_path ? log_path : "log"));
    bool failed = record_failed(record), unmeasured = lacks_only_speed(record);
    fprintf(out, "%s: %s%s%s", buf_text(&heading),
            terminal_style(out, unmeasured ? STYLE_YELLOW
                                : failed   ? STYLE_RED
                                           : STYLE_GREEN),
            unmeasured ? "no speed found"
            : failed   ? "failed"
                       : "ok",
            terminal_style(out, STYLE_PLAIN));
    buf_free(&heading);

    double seconds = json_number(record, "resources.wall_seconds");
    if (!isnan(seconds))
        fprintf(out, " (%s after %s)", ending_text(text_or(record, "stop_reason", "ended")),
                clock_format_duration(seconds).text);
    fputc('\n', out);
}

void summary_print_line(FILE *out, const char *label, const char *text)
{
    struct strlist line = { 0 };
    strlist_add(&line, text);
    print_line(out, label, STYLE_DIM, &line);
}

bool summary_shares_terminal(void)
{
    return isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
}

void summary_print(FILE *out, const cJSON *record, const char *log_path)
{
    print_heading(out, record, log_path);
    struct strlist line = { 0 };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        lines[i].describe(&line, record);
        print_line(out, lines[i].label, lines[i].style, &line);
    }
    const cJSON *warnings = json_get(record, "warnings");
    for (const cJSON *warning = warnings ? warnings->child : NULL; warning; warning = warning->next) {
        if (cJSON_IsString(warning))
            strlist_add(&line, warning->valuestring);
        print_line(out, "warning", STYLE_YELLOW, &line);
    }
    if (log_path && json_text(record, "name"))
        summary_print_line(out, "log", log_path);
}
