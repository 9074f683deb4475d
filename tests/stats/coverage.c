#include "tests/stats/coverage.h"

#include "base/memory.h"
#include "stats/describe.h"

const struct coverage_case coverage_cases[] = {
    { "independent", { 0.05 } },
    { "AR(1) 0.5", { 0.05, 0.5 } },
    { "AR(1) 0.9", { 0.05, 0.9 } },
    { "log-normal tail", { 0.02, 0, TAIL_LOGNORMAL } },
    { "Pareto tail, index 2.5", { 0.02, 0, TAIL_PARETO } },
    { "1 step in 100 takes 5 times as long", { 0.02, 0, TAIL_SPIKES } },
    { "first quarter twice as slow", { 0.05, 0.5, TAIL_NORMAL, START_PLATEAU, 1, 500 } },
    { "ramp over the first quarter", { 0.05, 0.5, TAIL_NORMAL, START_RAMP, 2, 500 } },
    { "decay over the first quarter", { 0.05, 0.5, TAIL_NORMAL, START_DECAY, 2, 500 } },
    { "faint decay, AR(1) 0.9", { 0.05, 0.9, TAIL_NORMAL, START_DECAY, 0.3, 200 } },
    { "stall of 20 steps every 100", { 0.05, 0.5, .stall_period = 100, .stall_seconds = 20 } },
    { "stall of 50 steps every 450", { 0.05, 0.5, .stall_period = 450, .stall_seconds = 50 } },
    { "AR(1) 0.9, Pareto, decay, stalls", { 0.05, 0.9, TAIL_PARETO, START_DECAY, 2, 500, 130, 20 } },
};
const size_t coverage_case_count = COUNT_OF(coverage_cases);

size_t readings_until_stop(struct precision_rule *rule, const double *seconds, size_t count)
{
    double elapsed = 0;
    for (size_t seen = 1; seen < count; seen++) {
        elapsed += seconds[seen - 1];
        if (precision_reached(rule, &(struct steady_input){ seconds, NULL, seen }, elapsed))
            return seen;
    }
    return count;
}

static struct coverage coverage_of(const struct run_model *model, size_t runs, size_t steps, bool stops)
{
    const double step_seconds = 0.01, truth = true_speed(model) / step_seconds;
    double *seconds = xcalloc(steps, sizeof *seconds);
    double *widths = xcalloc(runs, sizeof *widths), *counts = xcalloc(runs, sizeof *counts);
    struct coverage coverage = { 0 };
    struct random random = { 1 };
    for (size_t run = 0; run < runs; run++) {
        simulate_run(model, &random, seconds, steps);
        for (size_t i = 0; i < steps; i++)
            seconds[i] *= step_seconds;
        struct precision_rule rule = { .target = 0.01, .least_seconds = 10 };
        size_t count = stops ? readings_until_stop(&rule, seconds, steps) : steps;
        struct steady steady = steady_estimate(&(struct steady_input){ seconds, NULL, count });
        coverage.covered += steady.low <= truth && truth <= steady.high;
        coverage.unsettled += !steady.settled;
        widths[run] = (steady.high - steady.low) / (2 * truth * ideal_half_width(model, count));
        counts[run] = (double)count;
    }
    coverage = (struct coverage){ coverage.covered / (double)runs, coverage.unsettled / (double)runs,
                                  stats_median(widths, runs), stats_median(counts, runs) };
    free(seconds);
    free(widths);
    free(counts);
    return coverage;
}

struct coverage coverage_of_runs(const struct run_model *model, size_t runs)
{
    return coverage_of(model, runs, 2000, false);
}

struct coverage coverage_of_stopping(const struct run_model *model, size_t runs)
{
    return coverage_of(model, runs, 20000, true);
}
