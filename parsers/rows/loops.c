#include "parsers/rows/loops.h"

enum { TOTAL_LIMIT = 32 };

/* The epochs of one training differ by about this share of their steps, where batches are made by length. */
static const double total_tolerance = 0.03;

bool counts_are_alike(double count, double usual)
{
    return fabs(count - usual) <= total_tolerance * usual;
}

bool counter_takes(const struct counter *counter, size_t row)
{
    if (track_at(counter->set_aside, row) == 1 || row < counter->first_row ||
        (counter->end_row && row >= counter->end_row))
        return false;
    return isnan(counter->only_total) || counts_are_alike(track_at(counter->total, row), counter->only_total);
}

bool counter_follows(const struct counter *counter, size_t row)
{
    return counter_takes(counter, row) && !(track_at(counter->ranks, row) > counter->rank);
}

/* The rows with one total: a bar, or a loop's lines. */
struct loop {
    double total;
    size_t first, last, last_start, rows, passes, ends;
    double steps, seconds;
    bool has_loss;
};

static bool has_loss_at(const struct series *series, size_t row)
{
    for (size_t i = 0; i < series->track_count; i++)
        if (series->tracks[i]->term.role == ROLE_LOSS && !isnan(track_at(series->tracks[i], row)))
            return true;
    return false;
}

static void add_to_loop(struct loop *loop, const struct series *series, const struct counter *counter,
                        const struct track *elapsed, size_t row)
{
    double step = track_at(counter->count, row), before = track_at(counter->count, loop->last);
    double seconds = track_at(elapsed, row), earlier = track_at(elapsed, loop->last);
    bool starts = !loop->rows || step < before || seconds < earlier;
    loop->first = loop->rows++ ? loop->first : row;
    loop->last_start = starts ? row : loop->last_start;
    loop->passes += starts;
    loop->ends += step == track_at(counter->total, row);
    loop->steps += starts ? step : step - before;
    loop->seconds += fmax(starts ? seconds : seconds - earlier, 0);
    loop->has_loss = loop->has_loss || has_loss_at(series, row);
    loop->last = row;
}

static double weight_of(const struct loop *loop, bool bar)
{
    return bar ? loop->seconds + 1e-6 * loop->steps : loop->steps;
}

/* The training's loop has a loss, and runs longest. An outer loop over the epochs runs longer still. It
 * shows by having a step for each pass of the inner one, which is then preferred. */
static bool is_likelier(const struct loop *loop, const struct loop *other, bool bar)
{
    if (loop->has_loss != other->has_loss)
        return loop->has_loss;
    bool is_inside = loop->passes > 1 && other->passes == 1 && 2 * (double)loop->passes >= other->steps;
    bool is_around = other->passes > 1 && loop->passes == 1 && 2 * (double)other->passes >= loop->steps;
    double factor = is_inside ? 3 : is_around ? 1.0 / 3 : 1;
    return factor * weight_of(loop, bar) > weight_of(other, bar);
}

static const struct loop *likeliest_from(const struct loop *loops, size_t count, size_t first_row, bool bar)
{
    const struct loop *best = NULL;
    for (const struct loop *loop = loops; loop < loops + count; loop++)
        if (loop->first >= first_row && (!best || is_likelier(loop, best, bar)))
            best = loop;
    return best;
}

/* A loop after the training may be a later launch or a closing evaluation. It is a launch if it has a
 * loss, and either repeats, is announced, or is not much shorter. */
static bool is_later_launch(const struct ledger *ledger, const struct series *series,
                            const struct loop *later, const struct loop *earlier)
{
    bool announced = series_has_mark(ledger, series, MARK_START, earlier->last, later->first) ||
                     series_has_mark(ledger, series, MARK_LAUNCH, earlier->last, later->first);
    return later->has_loss && (later->passes > 1 || announced ||
                               4 * weight_of(later, series->bar) > weight_of(earlier, series->bar));
}

/* Where bars take turns, the training's comes first, and is mostly the longest. If a loss does not tell them
 * apart and these two signs disagree, the longest may be an evaluation's. */
static const struct loop *rival_of(const struct loop *loops, size_t count, const struct loop *best)
{
    for (const struct loop *loop = loops; loop < loops + count; loop++)
        if (loop->has_loss == best->has_loss && loop->passes > 1 && loop->first < best->first &&
            loop->last > best->first && loop->seconds > best->seconds / 10)
            return loop;
    return NULL;
}

static bool is_called_training(const struct series *series, const struct loop *loop)
{
    return track_at(series_track(series, COLUMN_TRAINING, false), loop->last) == 1;
}

/* A loop that began before `best` is still the last launch if it starts again after `best` has ended,
 * behind a line of a start-up. */
static const struct loop *relaunched_after(const struct ledger *ledger, const struct series *series,
                                           const struct loop *loops, size_t count, const struct loop *best)
{
    for (const struct loop *loop = loops; !series->bar && loop < loops + count; loop++)
        if (loop->has_loss && loop->first < best->first && loop->last_start > best->last &&
            series_has_mark(ledger, series, MARK_START, best->last, loop->last_start))
            return loop;
    return best;
}

void counter_choose_loop(const struct ledger *ledger, const struct series *series, struct counter *counter)
{
    struct loop loops[TOTAL_LIMIT];
    size_t count = 0;
    const struct track *elapsed = series->bar ? series_first_of_role(series, ROLE_ELAPSED) : NULL;
    for (size_t row = 0; row < series->count; row++) {
        double total = track_at(counter->total, row);
        if (isnan(total) || !counter_follows(counter, row))
            continue;
        size_t at = 0;
        while (at < count && !counts_are_alike(total, loops[at].total))
            at++;
        if (at == TOTAL_LIMIT) /* the least of them makes room */
            for (size_t i = at = 0; i < count; i++)
                at = is_likelier(&loops[at], &loops[i], series->bar) ? i : at;
        if (at == count || !counts_are_alike(total, loops[at].total))
            loops[at] = (struct loop){ total, .last = row };
        count += at == count;
        add_to_loop(&loops[at], series, counter, elapsed, row);
    }
    const struct loop *best = likeliest_from(loops, count, 0, series->bar), *later;
    while (best && (later = likeliest_from(loops, count, best->last + 1, series->bar)) &&
           is_later_launch(ledger, series, later, best))
        best = later;
    if (!best)
        return;
    best = relaunched_after(ledger, series, loops, count, best);
    const struct loop *rival =
        series->bar && !is_called_training(series, best) ? rival_of(loops, count, best) : NULL;
    if (rival && is_called_training(series, rival)) {
        best = rival;
        rival = NULL;
    }
    counter->only_total = best->total;
    counter->has_loss = best->has_loss;
    counter->passes = best->passes;
    counter->rival_total = rival ? rival->total : 0;
    counter->only_ends = series->bar && 4 * best->ends > 3 * best->rows;
}
