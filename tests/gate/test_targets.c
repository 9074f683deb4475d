/* The gate's promises (docs/gate.md), on simulated nights. Each line that these print is a row there. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "stats/levels.h"

enum { SERIES = 50, HISTORY = 30, LONGEST = 130 };

struct world {
    struct random random;
    double noise, other_noise; /* of the even and the odd series */
    double correlation;
    int tail_freedom; /* of Student's t; 0 for normal noise */
    double drop;      /* from night HISTORY on, in every series */
    double values[SERIES][LONGEST];
};

static double draw(struct world *world)
{
    double squares = 0;
    for (int i = 0; i < world->tail_freedom; i++)
        squares += pow(random_normal(&world->random), 2) / world->tail_freedom;
    return random_normal(&world->random) / (squares > 0 ? sqrt(squares) : 1);
}

static void simulate(struct world *world, size_t nights)
{
    for (size_t s = 0; s < SERIES; s++) {
        double noise = s % 2 && world->other_noise ? world->other_noise : world->noise;
        double error = random_normal(&world->random);
        for (size_t i = 0; i < nights; i++) {
            error = world->correlation * error + sqrt(1 - pow(world->correlation, 2)) * draw(world);
            world->values[s][i] = log(fmax(1 + noise * error, 0.01) * (i < HISTORY ? 1 : 1 - world->drop));
        }
    }
}

/* With the gate's defaults. Sets worse[s] for each series that is. */
static void judge(const struct world *world, size_t nights, bool *worse)
{
    struct noise_pool pool = { 0 };
    for (size_t s = 0; s < SERIES; s++)
        noise_pool_add(&pool, world->values[s], nights, 0.01);
    struct level_rules rules = { .least_change = 0.01,
                                 .false_alarms = 0.05 / SERIES,
                                 .common = noise_pool_common(&pool) };
    for (size_t s = 0; s < SERIES; s++) {
        struct change_points points = change_points_find(world->values[s], nights, 0.001);
        struct level_verdict verdict = level_judge(world->values[s], nights, &points, &rules);
        bool doubtful = verdict.state == LEVEL_WORSE && verdict.since + 1 == nights &&
                        noise_pool_often_dips(&pool, (verdict.norm - verdict.level) / verdict.noise, 0.025);
        worse[s] = worse[s] || (verdict.state == LEVEL_WORSE && !doubtful);
        free(points.starts);
    }
    noise_pool_free(&pool);
}

static double count_true(const bool *flags)
{
    double count = 0;
    for (size_t s = 0; s < SERIES; s++)
        count += flags[s];
    return count;
}

static double nights_with_an_alarm(struct world world, size_t nights, int trials)
{
    double alarms = 0;
    for (int trial = 0; trial < trials; trial++) {
        bool worse[SERIES] = { false };
        simulate(&world, nights);
        judge(&world, nights, worse);
        alarms += count_true(worse) > 0;
    }
    cr_log_info("%zu quiet nights, noise %g and %g, correlation %g, tails %d: %.1f%% of %d", nights,
                world.noise, world.other_noise, world.correlation, world.tail_freedom, 100 * alarms / trials,
                trials);
    return alarms / trials;
}

/* The share of the series that are called worse on any night from `first` to `last` of the drop. */
static double found(double drop, size_t first, size_t last, int trials)
{
    struct world world = { { 7 }, 0.01, .drop = drop };
    double hits = 0;
    for (int trial = 0; trial < trials; trial++) {
        bool worse[SERIES] = { false };
        simulate(&world, HISTORY + last);
        for (size_t night = first; night <= last; night++)
            judge(&world, HISTORY + night, worse);
        hits += count_true(worse);
    }
    cr_log_info("a drop of %g on nights %zu to %zu: %.1f%% of %d", drop, first, last,
                100 * hits / trials / SERIES, trials * SERIES);
    return hits / trials / SERIES;
}

Test(targets, at_most_one_quiet_night_in_twenty_raises_an_alarm)
{
    cr_expect_leq(nights_with_an_alarm((struct world){ { 1 }, 0.01 }, HISTORY + 1, 800), 0.05);
    cr_expect_leq(nights_with_an_alarm((struct world){ { 2 }, 0.01 }, LONGEST, 300), 0.05);
}

Test(targets, noisier_series_raise_no_more)
{
    cr_expect_leq(nights_with_an_alarm((struct world){ { 3 }, 0.08 }, HISTORY + 1, 400), 0.05);
    cr_expect_leq(nights_with_an_alarm((struct world){ { 4 }, 0.01, 0.05 }, HISTORY + 1, 400), 0.05);
    cr_expect_leq(nights_with_an_alarm((struct world){ { 5 }, 0.02, .correlation = 0.5 }, HISTORY + 1, 200),
                  0.05);
}

Test(targets, wandering_series_raise_few_more)
{
    cr_expect_leq(nights_with_an_alarm((struct world){ { 12 }, 0.15, .correlation = 0.8 }, HISTORY + 1, 100),
                  0.1);
}

Test(targets, drops_are_found_and_stay_reported)
{
    cr_expect_geq(found(0.06, 1, 1, 40), 0.9);
    cr_expect_geq(found(0.02, 1, 10, 20), 0.9);
    cr_expect_geq(found(0.06, 100, 100, 10), 0.99);
    cr_expect_geq(found(0.02, 100, 100, 10), 0.97);
}

Test(targets, heavy_tails_raise_no_more)
{
    cr_expect_leq(nights_with_an_alarm((struct world){ { 6 }, 0.01, .tail_freedom = 3 }, HISTORY + 1, 600),
                  0.05);
}

Test(targets, a_reported_drop_seldom_lapses)
{
    for (int percent = 2; percent <= 4; percent += 2) {
        struct world world = { { 8 }, 0.01, .drop = percent / 100.0 };
        double reported = 0, lapsed = 0;
        for (int trial = 0; trial < 10; trial++) {
            bool before[SERIES] = { false };
            simulate(&world, HISTORY + 20);
            for (size_t night = 1; night <= 20; night++) {
                bool worse[SERIES] = { false };
                judge(&world, HISTORY + night, worse);
                for (size_t s = 0; s < SERIES; s++) {
                    reported += before[s];
                    lapsed += before[s] && !worse[s];
                    before[s] = before[s] || worse[s];
                }
            }
        }
        cr_log_info("a drop of %d%% lapses on %.2f%% of %.0f nights", percent, 100 * lapsed / reported,
                    reported);
        cr_expect_leq(lapsed / reported, percent == 2 ? 0.025 : 0.005);
    }
}

/* One series alone, since it has no others to correct a chance impression of its noise. */
static double share_called(enum level_state state, struct world world, size_t before, size_t after)
{
    enum { TRIALS = 10 };
    double called = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        simulate(&world, HISTORY + after);
        for (size_t s = 0; s < SERIES; s++) {
            const double *values = world.values[s] + HISTORY - before;
            struct noise_pool pool = { 0 };
            noise_pool_add(&pool, values, before + after, 0.01);
            struct level_rules rules = { 0.01, 0.05 / 5, noise_pool_common(&pool) };
            struct change_points points = change_points_find(values, before + after, 0.001);
            called += level_judge(values, before + after, &points, &rules).state == state;
            free(points.starts);
            noise_pool_free(&pool);
        }
    }
    cr_log_info("one series, noise %g, a drop of %g on night %zu after %zu: %.1f%% of %d are %s", world.noise,
                world.drop, after, before, 100 * called / TRIALS / SERIES, TRIALS * SERIES,
                state == LEVEL_WORSE ? "worse" : "the same");
    return called / TRIALS / SERIES;
}

Test(targets, a_short_history_does_not_hide_a_deep_drop)
{
    cr_expect_eq(share_called(LEVEL_WORSE, (struct world){ { 9 }, 0.01, .drop = 0.5 }, 8, 6), 1);
    cr_expect_geq(share_called(LEVEL_WORSE, (struct world){ { 10 }, 0.04, .drop = 0.3 }, 5, 2), 0.85);
    cr_expect_leq(share_called(LEVEL_SAME, (struct world){ { 11 }, 0.08, .drop = 0.5 }, 5, 2), 0.01);
}
