#include "parsers/rows/printed_speed.h"

#include <string.h>

#include "measure/cross_check.h"
#include "parsers/rows/clock.h"
#include "parsers/rows/loops.h"
#include "parsers/rows/sizes.h"

/* A stretch is compared with the clock only if rounding is small beside it: 20 s for stamps in whole
 * seconds. */
enum { SPAN_TICKS = 20 };

/* These are ratios of the clock's time to the printed time. Within the first, the two agree. Outside the
 * next two, one of them must have been misread. Below the last, the stamps were put on output that came all
 * at once. */
static const double agreeing_ratio = 1.25, least_ratio = 0.5, greatest_ratio = 10, buffered_ratio = 0.05;

/* A rate whose last digit is worth more than this share of it says less than a clock. */
static const double coarse_share = 0.02;

/* Its name does not say what it is the time of. */
static bool is_bare_time(const struct track *track)
{
    return track->term.role == ROLE_TIME || track->term.role == ROLE_ELAPSED;
}

static bool agrees(double ratio)
{
    return ratio <= agreeing_ratio && ratio >= 1 / agreeing_ratio;
}

/* A time that gets less from nearly every row to the next is the time that is left. */
static bool counts_down(const struct plan *plan, const struct track *track)
{
    enum { LEAST_FALLS = 12 };
    size_t rises = 0, falls = 0;
    double largest = 0;
    for (struct pair_walk walk = { plan->series, &plan->counter, track }; pair_walk_next(&walk);) {
        rises += track_at(track, walk.to) > track_at(track, walk.from);
        falls += track_at(track, walk.to) < track_at(track, walk.from);
        largest = fmax(largest, track_at(track, walk.from));
    }
    return falls >= LEAST_FALLS && falls > 4 * rises && track_at(track, track->length - 1) < largest / 2;
}

/* From the figure that says most of the training's speed to the one that says least. */
enum speed_rank {
    RANK_NONE = -1,
    RANK_WORK_RATE = 10,
    RANK_OF_STEP = 20,
    RANK_TRAINING_TIME = 35, /* an epoch's without its evaluation */
    RANK_OF_EPOCH = 40,
    RANK_BARE_TIME = 45,
    RANK_RATE_WITHOUT_UNIT = 60,

    /* These are added to a rank. */
    RANK_AVERAGED = 2,
    RANK_UNKNOWN_WORD = 41,
    RANK_PRINTED_ONCE = 100,
};

static enum speed_rank rank_of_rate(const struct plan *plan, const struct term *term)
{
    bool may_be_inference =
        term->doubt == 1 && !term->phase && plan->counter.work == WORK_EPOCHS && plan->loss;
    if (may_be_inference ||
        (term->doubt >= DOUBT_UNNAMED && !plan->series->has_loss && !plan->series->indexed))
        return RANK_NONE;
    return term->work <= WORK_TOKENS  ? RANK_WORK_RATE + (int)term->work
           : term->work == WORK_STEPS ? RANK_OF_STEP
                                      : RANK_OF_EPOCH;
}

static enum speed_rank rank_of_time(const struct plan *plan, const struct track *track)
{
    const struct term *term = &track->term;
    if (!role_is_time(term->role) || term->role == ROLE_CLOCK || plan_could_be_clock(plan, track))
        return RANK_NONE;
    if (!is_bare_time(track))
        return term->role == ROLE_STEP_TIME ? RANK_OF_STEP : RANK_OF_EPOCH;
    if (plan->counter.count && !term->averaged && counts_down(plan, track))
        return RANK_NONE;
    return term->phase == PHASE_TRAINING && plan->counter.work == WORK_EPOCHS ? RANK_TRAINING_TIME
                                                                              : RANK_BARE_TIME;
}

static int rank_of_speed(const struct plan *plan, const struct track *track)
{
    const struct term *term = &track->term;
    if (term->role == ROLE_RATE && term->work == WORK_OTHER)
        return term->doubt < DOUBT_UNNAMED ? RANK_RATE_WITHOUT_UNIT : RANK_NONE;
    int rank = term->role == ROLE_RATE ? rank_of_rate(plan, term) : rank_of_time(plan, track);
    if (rank == RANK_NONE || !(track->last.value >= 0))
        return RANK_NONE;
    return rank + (term->doubt >= DOUBT_UNNAMED ? RANK_UNKNOWN_WORD : RANK_AVERAGED * term->averaged) +
           (track->known < 2 ? RANK_PRINTED_ONCE : 0);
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
        int rank = track == plan->clock || !track->known ? RANK_NONE : rank_of_speed(plan, track);
        if (rank != RANK_NONE && (!best || rank < best_rank)) {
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
    bool has_unit = plan->speed->term.scale > 0 && !is_bare_time(plan->speed);
    if (has_unit && ratio < buffered_ratio)
        return;
    plan->printed_rate = mean_rate(plan);
    plan->counted_rate = plan->printed_rate / ratio;
    bool is_wide = has_unit && (ratio < least_ratio || ratio > greatest_ratio);
    plan->objection = is_wide ? OBJECTION_CONTRADICTED : OBJECTION_OVERRULED;
    if (!has_unit) /* nothing says that it ever was this speed */
        plan->speed = NULL;
}

/* A log with steps 1, 50, 100 shows whether its times are of one step: if they are of all since the row
 * before, the first is far smaller. Returns the first time over the usual one; NaN if the first row is not of
 * a single step. */
static double share_of_first_step(const struct plan *plan)
{
    bool is_single = plan->counter.first <= 1 && plan->counter.stride > 1;
    return is_single ? mean_rate(plan) / unit_rate(track_at(plan->speed, 0), plan->unit) : NAN;
}

/* Decides, without a clock, whether a plain "time" is one step's or that of all since the row before. It
 * is one step's if a wait for data or a running mean stands beside it, or if it is under a second and has
 * milliseconds. */
static void judge_bare_time(struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    const struct track *time = plan->speed;
    bool in_milliseconds = time->resolution <= 1e-3F && mean_rate(plan) > 1 && time->term.scale > 0 &&
                           (time->term.scale < 1 || time->last.resolution < 1e-4F);
    bool is_of_step = plan->data_time || plan->mean || time->term.averaged || in_milliseconds;
    if (counter->work == WORK_EPOCHS && (plan->data_time || plan->mean)) {
        plan->unit = unit_named_so("s/step");
    } else if (counter->repeats_epochs && !plan->data_time && !plan->mean) {
        plan->spans_rows = true;
    } else if (counter->stride > 1 && !is_of_step) {
        double first = share_of_first_step(plan);
        plan->spans_rows = time->term.role == ROLE_ELAPSED || first < 0.4;
        if (!plan->spans_rows && !(first > 0.8 && counter->stride >= 10))
            plan->objection = OBJECTION_AMBIGUOUS;
    }
}

/* A step's time that is mostly less than the wait for data cannot include that wait. */
static bool lacks_data_time(const struct plan *plan)
{
    if (!plan->data_time || plan->unit->work != WORK_STEPS || plan->spans_rows ||
        plan->data_time->term.scale != plan->speed->term.scale)
        return false;
    size_t less = 0;
    for (size_t row = 0; row < plan->series->count; row++)
        less += track_at(plan->speed, row) < track_at(plan->data_time, row);
    return 2 * less > plan->speed->known;
}

/* Ranks wait for each other, so their times agree. Times that differ are of several clients, models or
 * phases, and a great many for one epoch are those of its steps. */
static bool has_several_times(const struct plan *plan)
{
    enum { MOST_RANKS = 16 };
    const struct counter *counter = &plan->counter;
    size_t repeats = 0, differing = 0, before = 0;
    for (size_t row = 1; row < plan->series->count; row++) {
        if (!counter_follows(counter, row) || isnan(track_at(plan->speed, row)))
            continue;
        if (track_at(counter->count, row) == track_at(counter->count, before)) {
            repeats++;
            differing += !agrees(track_at(plan->speed, row) / track_at(plan->speed, before));
        }
        before = row;
    }
    return (2 * repeats > counter->rises && 2 * differing > repeats) ||
           (plan->unit->work == WORK_EPOCHS && repeats > MOST_RANKS * (counter->rises + 1));
}

/* For a printed time that no clock can check. */
static void judge_lone_time(struct plan *plan)
{
    enum { LONGEST_LIKELY_STEP_SECONDS = 100, LEAST_TICKS = 2 };
    if (is_bare_time(plan->speed))
        judge_bare_time(plan);
    else if (plan->speed->term.coverage < 0 && plan->counter.stride >= 10)
        plan->spans_rows = share_of_first_step(plan) < 0.2;
    const struct term *term = &plan->speed->term;
    double seconds = 1 / mean_rate(plan);
    bool is_of_step = term->role == ROLE_STEP_TIME || (plan->counter.work == WORK_STEPS && !plan->objection &&
                                                       plan->counter.count->term.doubt <= 1);
    if (is_bare_time(plan->speed) && has_several_times(plan))
        plan->objection = OBJECTION_REPEATED;
    else if (is_of_step && !plan->spans_rows && !term->scale && seconds > LONGEST_LIKELY_STEP_SECONDS)
        plan->objection = OBJECTION_NO_UNIT;
    else if (seconds < LEAST_TICKS * plan->speed->resolution)
        plan->objection = OBJECTION_COARSE;
    plan->printed_rate = 1 / seconds;
    plan->lacks_data_time = lacks_data_time(plan);
}

/* For a speed in the counter's own work. */
static void check_against_count(struct plan *plan)
{
    double ratio = ratio_to_clock(plan, plan->unit, false);
    if (isnan(ratio) && plan->unit->is_time)
        judge_lone_time(plan);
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

/* The work of a step by its printed time and rate together; NaN if there is no such time, or a coarse one. */
static double work_by_step_time(struct plan *plan, const struct counter *launch)
{
    for (size_t i = 0; !plan->step_time && i < plan->series->track_count; i++) {
        const struct track *time = plan->series->tracks[i];
        if (time->term.role == ROLE_STEP_TIME && time->known == plan->speed->known)
            plan->step_time = time;
    }
    double work = 0, count = 0;
    for (size_t row = 0; plan->step_time && row < plan->series->count; row++) {
        double seconds = track_at(plan->step_time, row), rate = track_at(plan->speed, row);
        if (seconds >= 100 * plan->step_time->resolution && rate > 0 && counter_takes(launch, row)) {
            work += seconds * rate;
            count++;
        }
    }
    return work / count;
}

/* A timer may leave out the wait for data, so a step's work may be somewhat less than it implies. */
static bool fits(double work, double implied)
{
    return work > 0.6 * implied && work < 1.1 * implied;
}

/* The plan without the rows of other launches, whose steps may have another size. */
static struct plan of_measured_launch(const struct ledger *ledger, const struct plan *plan)
{
    struct plan launch = *plan;
    const struct track *order = series_order(plan->series);
    for (size_t row = 0; row < plan->series->count; row++) {
        if (ledger->measured_after && track_at(order, row) <= ledger->measured_after)
            launch.counter.first_row = row + 1;
        if (ledger->measured_until && track_at(order, row) <= ledger->measured_until)
            launch.counter.end_row = row + 1;
    }
    return launch;
}

/* For a rate of samples or tokens beside a count of steps. */
static void check_against_work(const struct ledger *ledger, struct plan *plan)
{
    enum work work = plan->unit->work;
    bool can_compare = plan->speed->term.coverage != COVERS_RUNNING || plan_clock_suffices(plan);
    struct plan launch = of_measured_launch(ledger, plan);
    double implied = can_compare ? ratio_to_clock(&launch, plan->unit, false) : NAN,
           own = work_by_step_time(plan, &launch.counter);
    double counted = sizes_counted(ledger, plan->series, &plan->counter, work);
    const struct sizes sizes = plan->sizes;
    double of_all = work == WORK_TOKENS ? sizes.step_tokens : sizes.global_batch;
    double of_card = work == WORK_TOKENS ? 0 : fmax(sizes.card_batch, sizes.batch);

    double shown = isnan(implied) ? own : implied;
    if (plan->kind.scope_is_guessed && (fits(of_all, shown) || fits(sizes.card_batch, shown))) {
        plan->kind.scope = fits(of_all, shown) ? SCOPE_GLOBAL : SCOPE_PER_CARD;
        plan->kind.scope_is_guessed = false;
    }
    plan->is_confirmed = fits(of_all, implied);
    plan->step_work = plan->is_confirmed       ? of_all
                      : fits(of_card, implied) ? of_card
                      : fits(own, implied)     ? own
                                               : implied;
    plan->kind.work_is_implied = plan->step_work == implied;
    if (isnan(implied) && counted > 0 && plan->kind.scope == SCOPE_GLOBAL)
        plan->step_work = counted;
    if (plan->is_confirmed && work == WORK_TOKENS)
        plan->sizes = (struct sizes){ .cards = sizes.cards, .step_tokens = of_all };
    if (counted > 0 && !isnan(implied) && !plan->is_confirmed) {
        plan->printed_rate = mean_rate(plan);
        plan->counted_rate = plan->printed_rate * counted / implied;
        plan->objection = counted > implied / greatest_ratio ? OBJECTION_OVERRULED : OBJECTION_CONTRADICTED;
    }
}

static const struct unit *unit_of_speed(const struct plan *plan)
{
    const struct term *term = &plan->speed->term;
    if (term->role == ROLE_RATE && term->work != WORK_OTHER)
        return unit_of_rate(plan->counter.bar_of_epochs ? WORK_EPOCHS : term->work);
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

/* Whether the speed says less than the count and the clock do, or may not be the training's at all. */
static bool is_dispensable(const struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    const struct track *speed = plan->speed;
    bool is_rate = speed->term.role == ROLE_RATE;
    if (is_rate && !speed->term.phase && counter->work == WORK_EPOCHS &&
        series_track(plan->series, COLUMN_EVALUATING, false))
        return true;

    /* A bare time needs steps or epochs to be the time of, or at least a loss beside it. */
    if (is_bare_time(speed)) {
        bool counts_alike = counter->work == WORK_STEPS || counter->work == WORK_EPOCHS;
        bool is_rare = speed->known < 2 || (plan->loss && 3 * speed->known < plan->loss->known);
        return is_rare || (counter->count ? !counts_alike : !plan->loss);
    }
    bool lacks_unit = is_rate && speed->term.work == WORK_OTHER;
    bool is_coarse = is_rate && speed->term.work != counter->work &&
                     fmaxf(speed->resolution, speed->has_fractions ? 0 : 1) >
                         coarse_share * track_at(speed, speed->length - 1);
    bool is_mean_alone = speed->term.coverage == COVERS_RUNNING && plan->series->indexed;
    return (lacks_unit || is_coarse || is_mean_alone || speed->known < 2) && !plan->series->bar &&
           counter->count && plan_clock_suffices(plan);
}

void plan_choose_speed(const struct ledger *ledger, struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    const struct track *speed = plan->speed = best_speed(plan);
    if (!speed || is_dispensable(plan)) {
        plan->speed = NULL;
        return;
    }
    plan->unit = unit_of_speed(plan);
    plan->mean = mean_beside(plan);
    if (plan->unit->work <= WORK_TOKENS) {
        plan->kind.scope = speed->term.scope < 0 ? SCOPE_PER_CARD : speed->term.scope;
        plan->kind.scope_is_guessed = speed->term.scope < 0;
    }
    if (plan->series->bar || plan->unit->work == counter->work)
        plan->step_work = plan->unit->work <= WORK_TOKENS ? 1 : NAN;
    if (!plan->series->bar && plan->unit->work == counter->work)
        check_against_count(plan);
    else if (!plan->series->bar && plan->unit->work <= WORK_TOKENS && counter->work == WORK_STEPS)
        check_against_work(ledger, plan);
    /* Where the two agree the clock still times the steps, since it misses no pause. Nor does a running
     * mean, which is finer than whole seconds. */
    bool mean_is_finer = plan->mean && plan->clock && plan->clock->resolution * plan->clock_scale >= 1;
    if (plan->speed && !plan->objection &&
        (mean_is_finer || !(plan->is_confirmed && plan_clock_suffices(plan))))
        plan->kind.coverage = coverage_of(plan);
}
