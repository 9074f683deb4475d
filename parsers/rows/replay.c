#include "parsers/rows/replay.h"

#include "base/text.h"

/* The tracks that go with every plan. */
struct sides {
    const struct track *order, *evaluating, *arrival, *absences, *total, *total_epochs;
    const struct track *loss, *loss_order;
};

static bool is_counted(const struct plan *plan)
{
    return plan->kind.coverage == COVERS_COUNT;
}

static const struct unit *unit_of_samples(const struct plan *plan)
{
    return is_counted(plan) ? unit_of_rate(plan->counter.work) : plan->unit;
}

void replay_start(struct replay *replay, const struct plan *plan, const struct series *losses,
                  bool keeps_steps)
{
    timeline_free(&replay->timeline);
    *replay = (struct replay){ *plan, .launch_order = -INFINITY, .losses = losses };
    if (plan->trust)
        replay->timeline = (struct timeline){ &replay->plan.kind, unit_of_samples(plan)->work, keeps_steps };
}

static void count_reading(struct readings *readings, double value)
{
    readings->first = readings->count++ ? readings->first : value;
    readings->last = value;
    readings->mean += value;
}

/* The speed as printed, but for one step where the row has the time of several. */
static double speed_at(const struct replay *replay, size_t row)
{
    const struct plan *plan = &replay->plan;
    double speed = track_at(plan->speed, row);
    if (plan->closing_epochs)
        return speed / plan->closing_epochs;
    if (!plan->spans_rows)
        return speed + (plan->lacks_data_time ? track_at(plan->data_time, row) : 0);
    double step = track_at(plan->counter.count, row);
    double steps = replay->started ? step - track_at(plan->counter.count, replay->latest) : -1;
    return speed / (steps > 0 ? steps : fmax(1, fmin(step, plan->counter.stride)));
}

/* A bar's first rate in a pass is unreliable, as some bars smooth theirs up from zero. The count over the
 * elapsed time is used instead, unless that is far higher: a resumed bar starts with steps that took none of
 * its time. */
static void take_pass_so_far(const struct plan *plan, size_t row, struct sample *sample)
{
    double printed = sample->rate;
    double elapsed = track_at(plan->clock, row), tick = plan->clock->resolution;
    double rate = track_at(plan->counter.count, row) / (elapsed + (tick >= 1 ? tick / 2 : 0));
    /* A step's time on a last line is of that step alone, however many digits it has. */
    bool is_finer = plan->counter.only_ends && !plan->unit->is_time
                        ? tick / elapsed < plan->speed->resolution / printed
                        : elapsed >= 10 * tick;
    sample->rate = is_finer && rate < 5 * printed ? rate : printed;
    sample->covers_pass = sample->rate != printed || plan->counter.only_ends;
}

/* The seconds of the evaluation between the row before and this one, or 0 if they are unknown. They are
 * known if it began right at the row before. Its own step may show that; otherwise it must have ended in the
 * first half of the stretch, since training may have come first. */
static double seconds_evaluating(const struct replay *replay, const struct mark *mark, size_t row)
{
    const struct plan *plan = &replay->plan;
    const struct counter *counter = &plan->counter;
    if (!plan->clock || !counter->count || plan->series->bar)
        return 0;
    enum role role = counter->count->term.role;
    double place = role == ROLE_EPOCH ? mark->epoch : role == ROLE_STEP ? mark->step : mark->work_done;
    double scale = plan->clock->last.scale > 0 || !plan->clock->term.scale ? 1 : plan->clock->term.scale;
    double end = plan->clock->column == COLUMN_STAMP ? mark->stamp : mark->elapsed * scale;
    double from = track_at(plan->clock, replay->latest), whole = track_at(plan->clock, row) - from;
    bool follows = place == track_at(counter->count, replay->latest);
    /* A tag may lag a step behind, or be written long before the evaluation's end. */
    bool may_be_late = plan->series->indexed;
    bool is_sure =
        follows && !may_be_late && (plan->counter.has_loss || track_at(counter->count, row) == place);
    bool is_likely = (follows || (isnan(place) && plan->counter.has_loss)) && !plan->drops_evaluations;
    double most = is_sure ? whole : is_likely ? whole / 2 : 0;
    return end > from && end - from <= most ? (end - from) * plan->clock_scale : 0;
}

static void note_marks(struct replay *replay, const struct ledger *ledger, const struct sides *sides,
                       size_t row, struct sample *sample)
{
    double from = track_at(sides->order, replay->latest), to = track_at(sides->order, row);
    const struct mark *evaluation = ledger_mark_between(ledger, MARK_EVALUATION, from, to);
    sample->after_launch |= ledger_mark_between(ledger, MARK_LAUNCH, from, to) != NULL;
    sample->after_start = series_starts_up(ledger, replay->plan.series, replay->latest, row);
    double seconds = evaluation ? seconds_evaluating(replay, evaluation, row) : 0;
    replay->left_out += seconds;

    /* Where a step's row gives the time of its evaluation, that is taken out of the step's printed time,
     * provided that about a usual step remains. */
    double evaluating = track_at(sides->evaluating, row), rest = sample->step_seconds - evaluating;
    if (rest > 0.7 * track_at(replay->plan.step_time, replay->latest)) {
        sample->rate *= sample->step_seconds / rest;
        sample->step_seconds = rest;
    }
    bool is_settled = is_counted(&replay->plan) ? seconds > 0 : evaluating > 0 && sample->step_seconds > 0;
    bool after_other_loop =
        row && !replay->plan.series->bar && !counter_takes(&replay->plan.counter, row - 1);
    sample->after_evaluation =
        (evaluation || after_other_loop) && replay->plan.drops_evaluations && !is_settled;
}

/* A sample's step is in the work of its speed. So an epoch's time takes the epoch for its step, even on a row
 * that counts steps too. */
static void set_place(struct replay *replay, const struct sides *sides, size_t row, struct sample *sample)
{
    const struct plan *plan = &replay->plan;
    const struct counter *counter = &plan->counter;
    bool of_epochs = sample->unit->work == WORK_EPOCHS;
    bool is_alike = of_epochs == (counter->work == WORK_EPOCHS) || sample->unit->work <= WORK_TOKENS;
    sample->step = track_at(is_alike ? counter->count : of_epochs ? counter->epoch : NULL, row);
    sample->total_steps = track_at(is_alike ? sides->total : of_epochs ? sides->total_epochs : NULL, row);
    sample->epoch = of_epochs ? NAN : track_at(counter->epoch, row);
    sample->total_epochs = of_epochs ? NAN : track_at(sides->total_epochs, row);
    if (counter->only_ends && !counter->epoch) {
        bool is_redraw = replay->started &&
                         track_at(plan->clock, row) == track_at(plan->clock, replay->latest) &&
                         track_at(plan->loss, row) == track_at(plan->loss, replay->latest);
        sample->epoch = replay->pass += !is_redraw;
        sample->after_launch = !is_redraw && !plan->kind.per_epoch;
    }
}

static void set_speed(const struct replay *replay, size_t row, struct sample *sample)
{
    const struct plan *plan = &replay->plan;
    sample->speed = speed_at(replay, row);
    sample->rate = unit_rate(sample->speed, plan->unit);
    sample->mean = track_at(plan->mean, row);
    sample->work = plan->step_work;
    sample->step_seconds = track_at(plan->step_time, row);
    sample->data_seconds = track_at(plan->data_time, row);
    sample->resolution.speed = plan->speed->resolution;
    sample->resolution.step_seconds = plan->step_time ? plan->step_time->resolution : 0;
    sample->resolution.mean = plan->mean ? plan->mean->resolution : 0;
    bool starts_pass = !replay->started || plan->counter.only_ends ||
                       sample->step < track_at(plan->counter.count, replay->latest);
    if (plan->series->bar && plan->clock && starts_pass)
        take_pass_so_far(plan, row, sample);
}

static void set_clock(const struct replay *replay, size_t row, struct sample *sample)
{
    const struct plan *plan = &replay->plan;

    /* A printed speed and a clock can be compared only through the work of a step. */
    bool counts_alike = is_counted(plan) || plan->unit->work == plan->counter.work || !isnan(plan->step_work);
    bool is_epoch_timer = !is_counted(plan) && plan->unit->work == WORK_EPOCHS && !plan->series->bar;
    if (!plan->clock || !counts_alike || is_epoch_timer)
        return;
    double seconds = track_at(plan->clock, row) * plan->clock_scale - replay->left_out;
    float tick = (float)(plan->clock->resolution * plan->clock_scale);
    bool is_timer = plan->series->bar || (is_counted(plan) && plan->clock_is_elapsed);
    sample->elapsed = is_timer ? seconds : NAN;
    sample->resolution.elapsed = is_timer ? tick : 0;
    sample->time = is_timer && !is_counted(plan) ? NAN : seconds;
    sample->resolution.time = tick;
}

/* A loss that has rows of its own belongs to the latest step before it. */
static void take_losses(struct replay *replay, const struct sides *sides, double before)
{
    for (; replay->losses && replay->next_loss < replay->losses->count; replay->next_loss++) {
        double loss = track_at(sides->loss, replay->next_loss);
        if (track_at(sides->loss_order, replay->next_loss) >= before)
            return;
        if (!isnan(loss))
            timeline_set_loss(&replay->timeline, loss);
    }
}

static void add_sample(struct replay *replay, const struct ledger *ledger, const struct sides *sides,
                       size_t row)
{
    const struct plan *plan = &replay->plan;
    struct sample sample = sample_blank(&plan->kind, unit_of_samples(plan));
    sample.arrival = track_at(sides->arrival, row);
    sample.order = track_at(sides->order, row);
    sample.absences = (unsigned)fmax(track_at(sides->absences, row), 0);
    sample.loss = track_at(plan->loss, row);
    set_place(replay, sides, row, &sample);
    if (plan->speed && !is_counted(plan))
        set_speed(replay, row, &sample);
    if (plan->speed && plan->trust == TRUST_SUMMARY && text_starts_with(plan->speed->name, "train_"))
        sample.rate /= 1 - ledger->runtimes.evaluated_share;
    if (is_counted(plan) ? isnan(sample.step) : !(sample.rate > 0 && isfinite(sample.rate)))
        return;
    if (replay->started)
        note_marks(replay, ledger, sides, row, &sample);
    set_clock(replay, row, &sample);
    take_losses(replay, sides, track_at(sides->order, row));
    enum step_order order = timeline_add(&replay->timeline, &sample);
    if (order == ORDER_LAUNCH && replay->started)
        replay->launch_order = track_at(sides->order, replay->latest);
    replay->started = true;
    replay->latest = row;
}

void replay_catch_up(struct replay *replay, const struct ledger *ledger)
{
    const struct plan *plan = &replay->plan;
    const struct series *series = plan->series;
    if (!plan->trust || replay->next == series->count)
        return;
    const struct counter *counter = &plan->counter;
    struct sides sides = {
        series_order(series),
        series_track(series, COLUMN_EVALUATING, false),
        series_track(series, COLUMN_ARRIVAL, false),
        series_track(series, COLUMN_ABSENCES, false),
        counter->total,
        counter->epoch && !counter->count->is_total ? series_track(series, counter->epoch->column, true)
                                                    : NULL,
        replay->losses ? series_loss(replay->losses) : NULL,
        replay->losses ? series_order(replay->losses) : NULL,
    };
    for (size_t i = 0; !sides.total && counter->work == WORK_STEPS && i < series->track_count; i++)
        if (series->tracks[i]->term.role == ROLE_TOTAL_STEPS && series->tracks[i] != counter->count)
            sides.total = series->tracks[i];
    for (; replay->next < series->count; replay->next++) {
        size_t row = replay->next;
        if (!counter_takes(counter, row) || (plan->speed && isnan(track_at(plan->speed, row))) ||
            (is_counted(plan) && plan->clock && isnan(track_at(plan->clock, row))))
            continue;
        count_reading(&replay->readings, speed_at(replay, row));
        if (counter_follows(counter, row))
            add_sample(replay, ledger, &sides, row);
        else
            replay->timeline.repeats++;
    }
    take_losses(replay, &sides, INFINITY);
}
