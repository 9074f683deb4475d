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

static bool is_absent(const cJSON *value)
{
    return !value || cJSON_IsNull(value);
}

static void add_value(struct buf *out, const cJSON *value)
{
    const char *text = is_absent(value) ? "(none)" : cJSON_GetStringValue(value);
    if (text)
        buf_add_text(out, text);
    else
        json_write(out, value);
}

/* An empty name stands for the top of an object. */
static void add_differences(struct strlist *lines, const char *name, const cJSON *before, const cJSON *after)
{
    if ((is_absent(before) && is_absent(after)) || cJSON_Compare(before, after, true))
        return;
    if ((!is_absent(before) && !cJSON_IsObject(before)) || (!is_absent(after) && !cJSON_IsObject(after))) {
        struct buf line = { 0 };
        buf_printf(&line, "%s: ", name);
        add_value(&line, before);
        buf_add_text(&line, " -> ");
        add_value(&line, after);
        strlist_add_owned(lines, buf_take(&line));
        return;
    }
    const cJSON *sides[] = { after, before };
    for (size_t side = 0; side < COUNT_OF(sides); side++) {
        for (const cJSON *field = sides[side] ? sides[side]->child : NULL; field; field = field->next) {
            const cJSON *now = cJSON_GetObjectItemCaseSensitive(after, field->string);
            if (side == 1 && now)
                continue;
            char *path = xformat("%s%s%s", name, *name ? "." : "", field->string);
            add_differences(lines, path, cJSON_GetObjectItemCaseSensitive(before, field->string), now);
            free(path);
        }
    }
}

static bool compare_environments(struct history *history, const struct run_row *before,
                                 const struct run_row *after, struct strlist *lines, struct error *err)
{
    static const char *const fields[] = { "config_hash", "frame_version", "frame_commit", "device.count",
                                          "ips_method" };
    cJSON *earlier = history_load_record(history, before->key, err);
    cJSON *later = earlier ? history_load_record(history, after->key, err) : NULL;
    bool ok = later != NULL;
    for (size_t i = 0; ok && i < COUNT_OF(fields); i++)
        add_differences(lines, fields[i], json_get(earlier, fields[i]), json_get(later, fields[i]));
    if (ok)
        add_differences(lines, "", json_get(earlier, "environment"), json_get(later, "environment"));
    cJSON_Delete(earlier);
    cJSON_Delete(later);
    return ok;
}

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
        if (!compare_environments(history, previous, first, &change->environment, err))
            return false;
    }
    return true;
}

static void add_finding(struct buf *out, const struct gate_result *result, enum gate_metric metric)
{
    const struct finding *finding = &result->findings[metric];
    double size = fabs(finding->change_percent);
    const char *unit = speed_unit_name(&result->terms);
    if (metric == METRIC_SPEED)
        buf_printf(out, "%.1f%% %s than %s%s%s%s", size, finding->change_percent < 0 ? "slower" : "faster",
                   figure_text(finding->baseline).text, *unit ? " " : "", unit,
                   speed_scope_suffix(&result->terms));
    else if (metric == METRIC_LOSS)
        buf_printf(out, "the loss at step %.0f is %.1f%% above %s", result->loss_step, size,
                   figure_text(finding->baseline).text);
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
    bool worse = result->verdict == GATE_TOO_FEW && result->findings[METRIC_SPEED].change_percent < 0;
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        worse = worse || result->findings[metric].doubtful;
    return worse && !result->retired && result->verdict > GATE_IMPROVEMENT;
}

static void add_doubts(struct buf *out, const struct gate_result *result)
{
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        if (result->findings[metric].doubtful) {
            add_finding(out, result, metric);
            buf_add_text(out, ", ");
        }
    }
    buf_add_text(out, "but single nights have strayed so before; a rerun or the next night will tell");
}

static void add_no_change(struct buf *out, const struct gate_result *result)
{
    const struct finding *speed = &result->findings[METRIC_SPEED];
    if (!result->newest && result->altered)
        buf_add_text(out, "no run can be judged: the newest was altered by --set");
    else if (!result->newest)
        buf_add_text(out, "every run is ignored, altered or interrupted");
    else if (result->verdict == GATE_TOO_FEW && speed->change_percent < 0)
        buf_printf(out, "%.1f%% slower, but %zu nights are too few to be sure", -speed->change_percent,
                   speed->baseline_nights);
    else if (result->verdict == GATE_TOO_FEW)
        buf_printf(out, "a norm takes %d earlier nights, and there are %zu", LEVEL_LEAST_NIGHTS,
                   speed->baseline_nights);
    else if (result->newest->accepted)
        buf_printf(out, "accepted: %s", result->newest->accepted);
    else if (gate_may_have_regressed(result))
        add_doubts(out, result);
    else
        buf_printf(out, "%+.1f%% against a norm with %.1f%% noise", speed->change_percent,
                   speed->noise_percent);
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
    if (newest.unit && newest.scope != terms->scope && isnan(newest.cards))
        strlist_printf(&result->notes,
                       "its speed is per card, and is taken times the %.0f cards of earlier runs",
                       terms->cards);
}

static void note_altered_run(struct gate_result *result)
{
    const char *note = "the newest run was altered by --set, so the verdict is on an earlier one";
    struct speed norm = result->terms;
    norm.interval = (struct interval){ result->findings[METRIC_SPEED].baseline, NAN, NAN };
    double change =
        100 * (speed_ratio(series_mean_speed(result->series, result->altered, &norm), norm).value - 1);
    if (isnan(change))
        strlist_add(&result->notes, note);
    else
        strlist_printf(&result->notes, "%s; the altered run is %+.1f%% from the norm", note, change);
}

bool explain_verdict(struct history *history, struct gate_result *result, struct error *err)
{
    struct buf reason = { 0 };
    bool ok = true;
    if (result->verdict == GATE_FAILED) {
        ok = add_failure(history, result, &reason, err);
    } else if (result->onset.after) {
        add_change(&reason, result);
        ok = compare_environments(history, result->onset.before, result->onset.after,
                                  &result->onset.environment, err);
    } else {
        add_no_change(&reason, result);
    }
    result->reason = buf_take(&reason);
    if (result->newest) {
        note_config(result);
        note_unlike_speeds(result);
    }
    if (result->newest && result->altered)
        note_altered_run(result);
    return ok;
}
