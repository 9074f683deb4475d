#include <criterion/criterion.h>
#include <math.h>

#include "base/memory.h"
#include "tests/stats/simulated_pairs.h"

static size_t count_verdicts(struct pair_model model, size_t trials, enum paired_verdict verdict)
{
    struct random random = { 1 };
    size_t count = 0;
    double seconds;
    for (size_t i = 0; i < trials; i++)
        count += simulate_pair(&model, &random, &seconds).verdict == verdict;
    return count;
}

/* With no margin, every verdict but "inconclusive" is an alarm. */
Test(paired, equal_jobs_seldom_raise_an_alarm)
{
    struct pair_model model = { .seconds = 8, .burst = 2 };
    cr_assert_geq(count_verdicts(model, 1000, PAIRED_INCONCLUSIVE), 950);
}

Test(paired, five_percent_is_found_beside_a_bursty_neighbour)
{
    struct pair_model model = { .change = -0.05, .margin = 0.02, .burst = 2 };
    cr_assert_geq(count_verdicts(model, 30, PAIRED_SLOWER), 27);
}

Test(paired, what_differs_between_starts_is_no_change)
{
    struct pair_model model = { .margin = 0.01, .seconds = 60, .burst = 1, .start_spread = 0.015 };
    cr_assert_leq(count_verdicts(model, 100, PAIRED_SLOWER) + count_verdicts(model, 100, PAIRED_FASTER), 5);
}

Test(paired, many_starts_find_two_percent)
{
    struct pair_model model = { -0.02, 0.01, 60, 1, .start_spread = 0.01 };
    cr_assert_geq(count_verdicts(model, 50, PAIRED_SLOWER), 45);
}

Test(paired, a_long_start_up_is_paid_for_twice_more_and_five_percent_is_found)
{
    double seconds;
    struct pair_model model = { -0.05, 0.02, 30, 1, .start_spread = 0.01, .startup_seconds = 100 };
    cr_assert_geq(count_verdicts(model, 30, PAIRED_SLOWER), 27);
    simulate_pair(&model, &(struct random){ 1 }, &seconds);
    cr_assert_leq(seconds, 30 + 2 * SIDES * 100);
}

Test(paired, overtime_finds_five_percent_in_noise_that_hides_it)
{
    struct pair_model model = { -0.05, 0.02, 20, 2, .wander = 0.06 };
    cr_assert_leq(count_verdicts(model, 40, PAIRED_SLOWER), 24);
    model.extend_to = 1800;
    cr_assert_geq(count_verdicts(model, 200, PAIRED_SLOWER), 190);
    model.change = 0;
    cr_assert_leq(count_verdicts(model, 120, PAIRED_SLOWER), 1);
}

Test(paired, overtime_keeps_to_its_limit_and_a_quiet_test_takes_none)
{
    double seconds;
    struct pair_model model = { 0, 0.02, 20, 2, .wander = 0.5, .extend_to = 100 };
    simulate_pair(&model, &(struct random){ 1 }, &seconds);
    cr_assert(90 < seconds && seconds < 101, "%g", seconds);
    model.wander = 0;
    simulate_pair(&model, &(struct random){ 1 }, &seconds);
    cr_assert_lt(seconds, 21);
}

Test(paired, a_plain_answer_comes_early)
{
    double seconds;
    struct pair_model model = { .change = 1, .margin = 0.02, .burst = 2 };
    struct paired_result result = simulate_pair(&model, &(struct random){ 1 }, &seconds);
    cr_assert(result.verdict == PAIRED_FASTER && seconds < 15);
    cr_assert(result.change.low < 1 && 1 < result.change.high);
}

/* B's turns take `usual` seconds, and those for which `odd` holds take `other`; A's take 1, with 0.5% noise.
 */
static struct paired_result conclude(double pivot, size_t count, double usual, double other,
                                     bool (*odd)(size_t))
{
    struct paired_test test = { .margin = 0.02, .pivot = pivot };
    struct random random = { 1 };
    for (size_t i = 0; i < count; i++)
        paired_add(&test, (struct turn_pair){ { 1, 1 + 0.005 * random_normal(&random) },
                                              { 1, odd && odd(i) ? other : usual } });
    struct paired_result result = paired_conclude(&test);
    paired_free(&test);
    return result;
}

Test(paired, same_means_within_the_margin)
{
    cr_assert_eq(conclude(0, 100, 1.01, 0, NULL).verdict, PAIRED_SAME);
    cr_assert_eq(conclude(0, 100, 1.03, 0, NULL).verdict, PAIRED_SLOWER);
    cr_assert_eq(conclude(0, 3, 1.017, 0, NULL).verdict, PAIRED_INCONCLUSIVE);
    cr_assert_eq(conclude(-0.2, 100, 1.1, 0, NULL).verdict, PAIRED_FASTER);
}

Test(paired, too_few_pairs_give_no_interval)
{
    for (size_t count = 0; count < 3; count++) {
        struct paired_result result = conclude(0, count, 2, 0, NULL);
        cr_assert(result.verdict == PAIRED_INCONCLUSIVE && isnan(result.typical.low));
    }
}

/* Steps take 20 ms. */
static const struct stall_model stall_kinds[] = {
    { 0.5, .every_steps = 50, .asleep = true }, { 0.5, .every_steps = 50 },
    { 5, .every_steps = 500, .asleep = true },  { 0.1, .every_steps = 50, .asleep = true },
    { 0.03, .every_steps = 4, .asleep = true }, /* a freeze hides all of it */
    { 1, .every_seconds = 3, .asleep = true },  { 0.5, .every_steps = 50, .at_random = true, .asleep = true },
};

Test(paired, stalls_of_one_side_are_its_own_and_count_in_full)
{
    for (size_t kind = 0; kind < COUNT_OF(stall_kinds); kind++) {
        for (size_t side = 0; side < SIDES; side++) {
            struct pair_model model = { .margin = 0.02, .burst = 2 };
            model.stalls[side] = stall_kinds[kind];
            size_t found = count_verdicts(model, 10, side == SIDE_B ? PAIRED_SLOWER : PAIRED_FASTER);
            cr_assert_geq(found, 9, "kind %zu on side %zu", kind, side);

            model.burst = 1;
            double seconds, truth = pair_true_change(&model);
            struct change change = simulate_pair(&model, &(struct random){ 1 }, &seconds).change;
            cr_assert(change.low < truth && truth < change.high, "kind %zu on side %zu", kind, side);
        }
    }
}

Test(paired, faster_steps_do_not_hide_new_stalls)
{
    struct pair_model model = { 0.1, 0.02, 0, 2, .stalls[SIDE_B] = { 2, 200, .asleep = true } };
    cr_assert_eq(count_verdicts(model, 20, PAIRED_SLOWER), 20);
}

Test(paired, stalls_of_both_sides_alike_neither_alarm_nor_hide_five_percent)
{
    size_t alarms = 0, found = 0, trials = 20 * COUNT_OF(stall_kinds);
    for (size_t kind = 0; kind < COUNT_OF(stall_kinds); kind++) {
        struct pair_model model = { 0, 0.02, 0, 2, .stalls = { stall_kinds[kind], stall_kinds[kind] } };
        alarms += count_verdicts(model, 20, PAIRED_SLOWER) + count_verdicts(model, 20, PAIRED_FASTER);
        model.change = -0.05;
        found += count_verdicts(model, 20, PAIRED_SLOWER);
    }
    cr_assert_leq(alarms, trials / 40);
    cr_assert_geq(found, trials * 3 / 4);
}

Test(paired, freezes_of_the_machine_are_nobodys_stalls)
{
    struct pair_model model = { 0, 0.02, 0, 2, .freeze_seconds = 0.8, .freezes = 8 };
    cr_assert_leq(count_verdicts(model, 100, PAIRED_SLOWER) + count_verdicts(model, 100, PAIRED_FASTER), 2);
    model.change = -0.05;
    cr_assert_geq(count_verdicts(model, 30, PAIRED_SLOWER), 27);
}

static struct paired_result conclude_with_one_stall(size_t at)
{
    struct paired_test test = { .margin = 0.02 };
    for (size_t i = 0; i < 200; i++) {
        double stall = i == at ? 60 : 0;
        paired_add(&test, (struct turn_pair){ { 1, 1 + 0.001 * sin((double)i) },
                                              { 1, 1 + stall, .slowest = { 1, 1 + stall } } });
    }
    struct paired_result result = paired_conclude(&test);
    paired_free(&test);
    return result;
}

Test(paired, one_stall_withholds_the_verdict_until_it_has_had_time_to_recur)
{
    struct paired_result recent = conclude_with_one_stall(120);
    cr_assert(recent.verdict == PAIRED_INCONCLUSIVE && recent.open_stalls);
    cr_assert_float_eq(recent.total.value, 200.0 / 260 - 1, 0.002);
    cr_assert_eq(conclude_with_one_stall(30).verdict, PAIRED_SAME);
}

Test(paired, same_waits_for_the_long_start)
{
    double seconds;
    struct pair_model model = { .margin = 0.02, .burst = 1 };
    cr_assert_eq(simulate_pair(&model, &(struct random){ 1 }, &seconds).verdict, PAIRED_SAME);
    cr_assert_geq(seconds, 30);
}

static bool first_forty(size_t i)
{
    return i < 40;
}

Test(paired, a_longer_warmup_of_one_job_is_left_out)
{
    cr_assert_eq(conclude(0, 200, 1, 3, first_forty).verdict, PAIRED_SAME);
    cr_assert_eq(conclude(0, 200, 1, 0.3, first_forty).pairs, 160);
}
