#include "stats/cells.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "stats/describe.h"

/* A longer run is first summed into MOST_CELLS cells, which bounds time and memory. A cell is a spike if it
 * lies SPIKE_DEVIATIONS standard deviations from the medians of its NEIGHBOURS on both sides. */
enum { MOST_CELLS = 4096, NEIGHBOURS = 9 };

static const double SPIKE_DEVIATIONS = 3;

size_t cells_first_reading(const struct cells *cells, size_t cell)
{
    return cells->first + cell * cells->readings / cells->count;
}

size_t cells_holding(const struct cells *cells, size_t reading)
{
    return ((reading - cells->first + 1) * cells->count - 1) / cells->readings;
}

struct cells cells_of(const struct steady_input *input, size_t first)
{
    struct cells cells = { .first = first, .readings = input->count - first };
    cells.count = cells.readings < MOST_CELLS ? cells.readings : MOST_CELLS;
    cells.seconds = xcalloc(cells.count, sizeof *cells.seconds);
    cells.work = xcalloc(cells.count, sizeof *cells.work);
    for (size_t cell = 0, reading = first; cell < cells.count; cell++) {
        double seconds = 0, work = 0;
        for (size_t end = cells_first_reading(&cells, cell + 1); reading < end; reading++) {
            seconds += input->seconds[reading];
            work += steady_work_at(input, reading);
        }
        cells.seconds[cell] = seconds;
        cells.work[cell] = work;
    }
    return cells;
}

void cells_free(struct cells *cells)
{
    free(cells->seconds);
    free(cells->work);
}

/* The standard deviation of the later half, which is past the warm-up. If times were rounded to few digits,
 * most are equal and the median deviation is 0, so the mean deviation is used. */
static double noise_of(const double *levels, size_t count)
{
    const double *late = levels + count / 2;
    count -= count / 2;
    double noise = stats_mad(late, count);
    if (noise > 1e-9)
        return noise;
    double median = stats_median(late, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabs(late[i] - median);
    return sum / (double)count;
}

static double median_between(const double *levels, size_t first, size_t end)
{
    double window[NEIGHBOURS];
    memcpy(window, levels + first, (end - first) * sizeof *levels);
    return stats_quantile_in_place(window, end - first, 0.5);
}

double *cells_levels(const struct cells *cells)
{
    size_t count = cells->count;
    double *raw = xcalloc(count, sizeof *raw), *levels = xcalloc(count, sizeof *levels);
    for (size_t i = 0; i < count; i++)
        raw[i] = log(cells->seconds[i]) - log(cells->work[i]);

    /* A value between the level before it and the level after it is no spike, so a real step stays sharp. */
    double reach = SPIKE_DEVIATIONS * noise_of(raw, count);
    levels[0] = raw[0];
    for (size_t i = 1; i < count; i++) {
        double before = median_between(raw, i > NEIGHBOURS ? i - NEIGHBOURS : 0, i);
        levels[i] = raw[i];
        if (fabs(raw[i] - before) <= reach)
            continue;
        double after = i + NEIGHBOURS < count ? median_between(raw, i + 1, i + 1 + NEIGHBOURS) : before;
        levels[i] = fmin(raw[i], fmax(before, after) + reach);
        if (i + NEIGHBOURS < count || i / 2 >= NEIGHBOURS) /* else `before` may be of the warm-up alone */
            levels[i] = fmax(levels[i], fmin(before, after) - reach);
    }
    free(raw);
    return levels;
}
