#include "parsers/rows/plan.h"

#include "parsers/rows/clock.h"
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

static bool few_hold_evaluations(const struct ledger *ledger, const struct plan *plan)
{
    const struct track *order = series_order(plan->series);
    size_t stretches = 0, marked = 0;
    for (struct pair_walk walk = { plan->series, &plan->counter, plan->speed }; pair_walk_next(&walk);
         stretches++)
        marked += ledger_mark_between(ledger, MARK_EVALUATION, track_at(order, walk.from),
                                      track_at(order, walk.to)) != NULL;
    return 2 * marked < stretches;
}

static bool has_rate(const struct series *series)
{
    bool any = false;
    for (size_t i = 0; i < series->track_count; i++)
        any |= series->tracks[i]->term.role == ROLE_RATE;
    return any;
}

static enum trust trust_of_count(const struct ledger *ledger, const struct plan *plan)
{
    const struct series *series = plan->series;
    const struct counter *counter = &plan->counter;
    if (!counter->count)
        return TRUST_NONE;
    bool is_named = (counter->count->term.doubt < DOUBT_UNNAMED && (!series->indexed || has_rate(series))) ||
                    (plan->clock_is_elapsed && counter->work == WORK_EPOCHS);
    bool is_plausible = is_named && counter->rises >= SEVERAL_ROWS &&
                        (!counter->count->term.doubt || ledger->has_loss || has_rate(series) ||
                         series->has_metrics || series->says_training);
    if (!counter->has_loss && !plan->speed && !is_plausible && !(series->bar && series->says_training))
        return TRUST_NONE;
    bool is_timed = plan_clock_suffices(plan) || series_track(series, COLUMN_ARRIVAL, false);
    if (!is_timed || plan->objection == OBJECTION_CONTRADICTED)
        return counter->has_loss || plan->speed ? TRUST_UNTIMED : TRUST_NONE;
    return counter->has_loss ? TRUST_STEPS : TRUST_COUNT;
}

/* Whether the steps with a loss all came before the bar or after it, and ran to another number than it did.
 * Buffered output can put them there too, but their number would then be the bar's. */
static bool runs_apart_from_losses(const struct ledger *ledger, const struct plan *plan)
{
    const struct series *bar = plan->series;
    bool any = false;
    for (size_t i = 0; i < ledger->series_count; i++) {
        const struct series *other = ledger->series[i];
        if (!other->has_loss || other->count < SEVERAL_ROWS)
            continue;
        if (other->first_order < bar->last_order && other->last_order > bar->first_order)
            return false;
        for (size_t k = 0; k < other->track_count; k++)
            if (other->tracks[k]->term.role == ROLE_STEP &&
                fabs(other->tracks[k]->last.value / plan->counter.only_total - 1) < 0.1)
                return false;
        any = true;
    }
    return any;
}

static enum trust trust_of(const struct ledger *ledger, const struct plan *plan)
{
    const struct series *series = plan->series;
    const struct counter *counter = &plan->counter;
    if (counter->rival_total)
        return TRUST_UNTIMED;
    if (plan->kind.coverage == COVERS_COUNT) {
        enum trust trust = trust_of_count(ledger, plan);
        bool is_backed = plan->is_confirmed ||
                         (plan->objection == OBJECTION_OVERRULED && plan->speed && plan_clock_suffices(plan));
        return is_backed ? TRUST_STEPS : trust;
    }
    const struct term *term = &plan->speed->term;
    bool is_one_pass = (double)counter->rises <= counter->only_total && !counter->only_ends;
    if (series->bar && !counter->has_loss && !series->says_training && !counter->epoch && is_one_pass &&
        runs_apart_from_losses(ledger, plan))
        return TRUST_NONE;
    if (series->bar)
        return counter->has_loss || series->says_training || counter->epoch || counter->work == WORK_EPOCHS
                   ? TRUST_STEPS
                   : TRUST_GUESS;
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
    };
    plan.kind.per_epoch = plan.counter.per_epoch;
    plan.kind.marks_evaluations = ledger->marks[MARK_EVALUATION].count > 0;
    plan.sizes = sizes_of_steps(ledger, series, &plan.counter);
    for (size_t i = 0; !plan.data_time && i < series->track_count; i++)
        plan.data_time = series->tracks[i]->term.role == ROLE_DATA_TIME ? series->tracks[i] : NULL;
    plan_choose_clock(&plan);
    if (leaning != ONLY_CLOCK)
        plan_choose_speed(ledger, &plan);
    if (plan.kind.coverage == COVERS_COUNT) {
        plan.kind.scope = SCOPE_GLOBAL;
        plan.kind.scope_is_guessed = false;
    }
    plan.drops_evaluations = few_hold_evaluations(ledger, &plan);
    plan.trust = trust_of(ledger, &plan);
    return plan;
}

/* More rows show more. A rate of samples or tokens says more than steps, and steps more than epochs. */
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

bool plan_is_better(const struct plan *plan, const struct plan *other)
{
    if (plan->trust != other->trust)
        return plan->trust > other->trust;
    if (is_later_launch(plan, other) || is_later_launch(other, plan))
        return is_later_launch(plan, other);
    if (sees_more_than_bar(plan, other) || sees_more_than_bar(other, plan))
        return other->series->bar;
    return worth_of(plan) > worth_of(other);
}
