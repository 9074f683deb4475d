#include <criterion/criterion.h>
#include <math.h>

#include "base/memory.h"
#include "stats/precision.h"
#include "tests/stats/coverage.h"
#include "tests/support/expect.h"

enum { STEPS = 2000 };

static struct steady estimate(const double *seconds, size_t count)
{
    return steady_estimate(&(struct steady_input){ .seconds = seconds, .count = count });
}

static double *simulated(struct run_model model, size_t count)
{
    double *seconds = xcalloc(count, sizeof *seconds);
    simulate_run(&model, &(struct random){ 1 }, seconds, count);
    return seconds;
}

static char *warnings_of(struct steady steady)
{
    struct strlist warnings = { 0 };
    steady_warnings(&steady, &warnings);
    char *text = strlist_join(&warnings, "\n");
    strlist_free(&warnings);
    return text;
}

Test(steady, is_work_over_time_and_not_a_mean_of_rates)
{
    struct steady_input input = { (double[]){ 9, 1, 3 }, (double[]){ 8, 8, 4 }, 3, true, 1 };
    cr_assert_float_eq(steady_estimate(&input).value, 3, 1e-12);
    input.warmup = 3;
    cr_assert(isnan(steady_estimate(&input).value));
}

Test(steady, a_few_readings_give_a_value_and_no_interval)
{
    double seconds[] = { 9, 0.5, 0.51, 0.49, 0.5, 0.5, 0.51, 0.49, 0.5, 0.5 };
    cr_assert(isnan(estimate(seconds, 0).value));
    cr_assert_float_eq(estimate(seconds, 1).value, 1 / 9.0, 1e-12);
    for (size_t count = 2; count <= COUNT_OF(seconds); count++) {
        struct steady steady = estimate(seconds, count);
        cr_assert_eq(steady.warmup, 1);
        cr_assert_float_eq(steady.value, 2, 0.03);
        cr_assert(isnan(steady.low) && isnan(steady.high) && steady.shape == STEADY_TOO_FEW);
        cr_assert_eq(estimate(seconds + 1, count - 1).warmup, 0);
    }
}

Test(steady, constant_readings_lose_only_their_slow_start)
{
    double seconds[50];
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        seconds[i] = i < 4 ? 0.5 - 0.1 * (double)i : 0.1;
    struct steady steady = estimate(seconds, COUNT_OF(seconds));
    cr_assert(steady.warmup == 4 && steady.settled);
    cr_assert(steady.value == 10 && steady.low == 10 && steady.high == 10);
    cr_assert_eq(estimate(seconds + 4, 46).warmup, 0);
}

Test(steady, coarse_times_are_neither_stalls_nor_changes)
{
    double *seconds = simulated((struct run_model){ .noise = 0.03 }, STEPS);
    for (size_t i = 0; i < STEPS; i++)
        seconds[i] = round(10 * seconds[i]) / 10;
    struct steady steady = estimate(seconds, STEPS);
    cr_assert(steady.settled && steady.low < 1 && steady.high > 1 && steady.stalls.count == 0);

    for (size_t i = 0; i < STEPS; i++)
        seconds[i] = i % 4 == 3 ? 2 : 1;
    steady = estimate(seconds, STEPS);
    cr_assert(steady.settled && steady.stalls.count == 0);
    cr_assert_float_eq(steady.value, 0.8, 1e-3);
    free(seconds);
}

Test(steady, periodic_stalls_count_and_are_no_warning)
{
    double *seconds =
        simulated((struct run_model){ .noise = 0.02, .stall_period = 100, .stall_seconds = 25 }, STEPS);
    seconds[777] += 30;
    struct steady steady = estimate(seconds, STEPS);
    cr_assert_float_eq(steady.value, 2000.0 / 2530, 0.002);
    cr_assert(steady.settled && steady.stalls.count == 20);
    char *warnings = warnings_of(steady);
    cr_assert_str_empty(warnings);
    cr_assert_float_eq(steady.stalls.share, 0.198, 0.001);
    free(warnings);
    free(seconds);
}

Test(steady, a_long_run_is_read_like_a_short_one)
{
    enum { LONG_RUN = 200000 };
    static const size_t periods[] = { 10, 30000 };
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        struct run_model model = { 0.05, 0.5,   TAIL_NORMAL, START_PLATEAU,
                                   1,    10000, periods[i],  (double)periods[i] };
        double *seconds = simulated(model, LONG_RUN);
        struct steady steady = estimate(seconds, LONG_RUN);
        cr_assert(steady.settled && steady.warmup >= 10000);
        cr_assert_float_eq(steady.value, 0.5, 0.001);
        cr_assert_float_eq(steady.stalls.period, (double)periods[i], 0.01);
        cr_assert_float_eq(steady.stalls.share, 0.5, 0.01);
        free(seconds);
    }
}

static void expect_unsettled(size_t first, size_t end, double factor, double slope, const char *warning)
{
    double *seconds = simulated((struct run_model){ .noise = 0.01, .correlation = 0.5 }, STEPS);
    for (size_t i = 0; i < STEPS; i++)
        seconds[i] *=
            (i < 3 ? 20 : 1) * (i >= first && i < end ? factor : 1) * pow(1 + slope, (double)i / STEPS);
    struct steady steady = estimate(seconds, STEPS);
    cr_assert_not(steady.settled, "%s", warning);
    cr_assert_eq(steady.warmup, 3, "%s: %zu", warning, steady.warmup);
    char *warnings = warnings_of(steady);
    expect_contains(warnings, warning);
    free(warnings);
    free(seconds);
}

Test(steady, drift_and_level_changes_are_not_taken_for_warmups)
{
    expect_unsettled(0, 0, 1, 0.1, "drifted by -9.");
    expect_unsettled(0, 0, 1, -0.1, "drifted by +11.");
    expect_unsettled(400, STEPS, 1.1, 0, "at reading 401");
    expect_unsettled(900, STEPS, 0.9, 0, "at reading 901");
    expect_unsettled(1800, STEPS, 1.25, 0, "at reading 1801");
    expect_unsettled(800, 1200, 1.25, 0, "changed level by -");
}

Test(steady, many_changes_of_level_are_unsettled_too)
{
    static const double levels[] = { 1, 1.5, 1.2, 1.8, 1.1, 0.8, 1.3, 1 };
    double *seconds = simulated((struct run_model){ .noise = 0.01 }, STEPS);
    for (size_t i = 0; i < STEPS; i++)
        seconds[i] *= levels[i * COUNT_OF(levels) / STEPS];
    cr_assert_eq(estimate(seconds, STEPS).shape, STEADY_WANDER);
    free(seconds);
}

Test(steady, wild_readings_keep_the_promises)
{
    struct random random = { 1 };
    double seconds[300], work[300];
    for (int trial = 0; trial < 1000; trial++) {
        size_t count = 1 + random_below(&random, COUNT_OF(seconds)), period = 1 + random_below(&random, 60);
        double noise = pow(10, 1 - 8 * random_uniform(&random)), stall = pow(10, 9 * random_uniform(&random));
        for (size_t i = 0; i < count; i++) {
            seconds[i] = exp(noise * random_normal(&random)) * (i % period ? 1 : stall);
            work[i] = trial % 2 ? 8 : exp(noise * random_normal(&random));
        }
        struct steady steady = steady_estimate(&(struct steady_input){ seconds, work, count });
        double all_work = 0, all_seconds = 0;
        for (size_t i = steady.warmup; i < count; i++) {
            all_work += work[i];
            all_seconds += seconds[i];
        }
        cr_assert_float_eq(steady.value * all_seconds / all_work, 1, 1e-9, "trial %d", trial);
        cr_assert(steady.stalls.share >= 0 && steady.stalls.share <= 1, "trial %d", trial);
        cr_assert(steady.shape == STEADY_TOO_FEW || (steady.low > 0 && steady.low <= steady.value &&
                                                     steady.value <= steady.high && isfinite(steady.high)),
                  "trial %d", trial);
    }
}

/* bench/statistics.c has many more runs of each kind. */
Test(steady, intervals_cover_and_are_not_wasteful)
{
    for (size_t i = 0; i < coverage_case_count; i++) {
        struct coverage coverage = coverage_of_runs(&coverage_cases[i].model, 60);
        const char *name = coverage_cases[i].name;
        cr_expect_geq(coverage.covered, 0.85, "%s: %g", name, coverage.covered);
        cr_expect_leq(coverage.width, 1.8, "%s: %g", name, coverage.width);
        cr_expect_leq(coverage.unsettled, 0.05, "%s: %g", name, coverage.unsettled);
    }
}

Test(precision, repeated_looks_keep_the_coverage)
{
    struct coverage coverage =
        coverage_of_stopping(&(struct run_model){ .noise = 0.03, .correlation = 0.8 }, 150);
    cr_assert_geq(coverage.covered, 0.9, "%g", coverage.covered);
    cr_assert_lt(coverage.readings, 1500);
}

Test(precision, waits_for_the_least_duration_and_for_a_settled_run)
{
    double *seconds = simulated((struct run_model){ .noise = 0.001 }, STEPS);
    struct precision_rule rule = { .target = 0.01, .least_seconds = 300 };
    size_t stop = readings_until_stop(&rule, seconds, STEPS);
    cr_assert(stop >= 300 && stop < 400, "%zu", stop);

    for (size_t i = 0; i < STEPS; i++)
        seconds[i] *= 1 + (double)i / 5000;
    rule = (struct precision_rule){ .target = 0.2, .least_seconds = 200 };
    cr_assert_eq(readings_until_stop(&rule, seconds, STEPS), STEPS);
    free(seconds);
}

Test(precision, the_same_readings_are_one_look_and_a_new_launch_starts_afresh)
{
    double *seconds = simulated((struct run_model){ .noise = 0.001 }, STEPS);
    struct precision_rule rule = { .target = 0.01 };
    for (int i = 0; i < 5; i++)
        cr_assert_not(precision_reached(&rule, &(struct steady_input){ seconds, NULL, STEPS }, STEPS));
    cr_assert_lt(readings_until_stop(&rule, seconds, STEPS), 100);
    free(seconds);
}
