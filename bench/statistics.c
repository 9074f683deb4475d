/* The coverage and cost of stats/, for docs/performance.md. Exits with 1 if a target is missed.
 * Usage: statistics [runs|precision|pairs|speed] [TRIALS] */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "tests/stats/coverage.h"
#include "tests/stats/simulated_pairs.h"

static bool report_coverage(struct coverage (*simulate)(const struct run_model *, size_t), size_t trials,
                            double widest)
{
    bool met = true;
    puts(
        "| Steps | Covered | Width ÷ ideal | Called unsettled | Readings |\n| --- | --- | --- | --- | --- |");
    for (size_t i = 0; i < coverage_case_count; i++) {
        struct coverage coverage = simulate(&coverage_cases[i].model, trials);
        printf("| %s | %.1f%% | %.2f | %.1f%% | %.0f |\n", coverage_cases[i].name, 100 * coverage.covered,
               coverage.width, 100 * coverage.unsettled, coverage.readings);
        met = met && coverage.covered >= 0.9 && coverage.width <= widest;
    }
    return met;
}

static bool report_runs(size_t trials)
{
    return report_coverage(coverage_of_runs, trials, 2);
}

static bool report_precision(size_t trials)
{
    return report_coverage(coverage_of_stopping, trials, INFINITY);
}

static bool report_pairs(size_t trials)
{
    const struct stall_model sleeps = { 0.5, 50, .asleep = true }, computes = { 0.5, 50 },
                             rare = { 5, 500, .asleep = true }, brief = { 0.1, 50, .asleep = true },
                             timer = { 1, .every_seconds = 3, .asleep = true },
                             uneven = { 0.5, 50, .at_random = true, .asleep = true };
    const struct {
        const char *name;
        struct pair_model model;
    } cases[] = {
        { "equal", { 0, 0.02, 0, 2 } },
        { "equal, no neighbour", { 0, 0.02, 0, 1 } },
        { "equal, no margin", { 0, 0, 0, 2 } },
        { "equal, starts differ by 1%", { 0, 0.02, 0, 2, .start_spread = 0.01 } },
        { "that, margin 1%, 60 s", { 0, 0.01, 60, 2, .start_spread = 0.01 } },
        { "that, no neighbour", { 0, 0.01, 60, 1, .start_spread = 0.01 } },
        { "equal, starts differ by 3%, no neighbour", { 0, 0.01, 60, 1, .start_spread = 0.03 } },
        { "equal, starts differ by 1%, 10 s", { 0, 0.02, 10, 2, .start_spread = 0.01 } },
        { "equal, starts differ by 1% and take 60 s",
          { 0, 0.02, 0, 1, .start_spread = 0.01, .startup_seconds = 60 } },
        { "B 2% slower, starts differ by 1%, margin 1%, 60 s, no neighbour",
          { -0.02, 0.01, 60, 1, .start_spread = 0.01 } },
        { "B 5% slower, starts differ by 1%, 10 s, no neighbour",
          { -0.05, 0.02, 10, 1, .start_spread = 0.01 } },
        { "B 5% slower, starts differ by 1% and take 60 s",
          { -0.05, 0.02, 0, 1, .start_spread = 0.01, .startup_seconds = 60 } },
        { "equal, own noise", { 0, 0.02, 0, 2, 0.02 } },
        { "equal, the machine freezes", { 0, 0.02, 0, 2, .freeze_seconds = 0.8, .freezes = 8 } },
        { "both sleep 0.5 s every 50 steps", { 0, 0.02, 0, 2, .stalls = { sleeps, sleeps } } },
        { "the same, no neighbour", { 0, 0.02, 0, 1, .stalls = { sleeps, sleeps } } },
        { "both compute 0.5 s every 50 steps", { 0, 0.02, 0, 2, .stalls = { computes, computes } } },
        { "both sleep 1 s every 3 s", { 0, 0.02, 0, 2, .stalls = { timer, timer } } },
        { "equal, much own noise, extended to 30 min", { 0, 0.02, 0, 2, 0.1, .extend_to = 1800 } },
        { "B 5% slower, much own noise, extended to 30 min", { -0.05, 0.02, 0, 2, 0.1, .extend_to = 1800 } },
        { "B's steps 5% slower", { -0.05, 0.02, 0, 2 } },
        { "that, own noise", { -0.05, 0.02, 0, 2, 0.02 } },
        { "that, the machine freezes", { -0.05, 0.02, 0, 2, .freeze_seconds = 0.8, .freezes = 8 } },
        { "that, both sleep 0.5 s every 50 steps", { -0.05, 0.02, 0, 2, .stalls = { sleeps, sleeps } } },
        { "B sleeps 0.5 s every 50 steps", { 0, 0.02, 0, 2, .stalls[SIDE_B] = sleeps } },
        { "B does so at random", { 0, 0.02, 0, 2, .stalls[SIDE_B] = uneven } },
        { "B computes 0.5 s every 50 steps", { 0, 0.02, 0, 2, .stalls[SIDE_B] = computes } },
        { "B sleeps 0.1 s every 50 steps", { 0, 0.02, 0, 2, .stalls[SIDE_B] = brief } },
        { "B sleeps 5 s every 500 steps", { 0, 0.02, 0, 2, .stalls[SIDE_B] = rare } },
        { "B sleeps 1 s every 3 s", { 0, 0.02, 0, 2, .stalls[SIDE_B] = timer } },
    };
    bool met = true;
    puts("| Jobs | True change | slower | faster | same | inconclusive | Covered | Seconds |\n"
         "| --- | --- | --- | --- | --- | --- | --- | --- |");
    for (size_t row = 0; row < COUNT_OF(cases); row++) {
        const struct pair_model *model = &cases[row].model;
        double truth = pair_true_change(model);
        size_t verdicts[PAIRED_SLOWER + 1] = { 0 }, covered = 0;
        double seconds, all_seconds = 0;
        struct random random = { 1 };
        for (size_t i = 0; i < trials; i++) {
            struct paired_result result = simulate_pair(model, &random, &seconds);
            verdicts[result.verdict]++;
            covered += result.change.low <= truth && truth <= result.change.high;
            all_seconds += seconds;
        }
        printf("| %s | %.1f%% | %zu | %zu | %zu | %zu | %.1f%% | %.0f |\n", cases[row].name, 100 * truth,
               verdicts[PAIRED_SLOWER], verdicts[PAIRED_FASTER], verdicts[PAIRED_SAME],
               verdicts[PAIRED_INCONCLUSIVE], 100.0 * (double)covered / (double)trials,
               all_seconds / (double)trials);
        met = met && (truth == 0 ? 20 * (verdicts[PAIRED_SLOWER] + verdicts[PAIRED_FASTER]) <= trials
                                 : 10 * verdicts[PAIRED_SLOWER] >= 9 * trials);
    }
    return met;
}

static bool report_speed(size_t trials)
{
    enum { READINGS = 2200000 };
    double *seconds = xcalloc(READINGS, sizeof *seconds), *work = xcalloc(READINGS, sizeof *work),
           least = INFINITY;
    simulate_run(&coverage_cases[coverage_case_count - 1].model, &(struct random){ 1 }, seconds, READINGS);
    for (size_t i = 0; i < READINGS; i++)
        work[i] = 8;
    bool settled = true;
    for (size_t i = 0; i <= trials / 100; i++) {
        double start = clock_monotonic();
        settled = steady_estimate(&(struct steady_input){ seconds, work, READINGS }).settled;
        least = fmin(least, clock_monotonic() - start);
    }
    printf("%d readings: %.1f ms\n", READINGS, 1000 * least);
    free(seconds);
    free(work);
    return settled;
}

int main(int argc, char **argv)
{
    static const char *const names[] = { "runs", "precision", "pairs", "speed", NULL };
    static bool (*const reports[])(size_t) = { report_runs, report_precision, report_pairs, report_speed };
    long trials = 1000;
    if ((argc > 1 && text_index(argv[1], names) < 0) ||
        (argc > 2 && !(parse_long(argv[2], &trials) && trials > 0))) {
        fputs("usage: statistics [runs|precision|pairs|speed] [TRIALS]\n", stderr);
        return 2;
    }
    bool met = true;
    for (size_t i = 0; names[i]; i++) {
        if (argc == 1 || text_equal(argv[1], names[i])) {
            printf("\n%s, %ld trials\n\n", names[i], trials);
            met = reports[i]((size_t)trials) && met;
        }
    }
    return !met;
}
