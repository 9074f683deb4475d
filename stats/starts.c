/* The weighted median of the pairs of all starts. Each start has an error of its own that more pairs cannot
 * reduce, so a long start may weigh little more than a brief one. The median's error is scaled by how far the
 * starts really lie apart (Hartung and Knapp), pooled with an assumed spread so that one or two starts have
 * an interval too. */
#include "stats/starts.h"

#include <math.h>

#include "base/memory.h"

/* Two starts of one program differ for good, through their layout in memory or the seed of Python's hashes.
 * This is the standard deviation of B ÷ A that is assumed for that, and how many starts' evidence the
 * assumption is worth. */
static const double ASSUMED_SPREAD = 0.01, ASSUMED_FREEDOM = 3;

struct start {
    const double *logs;
    size_t count;
    double weight; /* 1 ÷ the assumed variance of its median */
};

struct weighted {
    double value, weight;
};

static int by_value(const void *left, const void *right)
{
    double a = ((const struct weighted *)left)->value, b = ((const struct weighted *)right)->value;
    return (a > b) - (a < b);
}

/* The median, and its standard error × √n. That depends only on how densely the values lie near the middle,
 * so a neighbour's bursts do not inflate it. */
struct middle {
    double median, noise;
};

static double weighted_quantile(const struct weighted *sorted, size_t count, double weight_below)
{
    size_t i = 0;
    while (i + 1 < count && (weight_below -= sorted[i].weight) > 0)
        i++;
    return sorted[i].value;
}

static struct middle middle_of(const struct start *starts, size_t start_count)
{
    const double share = 0.2;
    size_t count = 0;
    for (size_t i = 0; i < start_count; i++)
        count += starts[i].count;
    struct weighted *all = xcalloc(count, sizeof *all), *next = all;
    double total = 0;
    for (const struct start *start = starts; start < starts + start_count; start++) {
        for (size_t i = 0; i < start->count; i++)
            *next++ = (struct weighted){ start->logs[i], start->weight / (double)start->count };
        total += start->weight;
    }
    qsort(all, count, sizeof *all, by_value);
    double width = weighted_quantile(all, count, (0.5 + share) * total) -
                   weighted_quantile(all, count, (0.5 - share) * total);
    struct middle middle = { weighted_quantile(all, count, total / 2), width / (4 * share) };
    free(all);
    return middle;
}

/* How far a start pulls the median, by how many of its pairs lie on either side. */
static double pull_of(const struct start *start, struct middle middle)
{
    double signs = 0;
    for (size_t i = 0; i < start->count; i++)
        signs += (start->logs[i] > middle.median) - (start->logs[i] < middle.median);
    return middle.noise * signs / (double)start->count;
}

/* Returns the variance that the starts show, as a multiple of what `spread` and `noise` would give. */
static double weigh(struct start *starts, double spread, double noise, struct start_average *average)
{
    double weights = 0, scatter = ASSUMED_FREEDOM;
    for (size_t i = 0; i < average->starts; i++)
        weights += starts[i].weight = 1 / (spread * spread + noise * noise / (double)starts[i].count);
    struct middle middle = middle_of(starts, average->starts);
    for (size_t i = 0; i < average->starts; i++)
        scatter += starts[i].weight * pow(pull_of(&starts[i], middle), 2);
    average->value = middle.median;
    average->error = sqrt(scatter / average->freedom / weights);
    return scatter / average->freedom;
}

struct start_average starts_average(const struct turn_pair *pairs, const double *logs, size_t count)
{
    struct start *starts = NULL;
    struct start_average average = { .error = ASSUMED_SPREAD };
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && pairs[end].start == pairs[first].start)
            end++;
        *ARRAY_PUSH(starts, average.starts) = (struct start){ logs + first, end - first, 1 };
    }
    average.freedom = ASSUMED_FREEDOM + (double)average.starts - 1;
    if (average.starts > 1) {
        double noise = middle_of(&(struct start){ logs, count, 1 }, 1).noise;
        double excess = weigh(starts, ASSUMED_SPREAD, noise, &average);
        if (excess > 1) /* the long start was trusted too much */
            weigh(starts, ASSUMED_SPREAD * sqrt(excess), noise, &average);
    }
    free(starts);
    return average;
}
