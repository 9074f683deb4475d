/* Welch's test on the ratio of two sums, with the variance of a ratio estimator. */
#include "profile/compare/chance.h"

#include <math.h>

#include "stats/describe.h"
#include "stats/distributions.h"

/* Fewer peaks could be evenly spaced by chance. */
enum { FEWEST_RECURRENCES = 4 };

/* One side's blocks. */
struct sums {
    double times[MOST_BLOCKS], units[MOST_BLOCKS];
    size_t count;
};

struct estimate {
    double ratio, variance;
    double freedom_terms; /* the variance's parts squared, each over its degrees of freedom (Satterthwaite) */
};

static void add_variance(struct estimate *estimate, double variance, double freedom)
{
    estimate->variance += variance;
    estimate->freedom_terms += variance * variance / freedom;
}

static double total(const double *values, size_t count)
{
    return count ? stats_mean(values, count) * (double)count : 0;
}

/* The variance of the sum of the times, around what the units predict. */
static double variance_of_sum(const struct sums *sums)
{
    double ratio = total(sums->times, sums->count) / total(sums->units, sums->count), residuals[MOST_BLOCKS];
    for (size_t i = 0; i < sums->count; i++)
        residuals[i] = sums->times[i] - ratio * sums->units[i];
    return stats_variance(residuals, sums->count) * (double)sums->count;
}

static void add_block(struct sums *sums, double time, double units)
{
    sums->times[sums->count] = time;
    sums->units[sums->count++] = units;
}

/* Whether the time is mostly in peaks that come at about even distances, from the first block to the last. */
static bool recurs(const struct sums *sums, struct sums *peaks, struct sums *rest)
{
    double threshold = stats_mean(sums->times, sums->count) / 2;
    size_t since = 0, shortest = SIZE_MAX, longest = 0;
    for (size_t i = 0; i < sums->count; i++) {
        longest = ++since > longest ? since : longest;
        if (sums->times[i] <= threshold) {
            add_block(rest, sums->times[i], sums->units[i]);
            continue;
        }
        shortest = peaks->count && since < shortest ? since : shortest;
        since = 0;
        add_block(peaks, sums->times[i], 1);
    }
    return peaks->count >= FEWEST_RECURRENCES && rest->count > 1 && longest <= 2 * shortest &&
           stats_mean(rest->times, rest->count) < stats_mean(peaks->times, peaks->count) / 4;
}

/* Regular work such as a checkpoint makes some blocks much longer, but that is not noise. So the blocks with
 * it and those without each get their own variance. A third part allows for one checkpoint more or less
 * having fallen into the profile. */
static struct estimate estimate_of(const struct sums *sums)
{
    double units = total(sums->units, sums->count), scale = 1 / (units * units);
    struct estimate estimate = { total(sums->times, sums->count) / units };
    struct sums peaks = { 0 }, rest = { 0 };
    if (recurs(sums, &peaks, &rest)) {
        double height = stats_mean(peaks.times, peaks.count);
        add_variance(&estimate, scale * variance_of_sum(&peaks), (double)peaks.count - 1);
        add_variance(&estimate, scale * variance_of_sum(&rest), (double)rest.count - 1);
        add_variance(&estimate, scale * height * height / 3, INFINITY);
    } else {
        add_variance(&estimate, scale * variance_of_sum(sums), (double)sums->count - 1);
    }
    return estimate;
}

/* False if a side has too few blocks. */
static bool estimate_sides(const struct tally *tally, const struct block_times *time,
                           const struct block_times *per, size_t most, struct estimate *sides)
{
    for (enum side side = 0; side < SIDES; side++) {
        size_t blocks = tally->blocks[side].count;
        struct sums sums = { .count = blocks < most ? blocks : most };
        if (sums.count < 2)
            return false;
        for (size_t block = 0; block < blocks; block++) {
            sums.times[block * sums.count / blocks] += time->at[side][block];
            sums.units[block * sums.count / blocks] += per->at[side][block];
        }
        sides[side] = estimate_of(&sums);
    }
    return true;
}

double error_of_growth(const struct tally *tally, const struct block_times *time)
{
    struct estimate sides[SIDES];
    if (!estimate_sides(tally, time, &tally->steps, MOST_BLOCKS, sides))
        return INFINITY;
    return hypot(sqrt(sides[BEFORE].variance) / sides[BEFORE].ratio,
                 sqrt(sides[AFTER].variance) / sides[AFTER].ratio);
}

static double chance_in_groups(const struct tally *tally, const struct block_times *time,
                               const struct block_times *per, size_t most)
{
    struct estimate sides[SIDES];
    if (!estimate_sides(tally, time, per, most, sides))
        return 1;
    double gap = fabs(sides[AFTER].ratio - sides[BEFORE].ratio);
    double variance = sides[BEFORE].variance + sides[AFTER].variance,
           freedom_terms = sides[BEFORE].freedom_terms + sides[AFTER].freedom_terms;
    if (!isfinite(gap + variance + freedom_terms))
        return 1;
    if (variance == 0)
        return gap == 0;
    return 2 * student_cdf(-gap / sqrt(variance),
                           freedom_terms > 0 ? variance * variance / freedom_terms : INFINITY);
}

/* Work that comes at uneven distances evens out in longer blocks, so those are tested too. Two tests have
 * twice the false alarms, so the smaller chance is doubled. */
double chance_of_change(const struct tally *tally, const struct block_times *time,
                        const struct block_times *per)
{
    double fine = chance_in_groups(tally, time, per, MOST_BLOCKS);
    if (tally->blocks[BEFORE].count <= MOST_BLOCKS / 2 && tally->blocks[AFTER].count <= MOST_BLOCKS / 2)
        return fine;
    return 2 * fmin(fine, chance_in_groups(tally, time, per, MOST_BLOCKS / 2));
}
