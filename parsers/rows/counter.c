#include "parsers/rows/counter.h"

#include <stdlib.h>

#include "parsers/rows/loops.h"

enum { STRIDE_SAMPLES = 64 };

/* Nobody logs so rarely: an "epoch" that advances by more counts samples, as in some of MLPerf's logs. */
enum { LONGEST_EPOCH_STRIDE = 1000 };

bool pair_walk_next(struct pair_walk *walk)
{
    const struct track *count = walk->counter->count;
    while (walk->next < walk->series->count) {
        size_t row = walk->next++;
        if (!counter_follows(walk->counter, row) || (count && isnan(track_at(count, row))) ||
            (walk->needs && isnan(track_at(walk->needs, row))) ||
            (walk->also_needs && isnan(track_at(walk->also_needs, row))))
            continue;
        double steps = !walk->started ? -1 : count ? track_at(count, row) - track_at(count, walk->to) : 1;
        walk->started = true;
        if (steps == 0)
            continue;
        walk->from = walk->to;
        walk->to = row;
        walk->steps = steps;
        if (steps > 0)
            return true;
    }
    return false;
}

/* Whether the track grows by about the same in every step. No step's own time does that, so it is a clock,
 * wherever it started. A few stretches must agree closely, and of many some may hold a pause. */
static bool grows_evenly(const struct series *series, const struct counter *counter,
                         const struct track *track)
{
    enum { LEAST_STRETCHES = 3, MANY_STRETCHES = 8, LEAST_TICKS = 4 };
    double stretches = 0, alike = 0, before = NAN;
    for (struct pair_walk walk = { series, counter, track }; pair_walk_next(&walk); stretches++) {
        double change = track_at(track, walk.to) - track_at(track, walk.from), pace = change / walk.steps;
        if (change <= 0)
            return false;
        alike += change >= LEAST_TICKS * track->resolution && fabs(pace / before - 1) < 0.2;
        before = pace;
    }
    return stretches >= LEAST_STRETCHES &&
           alike >= (stretches < MANY_STRETCHES ? stretches - 1 : stretches / 2);
}

bool counter_shows_sum(const struct series *series, const struct counter *counter, const struct track *track)
{
    double rises = 0, falls = 0, growth = 0, steps = 0, largest = 0;
    struct pair_walk walk = { series, counter, track };
    size_t last = 0;
    while (pair_walk_next(&walk)) {
        double change = track_at(track, walk.to) - track_at(track, walk.from);
        rises += change > 0;
        falls += change < 0;
        growth += fmax(change, 0);
        steps += change >= 0 ? walk.steps : 0;
        largest = fmax(largest, track_at(track, last = walk.to));
    }
    enum role role = track->term.role;
    if (!rises || falls > rises / (role == ROLE_CLOCK ? 2 : 4))
        return false;
    if (role == ROLE_CLOCK || (role_is_time(role) && (largest > 1e9 || grows_evenly(series, counter, track))))
        return true;

    /* A sum that began with the count should by now be about its growth a step times the steps so far. */
    double position = counter->count ? track_at(counter->count, last) + (counter->first == 0) : steps + 1;
    double share = growth / steps * position / track_at(track, last);
    if (share > (rises < 4 ? 0.7 : 0.4) && share < 2 && falls <= rises / 8)
        return true;
    bool named_so = role == ROLE_ELAPSED || (role_is_work_done(role) && !track->term.doubt);
    return rises >= 8 && (named_so || growth > largest / 2) && falls <= rises / 8;
}

/* Chooses one rank to follow, the lowest. A number is believed to be a rank only if the next higher one is
 * there too, and the lowest has several rows. */
static void find_rank(const struct series *series, struct counter *counter)
{
    const struct track *ranks = series_track(series, COLUMN_RANK, false);
    double lowest = INFINITY;
    size_t of_lowest = 0, of_next = 0;
    for (size_t row = 0; ranks && row < series->count; row++)
        lowest = fmin(lowest, track_at(ranks, row));
    for (size_t row = 0; ranks && row < series->count; row++) {
        of_lowest += track_at(ranks, row) == lowest;
        of_next += track_at(ranks, row) == lowest + 1;
    }
    if (of_lowest > 1 && of_next && 2 * of_lowest > of_next) {
        counter->ranks = ranks;
        counter->rank = lowest;
    }
}

/* How a number moves from row to row. */
struct movement {
    size_t rises, falls;
    size_t falls_with_other; /* where the other track rises */
    size_t ends_alike;       /* falls from the same value as the one before, or from the total */
    bool has_fractions;
};

static struct movement movement_of(const struct series *series, const struct counter *counter,
                                   const struct track *track, const struct track *other)
{
    struct movement moves = { 0 };
    double before = NAN, other_before = NAN, end = NAN;
    for (size_t row = 0; row < series->count; row++) {
        double value = track_at(track, row);
        if (isnan(value) || !counter_follows(counter, row))
            continue;
        moves.rises += value > before;
        moves.has_fractions |= value != floor(value);
        if (value < before) {
            moves.falls++;
            moves.falls_with_other += !(track_at(other, row) <= other_before) && !isnan(track_at(other, row));
            moves.ends_alike += before == end;
            end = before;
        }
        before = value;
        other_before = track_at(other, row);
    }
    return moves;
}

struct candidate {
    const struct track *track;
    size_t rises;
};

/* The track of a role that rises most often; of two that rise alike, the one with the surer name. */
static struct candidate busiest(const struct series *series, const struct counter *counter, enum role role)
{
    struct candidate best = { NULL, 0 };
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *track = series->tracks[i];
        enum role own = track->term.role == ROLE_TOTAL_STEPS ? ROLE_STEP : track->term.role;
        if (own != role || 2 * track->known < series->count ||
            (series->indexed && track->column != COLUMN_INDEX))
            continue;
        struct movement moves = movement_of(series, counter, track, NULL);
        size_t rises_a_fall = track->term.doubt >= DOUBT_UNNAMED ? 3 : 1;
        if (!moves.rises || rises_a_fall * moves.falls > moves.rises ||
            (moves.has_fractions && role == ROLE_STEP) ||
            (track->is_total && 2 * moves.rises < series->count / 8))
            continue;
        bool is_surer = best.track && !track->is_total && track->term.doubt < best.track->term.doubt;
        if (!best.track || (double)moves.rises > (is_surer ? 0.9 : 1.1) * (double)best.rises)
            best = (struct candidate){ track, moves.rises };
    }
    return best;
}

static int by_size(const void *left, const void *right)
{
    double one = *(const double *)left, other = *(const double *)right;
    return (one > other) - (one < other);
}

static void find_stride(const struct series *series, struct counter *counter)
{
    double strides[STRIDE_SAMPLES] = { 0 };
    counter->first = NAN;
    counter->rises = counter->rows = 0;
    for (size_t row = 0; row < series->count; row++) {
        if (counter_follows(counter, row) && !counter->rows++)
            counter->first = track_at(counter->count, row);
    }
    for (struct pair_walk walk = { series, counter }; counter->count && pair_walk_next(&walk);)
        strides[counter->rises++ % STRIDE_SAMPLES] = walk.steps;
    size_t kept = counter->rises < STRIDE_SAMPLES ? counter->rises : STRIDE_SAMPLES;
    qsort(strides, kept, sizeof *strides, by_size);
    counter->stride = kept ? strides[kept / 2] : 1;
}

/* An epoch may have no name, as in "[3/90][120/500]", or be the first number of "Batch 3/120". */
static void find_epoch(const struct series *series, struct counter *counter)
{
    struct movement own = movement_of(series, counter, counter->count, NULL);
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *track = series->tracks[i];
        if (track == counter->count || track->is_total || !role_is_counter(track->term.role) ||
            series->indexed)
            continue;
        struct movement moves = movement_of(series, counter, track, NULL);
        bool is_named = track->term.role == ROLE_EPOCH && track->column >= FIRST_NAMED_COLUMN;
        size_t edges = own.falls ? movement_of(series, counter, counter->count, track).falls_with_other : 0;
        bool marks_edges = edges && 2 * edges >= own.falls && moves.rises <= 2 * edges + 1;
        bool numbers_ends = counter->only_ends && moves.rises;
        if (((is_named && !moves.has_fractions) || marks_edges || numbers_ends) &&
            (!counter->epoch || track->term.doubt < counter->epoch->term.doubt)) {
            counter->epoch = track;
            counter->repeats_epochs = own.rises && moves.rises >= own.rises && !own.falls;
        }
    }
    bool stays = counter->epoch && !movement_of(series, counter, counter->epoch, NULL).rises;
    counter->per_epoch = series->bar || (own.falls > 1 && 2 * own.ends_alike >= own.falls - 1);
    if (stays && own.falls > 1 && counter->per_epoch)
        counter->epoch = NULL;
}

/* People log every 10, 25 or 200 steps. A count that advances by 640 or 3200 counts samples. */
static bool advances_by_batches(double stride)
{
    double leading = stride;
    while (leading >= 10 && fmod(leading, 10) == 0)
        leading /= 10;
    return fmod(stride, 16) == 0 && leading > 5 && leading != 25 && leading != 15;
}

/* A count that runs to 60000 in each epoch is of samples: a data set often has a round size, and an epoch
 * seldom has a round number of batches. */
static bool runs_through_data_set(const struct series *series, const struct counter *counter)
{
    if (!counter->epoch || counter->stride < 200 || !(counter->only_total >= 10000) ||
        fmod(counter->only_total, 1000) != 0)
        return false;
    return movement_of(series, counter, counter->count, NULL).falls > 0;
}

static double evaluations_during(const struct ledger *ledger, const struct series *series,
                                 const struct counter *counter)
{
    double count = 0;
    for (struct pair_walk walk = { series, counter }; pair_walk_next(&walk);)
        count += series_has_mark(ledger, series, MARK_EVALUATION, walk.from, walk.to);
    return count;
}

/* A count without a name is of epochs if a name beside it says so, or if an evaluation goes with every one.
 */
static bool index_counts_epochs(const struct ledger *ledger, const struct series *series,
                                const struct counter *counter)
{
    for (size_t i = 0; i < series->track_count; i++) {
        const struct term *term = &series->tracks[i]->term;
        if (term->of_epoch || term->role == ROLE_EPOCH_TIME)
            return true;
    }
    /* Accumulation gives a step several values too, but not so many, and a run has more steps than that. */
    size_t values_each = counter->rows / (counter->rises + 1);
    if (series->indexed && (values_each > 64 || (values_each >= 5 && counter->rises <= 100)))
        return true;
    for (size_t i = 0; i < ledger->series_count; i++) {
        const struct track *epoch = series_first_of_role(ledger->series[i], ROLE_EPOCH);
        const struct track *index = series_track(ledger->series[i], COLUMN_INDEX, false);
        if (epoch && index && ledger->series[i]->count == series->count)
            return fabs(epoch->last.value - index->last.value) <= 1;
    }
    return evaluations_during(ledger, series, counter) >= 0.7 * (double)counter->rises;
}

/* An unnamed bar counts epochs if each of its steps comes with a line such as "Epoch 3". */
static bool bar_counts_epochs(const struct series *series, const struct counter *counter)
{
    const struct track *epochs = series_track(series, COLUMN_EARLIER_EPOCH, false);
    double steps = 0, alike = 0;
    for (struct pair_walk walk = { series, counter }; epochs && pair_walk_next(&walk); steps++)
        alike += track_at(epochs, walk.to) - track_at(epochs, walk.from) == walk.steps;
    return alike > 1 && alike >= 0.75 * steps;
}

static void find_work(const struct ledger *ledger, const struct series *series, struct counter *counter)
{
    if (counter->work != WORK_STEPS)
        return;
    bool by_ones = counter->stride == 1 && counter->rises;
    bool runs_to_epochs = counter->only_total == ledger_stated(ledger, ROLE_TOTAL_EPOCHS) && !counter->epoch;
    bool is_unnamed = counter->count->term.doubt >= DOUBT_UNNAMED && !counter->epoch && !series->bar;
    if (series->bar && bar_counts_epochs(series, counter)) {
        counter->work = WORK_EPOCHS;
        counter->bar_of_epochs = true;
        return;
    }
    if (series->indexed || is_unnamed
            ? runs_to_epochs || (by_ones && index_counts_epochs(ledger, series, counter))
            : runs_to_epochs || (by_ones && counter->repeats_epochs && counter->rises > 1))
        counter->work = WORK_EPOCHS;
    else if (!series->bar && counter->count->term.doubt >= DOUBT_UNNAMED &&
             (advances_by_batches(counter->stride) || runs_through_data_set(series, counter)))
        counter->work = WORK_SAMPLES;
}

/* Rows without a counter borrow that of an earlier line. That does not count them if several rows share
 * each value. */
static bool is_misplaced(const struct series *series, struct candidate counter)
{
    bool is_borrowed =
        counter.track->column == COLUMN_EARLIER_EPOCH || counter.track->column == COLUMN_EARLIER_STEP;
    return is_borrowed && 3 * (counter.rises + 1) < 2 * series->count;
}

static void choose_count(const struct series *series, struct counter *counter)
{
    struct candidate steps = busiest(series, counter, ROLE_STEP),
                     epochs = busiest(series, counter, ROLE_EPOCH);
    if (series->bar) {
        const struct track *own = series_first_of_role(series, ROLE_STEP),
                           *rate = series_first_of_role(series, ROLE_RATE);
        counter->count = own;
        counter->work = !own                                     ? WORK_OTHER
                        : rate && rate->term.work <= WORK_EPOCHS ? rate->term.work
                                                                 : WORK_STEPS;
        return;
    }
    if (steps.track && 3 * steps.rises >= 2 * epochs.rises && !is_misplaced(series, steps) &&
        !(steps.track->column == COLUMN_EARLIER_STEP && steps.rises <= epochs.rises)) {
        counter->count = steps.track;
        counter->work = WORK_STEPS;
        return;
    }
    for (enum role role = ROLE_TOKENS_DONE; !counter->count && role >= ROLE_SAMPLES_DONE; role--) {
        struct candidate done = busiest(series, counter, role);
        if (done.track && done.rises >= epochs.rises && counter_shows_sum(series, counter, done.track)) {
            counter->count = done.track;
            counter->work = role == ROLE_TOKENS_DONE ? WORK_TOKENS : WORK_SAMPLES;
        }
    }

    if (!counter->count && epochs.track && !is_misplaced(series, epochs)) {
        counter->count = epochs.track;
        counter->work = WORK_EPOCHS;
    }
}

struct counter counter_of(const struct ledger *ledger, const struct series *series)
{
    struct counter counter = {
        .work = WORK_OTHER,
        .rank = NAN,
        .only_total = NAN,
        .has_loss = series->has_loss,
        .set_aside = series_track(series, COLUMN_SET_ASIDE, false),
    };
    find_rank(series, &counter);
    choose_count(series, &counter);
    if (counter.count && !counter.count->is_total)
        counter.total = series_track(series, counter.count->column, true);
    if (counter.total && (counter.work != WORK_EPOCHS || series->bar))
        counter_choose_loop(ledger, series, &counter);
    find_stride(series, &counter);
    if (counter.work == WORK_EPOCHS && counter.stride > LONGEST_EPOCH_STRIDE) {
        counter.count = counter.total = NULL;
        counter.work = WORK_OTHER;
        counter.only_total = NAN;
    }
    if (counter.count && counter.work != WORK_EPOCHS)
        find_epoch(series, &counter);
    find_work(ledger, series, &counter);
    return counter;
}
