/* The words of a result: its reason, its notes, and what changed around it. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "results/gate/parts.h"
#include "results/summary.h"
#include "stats/describe.h"
#include "stats/levels.h"

bool explain_changes(struct history *history, const struct track *speeds, struct gate_result *result,
                     struct error *err)
{
    const struct change_points *points = &speeds->points;
    for (size_t p = 0; p < points->count; p++) {
        size_t from = p ? points->starts[p - 1] : 0, at = points->starts[p];
        size_t to = p + 1 < points->count ? points->starts[p + 1] : speeds->count;
        double before = stats_median(speeds->values + from, at - from),
               after = stats_median(speeds->values + at, to - at);
        const struct run_row *previous = speeds->nights[at - 1].last, *first = speeds->nights[at].first;
        struct level_change *change = ARRAY_PUSH(result->changes, result->change_count);
        *change = (struct level_change){
            .position = (size_t)(first - result->series->runs),
            .previous = (size_t)(previous - result->series->runs),
            .before = track_figure(speeds, before),
            .after = track_figure(speeds, after),
            .change_percent = 100 * expm1(after - before),
        };
        if (!differences_between(history, previous, first, &change->environment, err))
            return false;
    }
    return true;
}

static void add_length(struct buf *out, const struct gate_result *result)
{
    const struct finding *length = &result->findings[METRIC_LENGTH];
    buf_printf(out, "the run ended early, after %.0f %s of the usual %.0f", length->value,
               result->newest->work_is_counted ? "samples" : "steps", length->baseline);
}

static void add_finding(struct buf *out, const struct gate_result *result, enum gate_metric metric)
{
    const struct finding *finding = &result->findings[metric];
    double size = fabs(finding->level_percent);
    const char *unit = speed_unit_name(&result->terms);
    if (metric == METRIC_SPEED)
        buf_printf(out, "%.1f%% %s than %s%s%s%s", size, finding->level_percent < 0 ? "slower" : "faster",
                   figure_text(finding->baseline).text, *unit ? " " : "", unit,
                   speed_scope_suffix(&result->terms));
    else if (metric == METRIC_LENGTH)
        add_length(out, result);
    else if (metric == METRIC_MEMORY_GROWTH)
        buf_printf(out, "memory grows by %s a step, against %s", bytes_text(finding->value).text,
                   bytes_text(finding->baseline).text);
    else if (metric == METRIC_LOSS)
        buf_printf(out, "the loss at step %.0f is %.1f%% above %s", result->loss_step, size,
                   figure_text(finding->baseline).text);
    else if (metric == METRIC_TARGET && result->newest->target_missed)
        buf_printf(out, "the target %s was not reached in %s s, against %s s", result->newest->target,
                   figure_text(finding->value).text, figure_text(finding->baseline).text);
    else if (metric == METRIC_STARTUP || metric == METRIC_TARGET)
        buf_printf(out, "the %s takes %.1f%% longer than %s s",
                   metric == METRIC_STARTUP ? "start-up" : "training to the target", size,
                   figure_text(finding->baseline).text);
    else if (metric == METRIC_CPU)
        buf_printf(out, "%.1f%% more CPU time for the same work than %s ms", size,
                   figure_text(1000 * finding->baseline).text);
    else
        buf_printf(out, "%.1f%% more %smemory than %s", size, metric == METRIC_GPU_MEMORY ? "GPU " : "",
                   bytes_text(finding->baseline).text);
}

static void add_change(struct buf *out, const struct gate_result *result)
{
    for (size_t m = 0; m < METRIC_COUNT; m++) {
        if (result->findings[m].verdict == result->verdict &&
            (m == METRIC_SPEED || result->verdict == GATE_REGRESSION)) {
            buf_add_text(out, out->length ? ", and " : "");
            add_finding(out, result, m);
        }
    }
    const struct run_row *before = result->onset.before, *after = result->onset.after;
    if (result->base)
        buf_printf(out, " on %s", result->base->branch);
    else
        buf_printf(out, ", since %.10s", clock_format_iso(after->started_at).text);
    if (*before->commit && text_equal(before->commit, after->commit))
        buf_printf(out, ", with no change of commit (%.10s)", after->commit);
    else if (*before->commit && *after->commit)
        buf_printf(out, ", in %.10s..%.10s", before->commit, after->commit);
    const struct finding *speed = &result->findings[METRIC_SPEED];
    if (result->onset.metric == METRIC_SPEED &&
        round(10 * speed->change_percent) != round(10 * speed->level_percent))
        buf_printf(out, "; the newest run is at %+.1f%%", speed->change_percent);
    if (result->newest->rerun && result->verdict == GATE_REGRESSION)
        buf_add_text(out, "; a rerun confirmed it");
}

static bool add_failure(struct history *history, const struct gate_result *result, struct buf *out,
                        struct error *err)
{
    cJSON *record = history_load_record(history, result->newest->key, err);
    if (!record)
        return false;
    const char *cause = json_text(record, "failure.cause"), *text = json_text(record, "failure.text");
    size_t in_a_row = 0;
    for (size_t i = (size_t)(result->newest - result->series->runs) + 1; i-- > 0;) {
        if (run_is_counted(&result->series->runs[i]) && !result->series->runs[i].failed)
            break;
        in_a_row += run_is_counted(&result->series->runs[i]);
    }
    if (in_a_row > 1)
        buf_printf(out, "%zu runs in a row failed", in_a_row);
    else
        buf_add_text(out, "the run failed");
    if (cause)
        buf_printf(out, " (%s)", cause);
    if (text && *text)
        buf_printf(out, ": %s", text);
    cJSON_Delete(record);
    return true;
}

bool gate_may_have_regressed(const struct gate_result *result)
{
    bool worse = false;
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        worse = worse || result->findings[metric].may_be_worse;
    return worse && !result->retired && result->verdict > GATE_IMPROVEMENT;
}

const char *gate_why_passed_over(const struct run_row *run)
{
    return run->altered                      ? "was altered by --set"
           : run->trial == TRIAL_UNCOMMITTED ? "had uncommitted changes"
                                             : "was of an older commit";
}

static void add_detectable(struct buf *out, const struct finding *speed)
{
    buf_printf(out, "%+.1f%% against a norm of %zu night%s with %.1f%% noise", speed->change_percent,
               speed->baseline_nights, speed->baseline_nights == 1 ? "" : "s", speed->noise_percent);
    if (isnan(speed->detectable_percent))
        buf_add_text(out, "; one night could hide a drop of any size");
    else
        buf_printf(out, "; %sa drop of %.1f%% would have been seen", speed->doubt ? "only " : "",
                   speed->detectable_percent);
}

/* Says why the result is inconclusive: for the first metric that may be worse, else for the speed. */
static void add_doubt(struct buf *out, const struct gate_result *result)
{
    static const char *const doubts[] = {
        [DOUBT_STRAY] = "single nights have been as far off before; a rerun or the next night will tell",
        [DOUBT_MACHINE] = "the whole night was slow",
        [DOUBT_HOST] = "the hosts differ, and too few nights have run on this one",
        [DOUBT_WORK] = "the work of a step was not counted on both sides of the change, and may have shrunk",
    };
    enum gate_metric metric = METRIC_SPEED;
    for (size_t m = METRIC_COUNT; m-- > 0;)
        metric = result->findings[m].may_be_worse ? m : metric;
    enum doubt doubt = result->findings[metric].doubt;
    if (doubt <= DOUBT_UNPROVEN) {
        buf_add_text(out, doubt == DOUBT_UNPROVEN ? "it looks slower, but that is not proven: " : "");
        add_detectable(out, &result->findings[METRIC_SPEED]);
        return;
    }
    add_finding(out, result, metric);
    buf_printf(out, ", but %s", doubts[doubt]);
}

static void add_no_change(struct buf *out, const struct gate_result *result)
{
    if (!result->newest && result->passed_over)
        buf_printf(out, "no run can be judged: the newest %s", gate_why_passed_over(result->passed_over));
    else if (!result->newest)
        buf_add_text(out, "every run is ignored, altered or interrupted");
    else if (result->verdict == GATE_TOO_FEW && !gate_may_have_regressed(result))
        buf_printf(out, "a norm takes %d earlier nights, and there are %zu", LEVEL_LEAST_NIGHTS,
                   result->findings[METRIC_SPEED].baseline_nights);
    else if (result->newest->accepted)
        buf_printf(out, "accepted: %s", result->newest->accepted);
    else
        add_doubt(out, result);
}

static void note_config(struct gate_result *result)
{
    const struct run_row *before = result->onset.before, *newest = result->newest;
    const struct series *series = result->base ? result->base : result->series;
    for (size_t i = series->run_count; !before && i-- > 0;) {
        const struct run_row *run = &series->runs[i];
        if (run != newest && run_is_counted(run) &&
            (!*run->session || !text_equal(run->session, newest->session)))
            before = run;
    }
    result->config_changed = before && *before->config_hash && *newest->config_hash &&
                             !text_equal(before->config_hash, newest->config_hash);
    if (result->config_changed)
        strlist_printf(&result->notes, "the config changed: config_hash was %.12s and is %.12s",
                       before->config_hash, newest->config_hash);
}

static void note_unlike_speeds(struct gate_result *result)
{
    const struct series *series = result->series;
    const struct speed *terms = &result->terms;
    size_t left_out = 0;
    for (const struct run_row *run = series->runs; run < series->runs + series->run_count; run++)
        left_out += run_is_counted(run) && speed_by_method(&run->speeds, terms->method).unit &&
                    !gate_speed(result, run).unit;
    if (left_out)
        strlist_printf(&result->notes, "runs left out for having no speed in %s%s: %zu",
                       speed_unit_name(terms), speed_scope_suffix(terms), left_out);

    struct speed newest = speed_by_method(&result->newest->speeds, terms->method);
    if (!newest.unit && result->findings[METRIC_SPEED].verdict == GATE_REGRESSION)
        strlist_add(&result->notes, "the newest run has only an ips, so the verdict is on an earlier one");
    if (newest.unit && newest.counted == terms->counted && newest.scope != terms->scope &&
        isnan(newest.cards))
        strlist_printf(&result->notes,
                       "its speed is per card, and is taken times the %.0f cards of earlier runs",
                       terms->cards);
}

static void note_measuring(struct gate_result *result)
{
    const struct series *series = result->series;
    size_t bridged = 0, misdated = 0;
    for (size_t i = 0; i < series->run_count; i++) {
        misdated += series->runs[i].misdated && run_is_counted(&series->runs[i]);
        /* Only recent runs are worth a note. */
        bridged += result->bridged && result->bridged[i] > 0 && run_is_counted(&series->runs[i]) &&
                   series->runs[i].night + LEVEL_LEAST_NIGHTS >= result->newest->night;
    }
    if (bridged)
        strlist_printf(&result->notes,
                       "some runs were measured in another way, and are converted to %s%s by what they share "
                       "with the others",
                       result->terms.counted ? "the probe's " : "", speed_unit_name(&result->terms));
    if (misdated)
        strlist_printf(&result->notes,
                       "runs dated in the future, and taken in the order in which they were stored: %zu",
                       misdated);
    if (result->hosts_differ && result->verdict <= GATE_INCONCLUSIVE)
        strlist_printf(&result->notes, "the hosts differ in speed; the norm is that of %s",
                       result->newest->host);
}

static void note_passed_over(struct gate_result *result)
{
    struct speed norm = result->terms;
    norm.interval = (struct interval){ result->findings[METRIC_SPEED].baseline, NAN, NAN };
    double change =
        100 * (speed_ratio(series_mean_speed(result->series, result->passed_over, &norm), norm).value - 1);
    struct buf note = { 0 };
    buf_printf(&note, "the newest run %s, so the verdict is on an earlier one",
               gate_why_passed_over(result->passed_over));
    if (result->passed_over->failed)
        buf_add_text(&note, "; the newest failed");
    else if (!isnan(change))
        buf_printf(&note, "; the %s run is %+.1f%% from the norm",
                   result->passed_over->altered ? "altered" : "newest", change);
    strlist_add_owned(&result->notes, buf_take(&note));
}

bool explain_verdict(struct history *history, struct gate_result *result, struct error *err)
{
    struct buf reason = { 0 };
    bool ok = true;
    if (result->verdict == GATE_FAILED) {
        ok = add_failure(history, result, &reason, err);
    } else if (result->onset.after) {
        if (result->blame != BLAME_CODE)
            add_change(&reason, result);
    } else if (!result->decided_by_code) {
        add_no_change(&reason, result);
    }
    if (result->verdict != GATE_FAILED)
        blame_explain(result, &reason);
    result->reason = buf_take(&reason);
    if (result->newest) {
        note_config(result);
        note_unlike_speeds(result);
        note_measuring(result);
    }
    if (result->newest && result->passed_over)
        note_passed_over(result);
    return ok;
}
