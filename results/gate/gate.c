#include "results/gate/gate.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "results/gate/parts.h"
#include "stats/levels.h"

/* The allowance of false alarms is divided among the series, but by at least this many. With fewer series,
 * correlation between nights goes unnoticed, and tests over several nights would alarm too often. */
enum { LEAST_SERIES_TESTED = 5 };

/* All metrics but the speed share this part of the allowance of false alarms, which the speed's tests leave
 * unused. It can be small, since their real changes are mostly far larger than their noise. */
static const double share_of_other_metrics = 0.2;

/* `unchanged` promises that a drop of this size would have been seen; or of twice --min-change, if that is
 * more. */
static const double ruled_out_change = 0.05;

/* A drop of more than a quarter (this is its logarithm) is a regression even in a series whose single nights
 * often dip. The other metrics have no such limit, since one cold cache can double a start-up. */
static const double deepest_stray = 0.29;

/* A change on a new host is inconclusive until it has lasted NEW_HOST_NIGHTS, unless it is this many times
 * the difference between the fastest and the slowest known host. */
static const double new_host_spreads = 2;
enum { NEW_HOST_NIGHTS = 3 };

const struct option_row gate_threshold_rows[] = {
    { "min-change", OPTION_FRACTION, offsetof(struct gate_options, min_change), "PERCENT",
      "the least change of speed that matters (default: 1%)", 1e-4, 0.99 },
    { "min-memory-change", OPTION_FRACTION, offsetof(struct gate_options, min_memory_change), "PERCENT",
      "the least growth of peak memory that matters (default: 5%)", 1e-4 },
    { "min-loss-change", OPTION_FRACTION, offsetof(struct gate_options, min_loss_change), "PERCENT",
      "the least rise of the loss that matters (default: 5%)", 1e-4 },
    { "min-time-change", OPTION_FRACTION, offsetof(struct gate_options, min_time_change), "PERCENT",
      "the least rise of start-up time, CPU time or time to a target that matters (default: 10%)", 1e-4 },
    { "false-alarms", OPTION_FRACTION, offsetof(struct gate_options, false_alarms), "PERCENT",
      "the share of quiet nights that may raise any alarm (default: 5%)", 1e-6, 0.5 },
    { NULL },
};

const char *gate_verdict_name(enum gate_verdict verdict)
{
    static const char *const names[] = {
        [GATE_FAILED] = "failed",
        [GATE_MISSING] = "missing",
        [GATE_REGRESSION] = "regression",
        [GATE_IMPROVEMENT] = "improvement",
        [GATE_TOO_FEW] = "too_few",
        [GATE_UNCHANGED] = "unchanged",
        [GATE_INCONCLUSIVE] = "inconclusive",
    };
    return names[verdict];
}

static double given_or(double given, double otherwise)
{
    return given > 0 ? given : otherwise;
}

static struct gate_options with_defaults(struct gate_options options)
{
    options.min_change = given_or(options.min_change, 0.01);
    options.min_memory_change = given_or(options.min_memory_change, 0.05);
    options.min_loss_change = given_or(options.min_loss_change, 0.05);
    options.min_time_change = given_or(options.min_time_change, 0.1);
    options.false_alarms = given_or(options.false_alarms, 0.05);
    return options;
}

/* One metric, across all the series of a report. */
struct metric_pass {
    enum gate_metric metric;
    const struct gate_options *options;
    struct noise_pool pool;
    struct level_rules rules;
};

static double least_change(const struct metric_pass *pass, const struct gate_result *result,
                           const struct track *track)
{
    return metric_least_change(pass->metric, pass->options, result->newest, track->newest);
}

static double change_that_matters(double least_change)
{
    return fmax(-log1p(-ruled_out_change), 2 * least_change);
}

static enum doubt doubt_about(const struct track *track, const struct level_verdict *verdict,
                              double least_change)
{
    if (verdict->state == LEVEL_TOO_FEW || track->accepted == track->count)
        return DOUBT_NONE;
    if (verdict->state == LEVEL_SAME) {
        double matters = change_that_matters(least_change);
        if (verdict->strayed)
            return DOUBT_STRAY;
        if (verdict->detectable <= matters)
            return DOUBT_NONE;
        return verdict->unproven && verdict->norm - verdict->level > matters ? DOUBT_UNPROVEN : DOUBT_NOISE;
    }
    const struct night *onset = &track->nights[verdict->since];
    if (verdict->state == LEVEL_BETTER && onset->bridged != onset[-1].bridged)
        return DOUBT_WORK;
    bool on_new_hosts = track->count - verdict->since < NEW_HOST_NIGHTS &&
                        fabs(verdict->level - verdict->norm) < new_host_spreads * track->host_spread;
    for (size_t night = verdict->since; on_new_hosts && night < track->count; night++)
        on_new_hosts = track->nights[night].new_host;
    return on_new_hosts ? DOUBT_HOST : DOUBT_NONE;
}

/* From the norm to a value of the track. */
static double percent_to(enum gate_metric metric, const struct track *track, double norm, double value)
{
    if (metric == METRIC_SPEED)
        return 100 * expm1(value - norm);
    double baseline = track_figure(track, norm);
    return baseline > 0 ? 100 * (track_figure(track, value) / baseline - 1) : NAN;
}

static struct finding finding_of(enum gate_metric metric, const struct track *track,
                                 const struct level_verdict *verdict, enum doubt doubt)
{
    static const enum gate_verdict verdicts[] = {
        [LEVEL_TOO_FEW] = GATE_TOO_FEW,
        [LEVEL_SAME] = GATE_UNCHANGED,
        [LEVEL_WORSE] = GATE_REGRESSION,
        [LEVEL_BETTER] = GATE_IMPROVEMENT,
    };
    double newest = track->sign * log(track->newest + track->offset), norm = verdict->norm;
    bool changed = !doubt && (verdict->state == LEVEL_WORSE || verdict->state == LEVEL_BETTER);
    return (struct finding){
        .verdict = doubt ? GATE_INCONCLUSIVE : verdicts[verdict->state],
        .doubt = doubt,
        .value = track->newest,
        .baseline = track_figure(track, norm),
        .change_percent = percent_to(metric, track, norm, newest),
        .level_percent = percent_to(metric, track, norm, changed ? verdict->level : newest),
        .noise_percent = 100 * verdict->noise,
        .detectable_percent = isinf(verdict->detectable)
                                  ? NAN
                                  : fabs(percent_to(metric, track, norm, norm - verdict->detectable)),
        .baseline_nights = verdict->norm_nights,
        .may_be_worse =
            doubt > DOUBT_NOISE && newest < norm && (metric == METRIC_SPEED || doubt != DOUBT_UNPROVEN),
    };
}

/* Whether the job was slow tonight although its code is cleared. Its start-up and CPU time are then longer
 * too, and are no regressions of their own. */
static bool is_slow_night(const struct gate_result *result)
{
    return result->decided_by_code && result->blame != BLAME_CODE &&
           result->findings[METRIC_SPEED].change_percent < -100 * ruled_out_change;
}

static void judge_track(const struct metric_pass *pass, struct track *track, struct gate_result *result)
{
    struct level_rules rules = pass->rules;
    rules.least_change = least_change(pass, result, track);
    rules.least_change += track->bridge_error;
    rules.accepted = track->accepted;
    rules.confirmed = track->confirmed;
    if (pass->metric != METRIC_SPEED)
        track_find_points(track, rules.least_change);
    struct level_verdict verdict = level_judge(track->values, track->count, &track->points, &rules);
    struct finding *finding = &result->findings[pass->metric];
    enum doubt doubt = doubt_about(track, &verdict, rules.least_change);
    if (verdict.state == LEVEL_WORSE && pass->metric >= METRIC_STARTUP && is_slow_night(result))
        doubt = DOUBT_MACHINE;
    *finding = finding_of(pass->metric, track, &verdict, doubt);
    if (!result->newest->rerun && doubt != DOUBT_MACHINE &&
        (verdict.is_new || (finding->may_be_worse && verdict.strayed)))
        result->suspect = true;

    /* The speed gives the verdict; the other metrics can only turn it into a regression, or cast doubt on it.
     */
    if (finding->may_be_worse && result->verdict == GATE_UNCHANGED)
        result->verdict = GATE_INCONCLUSIVE;
    if (pass->metric != METRIC_SPEED &&
        (finding->verdict != GATE_REGRESSION || result->verdict == GATE_REGRESSION))
        return;
    bool changed = finding->verdict <= GATE_IMPROVEMENT;
    result->verdict = finding->verdict;
    result->onset.metric = pass->metric;
    result->onset.before = changed ? track->nights[verdict.since - 1].last : NULL;
    result->onset.after = changed ? track->nights[verdict.since].first : NULL;
}

static bool can_be_judged(const struct gate_result *result)
{
    return result->newest && !result->newest->failed && result->verdict != GATE_MISSING;
}

/* The tracks of one series for one metric. Records that other programs wrote may have nothing but an ips, so
 * the speed of a series that has such runs has a second track, of the ips that all its runs share. */
struct tracks {
    struct track main, ips;
};

static bool make_tracks(struct history *history, struct gate_result *result, enum gate_metric metric,
                        struct tracks *tracks, struct error *err)
{
    if (metric != METRIC_SPEED)
        return !can_be_judged(result) || track_for_verdict(history, result, metric, &tracks->main, err);
    track_of_speed(result, SPEED_STEADY, &tracks->main);
    if (track_lacks_runs(result, &tracks->main))
        track_of_speed(result, SPEED_IPS, &tracks->ips);
    return true;
}

static bool has_newest_night(const struct gate_result *result, const struct track *track)
{
    return track->count && track->nights[track->count - 1].last == result->newest;
}

/* A speed may be judged both as `steady` and as `ips`. The verdict with the greater weight is reported. */
enum weight { WEIGHT_NONE, WEIGHT_QUIET, WEIGHT_DOUBT, WEIGHT_IMPROVEMENT, WEIGHT_REGRESSION };

static enum weight judge_by_method(const struct metric_pass *pass, struct track *track,
                                   struct gate_result *result)
{
    result->terms = track->terms;
    if (!track->count || !can_be_judged(result))
        return track->count ? WEIGHT_QUIET : WEIGHT_NONE;
    struct gate_result judged = *result;
    judge_track(pass, track, &judged);
    /* A newer run that lacks this speed cannot show that a regression in it is over. */
    if (!has_newest_night(result, track) && judged.verdict != GATE_REGRESSION)
        return WEIGHT_NONE;
    *result = judged;
    if (result->verdict <= GATE_IMPROVEMENT)
        return result->verdict == GATE_REGRESSION ? WEIGHT_REGRESSION : WEIGHT_IMPROVEMENT;
    return gate_may_have_regressed(result) ? WEIGHT_DOUBT : WEIGHT_QUIET;
}

/* Whether the track has a norm from before the run, and so would itself show a change that begins there. */
static bool has_norm_before(const struct track *track, const struct run_row *run)
{
    return track->count > LEVEL_LEAST_NIGHTS &&
           track->nights[LEVEL_LEAST_NIGHTS - 1].last->started_at < run->started_at;
}

/* Judges the steady speed, and the ips too if some runs have nothing else. The ips counts only where the
 * steady speed has too few nights to show the same change. */
static bool judge_speed(struct history *history, const struct metric_pass *pass, struct tracks *tracks,
                        struct gate_result *result, struct error *err)
{
    struct track *track = &tracks->main;
    struct gate_result by_ips = *result;
    enum weight weight = judge_by_method(pass, track, result);
    enum weight ips_weight = judge_by_method(pass, &tracks->ips, &by_ips);
    if (ips_weight > WEIGHT_QUIET && has_newest_night(result, track) &&
        has_norm_before(track, by_ips.onset.after ? by_ips.onset.after : result->newest))
        ips_weight = WEIGHT_NONE;
    /* If neither shows a change, the steady speed is reported once it has a norm and covers half of the
     * nights. */
    size_t covered = result->verdict == GATE_TOO_FEW ? track->count : 2 * track->count;
    bool ips_shows_more = tracks->ips.count > covered && tracks->ips.points.count >= track->points.count;
    if (ips_weight > weight || (ips_weight == weight && (ips_shows_more || !track->terms.unit))) {
        *result = by_ips;
        track = &tracks->ips;
    }
    result->bridged = track->bridged;
    track->bridged = NULL;
    result->hosts_differ = track->host_spread > 0;
    struct track own = { 0 };
    if (result->base)
        track_own_speed(result, &own);
    bool ok = explain_changes(history, result->base ? &own : track, result, err);
    track_free(&own);
    return ok;
}

static bool judge_metric(struct history *history, const struct gate_options *options, enum gate_metric metric,
                         struct gate_report *report, struct error *err)
{
    struct metric_pass pass = { .metric = metric, .options = options };
    struct tracks *tracks = xcalloc(report->count + 1, sizeof *tracks);
    double tested = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        ok = !result->series || make_tracks(history, result, metric, &tracks[i], err);
        const struct track *track =
            tracks[i].main.count > LEVEL_LEAST_NIGHTS ? &tracks[i].main : &tracks[i].ips;
        if (track->count > LEVEL_LEAST_NIGHTS && can_be_judged(result) && !result->retired) {
            noise_pool_add(&pass.pool, track->values, track->count, least_change(&pass, result, track));
            tested++;
        }
    }
    double share = metric == METRIC_SPEED ? 1 : share_of_other_metrics / (METRIC_COUNT - 1);
    pass.rules = (struct level_rules){
        .false_alarms = share * options->false_alarms / fmax(tested, LEAST_SERIES_TESTED),
        .first_night_false_alarms = share * options->false_alarms / fmax(tested, 1),
        .pool = &pass.pool,
        .common = noise_pool_common(&pass.pool),
        .stray_share = options->false_alarms / 2, /* the other half is for plain noise */
        .deepest_stray = metric == METRIC_SPEED ? deepest_stray : INFINITY,
    };

    for (size_t i = 0; i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        if (ok && result->series && metric == METRIC_SPEED)
            ok = judge_speed(history, &pass, &tracks[i], result, err) &&
                 (!can_be_judged(result) ||
                  blame_speed(history, change_that_matters(-log1p(-options->min_change)), result, err));
        else if (ok && result->series && tracks[i].main.count)
            judge_track(&pass, &tracks[i].main, result);
        track_free(&tracks[i].main);
        track_free(&tracks[i].ips);
    }
    free(tracks);
    noise_pool_free(&pass.pool);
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

bool gate_judge_list(struct history *history, struct series_list series, const struct gate_options *given,
                     struct gate_report *report, struct error *err)
{
    *report = (struct gate_report){ .series = series };
    struct gate_options options = with_defaults(*given);
    bool ok = selection_fill(history, &options, report, err);
    for (size_t metric = 0; ok && metric < METRIC_COUNT; metric++)
        ok = judge_metric(history, &options, metric, report, err);
    for (size_t i = 0; ok && i < report->count; i++) {
        struct profile_pair profiles = { 0 };
        ok = conclude(history, &report->results[i], err) &&
             (options.without_causes || gate_find_causes(history, &report->results[i], &profiles, err));
        profile_pair_free(&profiles);
        report->totals[report->results[i].verdict] += !report->results[i].retired;
    }
    if (ok && report->count)
        qsort(report->results, report->count, sizeof *report->results, compare_results);
    return ok;
}

bool gate_judge(struct history *history, const struct gate_options *options, struct gate_report *report,
                struct error *err)
{
    *report = (struct gate_report){ 0 };
    return history_list_series(history, NULL, &report->series, err) &&
           gate_judge_list(history, report->series, options, report, err);
}

void gate_report_free(struct gate_report *report)
{
    for (size_t i = 0; i < report->count; i++) {
        struct gate_result *result = &report->results[i];
        for (size_t c = 0; c < result->change_count; c++)
            strlist_free(&result->changes[c].environment);
        free(result->changes);
        free(result->reason);
        free(result->bridged);
        strlist_free(&result->notes);
        strlist_free(&result->changed_with_speed);
        pair_list_free(&result->pairs);
        cJSON_Delete(result->causes.list);
        strlist_free(&result->causes.other_changes);
        strlist_free(&result->onset.environment);
    }
    free(report->results);
    series_list_free(&report->series);
    strlist_free(&report->unknown_names);
    *report = (struct gate_report){ 0 };
}

int gate_exit_code(const struct gate_report *report)
{
    if (report->totals[GATE_FAILED] || report->totals[GATE_MISSING])
        return EXIT_RUN_FAILED;
    return report->totals[GATE_REGRESSION] ? EXIT_REGRESSION : EXIT_OK;
}
