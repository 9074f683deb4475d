#include "stats/stalls.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "stats/cells.h"
#include "stats/describe.h"

/* The first two bound the time and memory for a long run. Three stalls are the fewest that show a period. */
enum { SAMPLE_SIZE = 2048, MOST_OUTLIERS = 4096, LEAST_STALLS = 3 };

/* A reading is slow if it exceeds the usual time both by this many standard deviations and by this factor. */
static const double OUTLIER_DEVIATIONS = 4, OUTLIER_FACTOR = 1.25;

/* How far a distance may be from the period: stalls that go by the clock do not keep count of steps. */
static const double PERIOD_TOLERANCE = 0.1;

/* The share of distances that must be one period, and the greatest chance that they are so by accident. */
static const double LEAST_REGULAR = 0.7, MOST_CHANCE = 0.01;

struct outliers {
    struct stall *items;
    size_t count;
    size_t first, end;    /* the readings searched */
    double usual_seconds; /* of one reading */
};

static struct outliers find_outliers(const struct steady_input *input, size_t first)
{
    /* A random sample, since any stride could fall in step with the stalls. */
    size_t count = input->count - first, sampled = count < SAMPLE_SIZE ? count : SAMPLE_SIZE;
    double costs[SAMPLE_SIZE], seconds[SAMPLE_SIZE];
    struct random random = { 0 };
    for (size_t i = 0; i < sampled; i++) {
        size_t reading = first + (sampled == count ? i : random_below(&random, count));
        seconds[i] = input->seconds[reading];
        costs[i] = seconds[i] / steady_work_at(input, reading);
    }
    double usual = stats_median(costs, sampled);
    double limit = fmax(OUTLIER_FACTOR * usual, usual + OUTLIER_DEVIATIONS * stats_mad(costs, sampled));
    struct outliers found = { .first = first, .usual_seconds = stats_median(seconds, sampled) };

    size_t reading = first, previous = 0;
    for (; reading < input->count && found.count < MOST_OUTLIERS; reading++) {
        double taken = input->seconds[reading], work = steady_work_at(input, reading);
        if (taken <= limit * work || taken <= OUTLIER_FACTOR * found.usual_seconds)
            continue;
        if (found.count == 0 || reading != previous + 1)
            ARRAY_PUSH(found.items, found.count)->at = reading;
        found.items[found.count - 1].seconds += taken - usual * work;
        previous = reading;
    }
    found.end = reading;
    return found;
}

static double distance_after(const struct stall *stalls, size_t i)
{
    return (double)(stalls[i + 1].at - stalls[i].at);
}

static bool is_period(double distance, double period)
{
    return fabs(distance - period) <= PERIOD_TOLERANCE * period;
}

/* The period that these stalls keep all through the readings searched, or 0. */
static double period_of(const struct stall *stalls, size_t count, double readings, double *scratch)
{
    for (size_t i = 0; i + 1 < count; i++)
        scratch[i] = distance_after(stalls, i);
    double period = stats_quantile_in_place(scratch, count - 1, 0.5), regular = 0, sum = 0, spread = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        if (is_period(scratch[i], period)) {
            regular++;
            sum += scratch[i];
            spread += fabs(scratch[i] - period);
        }
    }
    if (regular < 2 || regular < LEAST_REGULAR * fmax((double)count - 1, readings / period - 2))
        return 0;
    double chance = pow((1 + 4 * spread / regular) / period, regular - 1);
    return chance <= MOST_CHANCE ? sum / regular : 0;
}

/* Drops the outliers that merely fell between two stalls, and returns how many stalls are left. */
static size_t keep_periodic(struct stall *stalls, size_t count, double period)
{
    bool *keep = xcalloc(count, sizeof *keep);
    for (size_t i = 0; i < count; i++) {
        size_t best = i;
        double nearest = INFINITY;
        for (size_t j = i + 1; j < count && (double)(stalls[j].at - stalls[i].at) < 2 * period; j++) {
            double distance = (double)(stalls[j].at - stalls[i].at);
            if (is_period(distance, period) && fabs(distance - period) < nearest) {
                nearest = fabs(distance - period);
                best = j;
            }
        }
        if (best != i)
            keep[i] = keep[best] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (keep[i])
            stalls[kept++] = stalls[i];
    free(keep);
    return kept;
}

static size_t select_longest(const struct outliers *outliers, double least_seconds, struct stall *selected)
{
    size_t count = 0;
    for (size_t i = 0; i < outliers->count; i++)
        if (outliers->items[i].seconds >= least_seconds)
            selected[count++] = outliers->items[i];
    return count;
}

static double irregularity_of(const struct stall *stalls, size_t count, double period)
{
    double squares = 0;
    for (size_t i = 0; i + 1 < count; i++)
        squares += pow(distance_after(stalls, i) / period - 1, 2);
    return sqrt(squares);
}

/* Noise has outliers of its own, which would hide the period. So the longest 3, the longest 4 and so on are
 * each tried, and the set with the most stalls at the most even distances wins. */
static struct stall_series best_series(const struct outliers *outliers)
{
    size_t total = outliers->count;
    double *sizes = xcalloc(total, sizeof *sizes), *scratch = xcalloc(total, sizeof *scratch), best_score = 0;
    struct stall *selected = xcalloc(total, sizeof *selected);
    for (size_t i = 0; i < total; i++)
        sizes[i] = outliers->items[i].seconds;
    stats_sort(sizes, total);

    struct stall_series best = { .items = xcalloc(total, sizeof *best.items) };
    for (size_t longest = total; longest >= LEAST_STALLS; longest -= 1 + longest / 32) {
        size_t count = select_longest(outliers, sizes[total - longest], selected);
        double readings = (double)(outliers->end - outliers->first);
        double period = period_of(selected, count, readings, scratch);
        count = period > 0 ? keep_periodic(selected, count, period) : 0;
        double score = (double)count - 2 * irregularity_of(selected, count, period);
        if (count >= LEAST_STALLS && score >= best_score) {
            best_score = score;
            best.summary = (struct stalls){ .count = count, .period = period };
            memcpy(best.items, selected, count * sizeof *selected);
        }
    }
    free(sizes);
    free(scratch);
    free(selected);
    return best;
}

/* A clock in whole seconds turns steps of 1.25 s into 1, 1, 1, 2, which looks like a stall in every fourth
 * step. */
static bool may_be_rounding(const struct stalls *stalls, double usual_seconds)
{
    return stalls->period < 20 && stalls->seconds <= 1.01 * usual_seconds;
}

void stalls_drop_before(struct stall_series *series, size_t reading)
{
    size_t kept = 0;
    double seconds = 0;
    for (size_t i = 0; i < series->summary.count; i++) {
        if (series->items[i].at >= reading) {
            seconds += series->items[i].seconds;
            series->items[kept++] = series->items[i];
        }
    }
    if (kept == 0) {
        free(series->items);
        *series = (struct stall_series){ 0 };
        return;
    }
    series->summary.count = kept;
    series->summary.seconds = seconds / (double)kept;
    series->irregularity = irregularity_of(series->items, kept, series->summary.period);
}

static struct stall_series search(const struct steady_input *input, size_t from, size_t first)
{
    struct outliers outliers = find_outliers(input, from);
    struct stall_series series = best_series(&outliers);
    free(outliers.items);

    stalls_drop_before(&series, first);
    if (may_be_rounding(&series.summary, outliers.usual_seconds))
        stalls_drop_before(&series, input->count);
    if (!series.items || outliers.end == input->count)
        return series;

    free(series.items);
    series.summary.count = (size_t)round((double)(input->count - first) / series.summary.period);
    return (struct stall_series){ .summary = series.summary };
}

struct stall_series stalls_find(const struct steady_input *input, size_t first)
{
    struct stall_series series = search(input, first, first);
    /* After a long warm-up too few stalls may be left to show their period, but the warm-up had some too. */
    if (series.summary.count == 0 && first > input->count / 10)
        series = search(input, first / 3, first);
    return series;
}
