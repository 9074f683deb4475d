#include "profile/compare/noise.h"

#include <math.h>

#include "base/memory.h"
#include "profile/compare/chance.h"
#include "stats/describe.h"

/* The chance of listing any cause where there is none. It is divided among the tests (Bonferroni). */
#define FALSE_ALARMS 0.01

/* The chance of a false alarm for a test that only backs up a stricter one. */
#define LENIENT 0.05

/* As shares of a step: a smaller cause is not worth listing, and a smaller yardstick is too noisy to use. */
#define SMALLEST_CAUSE 0.01
#define SMALLEST_YARDSTICK 0.05

/* On a crowded core the scheduler's interruptions fall in time with the step, and hit the same small places
 * again and again. So the smallest cause grows by this share of the steps' own spread, up to a limit. */
#define SHARE_OF_SPREAD 0.15
#define LARGEST_FLOOR 0.05

/* The same work can differ by this share between two starts of a job, through where its data lands in memory
 * and caches. The spread within one start does not show that. */
#define HOST_LUCK 0.08
#define CARD_LUCK 0.03

/* In one start the allocator hands memory back at every step, and in the next it does not. That can make a
 * small operator several times as long, by up to this share of the step. It changes no count of calls. */
#define ALLOCATOR_LUCK 0.04

/* A busy machine slows some work more than other work: by up to this share of what it slows the yardstick. */
#define UNEVENNESS 0.5

static struct block_times steps_slowed_by(const struct tally *tally, double factor)
{
    struct block_times steps = tally->steps;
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
static bool is_large(const struct noise *noise, const struct block_times *time, enum lane lane, double factor)
{
    const struct tally *tally = noise->tally;
    double before = tally_mean(tally, time, BEFORE), after = tally_mean(tally, time, AFTER);
    double size = fmax(before, 0);
    double excess = fmax(after - before - size * (fmax(1, fmax(factor, noise->work_ratio)) - 1),
                         before - after - size * (1 - fmin(1, fmin(factor, noise->work_ratio))));
    double luck = (lane == LANE_GPU ? CARD_LUCK : HOST_LUCK) + UNEVENNESS * (fmax(factor, 1 / factor) - 1);
    /* A summary may have left out a few places of this kind on one side. */
    double omitted = 3 * fmax(tally->profiles[BEFORE]->omitted[lane], tally->profiles[AFTER]->omitted[lane]);
    double least = SMALLEST_CAUSE * tally_mean(tally, &tally->whole, BEFORE);
    return excess > omitted + fmax(noise->floor, least + luck * fmin(size, fmax(after, 0)));
}

static bool is_work_of_the_host(const struct tally *tally, const struct entry *entry)
{
    bool waits = entry->phase == PHASE_COMMUNICATION ||
                 (entry->phase == PHASE_DATA && tally->either_has[LANE_WORKERS]);
    return !waits && (entry->lane == LANE_PYTHON || entry->lane == LANE_OPERATORS);
}

/* A first guess at the factor by which the machine slowed all of the host's work. Each entry of some size
 * gives one ratio, however long it takes, so that one dominant operator is not mistaken for the machine. The
 * guess is the value nearest to 1 within the middle third of the ratios. */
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

static struct block_times whole_yardstick(const struct noise *noise)
{
    struct block_times sum = { 0 };
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        block_times_add(&sum, &noise->yardstick[phase], 1);
    return sum;
}

static bool is_long_enough(const struct tally *tally, const struct block_times *yardstick)
{
    return tally_mean(tally, yardstick, BEFORE) >
               SMALLEST_YARDSTICK * tally_mean(tally, &tally->whole, BEFORE) &&
           tally_mean(tally, yardstick, AFTER) > SMALLEST_YARDSTICK * tally_mean(tally, &tally->whole, AFTER);
}

static void find_yardstick(struct noise *noise)
{
    const struct tally *tally = noise->tally;
    noise->factor = guess_factor(noise);
    struct block_times expected = steps_slowed_by(tally, noise->factor);
    for (size_t i = 0; i < tally->entry_count; i++) {
        const struct entry *entry = &tally->entries[i];
        bool suspect = is_large(noise, &entry->time, entry->lane, factor_of(noise, entry->lane)) &&
                       chance_of_change(tally, &entry->time, &expected) < LENIENT;
        noise->in_yardstick[i] = is_work_of_the_host(tally, entry) && !suspect;
        if (noise->in_yardstick[i])
            block_times_add(&noise->yardstick[entry->phase], &entry->time, 1);
    }
    struct block_times yardstick = whole_yardstick(noise);
    noise->has_yardstick = is_long_enough(tally, &yardstick);
    if (noise->has_yardstick)
        noise->factor = tally_mean(tally, &yardstick, AFTER) / tally_mean(tally, &yardstick, BEFORE);
}

static double floor_of(const struct tally *tally, enum side side)
{
    double seconds[MOST_BLOCKS], step = tally_mean(tally, &tally->whole, side);
    size_t count = tally->blocks[side].count;
    for (size_t block = 0; block < count; block++)
        seconds[block] = tally->whole.at[side][block] / tally->steps.at[side][block];
    double spread = count > 1 ? stats_mad(seconds, count) : 0;
    return fmin(SMALLEST_CAUSE * step + SHARE_OF_SPREAD * spread, LARGEST_FLOOR * step);
}

struct noise noise_measure(const struct tally *tally, double work_ratio, bool tests)
{
    struct noise noise = {
        .tally = tally, .tests = tests, .work_ratio = work_ratio, .timed_gain = NAN, .factor = 1
    };
    noise.floor = fmax(floor_of(tally, BEFORE), floor_of(tally, AFTER));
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

/* Whether the time changed by more than noise and the machine explain. `own_part` is the part of the
 * yardstick that is this very time, or NULL. */
static bool is_clear(const struct noise *noise, const struct block_times *time, enum lane lane,
                     const struct block_times *own_part)
{
    const struct tally *tally = noise->tally;
    bool large = is_large(noise, time, lane, factor_of(noise, lane));
    if (!large || !noise->tests)
        return large;
    struct block_times yardstick = whole_yardstick(noise);
    if (own_part)
        block_times_add(&yardstick, own_part, -1);
    if (lane == LANE_GPU || !is_long_enough(tally, &yardstick))
        yardstick = steps_slowed_by(tally, factor_of(noise, lane));

    /* Dividing by the yardstick takes out noise that all work shares, but brings in the yardstick's own. So a
     * change in the undivided time is enough too, if it would be large even with the yardstick two standard
     * errors off. */
    double plain = chance_of_change(tally, time, &tally->steps);
    double reach = exp(copysign(2 * error_of_growth(tally, &yardstick), tally_gain(tally, time)));
    if (plain < noise->chance && is_large(noise, time, lane, reach * factor_of(noise, lane)))
        return true;
    return plain < LENIENT && chance_of_change(tally, time, &yardstick) < noise->chance;
}

/* Whether the change is more than ALLOCATOR_LUCK can explain. A time that is nearly new on one side is. So is
 * one that holds much of the timed change, since that was measured over several starts. */
static bool is_beyond_luck(const struct noise *noise, const struct block_times *time, enum lane lane)
{
    const struct tally *tally = noise->tally;
    double before = tally_mean(tally, time, BEFORE), after = tally_mean(tally, time, AFTER),
           gain = after - before;
    bool is_new = fmin(before, after) < fmax(before, after) / 10;
    return lane == LANE_GPU || !noise->tests || is_new || gain / noise->timed_gain > 0.25 ||
           fabs(gain) > ALLOCATOR_LUCK * tally_mean(tally, &tally->whole, BEFORE);
}

bool noise_entry_is_clear(const struct noise *noise, size_t number)
{
    const struct entry *entry = &noise->tally->entries[number];
    bool calls_changed = fabs(entry->calls[AFTER] - entry->calls[BEFORE]) > 0.05 * entry->calls[BEFORE];
    return (calls_changed || is_beyond_luck(noise, &entry->time, entry->lane)) &&
           is_clear(noise, &entry->time, entry->lane, noise->in_yardstick[number] ? &entry->time : NULL);
}

bool noise_phase_is_clear(const struct noise *noise, const struct block_times *time, enum lane lane,
                          enum phase phase)
{
    return is_beyond_luck(noise, time, lane) && is_clear(noise, time, lane, &noise->yardstick[phase]);
}

double noise_step_gain(const struct noise *noise)
{
    return isnan(noise->timed_gain) ? tally_gain(noise->tally, &noise->tally->whole) : noise->timed_gain;
}

bool noise_step_is_clear(const struct noise *noise)
{
    const struct tally *tally = noise->tally;
    if (!isnan(noise->timed_gain))
        return noise->timed_gain != 0;
    return fabs(tally_gain(tally, &tally->whole)) > noise->floor &&
           (!noise->tests || chance_of_change(tally, &tally->whole, &tally->steps) < LENIENT);
}

double noise_own_gain(const struct noise *noise, const struct block_times *time, enum lane lane)
{
    return tally_mean(noise->tally, time, AFTER) -
           factor_of(noise, lane) * tally_mean(noise->tally, time, BEFORE);
}
