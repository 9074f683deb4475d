#include "parsers/timeline.h"

#include <math.h>

#include "base/memory.h"
#include "parsers/clock_rules.h"

/* Ranks wait for each other, so one's output is seldom further behind than this many lines. */
enum { LAG_READINGS = 3 };

/* Both series are kept until there are this many steps; then the worse one goes, to save its memory. */
enum { CHOICE_STEPS = 256 };

enum { SPAN_TICKS = 20 };
static const double least_span_seconds = 0.5;

/* Infinite between epochs. */
static double steps_between(struct place from, struct place to)
{
    return to.epoch > from.epoch ? INFINITY : to.epoch < from.epoch ? -INFINITY : to.step - from.step;
}

static bool is_lagging_rank(const struct timeline *timeline, const struct reading *reading)
{
    const double *value = reading->value;
    if (!isnan(value[FIELD_RANK]) && !isnan(timeline->rank))
        return value[FIELD_RANK] != timeline->rank;
    if (!timeline->has_repeats)
        return false;
    if (value[FIELD_EPOCH] < timeline->epoch)
        return value[FIELD_EPOCH] == timeline->epoch - 1 && timeline->steps_in_epoch <= LAG_READINGS;
    return !reading->match->rule->bar &&
           timeline->step - value[FIELD_STEP] <= LAG_READINGS * timeline->stride;
}

/* Ranks with buffered output and no prefix print blocks of lines in turn, and each one's first block passes
 * for a launch. That shows when the count goes back, not to its start, but to where one of those blocks
 * ended. */
static bool is_block_of_rank(const struct timeline *timeline, const struct reading *reading)
{
    struct place place = { reading->value[FIELD_EPOCH], reading->value[FIELD_STEP] };
    double near = LAG_READINGS * timeline->stride;
    if (reading->match->rule->bar || !isnan(reading->value[FIELD_RANK]) ||
        !(steps_between(timeline->start, place) > near))
        return false;
    return timeline->in_blocks ||
           (timeline->silent_launches && fabs(steps_between(timeline->earlier_end, place)) <= near);
}

static enum step_order order_of(struct timeline *timeline, const struct reading *reading)
{
    double step = reading->value[FIELD_STEP];
    double epoch = reading->value[FIELD_EPOCH];
    if (!timeline->steps || reading->after_launch)
        return ORDER_LAUNCH;
    if (epoch > timeline->epoch)
        return step <= timeline->step ? ORDER_EPOCH : ORDER_NEXT;
    if (!(epoch < timeline->epoch || step < timeline->step))
        return step == timeline->step ? ORDER_REPEAT : ORDER_NEXT;
    if (is_lagging_rank(timeline, reading))
        return ORDER_REPEAT;
    if (reading->match->rule->per_epoch && isnan(epoch))
        return ORDER_EPOCH;
    if (!is_block_of_rank(timeline, reading))
        return ORDER_LAUNCH;
    timeline->in_blocks = true;
    timeline->launches -= timeline->silent_launches;
    timeline->silent_launches = 0;
    return ORDER_REPEAT;
}

/* A rate of samples gives a step's time only with the batch size, which the printed time of a step implies.
 */
static void find_step_work(struct timeline *timeline, const struct reading *first)
{
    enum work work = first->match->unit->work;
    double batch = first->value[FIELD_WORK];
    if (!(batch > 0))
        batch = first->rate * first->value[FIELD_STEP_TIME];
    bool counts_steps =
        work == WORK_STEPS || work == WORK_EPOCHS || first->match->rule->coverage == COVERS_COUNT;
    timeline->timed = counts_steps || (batch > 0 && isfinite(batch));
    timeline->step_work = timeline->timed && !counts_steps ? batch : 1;
}

static void start_launch(struct timeline *timeline, const struct reading *first)
{
    struct timeline next = {
        .launches = timeline->launches + 1,
        .repeats = timeline->repeats,
        .earlier_steps = timeline->earlier_steps + timeline->steps,
        .silent_launches = timeline->steps && !first->after_launch ? timeline->silent_launches + 1 : 0,
        .earlier_end = { timeline->epoch, timeline->step },
        .start = { first->value[FIELD_EPOCH], first->value[FIELD_STEP] },
        .first_step = 1,
        .stride = 1,
        .epoch = NAN,
        .printed.bare = first->bare,
    };
    timeline_free(timeline);
    *timeline = next;
    find_step_work(timeline, first);
    stopwatch_start(&timeline->watch, first, timeline->timed);
}

/* The first line of an epoch covers the steps from its start, unless lines are missing before it. */
static double steps_at_start(const struct timeline *timeline, double step)
{
    return fmax(1, fmin(step - timeline->first_step + 1, timeline->stride));
}

static struct advance advance_of(struct timeline *timeline, const struct reading *reading,
                                 enum step_order order)
{
    double step = reading->value[FIELD_STEP];
    if (step == 0)
        timeline->first_step = 0;
    if (order != ORDER_NEXT) {
        bool follows = reading->value[FIELD_EPOCH] == timeline->epoch + 1;
        double since = follows ? reading->value[FIELD_TOTAL_STEPS] - timeline->step + step : NAN;
        return (struct advance){ steps_at_start(timeline, step), since, timeline->first_step, true };
    }
    timeline->stride = step > timeline->step && step < 1e15 ? step - timeline->step : 1;
    return (struct advance){ timeline->stride, timeline->stride, timeline->first_step, false };
}

/* Only the second line tells how many steps a line covers. */
static void widen_first_point(struct timeline *timeline, const struct rule *rule)
{
    double steps = steps_at_start(timeline, timeline->step);
    timeline->steps_done = steps;
    if (rule->coverage != COVERS_STEP)
        series_scale(&timeline->printed, steps);
    timeline->wait.waiting *= steps;
    timeline->wait.total *= steps;
}

static struct point printed_point(const struct timeline *timeline, const struct reading *reading,
                                  double steps)
{
    const double *value = reading->value;
    bool own_work = value[FIELD_WORK] > 0 && timeline->timed && reading->match->unit->work <= WORK_TOKENS;
    double work = own_work ? value[FIELD_WORK] : timeline->step_work;
    double seconds = work / reading->rate;

    /* The pause happened once, and not in each of the steps that the sampled one stands for. */
    double others = reading->after_pause && timeline->steps ? work / timeline->rate : seconds;
    return (struct point){ steps * work, seconds + (steps - 1) * others, value[FIELD_STEP],
                           value[FIELD_LOSS] };
}

static void check_clocks(struct timeline *timeline, const struct reading *reading,
                         const struct advance *advance, struct point printed)
{
    double stamp = reading->value[FIELD_STAMP];
    if (!advance->starts_over && !isnan(printed.step)) {
        double least_span = SPAN_TICKS * (double)reading->match->stamp_resolution;
        if (!isnan(stamp))
            cross_check_add(&timeline->stamps, seconds_between_stamps(timeline->stamps.previous, stamp),
                            printed.seconds,
                            least_span > least_span_seconds ? least_span : least_span_seconds);
        if (!isnan(reading->arrival))
            cross_check_add(&timeline->arrivals, reading->arrival - timeline->arrivals.previous,
                            printed.seconds, least_span_seconds);
    }
    timeline->stamps.previous = stamp;
    timeline->arrivals.previous = reading->arrival;
}

static void add_data_wait(struct timeline *timeline, const struct reading *reading, double steps)
{
    const struct unit *unit = reading->match->unit;
    double waiting = reading->value[FIELD_DATA_TIME];
    double total = reading->value[FIELD_STEP_TIME];
    if (isnan(total) && unit->work == WORK_STEPS)
        total = 1 / reading->rate;
    if (!(waiting >= 0 && total > 0))
        return;
    size_t marked = timeline->wait_mark_count ? timeline->wait_marks[timeline->wait_mark_count - 1].steps : 0;
    timeline->wait.steps = timeline->steps;
    if (!timeline->wait_mark_count || timeline->steps > marked + marked / 16)
        *ARRAY_PUSH(timeline->wait_marks, timeline->wait_mark_count) = timeline->wait;
    timeline->wait.waiting += steps * waiting;
    timeline->wait.total += steps * total;
}

static void choose_series(struct timeline *timeline, const struct rule *rule)
{
    enum stopwatch_verdict verdict = stopwatch_judge(&timeline->watch, rule);
    timeline->watch_chosen = verdict == STOPWATCH_BETTER;
    if (timeline->watch_chosen)
        series_free(&timeline->printed);
    else if (verdict == STOPWATCH_WORSE || timeline->watch.series.count > (size_t)4 * CHOICE_STEPS)
        stopwatch_stop(&timeline->watch);
}

static void add_step(struct timeline *timeline, const struct reading *reading, enum step_order order)
{
    const struct rule *rule = reading->match->rule;
    struct advance advance = advance_of(timeline, reading, order);
    if (timeline->steps == 1 && order == ORDER_NEXT)
        widen_first_point(timeline, rule);
    timeline->has_gaps |= advance.steps > (double)rule->sample_steps;
    timeline->steps_done += advance.steps;

    struct point printed = printed_point(timeline, reading, advance.steps);
    check_clocks(timeline, reading, &advance, printed);
    add_data_wait(timeline, reading, advance.steps);
    if (timeline->watch.source != STOPWATCH_OFF)
        stopwatch_add(&timeline->watch, reading, &advance, printed);
    if (timeline->watch_chosen)
        return;
    series_add(&timeline->printed,
               rule->coverage == COVERS_STEP ? printed_point(timeline, reading, 1) : printed);
    if (timeline->watch.source != STOPWATCH_OFF && timeline->steps >= CHOICE_STEPS)
        choose_series(timeline, rule);
}

enum step_order timeline_add(struct timeline *timeline, const struct reading *reading)
{
    const double *value = reading->value;
    enum step_order order = order_of(timeline, reading);
    if (order == ORDER_REPEAT) {
        timeline->repeats++;
        timeline->has_repeats = true;
        if (isnan(timeline->epoch))
            timeline->epoch = value[FIELD_EPOCH];
        if (value[FIELD_STEP] == timeline->step && !isnan(value[FIELD_LOSS]))
            timeline_set_loss(timeline, value[FIELD_LOSS]);
        return order;
    }
    if (order == ORDER_LAUNCH)
        start_launch(timeline, reading);
    add_step(timeline, reading, order);
    timeline->steps++;
    timeline->steps_in_epoch = value[FIELD_EPOCH] > timeline->epoch ? 1 : timeline->steps_in_epoch + 1;
    timeline->step = value[FIELD_STEP];
    timeline->epoch = value[FIELD_EPOCH];
    timeline->rank = value[FIELD_RANK];
    timeline->rate = reading->rate;
    return order;
}

static void set_last_loss(struct series *series, double loss)
{
    if (series->count && !series->bare)
        series->losses[series->count - 1] = loss;
}

void timeline_set_loss(struct timeline *timeline, double loss)
{
    set_last_loss(&timeline->printed, loss);
    if (timeline->watch.pending.work)
        timeline->watch.pending.loss = loss;
    else
        set_last_loss(&timeline->watch.series, loss);
}

void timeline_set_batch(struct timeline *timeline, double samples)
{
    if (timeline->timed || !(samples >= 1 && samples < 1e12))
        return;
    timeline->timed = true;
    timeline->step_work = samples;
    series_scale(&timeline->printed, samples);
    series_scale(&timeline->watch.series, samples);
    timeline->watch.pending.work *= samples;
    timeline->watch.pending.seconds *= samples;
    timeline->watch.seconds *= samples;
    cross_check_scale_claims(&timeline->stamps, samples);
    cross_check_scale_claims(&timeline->arrivals, samples);
}

void timeline_finish(struct timeline *timeline)
{
    stopwatch_finish(&timeline->watch);
}

const struct series *timeline_series(const struct timeline *timeline, const struct rule *rule)
{
    bool watch = timeline->watch_chosen || stopwatch_judge(&timeline->watch, rule) == STOPWATCH_BETTER;
    return watch ? &timeline->watch.series : &timeline->printed;
}

double timeline_data_wait(const struct timeline *timeline, size_t skip)
{
    for (size_t i = 0; i < timeline->wait_mark_count; i++) {
        const struct data_wait *mark = &timeline->wait_marks[i];
        if (mark->steps >= skip || i + 1 == timeline->wait_mark_count)
            return fmin(1, (timeline->wait.waiting - mark->waiting) / (timeline->wait.total - mark->total));
    }
    return NAN;
}

void timeline_free(struct timeline *timeline)
{
    series_free(&timeline->printed);
    stopwatch_stop(&timeline->watch);
    free(timeline->wait_marks);
}
