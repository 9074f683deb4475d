#include "results/gate/gate.h"

#include <math.h>
#include <string.h>

#include "base/exit_code.h"
#include "base/memory.h"
#include "results/gate/explain.h"
#include "results/gate/selection.h"
#include "stats/levels.h"

/* With few series, the whole allowance of false alarms would be spent on little gain in reach. */
enum { LEAST_SERIES_TESTED = 5 };

/* Memory and loss mostly change by far more than their noise, so the speed gets most of the allowance. */
static const double share_of_other_metrics = 0.05;

/* What an interpreter's start-up alone can vary by. */
static const double least_memory_bytes = 16e6;

const struct option_row gate_threshold_rows[] = {
    { "min-change", OPTION_FRACTION, offsetof(struct gate_options, min_change), "PERCENT",
      "the least change of speed that matters (default: 1%)", 1e-4, 0.99 },
    { "min-memory-change", OPTION_FRACTION, offsetof(struct gate_options, min_memory_change), "PERCENT",
      "the least growth of peak memory that matters (default: 5%)", 1e-4 },
    { "min-loss-change", OPTION_FRACTION, offsetof(struct gate_options, min_loss_change), "PERCENT",
      "the least rise of the loss that matters (default: 5%)", 1e-4 },
    { "false-alarms", OPTION_FRACTION, offsetof(struct gate_options, false_alarms), "PERCENT",
      "the share of quiet nights that may raise any alarm (default: 5%)", 1e-6, 0.5 },
    { NULL },
};

const char *gate_verdict_name(enum gate_verdict verdict)
{
    static const char *const names[] = {
        [GATE_FAILED] = "failed",           [GATE_MISSING] = "missing", [GATE_REGRESSION] = "regression",
        [GATE_IMPROVEMENT] = "improvement", [GATE_TOO_FEW] = "too_few", [GATE_UNCHANGED] = "unchanged",
    };
    return names[verdict];
}

const char *gate_metric_name(enum gate_metric metric)
{
    static const char *const names[] = {
        [METRIC_SPEED] = "speed",
        [METRIC_MEMORY] = "memory",
        [METRIC_GPU_MEMORY] = "gpu_memory",
        [METRIC_LOSS] = "loss",
    };
    return names[metric];
}

static double given_or(double given, double otherwise)
{
    return given > 0 ? given : otherwise;
}

/* As a difference of logarithms. */
static double least_change(const struct gate_options *options, enum gate_metric metric,
                           const struct track *track)
{
    if (metric == METRIC_SPEED)
        return -log1p(-given_or(options->min_change, 0.01));
    if (metric == METRIC_LOSS)
        return log1p(given_or(options->min_loss_change, 0.05));
    double floor = -log1p(-fmin(least_memory_bytes / track->newest, 0.99));
    return fmax(log1p(given_or(options->min_memory_change, 0.05)), floor);
}

/* One metric, across all the series of a report. */
struct survey {
    enum gate_metric metric;
    const struct gate_options *options;
    struct noise_pool pool;
    struct level_rules rules;
};

/* One night that is like earlier dips. No history of dips excuses a deep one. */
static bool is_doubtful(const struct survey *survey, const struct gate_result *result,
                        const struct track *track, const struct level_verdict *verdict)
{
    double depth = verdict->norm - verdict->level;
    return verdict->since + 1 == track->count && !result->newest->rerun && !result->base &&
           fabs(depth) < level_deep_change &&
           noise_pool_often_dips(&survey->pool, depth / verdict->noise,
                                 given_or(survey->options->false_alarms, 0.05) / 2);
}

static void record_finding(struct gate_result *result, enum gate_metric metric, const struct track *track,
                           const struct level_verdict *verdict)
{
    static const enum gate_verdict verdicts[] = {
        [LEVEL_TOO_FEW] = GATE_TOO_FEW,
        [LEVEL_SAME] = GATE_UNCHANGED,
        [LEVEL_WORSE] = GATE_REGRESSION,
        [LEVEL_BETTER] = GATE_IMPROVEMENT,
    };
    struct finding *finding = &result->findings[metric];
    *finding = (struct finding){
        .verdict = verdicts[verdict->state],
        .value = track->newest,
        .baseline = track_figure(track, verdict->norm),
        .change_percent = 100 * expm1((metric == METRIC_SPEED ? 1 : -1) * (verdict->level - verdict->norm)),
        .noise_percent = 100 * verdict->noise,
        .baseline_nights = verdict->norm_nights,
    };
    bool changed = verdict->state == LEVEL_WORSE || verdict->state == LEVEL_BETTER;

    /* The speed gives the verdict; the other metrics can only turn it into a regression. */
    if (metric != METRIC_SPEED && (verdict->state != LEVEL_WORSE || result->verdict == GATE_REGRESSION))
        return;
    result->verdict = finding->verdict;
    result->onset.metric = metric;
    result->onset.before = changed ? track->nights[verdict->since - 1].last : NULL;
    result->onset.after = changed ? track->nights[verdict->since].first : NULL;
}

static void judge_track(const struct survey *survey, const struct track *track, struct gate_result *result)
{
    struct level_rules rules = survey->rules;
    rules.least_change = least_change(survey->options, survey->metric, track);
    rules.accepted = track->accepted;
    struct level_verdict verdict = level_judge(track->values, track->count, &track->points, &rules);

    if (verdict.state == LEVEL_WORSE && !result->newest->rerun &&
        level_judge(track->values, track->count - 1, &track->points, &rules).state != LEVEL_WORSE)
        result->suspect = true;
    bool worse = verdict.state == LEVEL_WORSE;
    bool doubtful = (worse || verdict.state == LEVEL_BETTER) && is_doubtful(survey, result, track, &verdict);
    if (doubtful)
        verdict.state = LEVEL_SAME;
    record_finding(result, survey->metric, track, &verdict);
    result->findings[survey->metric].doubtful = doubtful && worse;
}

static bool can_be_judged(const struct gate_result *result)
{
    return result->newest && !result->newest->failed && result->verdict != GATE_MISSING;
}

/* For a series whose own speeds are not the track of its verdict. */
static bool find_own_changes(struct history *history, struct gate_result *result, struct error *err)
{
    struct track speeds;
    track_own_speed(result, &speeds);
    bool ok = explain_changes(history, &speeds, result, err);
    track_free(&speeds);
    return ok;
}

static bool judge_metric(struct history *history, const struct gate_options *options, enum gate_metric metric,
                         struct gate_report *report, struct error *err)
{
    struct survey survey = { .metric = metric, .options = options };
    struct track *tracks = xcalloc(report->count + 1, sizeof *tracks);
    double tested = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        ok = !can_be_judged(result) || track_for_verdict(history, result, metric, &tracks[i], err);
        if (tracks[i].count > LEVEL_LEAST_NIGHTS && !result->retired) {
            noise_pool_add(&survey.pool, tracks[i].values, tracks[i].count,
                           least_change(options, metric, &tracks[i]));
            tested++;
        }
    }
    survey.rules.common = noise_pool_common(&survey.pool);
    survey.rules.false_alarms = given_or(options->false_alarms, 0.05) / fmax(tested, LEAST_SERIES_TESTED) *
                                (metric == METRIC_SPEED ? 1 : share_of_other_metrics);

    for (size_t i = 0; i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        if (ok && result->series && tracks[i].count)
            judge_track(&survey, &tracks[i], result);
        if (ok && metric == METRIC_SPEED && result->series)
            ok = tracks[i].count && !result->base ? explain_changes(history, &tracks[i], result, err)
                                                  : find_own_changes(history, result, err);
        track_free(&tracks[i]);
    }
    free(tracks);
    noise_pool_free(&survey.pool);
    return ok;
}

static bool conclude(struct history *history, struct gate_result *result, struct error *err)
{
    if (result->verdict == GATE_MISSING)
        return true;
    const struct run_row *newest = result->newest;
    if (newest && newest->failed)
        result->verdict = GATE_FAILED;
    if (newest && newest->accepted && (newest->failed || result->stale)) {
        result->retired = true;
        strlist_printf(&result->notes, "retired until it runs again: %s", newest->accepted);
    }
    if (result->replaced && result->verdict > GATE_REGRESSION)
        result->retired = true;
    else if ((result->replaced || result->stale) && !result->retired)
        strlist_add(&result->notes, "if it will not run here again, 'history accept' retires it");
    return explain_verdict(history, result, err);
}

static int compare_results(const void *left_result, const void *right_result)
{
    const struct gate_result *left = left_result, *right = right_result;
    if (left->retired != right->retired)
        return left->retired - right->retired;
    if (left->verdict != right->verdict)
        return (int)left->verdict - (int)right->verdict;
    int by_name = strcmp(left->name, right->name);
    return by_name ? by_name : (left->series > right->series) - (left->series < right->series);
}

bool gate_judge(struct history *history, const struct gate_options *options, struct gate_report *report,
                struct error *err)
{
    *report = (struct gate_report){ 0 };
    bool ok = selection_fill(history, options, report, err);
    for (size_t i = 0; ok && i < report->count; i++)
        if (report->results[i].series)
            track_choose_speed(&report->results[i]);
    for (size_t metric = 0; ok && metric < METRIC_COUNT; metric++)
        ok = judge_metric(history, options, metric, report, err);
    for (size_t i = 0; ok && i < report->count; i++) {
        ok = conclude(history, &report->results[i], err);
        report->totals[report->results[i].verdict] += !report->results[i].retired;
    }
    if (ok && report->count)
        qsort(report->results, report->count, sizeof *report->results, compare_results);
    return ok;
}

void gate_report_free(struct gate_report *report)
{
    for (size_t i = 0; i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        for (size_t c = 0; c < result->change_count; c++)
            strlist_free(&result->changes[c].environment);
        free(result->changes);
        free(result->reason);
        strlist_free(&result->notes);
        strlist_free(&result->onset.environment);
    }
    free(report->results);
    series_list_free(&report->series);
    strlist_free(&report->unknown_names);
    *report = (struct gate_report){ 0 };
}

bool gate_may_have_regressed(const struct gate_result *result)
{
    bool worse = result->verdict == GATE_TOO_FEW && result->findings[METRIC_SPEED].change_percent < 0;
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        worse = worse || result->findings[metric].doubtful;
    return worse && !result->retired && result->verdict > GATE_IMPROVEMENT;
}

int gate_exit_code(const struct gate_report *report)
{
    if (report->totals[GATE_FAILED] || report->totals[GATE_MISSING])
        return EXIT_RUN_FAILED;
    return report->totals[GATE_REGRESSION] ? EXIT_REGRESSION : EXIT_OK;
}
