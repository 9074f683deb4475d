#include "parsers/rows/sizes.h"

bool sizes_narrow(struct ledger *ledger, struct launch_span launch)
{
    struct statement own[SIZE_KINDS];
    size_history_of(&ledger->sizes, launch, own);
    bool changed = false;
    for (size_t kind = 0; kind <= SIZE_CARDS; kind++) {
        struct statement *all = &ledger->statements[ROLE_BATCH + kind];
        changed |=
            statement_value(all) != statement_value(&own[kind]) || all->conflicts != own[kind].conflicts;
        *all = own[kind];
    }
    return changed;
}

static struct sizes sizes_from(const struct statement *said, bool counts_updates)
{
    struct sizes sizes = { .cards = statement_value(&said[SIZE_CARDS]),
                           .batch = statement_value(&said[SIZE_BATCH]),
                           .card_batch = statement_value(&said[SIZE_CARD_BATCH]),
                           .global_batch = statement_value(&said[SIZE_GLOBAL_BATCH]),
                           .step_tokens = statement_value(&said[SIZE_STEP_TOKENS]) };
    const struct statement *global = &said[SIZE_GLOBAL_BATCH];
    if (global->count) /* a step's own row knows best */
        return (struct sizes){ .cards = sizes.cards,
                               .global_batch = sizes.global_batch,
                               .step_tokens = sizes.step_tokens };

    /* With accumulation a logged step may be a batch or an update, and a stated batch may be either's. */
    const struct statement *accumulation = &said[SIZE_ACCUMULATION];
    double part = sizes.card_batch ? sizes.card_batch : sizes.batch;
    bool accumulates = accumulation->value > 1 || accumulation->conflicts ||
                       (part && sizes.global_batch && !accumulation->value &&
                        sizes.global_batch != part * fmax(sizes.cards, 1) && sizes.global_batch != part);
    if (accumulates) {
        sizes.card_batch *= counts_updates ? statement_value(&said[SIZE_ACCUMULATION]) : 0;
        sizes.global_batch *= counts_updates;
        sizes.batch = 0;
    }
    if (sizes.card_batch || sizes.global_batch || sizes.step_tokens)
        sizes.batch = 0;
    return sizes;
}

static struct sizes sizes_stated(const struct ledger *ledger, bool counts_updates)
{
    return sizes_from(&ledger->statements[ROLE_BATCH], counts_updates);
}

struct sizes sizes_before(const struct ledger *ledger, struct launch_span launch)
{
    /* The ledger's statements are those before the format's first step. If there are none, a size between
     * two launches may well be an evaluation's, and is not used. */
    bool states_any = false;
    for (size_t role = ROLE_BATCH; role <= ROLE_CARDS; role++)
        states_any |= ledger->statements[role].value > 0;
    if (launch.before == -INFINITY || !states_any)
        return sizes_stated(ledger, false);
    struct statement own[SIZE_KINDS];
    size_history_of(&ledger->sizes, (struct launch_span){ launch.before, launch.first, launch.first }, own);
    return sizes_from(own, false);
}

static double work_a_step(const struct ledger *ledger, const struct series *series,
                          const struct counter *counter, enum role role)
{
    for (size_t i = 0; i < series->track_count; i++) {
        const struct track *done = series->tracks[i];
        if (done->term.role != role || done == counter->count || !counter_shows_sum(series, counter, done))
            continue;
        double work = 0, steps = 0;
        size_t end = 0;
        for (struct pair_walk walk = { series, counter, done }; pair_walk_next(&walk); end = walk.to) {
            if (ledger->measured_until && track_at(series_order(series), walk.to) > ledger->measured_until)
                break;
            if (track_at(done, walk.from) < track_at(done, end)) /* a new launch */
                work = steps = 0;
            work += track_at(done, walk.to) - track_at(done, walk.from);
            steps += walk.steps;
        }
        /* The count's last digit must be small beside all that was counted. */
        if (work > 0 && work >= 50 * (done->last.resolution > 1 ? done->last.resolution : 0))
            return work / steps;
    }
    return NAN;
}

double sizes_counted(const struct ledger *ledger, const struct series *series, const struct counter *counter,
                     enum work work)
{
    enum role role = work == WORK_TOKENS ? ROLE_TOKENS_DONE : ROLE_SAMPLES_DONE;
    if (!counter->count || counter->work != WORK_STEPS)
        return NAN;
    if (!series->indexed)
        return work_a_step(ledger, series, counter, role);

    /* Another tag has the count. Its steps are the same if they end about where these do. */
    for (size_t i = 0; i < ledger->series_count; i++) {
        const struct series *other = ledger->series[i];
        struct counter steps = { series_track(other, COLUMN_INDEX, false), .rank = NAN, .only_total = NAN };
        if (!steps.count || fabs(steps.count->last.value / counter->count->last.value - 1) > 0.2)
            continue;
        double found = work_a_step(ledger, other, &steps, role);
        if (found > 0)
            return found;
    }
    return NAN;
}

struct sizes sizes_of_steps(const struct ledger *ledger, const struct series *series,
                            const struct counter *counter)
{
    bool is_counted = counter->count && counter->work == WORK_STEPS;
    struct sizes sizes = sizes_stated(ledger, is_counted && !counter->count->term.doubt && !series->bar);

    /* Without a loss the steps may be an environment's, and a count without a name may be of samples. */
    double batch = fmax(sizes.batch, fmax(sizes.card_batch, sizes.global_batch));
    bool may_count_samples = is_counted && !series->bar && counter->count->term.doubt >= DOUBT_UNNAMED &&
                             batch > 1 && fmod(counter->stride, batch) == 0;
    if (!ledger->has_loss || may_count_samples)
        sizes.batch = sizes.card_batch = sizes.global_batch = 0;

    double samples = sizes_counted(ledger, series, counter, WORK_SAMPLES);
    double tokens = sizes_counted(ledger, series, counter, WORK_TOKENS);
    if (samples > 0 || tokens > 0)
        sizes = (struct sizes){ .cards = sizes.cards,
                                .global_batch = fmax(samples, 0),
                                .step_tokens = fmax(tokens, 0) };
    return sizes;
}
