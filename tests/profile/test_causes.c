#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/breakdown.h"
#include "profile/cause_text.h"
#include "profile/flame.h"
#include "profile/summary.h"
#include "tests/profile/simulated_job.h"
#include "tests/support/expect.h"

enum { STEPS = 48, TRIALS = 40 };

static const struct simulated_job unchanged = { 0 };

/* Takes over the profile. */
static struct profile *through_summary(struct profile *profile)
{
    cJSON *summary = profile_summary(profile);
    struct buf text = { 0 };
    json_write(&text, summary);
    cJSON *stored = cJSON_Parse(text.data);
    struct error err;
    struct profile *read = profile_from_summary(stored, &err);
    cr_assert(read, "%s", err.message);
    cr_expect_lt(text.length, 64000);
    cJSON_Delete(summary);
    cJSON_Delete(stored);
    buf_free(&text);
    profile_free(profile);
    return read;
}

static struct causes compare(struct simulated_job before, struct simulated_job after, uint64_t seed)
{
    struct random random = { seed };
    struct profile *one = simulate_job(before, STEPS, &random), *other = simulate_job(after, STEPS, &random);
    if (seed % 2) {
        one = through_summary(one);
        other = through_summary(other);
    }
    struct causes causes = causes_between(one, other);
    profile_free(one);
    profile_free(other);
    return causes;
}

Test(causes, a_job_against_itself_has_none_even_on_a_busy_machine)
{
    const struct simulated_job pairs[][2] = {
        { { 0 }, { 0 } },
        { { 0 }, { .slowed = 0.15 } },
        { { 0 }, { .slowed = 1 } },
        { { .bursts = 1 }, { .bursts = 1 } },
        { { .checkpoint = 7 }, { .checkpoint = 7, .bursts = 1 } },
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        int alarms = 0;
        for (uint64_t seed = 0; seed < 100; seed++) {
            struct causes causes = compare(pairs[i][0], pairs[i][1], seed);
            alarms += causes.count > 0;
            causes_free(&causes);
        }
        cr_expect_leq(alarms, 1, "pair %zu: %d alarms", i, alarms);
    }
}

Test(causes, each_planted_regression_comes_first_beside_a_neighbour_too)
{
    const struct {
        struct simulated_job before, after;
        const char *first;
    } cases[] = {
        { .after = { .copy = 7.5, .moved_lines = 3 },
          "forward: copy_, 1 call a step, was 0, from forward (model.py:10)" },
        { .after = { .product = 7.5 }, "mm, from " },
        { .after = { .python = 7.5 }, "other: report (train.py:32)" },
        { .after = { .python = 7.5, .moved_lines = 9 }, "other: report (train.py:41)" },
        { .after = { .optimizer = 7.5 }, "optimizer: the phase as a whole" },
        { .after = { .transform = 30, .waiting = 7.5 },
          "data: augment (data.py:41), in the loader's workers" },
        { .after = { .package = 30, .waiting = 7.5 },
          "data: pillow 11.0.0 -> 11.1.0, in resize (PIL/Image.py:900), from augment (data.py:41)" },
        { .after = { .less_work = 0.5 }, "changed samples_per_step 64 -> 32" },
        { .after = { .checkpoint = 9 }, "other: save (" },
        { { .checkpoint = 24 },
          { .checkpoint = 4 },
          "other: save (torch/serialization.py:900), from main (train.py:15)" },
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct simulated_job before = cases[i / 2].before, after = cases[i / 2].after;
        before.bursts = after.bursts = i % 2 ? 0.5 : 0;
        int right = 0;
        for (uint64_t seed = 0; seed < TRIALS; seed++) {
            struct causes causes = compare(before, after, seed);
            char *text = causes.count ? cause_text(&causes.items[0]) : xstrdup("");
            right += strstr(text, cases[i / 2].first) != NULL;
            free(text);
            causes_free(&causes);
        }
        /* Each side has bursts of its own, and a quieter spell can take back what a place gained. */
        cr_expect_geq(right, TRIALS * (i % 2 ? 80 : 95) / 100, "%s%s: right %d times", cases[i / 2].first,
                      i % 2 ? ", in bursts" : "", right);
    }
}

Test(causes, a_worker_costs_what_the_step_lost_and_nothing_if_it_keeps_up)
{
    struct causes causes = compare(unchanged, (struct simulated_job){ .transform = 30, .waiting = 7.5 }, 0);
    cr_assert_eq(causes.count, 1);
    cr_expect_float_eq(causes.items[0].ms_per_step, 7.5, 1);
    causes_free(&causes);

    causes = compare(unchanged, (struct simulated_job){ .transform = 30, .copy = 7.5 }, 0);
    cr_assert_eq(causes.count, 1);
    cr_expect_str_eq(causes.items[0].name, "copy_");
    causes_free(&causes);

    /* On shared cores the training thread does not wait; all its work takes longer. */
    causes = compare(unchanged, (struct simulated_job){ .transform = 30, .slowed = 0.15 }, 0);
    cr_assert_eq(causes.count, 1);
    cr_expect_eq(causes.items[0].lane, LANE_WORKERS);
    causes_free(&causes);
}

Test(causes, a_timed_change_is_explained_though_the_profiled_steps_do_not_show_it)
{
    struct random random = { 1 };
    struct profile *before = simulate_job(unchanged, STEPS, &random);
    struct profile *after =
        simulate_job((struct simulated_job){ .transform = 30, .copy = 2 }, STEPS, &random);
    struct causes causes = causes_of_timed_change(before, after, 40, 50);
    cr_assert_eq(causes.count, 2);
    cr_expect_eq(causes.items[0].lane, LANE_WORKERS);
    cr_expect_float_eq(causes.items[0].ms_per_step, 8, 0.2);
    cr_expect_float_eq(causes.change_percent, -20, 1e-9);
    causes_free(&causes);
    profile_free(before);
    profile_free(after);
}

Test(causes, a_small_gain_needs_new_calls_or_a_timed_change_to_be_more_than_luck)
{
    struct random random = { 1 };
    struct profile *before = simulate_job(unchanged, STEPS, &random);
    struct profile *longer = simulate_job((struct simulated_job){ .python = 1.5 }, STEPS, &random);
    struct profile *copying = simulate_job((struct simulated_job){ .copy = 1.5 }, STEPS, &random);
    struct causes found[] = { causes_between(before, longer), causes_between(before, copying),
                              causes_of_timed_change(before, longer, 50, 51.5) };
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        cr_expect_eq(found[i].count, i > 0, "comparison %zu", i);
        causes_free(&found[i]);
    }
    profile_free(before);
    profile_free(longer);
    profile_free(copying);
}

Test(causes, what_a_busy_machine_adds_stays_unexplained)
{
    struct causes causes = compare(unchanged, (struct simulated_job){ .copy = 5, .slowed = 0.4 }, 0);
    cr_assert_eq(causes.count, 1);
    cr_expect_float_eq(causes.unexplained_share, 20.0 / 27, 0.05);
    cr_expect_float_eq(causes.common_factor, 1.4, 0.05);
    struct strlist lines = { 0 };
    causes_lines(&causes, &lines);
    expect_contains(lines.items[1], "unexplained; most of the host's work takes 1.");
    strlist_free(&lines);
    causes_free(&causes);
}

Test(causes, a_smaller_batch_is_slower_though_its_step_is_shorter)
{
    struct causes causes = compare(unchanged, (struct simulated_job){ .less_work = 0.5 }, 0);
    cr_expect_eq(causes.count, 1);
    cr_expect_float_eq(causes.change_percent, 100 * (25 / 29.5 - 1), 3);
    causes_free(&causes);
}

Test(causes, profiles_without_steps_still_give_the_changed_facts)
{
    struct profile *before = profile_new(), *after = profile_new();
    strlist_split(&before->packages, "torch=2.1,numpy=1.26,old=1", ',');
    strlist_split(&after->packages, "numpy=1.26,new=2,torch=2.2", ',');
    strlist_split(&before->settings, "threads=8", ',');
    strlist_split(&after->settings, "threads=4", ',');
    before->samples_per_step = after->samples_per_step = 8;
    before->tokens_per_step = 4096;
    after->tokens_per_step = 8192;
    struct causes causes = causes_between(before, after);
    struct strlist lines = { 0 };
    causes_lines(&causes, &lines);
    expect_owned(strlist_join(&lines, "\n"), "changed  tokens_per_step 4096 -> 8192\n"
                                             "changed  torch 2.1 -> 2.2\n"
                                             "changed  threads 8 -> 4\n"
                                             "changed  new (not imported) -> 2\n"
                                             "changed  old 1 -> (not imported)");
    strlist_free(&lines);
    causes_free(&causes);
    profile_free(before);
    profile_free(after);
}

Test(summary, stays_small_and_keeps_the_time_of_a_huge_profile)
{
    struct random random = { 1 };
    struct profile *profile = simulate_job(unchanged, 200, &random);
    for (int i = 0; i < 5000; i++) {
        struct frame stack[] = { { FRAME_OWN, "main", "train.py", 16 },
                                 { FRAME_LIBRARY, "helper", "library.py", i } };
        for (size_t step = 0; step < 200; step++)
            profile_add_stack(profile, step, LANE_PYTHON, PHASE_OTHER, stack, 2,
                              1e-4 * random_uniform(&random), 0);
    }
    cJSON *whole = flame_json(NULL, profile);
    double step = profile_step_seconds(profile);
    profile = through_summary(profile);
    cJSON *kept = flame_json(NULL, profile);
    cr_expect_float_eq(profile_step_seconds(profile), step, 1e-6);
    cr_expect_eq(profile_steps(profile), 200);
    cr_expect_float_eq(json_number(kept->child, "after") / json_number(whole->child, "after"), 1, 0.005);
    cJSON_Delete(whole);
    cJSON_Delete(kept);
    profile_free(profile);
}

Test(summary, keeps_the_calls_of_an_operator_whose_sites_are_slivers)
{
    struct random random = { 1 };
    struct profile *profile = simulate_job(unchanged, STEPS, &random);
    for (size_t step = 0; step < STEPS; step++) {
        struct frame call[] = { { FRAME_OWN, "main", "train.py", 100 + (int)step },
                                { FRAME_OPERATOR, "mm" } };
        profile_add_stack(profile, step, LANE_OPERATORS, PHASE_BACKWARD, call, 2, 1e-4, 1);
    }
    profile = through_summary(profile);
    struct breakdown breakdown = breakdown_of(profile);
    cr_expect_str_eq(breakdown.operators.items[0].frame->name, "mm");
    cr_expect_float_eq(breakdown.operators.items[0].calls, 2, 0.01);
    breakdown_free(&breakdown);
    profile_free(profile);
}

static const cJSON *child_named(const cJSON *children, const char *name)
{
    const cJSON *child = children->child;
    while (child && !text_equal(json_text(child, "name"), name))
        child = child->next;
    cr_assert(child, "no node is named %s", name);
    return child;
}

Test(flame, matches_functions_whose_lines_moved_and_sums_upwards)
{
    struct random random = { 1 };
    struct profile *before = simulate_job(unchanged, STEPS, &random);
    struct profile *after =
        simulate_job((struct simulated_job){ .python = 8, .moved_lines = 9 }, STEPS, &random);
    struct profile *turn =
        simulate_job((struct simulated_job){ .python = 8, .moved_lines = 9 }, STEPS, &random);
    profile_append(after, turn);
    cJSON *lanes = flame_json(before, after);
    const cJSON *python = child_named(lanes, "Python"),
                *other = child_named(json_get(python, "children"), "other");
    cr_expect_float_eq(json_number(python, "after"), 1e3 * profile_step_seconds(after), 0.01);
    cr_expect_str_eq(json_text(json_get(python, "children")->child, "name"), "backward");
    const cJSON *loop = child_named(json_get(other, "children"), "main (train.py:14)");
    const cJSON *report = child_named(json_get(loop, "children"), "report (train.py:41)");
    cr_expect_float_eq(json_number(report, "before"), 4, 0.3);
    cr_expect_float_eq(json_number(report, "after"), 12, 0.6);
    cJSON_Delete(lanes);
    profile_free(before);
    profile_free(after);
    profile_free(turn);
}
