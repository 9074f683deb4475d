/* The data of the first screen: a summary of each series. */
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/version.h"
#include "publish/dashboard/parts.h"

enum { TREND_RUNS = 40 };

/* The newest speeds that the gate has used, with repeats as their mean and null for a failure. */
static cJSON *trend_of(const struct gate_result *result)
{
    cJSON *trend = cJSON_CreateArray();
    size_t taken = 0;
    const struct run_row *later = NULL;
    for (size_t i = result->series ? result->series->run_count : 0; i-- > 0 && taken < TREND_RUNS;) {
        const struct run_row *run = &result->series->runs[i];
        if (!run_is_counted(run) || (later && !later->failed && !later->rerun && run->night == later->night))
            continue;
        double speed = series_mean_speed(result->series, run, &result->terms).interval.value;
        speed = isnan(speed) ? gate_speed(result, run).interval.value : speed;
        if (isnan(speed) && !run->failed)
            continue;
        later = run;
        struct buf digits = { 0 };
        page_add_number(&digits, speed);
        cJSON_InsertItemInArray(trend, 0, cJSON_Parse(digits.data));
        buf_free(&digits);
        taken++;
    }
    return trend;
}

static cJSON *summary_of(const struct gate_result *result)
{
    static const struct series never_run = {
        .hardware = "", .branch = "", .base_branch = "", .newest_at = NAN
    };
    const struct series *series = result->series ? result->series : &never_run;
    const struct finding *speed = &result->findings[METRIC_SPEED];
    bool measured = result->verdict != GATE_FAILED && result->verdict != GATE_MISSING;

    cJSON *summary = cJSON_CreateObject();
    json_set_text(summary, "name", result->name);
    json_set_text(summary, "hardware", series->hardware);
    json_set_text(summary, "branch", series->branch);
    json_set_text(summary, "base_branch", series->base_branch);
    json_set_text(summary, "verdict", gate_verdict_name(result->verdict));
    json_set_text(summary, "reason", result->reason ? result->reason : "");
    json_set_text(summary, "blame", blame_names[result->blame]);
    json_set_text(summary, "top_cause", json_text(gate_top_cause(result), "text"));
    json_set_bool(summary, "has_comparison", verdict_has_comparison(result));
    json_set_number(summary, "paired_percent", result->paired ? 100 * result->paired->change : NAN);
    json_set_bool(summary, "by_pair", result->paired && result->decided_by_code);
    json_set_bool(summary, "retired", result->retired);
    json_set_bool(summary, "may_be_worse", gate_may_have_regressed(result));
    json_set_bool(summary, "stale", result->stale);
    json_set_bool(summary, "config_changed", result->config_changed);
    char *unit = xformat("%s%s", speed_unit_name(&result->terms), speed_scope_suffix(&result->terms));
    json_set_text(summary, "unit", unit);
    free(unit);
    json_set_number(summary, "runs", (double)series->run_count);
    json_set_number(summary, "newest_at", floor(series->newest_at));
    json_set_text(summary, "newest_id", result->newest ? result->newest->run_id : NULL);
    json_set_number(summary, "speed", measured ? speed->value : NAN);
    json_set_number(summary, "change_percent", measured ? speed->change_percent : NAN);
    json_set_number(summary, "detectable_percent", measured ? speed->detectable_percent : NAN);
    json_set_text(summary, "speed_verdict", gate_verdict_name(speed->verdict));
    json_set(summary, "trend", trend_of(result));
    return summary;
}

bool overview_write(struct history *history, const struct gate_report *report,
                    const struct dashboard_options *options, struct buf *out, struct error *err)
{
    cJSON *scaling = scaling_groups(history, report, err);
    if (!scaling)
        return false;

    cJSON *overview = cJSON_CreateObject();
    json_set_text(overview, "title", options->title ? options->title : "Training benchmarks");
    json_set_text(overview, "version", PROJECT_VERSION);
    json_set_number(overview, "generated_at", floor(clock_wall()));
    json_set_text(overview, "commit_url", options->commit_url);
    json_set(overview, "scaling", scaling);
    cJSON *series = json_set(overview, "series", cJSON_CreateArray());
    for (size_t i = 0; i < report->count; i++)
        cJSON_AddItemToArray(series, summary_of(&report->results[i]));

    /* With no "<" left, no name can end the script element that holds this. */
    struct buf json = { 0 };
    json_write(&json, overview);
    char *inert = text_replace(json.data, "<", "\\u003c");
    buf_add_text(out, inert);
    free(inert);
    buf_free(&json);
    cJSON_Delete(overview);
    return true;
}
