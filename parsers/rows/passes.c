#include "parsers/rows/passes.h"

#include "measure/measurement.h"

/* One epoch's speed is seldom further than the first factor from that of the whole training. A clock that is
 * too coarse to time a single pass can still show a difference of the second. */
static const double wide_factor = 1.15, coarse_factor = 1.5;

/* A loss that has fallen by less than this share of its first value shows nothing. */
static const double least_fall = 0.1;

/* A sweep's launches may end at ever lower losses by chance, but seldom has so many. */
enum { MANY_PASSES = 8 };

static bool has_unnumbered_passes(const struct plan *plan)
{
    const struct counter *counter = &plan->counter;
    return counter->per_epoch && !counter->epoch && (counter->passes != 1 || counter->only_ends);
}

/* A new launch starts at about the loss that the first one started at. A later epoch starts where a good part
 * of the whole fall is behind it. */
static bool loss_goes_on(const struct series *losses, const struct timeline *last_pass)
{
    const struct track *loss = losses ? series_loss(losses) : NULL;
    const struct track *order = losses ? series_order(losses) : NULL;
    double first = NAN, start = NAN, end = NAN;
    size_t in_last_pass = 0;
    for (size_t row = 0; loss && row < loss->length; row++) {
        if (isnan(track_at(loss, row)))
            continue;
        end = track_at(loss, row);
        first = isnan(first) ? end : first;
        if (track_at(order, row) >= last_pass->span.first && !in_last_pass++)
            start = end;
    }
    start = in_last_pass ? start : end;
    return (in_last_pass > 1 || last_pass->launches >= MANY_PASSES) &&
           first - end > least_fall * fabs(first) && first - start > (first - end) / 3;
}

static struct timeline *read_passes(struct replay *replay, const struct ledger *ledger, struct plan plan,
                                    bool as_epochs)
{
    plan.kind.per_epoch = as_epochs;
    replay_start(replay, &plan, NULL, false);
    replay_catch_up(replay, ledger);
    timeline_finish(&replay->timeline);
    return timeline_fuller_launch(&replay->timeline, &replay->timeline);
}

static double disagreement(const struct timeline *launch, const struct timeline *epochs)
{
    const struct laps *laps = timeline_laps(launch);
    bool is_coarse = !laps->count;
    if (is_coarse && launch->watch.laps.count < 2)
        return 0;
    double ratio =
        measurement_rate(is_coarse ? &launch->watch.laps : laps) / measurement_rate(timeline_laps(epochs));
    return fabs(log(ratio)) > log(is_coarse ? coarse_factor : wide_factor) ? ratio : 0;
}

double passes_disagreement(const struct ledger *ledger, const struct plan *plan, const struct series *losses)
{
    if (!has_unnumbered_passes(plan))
        return 0;
    struct replay launches = { .next = 0 }, epochs = { .next = 0 };
    const struct timeline *launch = read_passes(&launches, ledger, *plan, false);
    double ratio = launches.timeline.launches > 1 && !loss_goes_on(losses, &launches.timeline)
                       ? disagreement(launch, read_passes(&epochs, ledger, *plan, true))
                       : 0;
    timeline_free(&launches.timeline);
    timeline_free(&epochs.timeline);
    return ratio;
}
