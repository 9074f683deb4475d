/* The gate's promises, on simulated nights. docs/performance.md quotes some of the lines that these print.
 * GATE_TRIALS=N makes N times as many trials. */
#include <criterion/criterion.h>
#include <math.h>

#include "results/record.h"
#include "tests/gate/simulated_nights.h"
#include "tests/support/scratch.h"

static struct history *history;
static struct world world;
static struct finding found[MOST_SERIES];
static int effort;

static void open_history(void)
{
    struct error err;
    history = history_open(scratch_path("tree"), HISTORY_CREATE, &err);
    cJSON *record = record_new();
    json_set_text(record, "name", "stand-in");
    cr_assert(history && history_add(history, record, NULL, &err), "%s", err.message);
    cJSON_Delete(record);
    const char *trials = getenv("GATE_TRIALS");
    effort = trials ? (int)strtol(trials, NULL, 10) : 1;
}

static void close_history(void)
{
    history_close(history);
}

TestSuite(targets, .init = open_history, .fini = close_history);

/* What a test leaves out is as in the first row: 50 series with 30 nights of 1% noise. */
static void begin(struct conditions conditions, uint64_t seed)
{
    conditions.series_count = conditions.series_count ? conditions.series_count : MOST_SERIES;
    conditions.history = conditions.history ? conditions.history : 30;
    conditions.noise = conditions.noise ? conditions.noise : 0.01;
    world.is = conditions;
    world.random = (struct random){ seed };
}

#define WORLD(seed, ...) begin((struct conditions){ __VA_ARGS__ }, seed)

static double report(const char *what, double count, double of)
{
    cr_log_info("%s: %.2f%% of %.0f", what, 100 * count / of, of);
    return count / of;
}

static double nights_with_an_alarm(const char *what, int trials)
{
    double alarms = 0;
    for (int trial = 0; trial < trials * effort; trial++) {
        world_simulate(&world, world.is.history + 1);
        world_judge(&world, history, world.is.history + 1, found);
        bool any = false;
        for (size_t s = 0; s < world.is.series_count; s++)
            any = any || found[s].verdict == GATE_REGRESSION;
        alarms += any;
    }
    return report(what, alarms, trials * effort);
}

/* The share of the series that have regressed on any night from `first` to `last` after the history. */
static double reported(const char *what, size_t first, size_t last, int trials)
{
    double hits = 0;
    for (int trial = 0; trial < trials * effort; trial++) {
        bool seen[MOST_SERIES] = { false };
        world_simulate(&world, world.is.history + last);
        for (size_t night = first; night <= last; night++) {
            world_judge(&world, history, world.is.history + night, found);
            for (size_t s = 0; s < world.is.series_count; s++) {
                hits += !seen[s] && found[s].verdict == GATE_REGRESSION;
                seen[s] = seen[s] || found[s].verdict == GATE_REGRESSION;
            }
        }
    }
    return report(what, hits, trials * effort * (double)world.is.series_count);
}

static double lapses(const char *what, int trials)
{
    enum { NIGHTS = 20 };
    double nights = 0, lapsed = 0;
    for (int trial = 0; trial < trials * effort; trial++) {
        bool seen[MOST_SERIES] = { false };
        world_simulate(&world, world.is.history + NIGHTS);
        for (size_t night = 1; night <= NIGHTS; night++) {
            world_judge(&world, history, world.is.history + night, found);
            for (size_t s = 0; s < world.is.series_count; s++) {
                nights += seen[s];
                lapsed += seen[s] && found[s].verdict != GATE_REGRESSION;
                seen[s] = seen[s] || found[s].verdict == GATE_REGRESSION;
            }
        }
    }
    return report(what, lapsed, nights);
}

Test(targets, at_most_one_quiet_night_in_twenty_raises_an_alarm)
{
    WORLD(1, 0);
    cr_expect_leq(nights_with_an_alarm("quiet", 400), 0.05);
    WORLD(2, .history = MOST_NIGHTS - 1);
    cr_expect_leq(nights_with_an_alarm("quiet, a long history", 150), 0.05);
    WORLD(3, .history = 8, .noise = 0.03);
    cr_expect_leq(nights_with_an_alarm("quiet, a short history", 300), 0.05);
}

Test(targets, noisier_series_raise_no_more)
{
    WORLD(4, .noise = 0.08);
    cr_expect_leq(nights_with_an_alarm("quiet, 8% noise", 200), 0.05);
    WORLD(5, .other_noise = 0.05);
    cr_expect_leq(nights_with_an_alarm("quiet, 1% and 5% noise", 200), 0.05);
    WORLD(6, .noise = 0.02, .correlation = 0.5);
    cr_expect_leq(nights_with_an_alarm("quiet, correlation 0.5", 100), 0.05);
    WORLD(7, .tail_freedom = 3);
    cr_expect_leq(nights_with_an_alarm("quiet, heavy tails", 300), 0.05);
}

Test(targets, wandering_series_raise_few_more)
{
    WORLD(8, .noise = 0.15, .correlation = 0.8);
    cr_expect_leq(nights_with_an_alarm("quiet, correlation 0.8", 100), 0.1);
    WORLD(9, .series_count = 1, .noise = 0.03, .correlation = 0.5);
    cr_expect_leq(nights_with_an_alarm("quiet, one series, correlation 0.5", 1000), 0.07);
}

Test(targets, hosts_and_other_metrics_fit_the_allowance)
{
    WORLD(10, .host_gap = 0.2);
    cr_expect_leq(nights_with_an_alarm("quiet, two hosts", 200), 0.05);
    WORLD(11, .metric_noise = 0.2);
    cr_expect_leq(nights_with_an_alarm("quiet, all metrics", 100), 0.05);
}

Test(targets, drops_are_found_and_stay_reported)
{
    WORLD(12, .drop = 0.06);
    cr_expect_geq(reported("6% at once", 1, 1, 40), 0.95);
    cr_expect_geq(reported("6% on night 100", 100, 100, 10), 0.99);
    WORLD(13, .drop = 0.02);
    cr_expect_geq(reported("2% within ten nights", 1, 10, 20), 0.9);
    cr_expect_geq(reported("2% on night 100", 100, 100, 10), 0.98);
    WORLD(14, .drop = 0.06, .host_gap = 0.2);
    cr_expect_geq(reported("6% at once, two hosts", 1, 1, 20), 0.85);
    WORLD(15, .decline = 0.005);
    cr_expect_geq(reported("a decline", 1, 1, 10), 0.99);
}

Test(targets, a_reported_drop_seldom_lapses)
{
    WORLD(16, .drop = 0.02);
    cr_expect_leq(lapses("2% lapses", 10), 0.025);
    WORLD(17, .drop = 0.04);
    cr_expect_leq(lapses("4% lapses", 10), 0.005);
}

/* One series alone, since it has no others to correct a chance impression of its noise. */
Test(targets, a_short_history_does_not_hide_a_deep_drop)
{
    WORLD(18, .series_count = 1, .history = 8, .drop = 0.5);
    cr_expect_eq(reported("50% after 8 nights", 6, 6, 500), 1);
    WORLD(19, .series_count = 1, .history = 5, .drop = 0.3, .noise = 0.04);
    cr_expect_geq(reported("30% after 5 nights", 2, 2, 500), 0.92);
    WORLD(20, .series_count = 1, .history = 3, .drop = 0.5);
    cr_expect_geq(reported("50% after 3 nights", 10, 10, 500), 0.99);
}

/* Each night that is called unchanged is judged again with 5% less. The noise is near the limit for that
 * verdict. */
Test(targets, unchanged_means_that_five_percent_would_have_been_seen)
{
    double unchanged = 0, seen = 0;
    WORLD(21, .series_count = 1);
    for (int trial = 0; trial < 2000 * effort; trial++) {
        world_simulate(&world, 31);
        world_judge(&world, history, 31, found);
        if (found->verdict != GATE_UNCHANGED)
            continue;
        world.runs[0][30].speeds.steady.value *= 0.95;
        world_judge(&world, history, 31, found);
        unchanged++;
        seen += found->verdict == GATE_REGRESSION;
    }
    cr_expect_geq(report("5% where it was unchanged", seen, unchanged), 0.9);
}
