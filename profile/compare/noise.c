#include "profile/compare/noise.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/distributions.h"

/* Of listing any cause where there is none; shared among the tests (Bonferroni). */
#define FALSE_ALARMS 0.01

/* For a test that only has to agree with a stricter one. */
#define LENIENT 0.05

/* Shares of the step. */
#define SMALLEST_CAUSE 0.01
#define SMALLEST_YARDSTICK 0.05

/* By this share the same work differs between two launches, through the luck of caches and pages, and no
 * spread within one launch shows it. */
#define HOST_LUCK 0.08
#define CARD_LUCK 0.03

/* A busy machine slows some work more than other work: by up to this share of what it slows the yardstick. */
#define UNEVENNESS 0.5

/* Welch's test, two-sided. */
static double chance_of_means(const double values[SIDES][MOST_BLOCKS], const size_t counts[SIDES])
{
    double variance = 0, weight = 0;
    for (enum side side = 0; side < SIDES; side++) {
        if (counts[side] < 2)
            return 1;
        double of_mean = stats_variance(values[side], counts[side]) / (double)counts[side];
        variance += of_mean;
        weight += of_mean * of_mean / (double)(counts[side] - 1);
    }
    double gap = fabs(stats_mean(values[AFTER], counts[AFTER]) - stats_mean(values[BEFORE], counts[BEFORE]));
    if (!isfinite(gap + weight))
        return 1;
    return weight > 0 ? 2 * student_cdf(-gap / sqrt(variance), variance * variance / weight) : gap == 0;
}

static double chance_in_groups(const struct tally *tally, const struct series *time, const struct series *per,
                               size_t most)
{
    double ratios[SIDES][MOST_BLOCKS];
    size_t counts[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        size_t blocks = tally->blocks[side].count;
        double times[MOST_BLOCKS] = { 0 }, units[MOST_BLOCKS] = { 0 };
        counts[side] = blocks < most ? blocks : most;
        for (size_t block = 0; block < blocks; block++) {
            times[block * counts[side] / blocks] += time->at[side][block];
            units[block * counts[side] / blocks] += per->at[side][block];
        }
        for (size_t group = 0; group < counts[side]; group++)
            ratios[side][group] = units[group] > 0 ? times[group] / units[group] : NAN;
    }
    return chance_of_means((const double(*)[MOST_BLOCKS])ratios, counts);
}

/* The chance that noise alone changes time ÷ per by this much. Work that recurs less often than once a block
 * is only regular in longer ones, so those are tried too, and the second try is paid for. */
static double chance(const struct tally *tally, const struct series *time, const struct series *per)
{
    double fine = chance_in_groups(tally, time, per, MOST_BLOCKS);
    if (tally->blocks[BEFORE].count <= MOST_BLOCKS / 2 && tally->blocks[AFTER].count <= MOST_BLOCKS / 2)
        return fine;
    return 2 * fmin(fine, chance_in_groups(tally, time, per, MOST_BLOCKS / 2));
}

static struct series steps_slowed_by(const struct tally *tally, double factor)
{
    struct series steps = tally->steps;
    for (size_t block = 0; block < MOST_BLOCKS; block++)
        steps.at[AFTER][block] *= factor;
    return steps;
}

static double factor_of(const struct noise *noise, enum lane lane)
{
    return lane == LANE_GPU ? 1 : noise->factor;
}

/* Whether the time lies well outside all that it could be without a cause of its own: the same as before,
 * slowed with the machine, or in proportion to the work. */
static bool is_large(const struct noise *noise, const struct series *time, enum lane lane)
{
    const struct tally *tally = noise->tally;
    double before = tally_mean(tally, time, BEFORE), after = tally_mean(tally, time, AFTER);
    double factor = factor_of(noise, lane), size = fmax(before, 0);
    double excess = fmax(after - before - size * (fmax(1, fmax(factor, noise->work_ratio)) - 1),
                         before - after - size * (1 - fmin(1, fmin(factor, noise->work_ratio))));
    double luck = (lane == LANE_GPU ? CARD_LUCK : HOST_LUCK) + UNEVENNESS * (fmax(factor, 1 / factor) - 1);
    /* A summary may have left out a few places of this kind on one side. */
    double omitted = 3 * fmax(tally->profiles[BEFORE]->omitted[lane], tally->profiles[AFTER]->omitted[lane]);
    return excess > noise->floor + omitted + luck * fmin(size, fmax(after, 0));
}

static bool is_work_of_the_host(const struct tally *tally, const struct entry *entry)
{
    bool waits = entry->phase == PHASE_COMMUNICATION ||
                 (entry->phase == PHASE_DATA && tally->either_has[LANE_WORKERS]);
    return !waits && (entry->lane == LANE_PYTHON || entry->lane == LANE_OPERATORS);
}

/* What the host's work was slowed by, in a first guess. Each larger entry has one vote however long it takes,
 * so that one dominant operator cannot pass for the machine. Within the middle third of the votes, the guess
 * is the value nearest to no change. */
static double guess_factor(const struct noise *noise)
{
    const struct tally *tally = noise->tally;
    double *ratios = xcalloc(tally->entry_count + 1, sizeof *ratios), factor = 1;
    size_t count = 0;
    for (const struct entry *entry = tally->entries; entry < tally->entries + tally->entry_count; entry++) {
        double before = tally_mean(tally, &entry->time, BEFORE),
               after = tally_mean(tally, &entry->time, AFTER);
        if (is_work_of_the_host(tally, entry) && before > 0 && after > 0 &&
            before * after > noise->floor * noise->floor / 4)
            ratios[count++] = after / before;
    }
    if (count > 1) {
        stats_sort(ratios, count);
        size_t third = (count - 1) / 3;
        factor = fmin(fmax(1, ratios[third]), ratios[count - 1 - third]);
    }
    free(ratios);
    return factor;
}

static struct series whole_yardstick(const struct noise *noise)
{
    struct series sum = { 0 };
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        series_add(&sum, &noise->yardstick[phase], 1);
    return sum;
}

static bool is_long_enough(const struct tally *tally, const struct series *yardstick)
{
    return tally_mean(tally, yardstick, BEFORE) >
               SMALLEST_YARDSTICK * tally_mean(tally, &tally->whole, BEFORE) &&
           tally_mean(tally, yardstick, AFTER) > SMALLEST_YARDSTICK * tally_mean(tally, &tally->whole, AFTER);
}

static void find_yardstick(struct noise *noise)
{
    const struct tally *tally = noise->tally;
    noise->factor = guess_factor(noise);
    struct series expected = steps_slowed_by(tally, noise->factor);
    for (size_t i = 0; i < tally->entry_count; i++) {
        const struct entry *entry = &tally->entries[i];
        bool suspect =
            is_large(noise, &entry->time, entry->lane) && chance(tally, &entry->time, &expected) < LENIENT;
        noise->in_yardstick[i] = is_work_of_the_host(tally, entry) && !suspect;
        if (noise->in_yardstick[i])
            series_add(&noise->yardstick[entry->phase], &entry->time, 1);
    }
    struct series yardstick = whole_yardstick(noise);
    noise->has_yardstick = is_long_enough(tally, &yardstick);
    if (noise->has_yardstick)
        noise->factor = tally_mean(tally, &yardstick, AFTER) / tally_mean(tally, &yardstick, BEFORE);
}

struct noise noise_measure(const struct tally *tally, double work_ratio, bool tests)
{
    struct noise noise = { .tally = tally, .tests = tests, .work_ratio = work_ratio, .factor = 1 };
    noise.floor = SMALLEST_CAUSE *
                  fmax(tally_mean(tally, &tally->whole, BEFORE), tally_mean(tally, &tally->whole, AFTER));
    noise.in_yardstick = xcalloc(tally->entry_count + 1, sizeof *noise.in_yardstick);
    double candidates = PHASE_COUNT;
    for (const struct entry *entry = tally->entries; entry < tally->entries + tally->entry_count; entry++)
        candidates += fmax(tally_mean(tally, &entry->time, BEFORE), tally_mean(tally, &entry->time, AFTER)) >
                      noise.floor;
    noise.chance = FALSE_ALARMS / candidates;
    if (tests)
        find_yardstick(&noise);
    return noise;
}

/* `own_part` is what the time itself gave to the yardstick, or NULL. */
static bool is_clear(const struct noise *noise, const struct series *time, enum lane lane,
                     const struct series *own_part)
{
    const struct tally *tally = noise->tally;
    bool large = is_large(noise, time, lane);
    if (!large || !noise->tests)
        return large;
    struct series yardstick = whole_yardstick(noise);
    if (own_part)
        series_add(&yardstick, own_part, -1);
    if (lane == LANE_GPU || !is_long_enough(tally, &yardstick))
        yardstick = steps_slowed_by(tally, factor_of(noise, lane));

    /* Dividing by the yardstick takes out noise that all work shares, but brings in the yardstick's own. So
     * the plain time may speak too, as long as the yardstick shows no change. */
    double plain = chance(tally, time, &tally->steps);
    if (plain < noise->chance && chance(tally, &yardstick, &tally->steps) > LENIENT)
        return true;
    return plain < LENIENT && chance(tally, time, &yardstick) < noise->chance;
}

bool noise_entry_is_clear(const struct noise *noise, size_t entry)
{
    const struct series *time = &noise->tally->entries[entry].time;
    return is_clear(noise, time, noise->tally->entries[entry].lane, noise->in_yardstick[entry] ? time : NULL);
}

bool noise_phase_is_clear(const struct noise *noise, const struct series *time, enum lane lane,
                          enum phase phase)
{
    return is_clear(noise, time, lane, &noise->yardstick[phase]);
}

bool noise_step_is_clear(const struct noise *noise)
{
    const struct tally *tally = noise->tally;
    return fabs(tally_gain(tally, &tally->whole)) > noise->floor &&
           (!noise->tests || chance(tally, &tally->whole, &tally->steps) < LENIENT);
}

double noise_own_gain(const struct noise *noise, const struct series *time, enum lane lane)
{
    return tally_mean(noise->tally, time, AFTER) -
           factor_of(noise, lane) * tally_mean(noise->tally, time, BEFORE);
}
