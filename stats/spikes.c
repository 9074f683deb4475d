#include "stats/spikes.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "stats/describe.h"

enum { NEIGHBOURS = 5, LONGEST_SPIKE = 3 };

double noise_between_neighbours(const double *values, size_t count)
{
    if (count < 2)
        return 0;
    size_t pairs = count - 1;
    double *squares = xcalloc(pairs, sizeof *squares);
    for (size_t i = 0; i < pairs; i++)
        squares[i] = (values[i + 1] - values[i]) * (values[i + 1] - values[i]);

    double limit = stats_quantile_in_place(squares, pairs, 0.8), sum = 0, below = 0;
    for (size_t i = 0; i < pairs; i++) {
        if (squares[i] < limit) {
            sum += squares[i];
            below++;
        }
    }
    free(squares);
    double kept = fmax(below, 0.8 * (double)pairs); /* those that tie with the limit fill the share */
    sum += (kept - below) * limit;
    /* The variance of the central 80% of a standard normal distribution. */
    const double variance_of_central_normal = 0.4377;
    return sqrt(sum / kept / variance_of_central_normal / 2);
}

static double median_of_neighbours(const double *values, size_t count)
{
    double copy[NEIGHBOURS];
    memcpy(copy, values, count * sizeof *copy);
    return stats_quantile_in_place(copy, count, 0.5);
}

/* Whether more values in a row than a spike has, value i among them, lie nearer to it than to `level`. */
static bool lasts(const double *values, size_t count, size_t i, double level)
{
    size_t from = i, to = i + 1;
    while (from > 0 && to - from <= LONGEST_SPIKE &&
           fabs(values[from - 1] - values[i]) < fabs(values[from - 1] - level))
        from--;
    while (to < count && to - from <= LONGEST_SPIKE &&
           fabs(values[to] - values[i]) < fabs(values[to] - level))
        to++;
    return to - from > LONGEST_SPIKE;
}

static double without_spike(const double *values, const double *cleaned, size_t count, size_t i,
                            double distance)
{
    size_t left = i < NEIGHBOURS ? i : NEIGHBOURS,
           right = count - 1 - i < NEIGHBOURS ? count - 1 - i : NEIGHBOURS;
    double value = values[i];
    if (!right || (left && fabs(value - cleaned[i - 1]) <= distance / 2))
        return value;
    double after = median_of_neighbours(values + i + 1, right);
    double before = left ? median_of_neighbours(cleaned + i - left, left) : after;
    double level = fmin(fmax(value, fmin(before, after)), fmax(before, after));
    return fabs(value - level) > distance && !lasts(values, count, i, level) ? level : value;
}

void spikes_replace(const double *values, size_t count, double distance, double *cleaned)
{
    for (size_t i = 0; i < count; i++)
        cleaned[i] = without_spike(values, cleaned, count, i, distance);
}
