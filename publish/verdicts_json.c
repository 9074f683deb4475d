/* The fields of `check --json` (docs/gate.md). They are a public format. */
#include <math.h>

#include "base/clock.h"
#include "publish/verdicts.h"

static void set_percent(cJSON *object, const char *key, double percent)
{
    json_set_number(object, key, round(percent * 1000) / 1000 + 0.0); /* adding 0 turns -0 into 0 */
}

static void set_range(cJSON *object, const struct run_row *before, const struct run_row *after,
                      const struct strlist *environment)
{
    json_set_text(object, "run_id", after->run_id);
    json_set_text(object, "started_at", clock_format_iso(after->started_at).text);
    json_set_text(object, "commit_before", known_text(before->commit));
    json_set_text(object, "commit_after", known_text(after->commit));
    json_set(object, "environment", json_from_strlist(environment));
}

static cJSON *finding_to_json(const struct finding *finding)
{
    if (isnan(finding->value))
        return NULL;
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, "verdict", gate_verdict_name(finding->verdict));
    json_set_number(object, "value", finding->value);
    json_set_number(object, "baseline", finding->baseline);
    set_percent(object, "change_percent", finding->change_percent);
    set_percent(object, "noise_percent", finding->noise_percent);
    set_percent(object, "detectable_percent", finding->detectable_percent);
    json_set_number(object, "baseline_nights", (double)finding->baseline_nights);
    return object;
}

static void set_changes(cJSON *object, const struct gate_result *result)
{
    cJSON *positions = json_set(object, "change_points", cJSON_CreateArray());
    cJSON *changes = json_set(object, "changes", cJSON_CreateArray());
    for (size_t i = 0; i < result->change_count; i++) {
        const struct level_change *change = &result->changes[i];
        const struct run_row *runs = result->series->runs;
        cJSON *entry = cJSON_CreateObject();
        json_set_number(entry, "position", (double)change->position);
        json_set_number(entry, "before", change->before);
        json_set_number(entry, "after", change->after);
        set_percent(entry, "change_percent", change->change_percent);
        set_range(entry, &runs[change->previous], &runs[change->position], &change->environment);
        cJSON_AddItemToArray(changes, entry);
        cJSON_AddItemToArray(positions, cJSON_CreateNumber((double)change->position));
    }
}

cJSON *verdict_to_json(const struct gate_result *result)
{
    const struct series *series = result->series;
    cJSON *object = cJSON_CreateObject();
    json_set_text(object, "name", result->name);
    json_set_text(object, "verdict", gate_verdict_name(result->verdict));
    set_percent(object, "change_percent", result->findings[METRIC_SPEED].level_percent);
    set_percent(object, "detectable_percent", result->findings[METRIC_SPEED].detectable_percent);
    json_set_text(object, "reason", result->reason);
    json_set_text(object, "blame", blame_names[result->blame]);
    cJSON *paired = json_set(object, "paired", result->paired ? cJSON_CreateObject() : NULL);
    if (result->paired) {
        json_set_text(paired, "commit", result->paired->old_commit);
        set_percent(paired, "change_percent", 100 * result->paired->change);
        set_percent(paired, "low", 100 * result->paired->low);
        set_percent(paired, "high", 100 * result->paired->high);
    }
    const struct gate_causes *causes = &result->causes;
    json_set(object, "causes", causes->list ? cJSON_Duplicate(causes->list, true) : cJSON_CreateArray());
    json_set_text(object, "causes_from", cause_source_names[causes->source]);
    json_set_rounded(object, "unexplained_share", causes->unexplained_share, 3);
    json_set_text(object, "hardware", known_text(series ? series->hardware : NULL));
    json_set_text(object, "branch", known_text(series ? series->branch : NULL));
    json_set_text(object, "base_branch", known_text(result->base ? result->base->branch : NULL));
    json_set_number(object, "runs", series ? (double)series->run_count : 0);
    json_set_text(object, "run_id", result->newest ? result->newest->run_id : NULL);
    json_set_text(object, "field", result->terms.method == SPEED_IPS ? "ips" : "steady.value");
    json_set_text(object, "unit", known_text(speed_unit_name(&result->terms)));
    json_set_bool(object, "per_card", *speed_scope_suffix(&result->terms));
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        json_set(object, gate_metric_name(metric), finding_to_json(&result->findings[metric]));
    if (json_get(object, "loss"))
        json_set_number(json_get(object, "loss"), "step", result->loss_step);

    json_set(object, "since", NULL);
    if (result->onset.after) {
        cJSON *since = json_child(object, "since");
        json_set_text(since, "metric", gate_metric_name(result->onset.metric));
        json_set_number(since, "position", (double)(result->onset.after - series->runs));
        set_range(since, result->onset.before, result->onset.after, &result->onset.environment);
    }
    json_set_bool(object, "suspect", result->suspect);
    json_set_bool(object, "config_changed", result->config_changed);
    json_set_bool(object, "stale", result->stale);
    json_set_bool(object, "retired", result->retired);
    json_set(object, "notes", json_from_strlist(&result->notes));
    set_changes(object, result);
    return object;
}
