#include "parsers/stopwatch.h"

#include <math.h>

#include "parsers/clock_rules.h"

/* In steps of the clock's last digit: the shortest point, and the span that makes the clock worth using. */
enum { POINT_TICKS = 2, MEAN_POINT_TICKS = 4, PROOF_TICKS = 40 };

enum { EVIDENCE_LEAST = 12, EVIDENCE_ENOUGH = 200 };

enum { LEAST_POINTS_TO_EVEN = 40 };

static double elapsed_of(const struct reading *reading)
{
    const double *value = reading->value;
    return isnan(value[FIELD_ELAPSED]) ? value[FIELD_ELAPSED_MS] / 1000 : value[FIELD_ELAPSED];
}

static enum stopwatch_source source_for(const struct reading *first, bool timed)
{
    int coverage = first->match->rule->coverage;
    if (isnan(first->value[FIELD_STEP]))
        return STOPWATCH_OFF;
    bool mean_is_finer = coverage == COVERS_RUNNING && first->match->elapsed_resolution >= 1;
    if (timed && !isnan(elapsed_of(first)) && !mean_is_finer)
        return STOPWATCH_ELAPSED;
    if (coverage == COVERS_RUNNING || coverage == COVERS_WINDOW_OR_MORE || !isnan(first->value[FIELD_MEAN]))
        return STOPWATCH_MEAN;
    bool misses_steps = coverage == COVERS_SAMPLE || coverage == COVERS_SMOOTHED;
    return timed && misses_steps && !isnan(first->value[FIELD_STAMP]) ? STOPWATCH_STAMPS : STOPWATCH_OFF;
}

void stopwatch_start(struct stopwatch *watch, const struct reading *first, bool timed)
{
    stopwatch_stop(watch);
    watch->series.bare = first->bare;
    watch->seconds = NAN;
    if (first->match->rule->coverage != COVERS_COUNT) {
        watch->source = source_for(first, timed);
        return;
    }
    line_clock_start(&watch->lines, first);
    watch->source = watch->lines.by_arrival ? STOPWATCH_ARRIVALS : STOPWATCH_STAMPS;
}

void stopwatch_stop(struct stopwatch *watch)
{
    series_free(&watch->series);
    *watch = (struct stopwatch){ .source = STOPWATCH_OFF };
}

static void accumulate(struct stopwatch *watch, struct point part, double least_seconds)
{
    if (!isfinite(part.seconds) || !isfinite(part.work))
        return;
    part.work += watch->pending.work;
    part.seconds += watch->pending.seconds;
    watch->pending = part;
    if (part.seconds > 0 && part.seconds >= least_seconds) {
        series_add(&watch->series, part);
        watch->pending = (struct point){ 0 };
    }
}

static void weigh(struct mean_evidence *evidence, double dilution, double change)
{
    if (!(change > 0) || !isfinite(change))
        return;
    double x = log(dilution);
    double y = log(change);
    evidence->count++;
    evidence->x += x;
    evidence->y += y;
    evidence->xx += x * x;
    evidence->xy += x * y;
    evidence->yy += y * y;
}

/* Each new window moves a running mean less: the slope is -1. Between independent windows it is 0. */
static bool shows_running_mean(const struct mean_evidence *e)
{
    if (e->count < EVIDENCE_LEAST)
        return false;
    double spread = e->xx - e->x * e->x / e->count;
    double joint = e->xy - e->x * e->y / e->count;
    double slope = joint / spread;
    double residual = (e->yy - e->y * e->y / e->count - slope * joint) / (e->count - 2);
    return slope < -0.65 && slope > -1.6 && slope * slope * spread > 3.5 * 3.5 * residual;
}

static void add_from_mean(struct stopwatch *watch, const struct reading *reading,
                          const struct advance *advance, struct point printed)
{
    const struct match *match = reading->match;
    bool beside = !isnan(reading->value[FIELD_MEAN]);
    double mean = reading->value[beside ? FIELD_MEAN : FIELD_SPEED];
    double rate = unit_rate(mean, match->unit);
    double from = match->rule->mean_from < 0 ? advance->first_step : (double)match->rule->mean_from;
    double steps = reading->value[FIELD_STEP] - from + 1;
    double step_work = printed.work / advance->steps;
    if (advance->starts_over || steps <= watch->steps)
        watch->steps = watch->seconds = 0;
    if (!(steps > 0 && rate > 0 && isfinite(rate)))
        return;

    double seconds = steps * step_work / rate;
    double tick = seconds * (beside ? match->mean_resolution : match->speed_resolution) / mean;

    /* Late in a slow epoch, a bar's whole seconds (which tqdm rounds down) say more than a rate of 0.05. */
    if (!isnan(elapsed_of(reading)) && tick > match->elapsed_resolution) {
        tick = match->elapsed_resolution;
        seconds = elapsed_of(reading) + tick / 2;
    }
    if (!watch->steps)
        tick = 0;
    struct point part = { (steps - watch->steps) * step_work, seconds - watch->seconds, printed.step,
                          printed.loss };
    if (match->rule->coverage == COVERS_WINDOW_OR_MORE && watch->steps) {
        watch->evidence.refuted |= part.seconds < -tick;
        weigh(&watch->evidence, steps / (steps - watch->steps), fabs(rate / watch->rate - 1));
    }
    accumulate(watch, part, MEAN_POINT_TICKS * tick);
    watch->steps = steps;
    watch->seconds = seconds;
    watch->rate = rate;
}

/* Not fmin, which is a call into libm for each line. */
static double smaller(double left, double right)
{
    return left < right ? left : right;
}

static void set_resolution(struct stopwatch *watch, double last_digit)
{
    watch->resolution = last_digit > 1e-3 ? last_digit : 1e-3;
}

/* Takes the stretch by the clock's `seconds`, unless they are unknown or span a break. */
static void add_measured(struct stopwatch *watch, struct point printed, double seconds)
{
    if (seconds >= 0 && !is_break(seconds, printed.seconds)) {
        watch->measured += seconds;
        watch->printed += printed.seconds;
        printed.seconds = seconds;
    }
    accumulate(watch, printed, POINT_TICKS * watch->resolution);
}

/* A bar rounds its elapsed time down to whole seconds and starts again with each epoch, so each epoch would
 * lose its last fraction of a second. The printed rates say how long that was. */
static void add_from_elapsed(struct stopwatch *watch, const struct reading *reading,
                             const struct advance *advance, struct point printed)
{
    double now = elapsed_of(reading);
    double seconds = advance->starts_over ? NAN : now - watch->seconds;
    watch->seconds = now;

    set_resolution(watch, reading->match->elapsed_resolution);
    double tick = watch->resolution >= 1 ? watch->resolution : 0;
    if (advance->starts_over) {
        double counted_twice = fmin(fmax(printed.seconds - now, 0), tick);
        watch->pending.seconds += watch->past_tick - counted_twice;
        watch->past_tick = counted_twice;
    } else if (seconds > 0) {
        watch->past_tick = smaller(printed.seconds, tick) / 2;
    } else {
        watch->past_tick = smaller(watch->past_tick + printed.seconds, tick);
    }
    add_measured(watch, printed, seconds);
}

/* The time over an epoch's edge holds the data loader's new start, which counts, and perhaps an evaluation,
 * which does not. Only a format that marks its evaluations tells them apart. */
static void add_epoch_edge(struct stopwatch *watch, const struct reading *reading,
                           const struct advance *advance, struct point printed, double seconds)
{
    double widening = fmax(advance->steps_since / advance->steps, 1);
    if (!isnan(reading->evaluated_at)) {
        seconds = seconds_between_stamps(reading->evaluated_at, watch->seconds);
    } else if (reading->match->rule->format->means & MEANS_EVALUATED && advance->steps_since > 0) {
        printed.work *= widening;
        printed.seconds *= widening;
    } else {
        if (seconds >= 0 && !is_break(seconds, printed.seconds))
            watch->between_epochs += seconds - widening * printed.seconds;
        seconds = NAN;
    }
    add_measured(watch, printed, seconds);
}

static void add_from_stamps(struct stopwatch *watch, const struct reading *reading,
                            const struct advance *advance, struct point printed)
{
    double seconds = seconds_between_stamps(watch->seconds, reading->value[FIELD_STAMP]);
    bool is_first = isnan(watch->seconds);
    watch->seconds = reading->value[FIELD_STAMP];
    set_resolution(watch, reading->match->stamp_resolution);
    watch->saw_gap |= advance->steps > (double)reading->match->rule->sample_steps;
    if (advance->starts_over && !is_first)
        add_epoch_edge(watch, reading, advance, printed, seconds);
    else
        add_measured(watch, printed, seconds);
}

void stopwatch_add(struct stopwatch *watch, const struct reading *reading, const struct advance *advance,
                   struct point printed)
{
    if (watch->source == STOPWATCH_MEAN)
        add_from_mean(watch, reading, advance, printed);
    else if (watch->source == STOPWATCH_ELAPSED)
        add_from_elapsed(watch, reading, advance, printed);
    else if (reading->match->rule->coverage == COVERS_COUNT)
        line_clock_add(&watch->lines, reading, advance, &watch->series);
    else if (watch->source == STOPWATCH_STAMPS)
        add_from_stamps(watch, reading, advance, printed);
}

/* A coarse clock gives a point every few seconds, so a slow start has more than its share of the points and
 * would pass for a level of its own. This merges them until each holds as much work as the later ones. */
static void even_out_start(struct series *series)
{
    if (series->count < LEAST_POINTS_TO_EVEN)
        return;
    size_t half = series->count / 2;
    double later_work = 0;
    for (size_t i = series->count - half; i < series->count; i++)
        later_work += series->work[i];
    double enough = 0.8 * later_work / (double)half;

    size_t end = 0;
    while (end < series->count && series->work[end] < enough)
        end++;
    series_merge_start(series, end, enough);
}

static void flush_pending(struct stopwatch *watch)
{
    struct series *series = &watch->series;
    struct point last = watch->pending;
    last.seconds += watch->past_tick;
    watch->past_tick = 0;
    if (!last.work && series->count)
        series->seconds[series->count - 1] += last.seconds;
    if (!last.work)
        return;
    if (series->count && series->seconds[series->count - 1] + last.seconds > 0) {
        series->count--;
        last.work += series->work[series->count];
        last.seconds += series->seconds[series->count];
    }
    series_add(series, last);
    watch->pending = (struct point){ 0 };
}

void stopwatch_finish(struct stopwatch *watch)
{
    flush_pending(watch);
    even_out_start(&watch->series);
}

enum stopwatch_verdict stopwatch_judge(const struct stopwatch *watch, const struct rule *rule)
{
    if (watch->source == STOPWATCH_OFF || watch->evidence.refuted)
        return STOPWATCH_WORSE;
    if (!watch->series.count)
        return STOPWATCH_UNPROVEN;
    if (rule->coverage == COVERS_COUNT)
        return watch->lines.seconds >= PROOF_TICKS * watch->lines.resolution ? STOPWATCH_BETTER
                                                                             : STOPWATCH_UNPROVEN;
    if (watch->source == STOPWATCH_MEAN) {
        if (rule->coverage != COVERS_WINDOW_OR_MORE || shows_running_mean(&watch->evidence))
            return STOPWATCH_BETTER;
        return watch->evidence.count < EVIDENCE_ENOUGH ? STOPWATCH_UNPROVEN : STOPWATCH_WORSE;
    }
    if (watch->source == STOPWATCH_ELAPSED && rule->coverage == COVERS_RUNNING)
        return STOPWATCH_BETTER;
    if (watch->measured < PROOF_TICKS * watch->resolution)
        return STOPWATCH_UNPROVEN;

    /* Stalls only add time. Stamps that show far less were put on buffered output by something else. */
    bool plausible = watch->measured > watch->printed / 2;
    bool needed = watch->source == STOPWATCH_ELAPSED || watch->saw_gap || rule->coverage == COVERS_SMOOTHED;
    return plausible && needed ? STOPWATCH_BETTER : STOPWATCH_WORSE;
}
