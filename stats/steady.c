#include "stats/steady.h"

#include <math.h>

#include "base/memory.h"
#include "stats/cells.h"
#include "stats/describe.h"
#include "stats/mean_error.h"
#include "stats/shape.h"
#include "stats/stalls.h"
#include "stats/warmup.h"

/* Fewer readings cannot show how they correlate, so they get no interval. */
enum { LEAST_READINGS = 20 };

/* The same data chose the warm-up, and perhaps when to stop. In simulations that costs up to five points of
 * coverage, which this widening mostly wins back. */
static const double SELECTION_ALLOWANCE = 1.15;

/* Sets the warm-up and the shape. */
static void find_steady_part(const struct steady_input *input, struct steady *steady)
{
    struct cells cells = cells_of(input, steady->warmup);
    double *levels = cells_levels(&cells);
    size_t cut = input->fixed_warmup ? 0 : warmup_length(levels, cells.count);
    steady->warmup = cells_first_reading(&cells, cut);
    if (cells.count - cut >= LEAST_READINGS) {
        struct shape shape = shape_of(levels + cut, cells.count - cut);
        steady->shape = shape.kind;
        steady->change = shape.change;
        if (shape.kind == STEADY_LEVEL_CHANGE)
            steady->change_at = cells_first_reading(&cells, cut + shape.at);
    }
    free(levels);
    cells_free(&cells);
}

/* Readings between the warm-up and the first stall, and from the last stall on. In a whole number of periods
 * they add up to one period. */
static double readings_outside(const struct steady_input *input, size_t warmup,
                               const struct stall_series *stalls)
{
    return (double)(stalls->items[0].at - warmup + input->count -
                    stalls->items[stalls->summary.count - 1].at);
}

/* The skewness of the sum of the deviations. */
static double skewness_of_sum(const double *deviations, size_t count)
{
    double squares = 0, cubes = 0;
    for (size_t i = 0; i < count; i++) {
        squares += deviations[i] * deviations[i];
        cubes += deviations[i] * deviations[i] * deviations[i];
    }
    return squares > 1e-200 ? cubes / (squares * sqrt(squares)) : 0;
}

/* Errors of the time taken, as shares of it. */
struct time_error {
    double noise;    /* 95% */
    double skewness; /* of the noise */
    /* From having more stalls than an endless run would have in this time; negative for fewer. */
    double surplus;
};

/* A regular checkpoint lowers the speed, but does not make it less certain. So the mean stall is taken out of
 * the cells before their noise is measured. */
static struct time_error time_error_of(const struct steady_input *input, struct cells *cells,
                                       const struct stall_series *stalls)
{
    struct time_error error = { 0 };
    double cell_seconds = stats_mean(cells->seconds, cells->count);
    double one_stall = stalls->summary.seconds / (cell_seconds * (double)cells->count);
    if (stalls->items) {
        for (size_t i = 0; i < stalls->summary.count; i++)
            cells->seconds[cells_holding(cells, stalls->items[i].at)] -= stalls->summary.seconds;
        error.surplus =
            one_stall * (1 - readings_outside(input, cells->first, stalls) / stalls->summary.period);
    }

    double cost = stats_mean(cells->seconds, cells->count) / stats_mean(cells->work, cells->count);
    double *deviations = xcalloc(cells->count, sizeof *deviations);
    for (size_t i = 0; i < cells->count; i++)
        deviations[i] = (cells->seconds[i] - cost * cells->work[i]) / cell_seconds;
    error.noise = hypot(SELECTION_ALLOWANCE * mean_error_95(deviations, cells->count),
                        2 * stalls->irregularity * one_stall);
    error.skewness = skewness_of_sum(deviations, cells->count);
    free(deviations);
    return error;
}

/* Sets the value, its interval and the stalls for the readings after steady->warmup. */
static struct time_error measure(const struct steady_input *input, const struct stall_series *stalls,
                                 struct steady *steady)
{
    struct cells cells = cells_of(input, steady->warmup);
    double cell_seconds = stats_mean(cells.seconds, cells.count);
    steady->value = stats_mean(cells.work, cells.count) / cell_seconds;
    steady->stalls = stalls->summary;
    steady->stalls.share =
        (double)stalls->summary.count * stalls->summary.seconds / (cell_seconds * (double)cells.count);

    struct time_error error = { 0 };
    if (steady->shape != STEADY_TOO_FEW) {
        error = time_error_of(input, &cells, stalls);
        /* With a long tail of slow steps, a run has more often met too few of them than too many. This is the
         * first term of the Edgeworth expansion of Student's statistic: (2z² + 1) ÷ 6z, at z = 1.96. */
        double slower = error.noise * (1 + 0.74 * fmax(0, error.skewness));
        steady->low = steady->value / exp(slower + fmax(0, -error.surplus));
        steady->high = steady->value * exp(error.noise + fmax(0, error.surplus));
    }
    cells_free(&cells);
    return error;
}

/* Lengthens the warm-up so that a whole number of periods is left, unless that costs too much of the run.
 * Otherwise the speed would depend on how soon after a checkpoint the run happened to end. */
static void keep_whole_periods(const struct steady_input *input, struct stall_series *stalls,
                               struct steady *steady)
{
    double outside = readings_outside(input, steady->warmup, stalls), period = stalls->summary.period;
    size_t extra = (size_t)round(outside < period ? outside : outside - period);
    size_t kept = input->count - steady->warmup;
    if (2 * extra >= kept || kept - extra < LEAST_READINGS)
        return;
    steady->warmup += extra;
    stalls_drop_before(stalls, steady->warmup);
    measure(input, stalls, steady);
}

struct steady steady_estimate(const struct steady_input *input)
{
    struct steady steady = { .value = NAN, .low = NAN, .high = NAN };
    steady.warmup = input->fixed_warmup ? input->warmup : 0;
    if (steady.warmup >= input->count) {
        steady.warmup = input->count;
        return steady;
    }
    find_steady_part(input, &steady);
    steady.settled = steady.shape == STEADY_LEVEL;

    struct stall_series stalls = stalls_find(input, steady.warmup);
    struct time_error error = measure(input, &stalls, &steady);
    if (stalls.items && !input->fixed_warmup && fabs(error.surplus) > error.noise / 4)
        keep_whole_periods(input, &stalls, &steady);
    free(stalls.items);
    return steady;
}

void steady_warnings(const struct steady *steady, struct strlist *warnings)
{
    const char *advice =
        "if the job's work is constant, look for other load or heat, and compare versions with ab";
    if (steady->shape == STEADY_DRIFT)
        strlist_printf(warnings, "the run did not settle: its speed drifted by %+.1f%%; %s",
                       100 * steady->change, advice);
    if (steady->shape == STEADY_LEVEL_CHANGE)
        strlist_printf(warnings,
                       "the run did not settle: its speed changed level by %+.1f%% at reading %zu; %s",
                       100 * steady->change, steady->change_at + 1, advice);
    if (steady->shape == STEADY_WANDER)
        strlist_printf(warnings, "the run did not settle: its speed wandered from level to level; %s",
                       advice);
}
