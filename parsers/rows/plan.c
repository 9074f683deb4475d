#include "parsers/rows/plan.h"

#include <string.h>

#include "measure/cross_check.h"
#include "parsers/rows/sizes.h"

/* In steps of a clock's last digit: what it must span to time a run, and to time a stretch of one. */
enum { RUN_TICKS = 40, SPAN_TICKS = 20 };

/* So many rows show that a speed is printed as the training goes, and not as a summary. */
enum { SEVERAL_ROWS = 3, MANY_ROWS = 10 };

/* A printed speed and the clock agree within the first factor. Outside the next two they are no longer about
 * the same thing, and below the last the stamps were put on output that came all at once. */
static const double agreeing_ratio = 1.25, least_ratio = 0.5, greatest_ratio = 10, buffered_ratio = 0.05;

/* A rate whose last digit is worth more than this share of it says less than a clock. */
static const double coarse_share = 0.02;

static bool agrees(double ratio)
{
    return ratio <= agreeing_ratio && ratio >= 1 / agreeing_ratio;
}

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

/* A Unix time may be in milliseconds or finer. */
static double scale_of_clock(const struct track *track)
{
    double scale = 1;
    for (double last = track->last.value; !track->term.scale && last > 1e11 && isfinite(last); last /= 1000)
        scale /= 1000;
    return scale;
}

static double span_of(const struct plan *plan, const struct track *clock)
{
    double span = 0;
    for (struct pair_walk walk = { plan->series, &plan->counter, clock }; pair_walk_next(&walk);)
        span += fmax(track_at(clock, walk.to) - track_at(clock, walk.from), 0);
    return span * scale_of_clock(clock);
}

static bool is_clock(const struct plan *plan, const struct track *track)
{
    return role_is_time(track->term.role) && track->term.coverage < 0 &&
           counter_shows_sum(plan->series, &plan->counter, track);
}

/* A bar has its own clock. Elsewhere stamps come first, as their unit is sure, unless they show far less time
 * than a timer does: they were then put on buffered output. */
static void choose_clock(struct plan *plan)
{
    const struct series *series = plan->series;
    double longest = 0;
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *track = series->tracks[i];
        if (series->bar && track->term.role == ROLE_ELAPSED) {
            plan->clock = track;
            break;
        }
        if (series->bar || !is_clock(plan, track) || (plan->clock && 2 * track->known < plan->clock->known))
            continue;
        double span = span_of(plan, track);
        bool is_finer = plan->clock && longest < RUN_TICKS * plan->clock->resolution &&
                        track->resolution < plan->clock->resolution;
        if (!plan->clock || is_finer || (span > 2 * longest && span < 500 * longest)) {
            plan->clock = track;
            longest = span;
        }
    }
    plan->clock_scale = plan->clock ? scale_of_clock(plan->clock) : 1;
    plan->clock_is_elapsed =
        plan->clock && plan->clock->term.role != ROLE_CLOCK && !(plan->clock->last.value > 1e9);
}

static bool clock_suffices(const struct plan *plan)
{
    return plan->clock && plan->leaning != LEANS_TO_SPEED &&
           span_of(plan, plan->clock) >= RUN_TICKS * plan->clock->resolution * plan->clock_scale;
}

/* Lower is better: a rate of samples or tokens, a step's rate or time, a bare time, an epoch's. */
static int rank_of_speed(const struct plan *plan, const struct track *track)
{
    const struct term *term = &track->term;
    bool is_rate = term->role == ROLE_RATE;
    if (is_rate && term->work == WORK_OTHER)
        return term->doubt <= 2 ? 60 : -1;
    if (is_rate && term->doubt >= DOUBT_UNNAMED && !plan->series->has_loss && !plan->series->indexed)
        return -1;
    int kind = is_rate && term->work <= WORK_TOKENS                                    ? 10 + (int)term->work
               : term->role == ROLE_STEP_TIME || (is_rate && term->work == WORK_STEPS) ? 20
               : term->role == ROLE_EPOCH_TIME || is_rate                              ? 40
               : term->role == ROLE_TIME || term->role == ROLE_ELAPSED                 ? 45
                                                                                       : -1;
    if (kind < 0 || !(track->last.value >= 0) || (!is_rate && is_clock(plan, track)))
        return -1;
    return kind + (term->doubt >= DOUBT_UNNAMED ? 41 : 2 * term->averaged) + (track->known < 2 ? 100 : 0);
}

/* A figure in brackets after the speed is its running mean if the two start alike. */
static const struct track *mean_beside(const struct plan *plan)
{
    for (size_t i = 0; plan->counter.first <= 1 && i < plan->series->track_count; i++) {
        const struct track *track = plan->series->tracks[i];
        if (track != plan->speed && track->term.averaged && track->term.role == plan->speed->term.role &&
            track->term.work == plan->speed->term.work && track_at(track, 0) == track_at(plan->speed, 0))
            return track;
    }
    return NULL;
}

static const struct track *best_speed(const struct plan *plan)
{
    const struct track *best = NULL;
    int best_rank = 0;
    for (size_t i = 0; i < plan->series->track_count; i++) {
        const struct track *track = plan->series->tracks[i];
        if (plan->series->bar && track->term.role == ROLE_RATE)
            return track;
        int rank = track == plan->clock || !track->known ? -1 : rank_of_speed(plan, track);
        if (rank >= 0 && (!best || rank < best_rank)) {
            best = track;
            best_rank = rank;
        }
    }
    return best;
}

static const struct unit *unit_named_so(const char *name)
{
    return unit_of_word(name, strlen(name));
}

/* The clock's seconds a step, over what the speed says in `unit`, in the median stretch. For a rate of
 * samples or tokens that is the work of a step. NaN if the clock is too coarse to tell. */
static double ratio_to_clock(const struct plan *plan, const struct unit *unit, bool spans_rows)
{
    if (!plan->clock || !plan->counter.count)
        return NAN;
    struct cross_check check = { .count = 0 };
    double observed = 0, claimed = 0, tick = plan->clock->resolution * plan->clock_scale;
    for (struct pair_walk walk = { plan->series, &plan->counter, plan->clock, plan->speed };
         pair_walk_next(&walk);) {
        double seconds =
            (track_at(plan->clock, walk.to) - track_at(plan->clock, walk.from)) * plan->clock_scale;
        double says = (spans_rows ? 1 : walk.steps) / unit_rate(track_at(plan->speed, walk.to), unit);
        if (seconds < 0 || !isfinite(says))
            continue;
        cross_check_add(&check, seconds, says, fmax(SPAN_TICKS * tick, 0.5));
        observed += seconds;
        claimed += says;
    }
    double ratio = cross_check_ratio(&check);
    return !isnan(ratio) ? ratio : observed >= SPAN_TICKS * tick ? observed / claimed : NAN;
}

static double mean_rate(const struct plan *plan)
{
    double seconds = 0, count = 0;
    for (size_t row = 0; row < plan->series->count; row++) {
        double rate = unit_rate(track_at(plan->speed, row), plan->unit);
        seconds += rate > 0 ? 1 / rate : 0;
        count += rate > 0;
    }
    return count / seconds;
}

/* `ratio` is how many times as long the steps took by the clock. What was counted beats what was printed. */
static void object(struct plan *plan, double ratio)
{
    bool has_unit = plan->speed->term.scale > 0 && plan->speed->term.role != ROLE_TIME &&
                    plan->speed->term.role != ROLE_ELAPSED;
    if (has_unit && ratio < buffered_ratio)
        return;
    plan->printed_rate = mean_rate(plan);
    plan->counted_rate = plan->printed_rate / ratio;
    bool is_wide = has_unit && (ratio < least_ratio || ratio > greatest_ratio);
    plan->objection = is_wide ? OBJECTION_CONTRADICTED : OBJECTION_OVERRULED;
    if (!has_unit) /* nothing says that it ever was this speed */
        plan->speed = NULL;
}

/* Without a clock: what is printed beside a wait for data or a mean, or in milliseconds, is one step's. */
static void judge_bare_time(struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    const struct track *time = plan->speed;
    bool in_milliseconds = time->resolution <= 1e-3F && mean_rate(plan) > 1 && time->term.scale > 0 &&
                           (time->term.scale < 1 || time->last.resolution < 1e-4F);
    bool is_of_step = plan->data_time || plan->mean || time->term.averaged || in_milliseconds;
    if (counter->work == WORK_EPOCHS && is_of_step && (plan->data_time || plan->mean)) {
        plan->unit = unit_named_so("s/step");
    } else if (counter->repeats_epochs && !plan->data_time && !plan->mean) {
        plan->spans_rows = true;
    } else if (counter->stride > 1 && !is_of_step) {
        /* A first row after a single step takes far less time than the others, or else about as much. */
        double first = counter->first <= 1 ? track_at(time, 0) * mean_rate(plan) : NAN;
        plan->spans_rows = time->term.role == ROLE_ELAPSED || first < 0.4;
        if (!plan->spans_rows && !(first > 0.8 && counter->stride >= 10)) {
            plan->objection = OBJECTION_AMBIGUOUS;
            plan->printed_rate = mean_rate(plan);
        }
    }
}

/* For a speed in the counter's own work. */
static void check_against_count(struct plan *plan)
{
    bool is_bare = plan->speed->term.role == ROLE_TIME || plan->speed->term.role == ROLE_ELAPSED;
    double ratio = ratio_to_clock(plan, plan->unit, false);
    if (isnan(ratio) && is_bare)
        judge_bare_time(plan);
    if (isnan(ratio))
        return;
    plan->spans_rows =
        !agrees(ratio) && plan->unit->is_time && agrees(ratio_to_clock(plan, plan->unit, true));
    plan->is_confirmed = (agrees(ratio) || plan->spans_rows) && plan->unit->work != WORK_EPOCHS;

    /* An epoch's own timer leaves out the evaluation, which the clock does not. */
    bool leaves_out_evaluation = plan->unit->work == WORK_EPOCHS && ratio > 1 && ratio < 3;
    if (!agrees(ratio) && !plan->spans_rows && !leaves_out_evaluation)
        object(plan, ratio);
}

/* For a rate of samples or tokens beside a count of steps. */
static void check_against_work(const struct ledger *ledger, struct plan *plan)
{
    enum work work = plan->unit->work;
    double implied = ratio_to_clock(plan, plan->unit, false);
    if (plan->speed->term.coverage == COVERS_RUNNING && !clock_suffices(plan))
        implied = NAN;
    double counted = sizes_counted(ledger, plan->series, &plan->counter, work);
    const struct sizes *sizes = &plan->sizes;
    double of_all = work == WORK_TOKENS ? sizes->step_tokens : sizes->global_batch;
    double of_card = work == WORK_TOKENS ? 0 : fmax(sizes->card_batch, sizes->batch);

    /* A timer may leave out the wait for data, so a step's work may be somewhat less than it implies. */
    bool fits_all = of_all / implied > 0.6 && of_all / implied < 1.1;
    bool fits_card = of_card / implied > 0.6 && of_card / implied < 1.1;
    plan->step_work = fits_all ? of_all : fits_card ? of_card : implied;
    plan->kind.work_is_implied = !fits_all && !fits_card;
    if (plan->kind.scope_is_guessed && (fits_all || (fits_card && sizes->card_batch))) {
        plan->kind.scope = fits_all ? SCOPE_GLOBAL : SCOPE_PER_CARD;
        plan->kind.scope_is_guessed = false;
    }
    plan->is_confirmed = fits_all;
    if (fits_all && work == WORK_TOKENS)
        plan->sizes = (struct sizes){ .cards = sizes->cards, .step_tokens = of_all };
    if (isnan(implied) && counted > 0 && plan->kind.scope == SCOPE_GLOBAL)
        plan->step_work = counted;
    if (counted > 0 && !isnan(implied) && !fits_all) {
        plan->printed_rate = mean_rate(plan);
        plan->counted_rate = plan->printed_rate * counted / implied;
        plan->objection = counted > implied / greatest_ratio ? OBJECTION_OVERRULED : OBJECTION_CONTRADICTED;
    }
    for (size_t i = 0; isnan(plan->step_work) && i < plan->series->track_count; i++) {
        const struct track *time = plan->series->tracks[i];
        if (time->term.role == ROLE_STEP_TIME && time->known == plan->speed->known)
            plan->step_time = time;
    }
}

static const struct unit *unit_of_speed(const struct plan *plan)
{
    const struct term *term = &plan->speed->term;
    if (term->role == ROLE_RATE && term->work != WORK_OTHER)
        return unit_of_rate(term->work);
    if (term->role == ROLE_RATE)
        return unit_of_rate(plan->sizes.step_tokens && !plan->sizes.global_batch ? WORK_TOKENS
                                                                                 : WORK_SAMPLES);
    bool of_epoch =
        term->role == ROLE_EPOCH_TIME || (term->role != ROLE_STEP_TIME && plan->counter.work == WORK_EPOCHS);
    return unit_named_so(of_epoch ? "s/epoch" : "s/step");
}

static int coverage_of(const struct plan *plan)
{
    const struct term *term = &plan->speed->term;
    const struct counter *counter = &plan->counter;
    bool from_start = counter->count && counter->first <= 2 * counter->stride;
    if (plan->series->bar)
        return term->role == ROLE_RATE ? COVERS_SMOOTHED : COVERS_SAMPLE;
    if (term->coverage >= 0)
        return term->coverage == COVERS_RUNNING && !from_start ? COVERS_WINDOW : term->coverage;
    if (plan->unit->work == WORK_EPOCHS && !plan->spans_rows)
        return COVERS_STEP;
    if (plan->spans_rows || !isnan(plan->step_work) || plan->speed->known == 1)
        return COVERS_WINDOW;
    return from_start && !plan->clock && term->averaged ? COVERS_WINDOW_OR_MORE : COVERS_SAMPLE;
}

static void choose_speed(const struct ledger *ledger, struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    const struct track *speed = plan->speed = best_speed(plan);
    if (!speed)
        return;

    /* A count beats a figure that is printed now and then, with few digits or without a unit. A bare time
     * needs one.
     */
    bool is_bare = speed->term.role == ROLE_TIME || speed->term.role == ROLE_ELAPSED;
    bool lacks_unit = speed->term.role == ROLE_RATE && speed->term.work == WORK_OTHER;
    bool is_rare = speed->known < 2 || (is_bare && plan->loss && 3 * speed->known < plan->loss->known);
    bool is_coarse = fmaxf(speed->resolution, speed->has_fractions ? 0 : 1) >
                         coarse_share * track_at(speed, speed->length - 1) &&
                     speed->term.role == ROLE_RATE && speed->term.work != counter->work;
    bool is_mean_alone = speed->term.coverage == COVERS_RUNNING && plan->series->indexed;
    bool may_be_evaluations = speed->term.role == ROLE_RATE && !speed->term.phase &&
                              counter->work == WORK_EPOCHS &&
                              series_track(plan->series, COLUMN_EVALUATING, false);
    bool counts_other = counter->work != WORK_STEPS && counter->work != WORK_EPOCHS;
    if (may_be_evaluations || (is_bare && (is_rare || (counts_other && (counter->count || !plan->loss)))) ||
        ((lacks_unit || is_rare || is_coarse || is_mean_alone) && !plan->series->bar && counter->count &&
         clock_suffices(plan))) {
        plan->speed = NULL;
        return;
    }
    plan->unit = unit_of_speed(plan);
    plan->mean = mean_beside(plan);
    if (plan->unit->work <= WORK_TOKENS) {
        plan->kind.scope = speed->term.scope < 0 ? SCOPE_PER_CARD : speed->term.scope;
        plan->kind.scope_is_guessed = speed->term.scope < 0;
    }
    if (plan->series->bar || (plan->unit->work == counter->work && counts_other))
        plan->step_work = plan->unit->work <= WORK_TOKENS ? 1 : NAN;
    if (!plan->series->bar && plan->unit->work == counter->work)
        check_against_count(plan);
    else if (!plan->series->bar && plan->unit->work <= WORK_TOKENS && counter->work == WORK_STEPS)
        check_against_work(ledger, plan);
    /* Where the two agree the clock still times the steps, since it misses no pause. */
    if (plan->speed && !plan->objection && !(plan->is_confirmed && clock_suffices(plan)))
        plan->kind.coverage = coverage_of(plan);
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
    bool is_timed = clock_suffices(plan) || series_track(series, COLUMN_ARRIVAL, false);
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
    if (plan->kind.coverage == COVERS_COUNT) {
        enum trust trust = trust_of_count(ledger, plan);
        bool is_backed = plan->is_confirmed ||
                         (plan->objection == OBJECTION_OVERRULED && plan->speed && clock_suffices(plan));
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
                       (counter->count && series->says_training)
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
    choose_clock(&plan);
    if (leaning != ONLY_CLOCK)
        choose_speed(ledger, &plan);
    if (plan.kind.coverage == COVERS_COUNT) {
        plan.kind.scope = SCOPE_GLOBAL;
        plan.kind.scope_is_guessed = false;
    }
    /* Cards would multiply a rate that may be the total already. */
    if (plan.kind.scope_is_guessed)
        plan.sizes.cards = 0;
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

bool plan_is_better(const struct plan *plan, const struct plan *other)
{
    if (plan->trust != other->trust)
        return plan->trust > other->trust;
    if (plan->series->first_order > other->series->last_order && plan->counter.rows >= MANY_ROWS &&
        plan->counter.has_loss)
        return true;
    if (other->series->first_order > plan->series->last_order && other->counter.rows >= MANY_ROWS &&
        other->counter.has_loss)
        return false;
    return worth_of(plan) > worth_of(other);
}
