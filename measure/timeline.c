#include "measure/timeline.h"

#include <math.h>

#include "base/memory.h"

/* Ranks wait for each other, so one's output is seldom further behind than this many lines. */
enum { LAG_SAMPLES = 3 };

/* The printed laps and the stopwatch's are both kept for this many steps. Then the worse are dropped, to
 * save memory. */
enum { CHOICE_STEPS = 256 };

/* A launch needs steps to get past its warm-up, and lines to show that it has. Its length is the geometric
 * mean of the two, so 30 lines of one step each are as good as 3 lines of 100. Less will do for a launch that
 * ran to its end. */
enum { LENGTH_PAST_WARMUP = 30, LENGTH_IF_COMPLETE = 10, STEPS_OF_AN_EPOCH = 100 };

/* A job that had to wait for the harness reports the wait in its next line, or in the one after. */
enum { DELAYED_STEPS = 2 };

/* A line such as "Resuming from" shows a new launch if the log also paused for this long, and for this
 * many times its last gap. */
enum { RESTART_SECONDS = 60, RESTART_FACTOR = 20 };

/* A stretch is compared with a clock only if rounding is small beside it: 20 s for stamps in whole
 * seconds, and half a second for the finest. */
enum { SPAN_TICKS = 20 };
static const double least_span_seconds = 0.5;

const char *const coverage_names[] = { "step",    "window",   "running_mean",
                                       "sampled", "smoothed", "window_or_running_mean",
                                       "counted", NULL };

/* Infinite between epochs. */
static double steps_between(struct place from, struct place to)
{
    return to.epoch > from.epoch ? INFINITY : to.epoch < from.epoch ? -INFINITY : to.step - from.step;
}

static bool is_lagging_rank(const struct timeline *timeline, const struct sample *sample)
{
    if (sample->rank < timeline->rank || sample->rank > timeline->rank)
        return true;
    if (!timeline->has_repeats)
        return false;
    if (sample->epoch < timeline->epoch)
        return sample->epoch == timeline->epoch - 1 && timeline->steps_in_epoch <= LAG_SAMPLES;
    return !sample->kind->bar && timeline->step - sample->step <= LAG_SAMPLES * timeline->stride;
}

/* Ranks with buffered output and no prefix print blocks of lines in turn, and each one's first block passes
 * for a launch. That shows when the count goes back, not to its start, but to where one of those blocks
 * ended. */
static bool is_block_of_rank(const struct timeline *timeline, const struct sample *sample)
{
    struct place place = { sample->epoch, sample->step };
    double near = LAG_SAMPLES * timeline->stride;
    if (sample->kind->bar || !(steps_between(timeline->start, place) > (timeline->in_blocks ? 0 : near)))
        return false;
    return timeline->in_blocks || (isnan(sample->rank) && timeline->silent_launches &&
                                   fabs(steps_between(timeline->earlier_end, place)) <= near);
}

/* A node whose lines arrive late passes for a launch too, until the count leaps to where it was before. */
static bool leaps_back_to_front(const struct timeline *timeline, const struct sample *sample)
{
    if (!timeline->silent_launches || sample->kind->bar)
        return false;
    double past_front = steps_between(timeline->earlier_end, (struct place){ sample->epoch, sample->step });
    return past_front > 0 && past_front <= 2 * timeline->earlier_stride &&
           sample->step - timeline->step > 1.5 * timeline->earlier_stride;
}

static void take_back_launches(struct timeline *timeline)
{
    timeline->in_blocks = true;
    timeline->launches -= timeline->silent_launches;
    timeline->silent_launches = 0;
    timeline->span = timeline->unsplit;
}

static bool has_restarted(const struct timeline *timeline, const struct sample *sample)
{
    double gap = sample->time - timeline->time;
    return sample->after_start && gap > RESTART_SECONDS && gap > RESTART_FACTOR * timeline->gap;
}

static enum step_order order_of(struct timeline *timeline, const struct sample *sample)
{
    double step = sample->step;
    double epoch = sample->epoch;
    if (!timeline->steps || sample->after_launch || has_restarted(timeline, sample))
        return ORDER_LAUNCH;
    if (leaps_back_to_front(timeline, sample))
        take_back_launches(timeline);
    if (epoch > timeline->epoch)
        return step <= timeline->step ? ORDER_EPOCH : ORDER_NEXT;
    if (!(epoch < timeline->epoch || step < timeline->step))
        return step == timeline->step ? ORDER_REPEAT : ORDER_NEXT;
    if (is_lagging_rank(timeline, sample))
        return ORDER_REPEAT;
    if (sample->kind->per_epoch && isnan(epoch))
        return ORDER_EPOCH;
    if (!is_block_of_rank(timeline, sample))
        return ORDER_LAUNCH;
    take_back_launches(timeline);
    return ORDER_REPEAT;
}

/* A rate of samples gives a step's time only with the batch size, which the printed time of a step implies.
 */
static void find_step_work(struct timeline *timeline, const struct sample *first)
{
    enum work work = first->unit->work;
    double batch = first->work;
    if (!(batch > 0))
        batch = first->rate * first->step_seconds;
    bool counts_steps = work == WORK_STEPS || work == WORK_EPOCHS || first->kind->coverage == COVERS_COUNT;
    timeline->timed = timeline->has_own_work = counts_steps || (batch > 0 && isfinite(batch));
    timeline->step_work = timeline->timed && !counts_steps ? batch : 1;
}

/* Whether a step's time has the digits to give the step's work, for a comparison with a clock. */
static bool has_fine_step_time(const struct sample *sample)
{
    return sample->unit->work <= WORK_TOKENS && sample->step_seconds >= 100 * sample->resolution.step_seconds;
}

static void start_stopwatch(struct timeline *timeline, const struct sample *first)
{
    stopwatch_start(&timeline->watch, first, timeline->timed);
    enum timing timing = timeline->watch.timing;
    bool may_keep_speeds = timing == TIMED_BY_SPEEDS ||
                           (timing == TIMED_BY_STAMPS && first->kind->coverage == COVERS_SAMPLE) ||
                           first->kind->coverage == COVERS_WINDOW_OR_MORE;
    timeline->checks_mean = timing == TIMED_BY_MEAN && !may_keep_speeds && !first->kind->guessed &&
                            first->unit->work == WORK_SAMPLES && !timeline->has_own_work;
    if (timeline->checks_mean)
        stopwatch_start_on_stamps(&timeline->stamped, first, false);
    else if (may_keep_speeds)
        stopwatch_start_on_stamps(&timeline->stamped, first,
                                  first->unit->work > WORK_TOKENS || first->work > 0 ||
                                      has_fine_step_time(first));
    timeline->watch.laps.keeps_steps = timeline->stamped.laps.keeps_steps = timeline->keeps_steps;
}

static bool is_past_warmup(const struct timeline *launch)
{
    /* A bar that is printed only at its end stands for its whole epoch. */
    double whole_epochs = launch->kind->per_epoch ? launch->epoch - launch->start.epoch : 0;
    double steps = launch->work == WORK_EPOCHS ? launch->steps_done * STEPS_OF_AN_EPOCH
                                               : fmax(launch->steps_done, whole_epochs * launch->total_steps);
    double enough = timeline_at_last_step(launch) ? LENGTH_IF_COMPLETE : LENGTH_PAST_WARMUP;
    return timeline_laps(launch)->count > 1 && sqrt((double)launch->steps * steps) >= enough;
}

/* Whether the later launch is the better one to measure. It is if it got past its warm-up, or is at least
 * as long. One without a loss, after one that has it, is taken for an evaluation. */
static bool says_more(const struct timeline *later, const struct timeline *earlier)
{
    if (!timeline_laps(earlier)->count)
        return later->steps > 0;
    if (isnan(later->loss) && !isnan(earlier->loss) && is_past_warmup(earlier))
        return false;
    return is_past_warmup(later) || later->steps >= earlier->steps;
}

static void start_launch(struct timeline *timeline, const struct sample *first)
{
    struct timeline next = {
        .kind = timeline->kind,
        .work = timeline->work,
        .keeps_steps = timeline->keeps_steps,
        .launches = timeline->launches + 1,
        .repeats = timeline->repeats,
        .earlier_steps = timeline->earlier_steps + timeline->steps,
        .silent_launches = timeline->steps && !first->after_launch ? timeline->silent_launches + 1 : 0,
        .earlier_end = { timeline->epoch, timeline->step },
        .earlier_stride = timeline->stride,
        .span = { timeline->steps ? timeline->span.last : -INFINITY, first->order, first->order },
        .gap = NAN,
        .loss = NAN,
        .first_is_whole = first->covers_pass,
        .start = { first->epoch, first->step },
        .first_step = 1,
        .stride = 1,
        .absences = timeline->absences,
        .time = timeline->time,
        .epoch = NAN,
        .printed.keeps_steps = timeline->keeps_steps,
    };
    next.unsplit = next.silent_launches ? timeline->unsplit : next.span;
    next.earlier = timeline->earlier;
    timeline->earlier = NULL;
    if (timeline->steps && (!next.earlier || says_more(timeline, next.earlier))) {
        next.earlier = next.earlier ? next.earlier : xcalloc(1, sizeof *next.earlier);
        timeline_free(next.earlier);
        *next.earlier = *timeline;
    } else {
        timeline_free(timeline);
    }
    *timeline = next;
    find_step_work(timeline, first);
    start_stopwatch(timeline, first);
}

/* The first line of an epoch covers the steps from its start, unless lines are missing before it. */
static double steps_at_start(const struct timeline *timeline, double step)
{
    return fmax(1, fmin(step - timeline->first_step + 1, timeline->stride));
}

static struct advance advance_of(struct timeline *timeline, const struct sample *sample,
                                 enum step_order order)
{
    double step = sample->step;
    if (step == 0)
        timeline->first_step = 0;
    if (order != ORDER_NEXT) {
        bool follows = sample->epoch == timeline->epoch + 1;
        double since = follows ? sample->total_steps - timeline->step + step : NAN;
        return (struct advance){ sample->covers_pass ? step : steps_at_start(timeline, step), since,
                                 timeline->first_step, true };
    }
    timeline->stride = step > timeline->step && step < 1e15 ? step - timeline->step : 1;
    return (struct advance){ timeline->stride, timeline->stride, timeline->first_step, false };
}

/* Only the second line tells how many steps a line covers. */
static void widen_first_lap(struct timeline *timeline, const struct sample_kind *kind)
{
    double steps = steps_at_start(timeline, timeline->step);
    timeline->steps_done = steps;
    if (kind->coverage != COVERS_STEP)
        laps_scale(&timeline->printed, steps);
    timeline->wait.waiting *= steps;
    timeline->wait.total *= steps;
}

static enum excess excess_of(struct timeline *timeline, const struct sample *sample, struct advance advance)
{
    if (sample->after_pause)
        return sample->after_evaluation ? EXCESS_OF_EVALUATION : EXCESS_ONCE;
    return advance.starts_over
               ? EXCESS_IN_EVERY_STEP
               : long_steps_judge(&timeline->long_steps, sample, advance.steps, timeline->rate);
}

static struct lap printed_lap(const struct timeline *timeline, const struct sample *sample, double steps,
                              enum excess excess)
{
    bool own_work = sample->work > 0 && timeline->timed && sample->unit->work <= WORK_TOKENS;
    double work = own_work ? sample->work : timeline->step_work;
    if (!own_work && timeline->has_own_work && sample->unit->work == WORK_TOKENS &&
        has_fine_step_time(sample))
        work = sample->rate * sample->step_seconds; /* the tokens of a step may vary */
    double seconds = work / sample->rate;
    double others = excess != EXCESS_IN_EVERY_STEP && timeline->steps ? work / timeline->rate : seconds;
    seconds = excess == EXCESS_OF_EVALUATION ? others : seconds;
    return (struct lap){ steps * work, seconds + (steps - 1) * others, sample->step, sample->loss };
}

static void check_clocks(struct timeline *timeline, const struct sample *sample,
                         const struct advance *advance, struct lap printed)
{
    double stamp = sample->time;
    if (!advance->starts_over && !advance->evaluated && !isnan(printed.step)) {
        double least_span = SPAN_TICKS * (double)sample->resolution.time;
        if (!isnan(stamp))
            cross_check_add(&timeline->stamps, stamp - timeline->stamps.previous, printed.seconds,
                            least_span > least_span_seconds ? least_span : least_span_seconds);
        if (!isnan(sample->arrival))
            cross_check_add(&timeline->arrivals, sample->arrival - timeline->arrivals.previous,
                            printed.seconds, least_span_seconds);
    }
    timeline->stamps.previous = stamp;
    timeline->arrivals.previous = sample->arrival;
}

static void add_data_wait(struct timeline *timeline, const struct sample *sample, double steps)
{
    const struct unit *unit = sample->unit;
    double waiting = sample->data_seconds;
    double total = sample->step_seconds;
    if (isnan(total) && unit->work == WORK_STEPS)
        total = 1 / sample->rate;
    if (!(waiting >= 0 && total > 0))
        return;
    size_t marked = timeline->wait_mark_count ? timeline->wait_marks[timeline->wait_mark_count - 1].steps : 0;
    timeline->wait.steps = timeline->steps;
    if (!timeline->wait_mark_count || timeline->steps > marked + marked / 16)
        *ARRAY_PUSH(timeline->wait_marks, timeline->wait_mark_count) = timeline->wait;
    timeline->wait.waiting += steps * waiting;
    timeline->wait.total += steps * total;
}

static void choose_laps(struct timeline *timeline, const struct sample_kind *kind)
{
    enum stopwatch_verdict verdict = stopwatch_judge(&timeline->watch, kind);
    timeline->watch_chosen = verdict == STOPWATCH_BETTER;
    if (timeline->watch_chosen) {
        laps_free(&timeline->printed);
        if (!timeline->checks_mean)
            stopwatch_stop(&timeline->stamped);
    } else if (verdict == STOPWATCH_WORSE || timeline->watch.laps.count > (size_t)4 * CHOICE_STEPS) {
        stopwatch_stop(&timeline->watch);
    }
}

/* timeline_set_batch does not scale these laps: they keep their unit of work until the launch is
 * finished. */
static void add_stamped(struct timeline *timeline, const struct sample *sample, const struct advance *advance,
                        struct lap printed)
{
    if (timeline->stamped.lacks_work)
        printed = (struct lap){ advance->steps, advance->steps / sample->rate, printed.step, printed.loss };
    else if (!(sample->work > 0) && has_fine_step_time(sample)) /* the tokens of a step may vary */
        printed = (struct lap){ advance->steps * sample->step_seconds * sample->rate,
                                advance->steps * sample->step_seconds, printed.step, printed.loss };
    stopwatch_add(&timeline->stamped, sample, advance, printed);
}

static void add_step(struct timeline *timeline, const struct sample *sample, enum step_order order)
{
    const struct sample_kind *kind = sample->kind;
    struct advance advance = advance_of(timeline, sample, order);
    advance.evaluated = timeline->evaluated || sample->after_pause || !isnan(sample->evaluated_at);
    timeline->evaluated = false;
    if (timeline->steps == 1 && order == ORDER_NEXT && !timeline->first_is_whole)
        widen_first_lap(timeline, kind);
    timeline->has_gaps |= advance.steps > (double)kind->sample_steps;
    timeline->steps_done += advance.steps;

    enum excess excess = excess_of(timeline, sample, advance);
    struct lap printed = printed_lap(timeline, sample, advance.steps, excess);
    if (sample->absences != timeline->absences && !isnan(sample->arrival)) {
        timeline->absences = sample->absences;
        timeline->delayed_steps = DELAYED_STEPS;
        if (!timeline->watch.laps.count) /* its first line may have had no arrival to choose */
            start_stopwatch(timeline, sample);
    }
    if (timeline->delayed_steps) {
        timeline->delayed_steps--;
        timeline->stamps.previous = timeline->arrivals.previous = NAN;
        stopwatch_skip(&timeline->watch, sample, &advance, printed);
        stopwatch_skip(&timeline->stamped, sample, &advance, printed);
        return;
    }
    check_clocks(timeline, sample, &advance, printed);
    add_data_wait(timeline, sample, advance.steps);
    if (timeline->watch.timing != TIMED_BY_SPEEDS)
        stopwatch_add(&timeline->watch, sample, &advance, printed);
    if (timeline->stamped.timing != TIMED_BY_SPEEDS)
        add_stamped(timeline, sample, &advance, printed);
    if (timeline->watch_chosen)
        return;
    if (advance.evaluated && kind->guessed &&
        !advance.starts_over) /* nobody knows whether its timer stopped */
        return;
    laps_add(&timeline->printed,
             kind->coverage == COVERS_STEP ? printed_lap(timeline, sample, 1, excess) : printed);
    if (timeline->watch.timing != TIMED_BY_SPEEDS && timeline->steps >= CHOICE_STEPS)
        choose_laps(timeline, kind);
}

enum step_order timeline_add(struct timeline *timeline, const struct sample *sample)
{
    enum step_order order = order_of(timeline, sample);
    timeline->evaluated |= sample->after_evaluation;
    if (order == ORDER_LAUNCH)
        start_launch(timeline, sample);
    timeline->span.last = sample->order;
    timeline->elapsed = sample->elapsed;
    if (order == ORDER_REPEAT) {
        if (timeline->evaluated && sample->step == timeline->step &&
            stopwatch_resume(&timeline->watch, sample))
            timeline->evaluated = false;
        timeline->repeats++;
        timeline->has_repeats = true;
        if (isnan(timeline->epoch))
            timeline->epoch = sample->epoch;
        if (sample->step == timeline->step && !isnan(sample->loss))
            timeline_set_loss(timeline, sample->loss);
        return order;
    }
    add_step(timeline, sample, order);
    timeline->steps++;
    timeline->steps_in_epoch = sample->epoch > timeline->epoch ? 1 : timeline->steps_in_epoch + 1;
    timeline->gap = order == ORDER_LAUNCH ? NAN : sample->time - timeline->time;
    timeline->time = isnan(sample->time) ? timeline->time : sample->time;
    timeline->step = sample->step;
    timeline->total_steps = sample->total_steps;
    timeline->total_epochs = sample->total_epochs;
    timeline->epoch = sample->epoch;
    timeline->rank = sample->rank;
    timeline->rate = sample->rate;
    timeline->loss = isnan(sample->loss) ? timeline->loss : sample->loss;
    timeline->speed = (float)sample->speed;
    timeline->speed_resolution = sample->resolution.speed;
    return order;
}

static void set_last_loss(struct laps *laps, double loss)
{
    if (laps->count && laps->keeps_steps)
        laps->losses[laps->count - 1] = loss;
}

void timeline_set_loss(struct timeline *timeline, double loss)
{
    timeline->loss = loss;
    set_last_loss(&timeline->printed, loss);
    set_last_loss(&timeline->stamped.laps, loss);
    if (timeline->watch.lines.open.work)
        timeline->watch.lines.open.loss = loss;
    else if (timeline->watch.pending.work)
        timeline->watch.pending.loss = loss;
    else
        set_last_loss(&timeline->watch.laps, loss);
}

void timeline_set_batch(struct timeline *timeline, double samples)
{
    if (timeline->has_own_work || !(samples >= 1 && samples < 1e12) ||
        (timeline->timed && samples == timeline->step_work))
        return;
    double factor = samples / timeline->step_work;
    timeline->timed = true;
    timeline->step_work = samples;
    laps_scale(&timeline->printed, factor);
    laps_scale(&timeline->watch.laps, factor);
    timeline->watch.pending.work *= factor;
    timeline->watch.pending.seconds *= factor;
    timeline->watch.seconds *= factor;
    cross_check_scale_claims(&timeline->stamps, factor);
    cross_check_scale_claims(&timeline->arrivals, factor);
}

double timeline_implied_work(const struct timeline *timeline)
{
    double ratio = cross_check_ratio(&timeline->stamps);
    return timeline->step_work * (isnan(ratio) ? cross_check_ratio(&timeline->arrivals) : ratio);
}

/* Decides whether the stamps show pauses that the printed speeds leave out. If the samples of a step are
 * unknown, they are taken to be what makes the two agree in the median stretch. */
static void finish_launch(struct timeline *timeline)
{
    struct stopwatch *stamped = &timeline->stamped;
    stopwatch_finish(&timeline->watch);
    stopwatch_finish(stamped);
    if (timeline->checks_mean) /* that has to wait for the batch size */
        return;
    double work = stamped->lacks_work ? timeline->step_work * cross_check_ratio(&timeline->stamps) : 1;
    timeline->stamped_chosen = work > 0 && stopwatch_shows_more(stamped, work);
    for (size_t i = 0; timeline->stamped_chosen && i < stamped->laps.count; i++)
        stamped->laps.work[i] *= work;
}

void timeline_finish(struct timeline *timeline)
{
    finish_launch(timeline);
    if (timeline->earlier)
        finish_launch(timeline->earlier);
}

bool timeline_at_last_step(const struct timeline *timeline)
{
    /* Only a launch that began at epoch 1 shows that its epochs do not count from 0. */
    bool more_epochs = timeline->epoch + (timeline->start.epoch != 1) < timeline->total_epochs;
    bool counts_epochs = timeline->work == WORK_EPOCHS;
    double last =
        timeline->total_steps - (timeline->first_step == 0 || (counts_epochs && timeline->start.step != 1));
    return timeline->step + timeline->stride > last && !more_epochs;
}

struct timeline *timeline_fuller_launch(struct timeline *last, struct timeline *other)
{
    struct timeline *best = other->earlier && !says_more(other, other->earlier) ? other->earlier : other;
    return says_more(last, best) ? last : best;
}

/* NULL if the printed speeds are best. */
static const struct stopwatch *best_watch(const struct timeline *timeline)
{
    if (timeline->checks_mean && timeline->stamped_chosen)
        return &timeline->stamped;
    if (timeline->watch_chosen || stopwatch_judge(&timeline->watch, timeline->kind) == STOPWATCH_BETTER)
        return &timeline->watch;
    return timeline->stamped_chosen ? &timeline->stamped : NULL;
}

enum timing timeline_timing(const struct timeline *timeline)
{
    const struct stopwatch *watch = best_watch(timeline);
    return watch ? watch->timing : TIMED_BY_SPEEDS;
}

const struct laps *timeline_laps(const struct timeline *timeline)
{
    const struct stopwatch *watch = best_watch(timeline);
    return watch ? &watch->laps : &timeline->printed;
}

void timeline_explain(const struct timeline *timeline, struct buf *out)
{
    if (timeline->repeats)
        buf_printf(out, "  left out of steady: %zu readings that repeat a step (other ranks, or redraws)\n",
                   timeline->repeats);
    if (timeline->launches > 1)
        buf_printf(out, "  left out of steady: %zu steps of %zu earlier launches\n", timeline->earlier_steps,
                   timeline->launches - 1);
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
    if (timeline->earlier)
        timeline_free(timeline->earlier);
    free(timeline->earlier);
    laps_free(&timeline->printed);
    stopwatch_stop(&timeline->watch);
    stopwatch_stop(&timeline->stamped);
    free(timeline->wait_marks);
}
