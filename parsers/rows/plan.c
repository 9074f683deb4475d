#include "parsers/rows/plan.h"

#include "parsers/rows/clock.h"
#include "parsers/rows/closing_time.h"
#include "parsers/rows/printed_speed.h"
#include "parsers/rows/sizes.h"

/* So many rows show that a speed is printed as the training goes, and not as a summary. */
enum { SEVERAL_ROWS = 3, MANY_ROWS = 10 };

const struct track *series_loss(const struct series *series)
{
    const struct track *best = NULL, *part = NULL;
    size_t parts = 0;
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *track = series->tracks[i];
        if (track->term.role != ROLE_LOSS)
            continue;
        if (track->term.doubt >= DOUBT_PART) {
            part = track;
            parts++;
        } else if (!best || track->known > 2 * best->known ||
                   (2 * track->known >= best->known &&
                    track->term.doubt + track->term.averaged < best->term.doubt + best->term.averaged)) {
            best = track;
        }
    }
    return best ? best : parts == 1 ? part : NULL;
}

static bool can_drop_evaluations(const struct ledger *ledger, const struct plan *plan)
{
    size_t stretches = 0, marked = 0;
    for (struct pair_walk walk = { plan->series, &plan->counter, plan->speed }; pair_walk_next(&walk);
         stretches++)
        marked += series_has_mark(ledger, plan->series, MARK_EVALUATION, walk.from, walk.to);
    size_t clean = stretches - marked;
    return clean > marked || (clean >= SEVERAL_ROWS && 4 * clean >= stretches);
}

/* A pass lasts until the count starts again. Those of a training and of its evaluation may look alike. Where
 * each has a start-up of its own, they are a sweep's launches. */
static bool passes_take_turns(const struct ledger *ledger, const struct plan *plan)
{
    static const double least_factor = 1.5;
    double seconds = 0, steps = 0, pace_before = NAN, change_before = NAN;
    size_t passes = 0, turns = 0, launches = 0;
    const struct track *timer = plan->clock || !plan->unit ? plan->clock : plan->speed;
    struct pair_walk walk = { plan->series, &plan->counter, timer };
    for (bool goes_on = timer && plan->counter.count; goes_on;) {
        size_t end = walk.to;
        goes_on = pair_walk_next(&walk);
        if (steps > 0 && (!goes_on || walk.from != end)) {
            double change = log(seconds / steps / pace_before);
            turns += isfinite(change) && fabs(change) > log(least_factor) && !(change * change_before > 0);
            passes++;
            launches += goes_on && series_starts_up(ledger, plan->series, end, walk.from);
            pace_before = seconds / steps;
            change_before = change;
            seconds = steps = 0;
        }
        seconds += plan->clock ? track_at(timer, walk.to) - track_at(timer, walk.from)
                               : walk.steps / unit_rate(track_at(timer, walk.to), plan->unit);
        steps += walk.steps;
    }
    return turns >= SEVERAL_ROWS && 5 * turns >= 4 * (passes - 1) && launches < passes - 1;
}

/* For rows that print no usable speed. Logs count many things beside a time stamp, so a count without a
 * loss must have a name, and something of a training near it, such as a metric. */
static enum trust trust_of_count(const struct ledger *ledger, const struct plan *plan)
{
    const struct series *series = plan->series;
    const struct counter *counter = &plan->counter;
    if (!counter->count)
        return TRUST_NONE;
    bool has_rate = series_first_of_role(series, ROLE_RATE) != NULL;
    bool is_named = (counter->count->term.doubt < DOUBT_UNNAMED && (!series->indexed || has_rate)) ||
                    (plan->clock_is_elapsed && counter->work == WORK_EPOCHS);
    bool is_plausible = is_named && counter->rises >= SEVERAL_ROWS &&
                        (!counter->count->term.doubt || ledger->has_loss || has_rate || series->has_metrics ||
                         series->says_training);
    if (!counter->has_loss && !plan->speed && !is_plausible && !(series->bar && series->says_training))
        return TRUST_NONE;
    bool is_timed = plan_clock_suffices(plan) || series_track(series, COLUMN_ARRIVAL, false);
    if (!is_timed || plan->objection == OBJECTION_CONTRADICTED)
        return counter->has_loss || plan->speed ? TRUST_UNTIMED : TRUST_NONE;
    return counter->has_loss ? TRUST_STEPS : TRUST_COUNT;
}

/* Whether a step count of the series ends at the bar's total, or at that total times the bar's passes. */
static bool counts_like_bar(const struct series *series, const struct counter *bar)
{
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *track = series->tracks[i];
        double passes = 0;
        for (size_t row = 0; track->term.role == ROLE_STEP && row < track->length; row++)
            passes = fmax(passes, track->values[row] / bar->only_total);
        if (fabs(passes - 1) < 0.1 || (bar->passes > 1 && fabs(passes - (double)bar->passes) < 1))
            return true;
    }
    return false;
}

static bool has_row_within_pass(const struct series *series, const struct plan *bar)
{
    const struct track *order = series_order(series), *bar_order = series_order(bar->series);
    size_t row = 0;
    for (struct pair_walk walk = { bar->series, &bar->counter }; pair_walk_next(&walk);) {
        while (track_at(order, row) < track_at(bar_order, walk.from))
            row++;
        if (track_at(order, row) < track_at(bar_order, walk.to))
            return true;
    }
    return false;
}

/* Whether the training's losses were all printed while the bar was not running, and count to another number
 * than it does. Buffered output can put them there too, but their number would then be the bar's. */
static bool runs_apart_from_losses(const struct ledger *ledger, const struct plan *bar)
{
    bool any = false;
    for (size_t i = 0; i < ledger->series_count; i++) {
        const struct series *other = ledger->series[i];
        if (!other->has_loss || other->count < SEVERAL_ROWS)
            continue;
        if (has_row_within_pass(other, bar) || counts_like_bar(other, &bar->counter))
            return false;

        /* One loss after each pass proves nothing, since a training's bar has that too. */
        bool is_one_pass = bar->counter.passes == 1 && !bar->counter.only_ends;
        any |= is_one_pass || other->count > SEVERAL_ROWS * (bar->counter.passes + 1);
    }
    return any && bar->counter.passes;
}

static bool is_announced_as_evaluation(const struct plan *bar)
{
    const struct track *announced = series_track(bar->series, COLUMN_ANNOUNCED, false);
    size_t passes = 0;
    for (size_t row = 0; announced && row < announced->length; row++)
        passes += track_at(announced, row) == 1 && counter_takes(&bar->counter, row);
    return bar->counter.passes > 1 && passes >= bar->counter.passes;
}

/* A bar with no unit of its own may count the bytes of a download. No framework takes a step in 50 µs. */
static bool is_too_quick_to_train(const struct plan *bar)
{
    static const double most_steps_a_second = 20000;
    return bar->unit->work == WORK_STEPS &&
           unit_rate(track_at(bar->speed, bar->speed->length - 1), bar->unit) > most_steps_a_second;
}

static enum trust trust_of_bar(const struct ledger *ledger, const struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    bool names_epoch = counter->epoch && counter->epoch->column != COLUMN_EARLIER_EPOCH;
    if (counter->has_loss || plan->series->says_training || names_epoch)
        return TRUST_STEPS;
    if (is_too_quick_to_train(plan) || is_announced_as_evaluation(plan) ||
        runs_apart_from_losses(ledger, plan))
        return TRUST_NONE;
    return counter->epoch || counter->work == WORK_EPOCHS ? TRUST_STEPS : TRUST_GUESS;
}

static enum trust trust_of(const struct ledger *ledger, const struct plan *plan)
{
    const struct series *series = plan->series;
    const struct counter *counter = &plan->counter;
    if (series->only_results)
        return counter->work == WORK_EPOCHS && counter->rises >= SEVERAL_ROWS && plan_clock_suffices(plan)
                   ? TRUST_GUESS
                   : TRUST_NONE;
    if (counter->rival_total || plan->takes_turns)
        return TRUST_UNTIMED;
    if (plan->kind.coverage == COVERS_COUNT) {
        enum trust trust = trust_of_count(ledger, plan);
        bool is_backed = plan->is_confirmed ||
                         (plan->objection == OBJECTION_OVERRULED && plan->speed && plan_clock_suffices(plan));
        return is_backed ? TRUST_STEPS : trust;
    }
    const struct term *term = &plan->speed->term;
    if (series->bar)
        return trust_of_bar(ledger, plan);
    if (plan->speed->known == 1)
        return term->phase == PHASE_TRAINING || counter->has_loss || term->role == ROLE_EPOCH_TIME
                   ? TRUST_SUMMARY
                   : TRUST_GUESS;
    bool is_bare = term->role == ROLE_TIME || term->role == ROLE_ELAPSED;
    bool is_named = counter->count && counter->count->term.doubt < DOUBT_UNNAMED;
    if (counter->has_loss || term->role == ROLE_EPOCH_TIME)
        return TRUST_STEPS;
    if (is_bare) /* a time on a line of its own may be of any part of an epoch */
        return (is_named && counter->count->column != COLUMN_EARLIER_STEP) ||
                       (counter->count && (series->says_training || counter->epoch))
                   ? TRUST_STEPS
               : counter->count ? TRUST_SUMMARY
                                : TRUST_NONE;
    return is_named || plan->speed->known >= SEVERAL_ROWS ? TRUST_STEPS : TRUST_GUESS;
}

/* Since the last rows of any series that ended before this one. */
static bool starts_up_before(const struct ledger *ledger, const struct series *series)
{
    double since = 0;
    for (size_t i = 0; i < ledger->series_count; i++)
        if (ledger->series[i]->count >= SEVERAL_ROWS && ledger->series[i]->last_order < series->first_order)
            since = fmax(since, ledger->series[i]->last_order);
    return since && (ledger_mark_between(ledger, MARK_START, since, series->first_order) ||
                     ledger_mark_between(ledger, MARK_SETTINGS, since, series->first_order));
}

struct plan plan_of(const struct ledger *ledger, const struct series *series, enum leaning leaning)
{
    struct plan plan = {
        .series = series,
        .leaning = leaning,
        .counter = counter_of(ledger, series),
        .kind = { COVERS_COUNT, SCOPE_GLOBAL, .sample_steps = 1, .mean_from = -1, .bar = series->bar,
                  .guessed = true },
        .step_work = NAN,
        .loss = series_loss(series),
        .data_time = series_first_of_role(series, ROLE_DATA_TIME),
    };
    plan.kind.per_epoch = plan.counter.per_epoch && !ledger->passes_are_launches;
    plan.kind.marks_evaluations = ledger->marks[MARK_EVALUATION].count > 0;
    plan.sizes = sizes_of_steps(ledger, series, &plan.counter);
    plan_choose_clock(&plan);
    if (leaning != ONLY_CLOCK && !series->only_results)
        plan_choose_speed(ledger, &plan);
    if (plan.kind.coverage == COVERS_COUNT) {
        plan.kind.scope = SCOPE_GLOBAL;
        plan.kind.scope_is_guessed = false;
    }
    plan.drops_evaluations = can_drop_evaluations(ledger, &plan);
    plan.takes_turns = passes_take_turns(ledger, &plan);
    plan.starts_headed =
        !starts_up_before(ledger, series) &&
        ledger_mark_between(ledger, MARK_HEADING, series->first_order - 1, series->first_order);
    plan.trust = trust_of(ledger, &plan);
    if (!plan.trust && leaning != ONLY_CLOCK && plan_take_closing_time(ledger, &plan))
        plan.trust = TRUST_GUESS;
    return plan;
}

/* Ranks the plans of several series. More rows are better, a loss beside them is better still, and a
 * printed rate of samples or tokens is best. */
static double worth_of(const struct plan *plan)
{
    bool is_printed = plan->speed && (plan->kind.coverage != COVERS_COUNT || plan->is_confirmed);
    double rows = (double)(is_printed && plan->speed->known < plan->counter.rows ? plan->speed->known
                                                                                 : plan->counter.rows);
    bool has_work = is_printed && plan->unit->work <= WORK_TOKENS &&
                    plan->speed->term.doubt < DOUBT_UNNAMED && plan->speed->term.work != WORK_OTHER &&
                    rows >= SEVERAL_ROWS + 2;
    double sureness =
        is_printed ? 1.5 - 0.05 * plan->speed->term.doubt + 0.01 * (plan->unit->work == WORK_TOKENS) : 1;
    return rows * sureness * (has_work ? 100 : 1) *
           (plan->counter.has_loss && !plan->series->indexed ? 4 : 1);
}

/* A bar's clock stops between its passes. Stamped steps miss no pause, and are better unless evaluations that
 * cannot be left out lie between them. */
static bool sees_more_than_bar(const struct plan *plan, const struct plan *bar)
{
    return bar->series->bar && !bar->counter.has_loss && !plan->series->bar && plan->clock &&
           plan->counter.has_loss && plan->counter.work == WORK_STEPS && plan->counter.rows >= MANY_ROWS &&
           plan->drops_evaluations;
}

static bool is_later_launch(const struct plan *plan, const struct plan *other)
{
    return plan->series->first_order > other->series->last_order && plan->counter.rows >= MANY_ROWS &&
           plan->counter.has_loss;
}

/* Steps of a new form that begin behind an evaluation's heading, once the training is under way. */
static bool evaluates(const struct plan *plan, const struct plan *training)
{
    return plan->starts_headed && plan->counter.work != WORK_EPOCHS && !plan->series->bar &&
           !plan->series->says_training && !training->starts_headed &&
           training->counter.rows >= SEVERAL_ROWS &&
           training->series->first_order < plan->series->first_order;
}

bool plan_is_better(const struct plan *plan, const struct plan *other)
{
    if (plan->trust != other->trust)
        return plan->trust > other->trust;
    if (evaluates(plan, other) || evaluates(other, plan))
        return evaluates(other, plan);
    if (is_later_launch(plan, other) || is_later_launch(other, plan))
        return is_later_launch(plan, other);
    if (sees_more_than_bar(plan, other) || sees_more_than_bar(other, plan))
        return other->series->bar;
    return worth_of(plan) > worth_of(other);
}
