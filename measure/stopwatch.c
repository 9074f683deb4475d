#include "measure/stopwatch.h"

#include <math.h>

/* A tick is what the clock's last digit is worth. A lap lasts a few, so that rounding does not pass for
 * noise, and a clock is used only if the log covers PROOF_TICKS: 40 s for stamps in whole seconds. */
enum { LAP_TICKS = 2, MEAN_LAP_TICKS = 4, PROOF_TICKS = 40 };

/* The samples needed to tell a running mean from a window, and those after which a window is assumed. */
enum { EVIDENCE_LEAST = 12, EVIDENCE_ENOUGH = 200 };

enum { LEAST_LAPS_TO_EVEN = 40, MOST_STEPS_BACK = 2 };

/* Stamps replace the printed speeds once they show this much more time. Below it the speeds are the finer. */
static const double unaccounted_share = 0.02;

static enum timing timing_for(const struct sample *first, bool timed)
{
    int coverage = first->kind->coverage;
    if (isnan(first->step))
        return TIMED_BY_SPEEDS;
    bool mean_is_finer = coverage == COVERS_RUNNING && first->resolution.elapsed >= 1;
    if (timed && !isnan(first->elapsed) && !mean_is_finer)
        return TIMED_BY_ELAPSED;
    if (coverage == COVERS_RUNNING || coverage == COVERS_WINDOW_OR_MORE || !isnan(first->mean))
        return TIMED_BY_MEAN;
    bool misses_steps = coverage == COVERS_SAMPLE || coverage == COVERS_SMOOTHED;
    if (!timed || !misses_steps)
        return TIMED_BY_SPEEDS;
    /* Stamps come first where they are fine, or tell the evaluations apart: the saved log then gives the same
     * figure. */
    bool good_stamps = !isnan(first->time) && (first->resolution.time < 1 || first->kind->marks_evaluations);
    if (coverage == COVERS_SAMPLE && !good_stamps && !isnan(first->arrival))
        return TIMED_BY_ARRIVALS;
    return isnan(first->time) ? TIMED_BY_SPEEDS : TIMED_BY_STAMPS;
}

void stopwatch_start(struct stopwatch *watch, const struct sample *first, bool timed)
{
    stopwatch_stop(watch);

    watch->seconds = NAN;
    line_clock_start(&watch->lines, first);
    if (first->kind->coverage == COVERS_COUNT)
        watch->timing = watch->lines.by_arrival ? TIMED_BY_ARRIVALS
                        : isnan(first->elapsed) ? TIMED_BY_STAMPS
                                                : TIMED_BY_ELAPSED;
    else
        watch->timing = timing_for(first, timed);
}

void stopwatch_start_on_stamps(struct stopwatch *watch, const struct sample *first, bool timed)
{
    stopwatch_stop(watch);
    if (!isnan(first->time) && !isnan(first->step) && first->unit->work != WORK_EPOCHS)
        *watch = (struct stopwatch){ TIMED_BY_STAMPS, .seconds = NAN, .lacks_work = !timed };
}

bool stopwatch_shows_more(const struct stopwatch *watch, double step_work)
{
    return watch->laps.count && watch->steps_back <= MOST_STEPS_BACK &&
           watch->measured >= PROOF_TICKS * watch->resolution &&
           watch->measured >
               (1 + unaccounted_share) * watch->printed * step_work + LAP_TICKS * watch->resolution;
}

bool stopwatch_resume(struct stopwatch *watch, const struct sample *redraw)
{
    bool has_clock = watch->timing == TIMED_BY_ELAPSED && redraw->kind->coverage != COVERS_COUNT &&
                     redraw->elapsed > watch->seconds;
    watch->seconds = has_clock ? redraw->elapsed : watch->seconds;
    return has_clock;
}

void stopwatch_stop(struct stopwatch *watch)
{
    laps_free(&watch->laps);
    *watch = (struct stopwatch){ .timing = TIMED_BY_SPEEDS };
}

/* Gathers stretches until they last `least_seconds`, and makes a lap of them. */
static void accumulate(struct stopwatch *watch, struct lap part, double least_seconds)
{
    if (!isfinite(part.seconds) || !isfinite(part.work))
        return;
    part.work += watch->pending.work;
    part.seconds += watch->pending.seconds;
    watch->pending = part;
    if (part.seconds > 0 && part.seconds >= least_seconds) {
        laps_add(&watch->laps, part);
        watch->pending = (struct lap){ 0 };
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

/* The more steps a running mean holds, the less a new one moves it: on logarithmic axes the change falls with
 * a slope of -1, where between independent windows the slope is 0. It must be 3.5 standard errors from 0. */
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

/* A mean speed over N steps says how long all N took, so two of them give the time of the steps between. */
static void add_from_mean(struct stopwatch *watch, const struct sample *sample, const struct advance *advance,
                          struct lap printed)
{
    bool beside = !isnan(sample->mean);
    double mean = beside ? sample->mean : sample->speed;
    double rate = unit_rate(mean, sample->unit);
    double from = sample->kind->mean_from < 0 ? advance->first_step : (double)sample->kind->mean_from;
    double steps = sample->step - from + 1;
    double step_work = printed.work / advance->steps;
    if (advance->starts_over || steps <= watch->steps)
        watch->steps = watch->seconds = 0;
    if (!(steps > 0 && rate > 0 && isfinite(rate)))
        return;

    double seconds = steps * step_work / rate;
    double tick = seconds * (beside ? sample->resolution.mean : sample->resolution.speed) / mean;

    /* Late in a slow epoch, a bar's whole seconds (which tqdm rounds down) say more than a rate of 0.05. */
    if (!isnan(sample->elapsed) && tick > sample->resolution.elapsed) {
        tick = sample->resolution.elapsed;
        seconds = sample->elapsed + tick / 2;
    }
    if (!watch->steps)
        tick = 0;
    struct lap part = { (steps - watch->steps) * step_work, seconds - watch->seconds, printed.step,
                        printed.loss };
    if (sample->kind->coverage == COVERS_WINDOW_OR_MORE && watch->steps) {
        watch->evidence.refuted |= part.seconds < -tick;
        weigh(&watch->evidence, steps / (steps - watch->steps), fabs(rate / watch->rate - 1));
    }
    accumulate(watch, part, MEAN_LAP_TICKS * tick);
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

/* Takes the stretch by the clock's `seconds`, unless they are unknown. */
static void add_measured(struct stopwatch *watch, struct lap printed, double seconds)
{
    if (seconds >= 0) {
        watch->measured += seconds;
        watch->printed += printed.seconds;
        printed.seconds = seconds;
    } else if (watch->lacks_work) {
        return;
    }
    accumulate(watch, printed, LAP_TICKS * watch->resolution);
}

/* A bar rounds its elapsed time down to whole seconds and starts again with each epoch, so each epoch would
 * lose its last fraction of a second. The printed rates say how long that was. */
static void add_from_elapsed(struct stopwatch *watch, const struct sample *sample,
                             const struct advance *advance, struct lap printed)
{
    double now = sample->elapsed;
    double seconds = advance->starts_over ? NAN : now - watch->seconds;
    watch->seconds = now;

    set_resolution(watch, sample->resolution.elapsed);
    if (advance->evaluated && !advance->starts_over) /* a smoothed rate has the pause in it too */
        return;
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
static void add_epoch_edge(struct stopwatch *watch, const struct sample *sample,
                           const struct advance *advance, struct lap printed, double seconds)
{
    double widening = fmax(advance->steps_since / advance->steps, 1);
    if (!isnan(sample->evaluated_at)) {
        /* That is the time of all the epoch's steps so far, however few of them were logged. */
        double so_far = advance->steps_since > 0 ? sample->step - advance->first_step + 1 : advance->steps;
        printed.work *= so_far / advance->steps;
        printed.seconds *= so_far / advance->steps;
        seconds = watch->seconds - sample->evaluated_at;
    } else if (advance->evaluated) {
        seconds = NAN;
    } else if (sample->kind->marks_evaluations && advance->steps_since > 0) {
        printed.work *= widening;
        printed.seconds *= widening;
    } else {
        if (seconds >= 0)
            watch->between_epochs += seconds - widening * printed.seconds;
        seconds = NAN;
    }
    add_measured(watch, printed, seconds);
}

static void add_from_stamps(struct stopwatch *watch, const struct sample *sample,
                            const struct advance *advance, struct lap printed)
{
    double seconds = sample->time - watch->seconds;
    bool is_first = isnan(watch->seconds);
    watch->seconds = sample->time;
    set_resolution(watch, sample->resolution.time);
    watch->saw_gap |= advance->steps > (double)sample->kind->sample_steps;
    watch->steps_back += seconds < -1;
    if (advance->starts_over && !is_first)
        add_epoch_edge(watch, sample, advance, printed, seconds);
    else if (!(advance->evaluated && sample->kind->guessed))
        add_measured(watch, printed, advance->evaluated ? NAN : seconds);
}

/* What lies between two epochs, or before a reading that the format marks, may be an evaluation. */
static void add_from_arrivals(struct stopwatch *watch, const struct sample *sample,
                              const struct advance *advance, struct lap printed)
{
    bool only_training = !advance->starts_over && !advance->evaluated;
    watch->saw_gap |= advance->steps > (double)sample->kind->sample_steps;

    line_clock_add(&watch->lines, sample, only_training ? printed.work : NAN, &watch->laps);
    watch->measured = watch->lines.span;
    watch->printed += only_training && !isnan(sample->arrival) ? printed.seconds : 0;
}

void stopwatch_add(struct stopwatch *watch, const struct sample *sample, const struct advance *advance,
                   struct lap printed)
{
    if (sample->kind->coverage == COVERS_COUNT)
        line_clock_add(&watch->lines, sample, advance->evaluated ? NAN : advance->steps_since, &watch->laps);
    else if (watch->timing == TIMED_BY_MEAN)
        add_from_mean(watch, sample, advance, printed);
    else if (watch->timing == TIMED_BY_ELAPSED)
        add_from_elapsed(watch, sample, advance, printed);
    else if (watch->timing == TIMED_BY_ARRIVALS)
        add_from_arrivals(watch, sample, advance, printed);
    else if (watch->timing == TIMED_BY_STAMPS)
        add_from_stamps(watch, sample, advance, printed);
}

void stopwatch_skip(struct stopwatch *watch, const struct sample *sample, const struct advance *advance,
                    struct lap printed)
{
    struct stopwatch before = *watch;
    watch->lines.latest = NAN;
    stopwatch_add(watch, sample, advance, printed);
    watch->laps.count = before.laps.count;
    watch->pending = before.pending;
    watch->measured = before.measured;
    watch->printed = before.printed;
}

/* A coarse clock gives a lap every few seconds, so a slow start has more than its share of the laps and
 * would not be seen as a warm-up. This merges the first laps until each holds as much work as the later
 * ones. */
static void even_out_start(struct laps *laps)
{
    if (laps->count < LEAST_LAPS_TO_EVEN)
        return;
    size_t half = laps->count / 2;
    double later_work = 0;
    for (size_t i = laps->count - half; i < laps->count; i++)
        later_work += laps->work[i];
    double enough = 0.8 * later_work / (double)half;

    size_t end = 0;
    while (end < laps->count && laps->work[end] < enough)
        end++;
    laps_merge_start(laps, end, enough);
}

static void flush_pending(struct stopwatch *watch)
{
    struct laps *laps = &watch->laps;
    struct lap last = watch->pending;
    last.seconds += watch->past_tick;
    watch->past_tick = 0;
    if (!last.work && laps->count)
        laps->seconds[laps->count - 1] += last.seconds;
    if (!last.work)
        return;
    if (laps->count && laps->seconds[laps->count - 1] + last.seconds > 0) {
        laps->count--;
        last.work += laps->work[laps->count];
        last.seconds += laps->seconds[laps->count];
    }
    laps_add(laps, last);
    watch->pending = (struct lap){ 0 };
}

void stopwatch_finish(struct stopwatch *watch)
{
    line_clock_finish(&watch->lines, &watch->laps);
    flush_pending(watch);
    even_out_start(&watch->laps);
}

enum stopwatch_verdict stopwatch_judge(const struct stopwatch *watch, const struct sample_kind *kind)
{
    if (watch->timing == TIMED_BY_SPEEDS || watch->evidence.refuted)
        return STOPWATCH_WORSE;
    if (!watch->laps.count)
        return STOPWATCH_UNPROVEN;
    if (kind->coverage == COVERS_COUNT || watch->timing == TIMED_BY_ARRIVALS) {
        /* Judged mainly by the time between all lines: the laps lack a chance part of it at either end. */
        double enough = PROOF_TICKS * watch->lines.resolution;
        if (watch->lines.span < enough || watch->lines.seconds < enough / 4)
            return STOPWATCH_UNPROVEN;
        if (kind->coverage == COVERS_COUNT)
            return STOPWATCH_BETTER;
    }
    if (watch->timing == TIMED_BY_MEAN) {
        if (kind->coverage != COVERS_WINDOW_OR_MORE || shows_running_mean(&watch->evidence))
            return STOPWATCH_BETTER;
        return watch->evidence.count < EVIDENCE_ENOUGH ? STOPWATCH_UNPROVEN : STOPWATCH_WORSE;
    }
    if (watch->timing == TIMED_BY_ELAPSED && kind->coverage == COVERS_RUNNING)
        return STOPWATCH_BETTER;
    if (watch->measured < PROOF_TICKS * watch->resolution)
        return STOPWATCH_UNPROVEN;

    /* Stalls only add time. Stamps that show far less were put on buffered output by something else. A bar's
     * own clock is surer than its rate, which may have been drawn just after a pause. */
    double least_share = kind->bar && watch->timing == TIMED_BY_ELAPSED ? 0.05 : 0.5;
    bool plausible = watch->measured > least_share * watch->printed && watch->steps_back <= MOST_STEPS_BACK;
    bool needed = watch->timing == TIMED_BY_ELAPSED || watch->saw_gap || kind->coverage == COVERS_SMOOTHED;
    return plausible && needed ? STOPWATCH_BETTER : STOPWATCH_WORSE;
}
