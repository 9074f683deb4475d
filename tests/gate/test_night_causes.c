/* What a regression comes with, from made-up profiles. tests/suite has the causes of real pairs. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "profile/cause_text.h"
#include "profile/summary.h"
#include "results/gate/gate.h"
#include "results/history/prune.h"
#include "results/record.h"
#include "tests/gate/history_fixture.h"

enum { LAYERS = 10, STEPS = 20, GOOD_NIGHTS = 12, DAY = 86400 };

static struct random noise;
static int nights;

TestSuite(night_causes, .init = open_history, .fini = close_history);

/* A step of LAYERS operators that take 2 ms each, times the machine's pace. */
struct job {
    double pace;
    int slow_layers; /* the first so many take `slowness` times as long */
    double slowness;
    double batch;
    const char *pillow;
};

static const struct job usual = { 1, 0, 1, 32, "11.0.0" };

static struct profile *profile_of(struct job job)
{
    struct profile *profile = profile_new();
    for (int step = 0; step < STEPS; step++) {
        double seconds[LAYERS], total = 0;
        for (int i = 0; i < LAYERS; i++)
            total += seconds[i] = 0.002 * job.pace * (i < job.slow_layers ? job.slowness : 1) *
                                  (1 + 0.02 * random_normal(&noise));
        size_t stretch = profile_add_stretch(profile, 1, total);
        profile_add_phase(profile, stretch, PHASE_FORWARD, total);
        for (int i = 0; i < LAYERS; i++) {
            char name[] = { 'o', 'p', (char)('0' + i), '\0' };
            profile_add_stack(profile, stretch, LANE_OPERATORS, PHASE_FORWARD,
                              &(struct frame){ FRAME_OPERATOR, name }, 1, seconds[i], 1);
        }
    }
    return profile;
}

/* Its session and its commit are the night's number. */
static void add_night(struct job job, bool profiled)
{
    struct profile *profile = profile_of(job);
    char *number = xformat("%d", nights);
    cJSON *record = record_new();
    json_set_text(record, "name", "net");
    json_set_text(record, "started_at", clock_format_iso(DAY * nights++).text);
    json_set_text(record, "session", number);
    json_set_text(record, "model_commit", number);
    json_set_number(record, "ips", job.batch / profile_step_seconds(profile));
    json_set_number(json_child(record, "work"), "samples_per_step", job.batch);
    json_set_text(json_child(json_child(record, "environment"), "packages"), "pillow", job.pillow);
    json_set(record, "profile", profiled ? profile_summary(profile) : NULL);
    MUST(history_add(history, record, NULL, &err));
    cJSON_Delete(record);
    free(number);
    profile_free(profile);
}

static const struct gate_result *judge(void)
{
    gate_report_free(&report);
    MUST(gate_judge(history, &(struct gate_options){ 0 }, &report, &err));
    return report.results;
}

static const struct gate_result *after_good_nights(struct job tonight, bool profiled)
{
    while (nights < GOOD_NIGHTS)
        add_night(usual, profiled);
    add_night(tonight, profiled);
    return judge();
}

static void expect_causes(const struct gate_result *result, enum cause_source source, const char *expected)
{
    struct buf names = { 0 };
    const cJSON *cause;
    cJSON_ArrayForEach (cause, result->causes.list)
        buf_printf(&names, "%s%s", names.length ? " " : "", json_text(cause, "name"));
    cr_expect_str_eq(buf_text(&names), expected);
    cr_expect_eq(result->causes.source, source);
    buf_free(&names);
}

/* Of the newest night. */
static void add_pair(struct job tonight)
{
    const struct gate_result *result = judge();
    struct profile_pair profiles = { profile_of(usual), profile_of(tonight) };
    struct causes causes = causes_between(profiles.before, profiles.after);
    char *night = (char *)result->newest->session;
    struct stored_pair pair = { night, night, "11", PAIR_SLOWER, -0.2, -0.25, -0.15, -0.2 };
    pair.causes = causes_json(&causes);
    MUST(history_add_pair(history, result->series, &pair, &profiles, &err));
    cJSON_Delete(pair.causes);
    causes_free(&causes);
    profile_pair_free(&profiles);
}

Test(night_causes, an_unchanged_series_has_none)
{
    expect_causes(after_good_nights(usual, true), CAUSES_NOT_SOUGHT, "");
}

Test(night_causes, the_runs_own_profiles_name_the_operator)
{
    const struct gate_result *result = after_good_nights((struct job){ 1, 1, 4, 32, "11.0.0" }, true);
    expect_causes(result, CAUSES_OF_PROFILES, "op0");
    cr_expect_float_eq(json_number(gate_top_cause(result), "ms_per_step"), 6, 0.2);
    cr_expect_lt(result->causes.unexplained_share, 0.05);
}

Test(night_causes, a_slow_machine_blames_no_operator)
{
    const struct gate_result *result = after_good_nights((struct job){ 1.4, 0, 1, 32, "11.0.0" }, true);
    cr_assert_eq(result->verdict, GATE_REGRESSION);
    expect_causes(result, CAUSES_OF_PROFILES, "");
    cr_expect_eq(result->causes.unexplained_share, 1);
    cr_expect(strstr(result->notes.items[0], "1.40 times as long"));
}

Test(night_causes, a_slow_operator_stands_out_on_a_slow_machine)
{
    const struct gate_result *result = after_good_nights((struct job){ 1.3, 1, 4, 32, "11.0.0" }, true);
    expect_causes(result, CAUSES_OF_PROFILES, "op0");
    cr_expect_float_eq(result->causes.unexplained_share, 0.4, 0.05);
}

Test(night_causes, without_profiles_the_work_and_the_packages_are_still_known)
{
    const struct gate_result *result = after_good_nights((struct job){ 1, 0, 1, 16, "11.1.0" }, false);
    expect_causes(result, CAUSES_OF_RECORDS, "samples_per_step pillow");
    cr_expect_str_eq(json_text(cJSON_GetArrayItem(result->causes.list, 1), "after"), "11.1.0");
    cr_expect_eq(result->causes.other_changes.count, 0);
}

Test(night_causes, an_improvement_is_told_by_the_time_that_it_saved)
{
    const struct gate_result *result = after_good_nights((struct job){ 1, 2, 0.1, 32, "11.0.0" }, true);
    cr_assert_eq(result->verdict, GATE_IMPROVEMENT);
    cr_expect_float_eq(json_number(gate_top_cause(result), "ms_per_step"), -1.8, 0.1);
}

Test(night_causes, a_pair_overrules_the_runs_profiles_and_clears_the_packages)
{
    after_good_nights((struct job){ 1, 2, 4, 32, "11.1.0" }, true);
    add_pair((struct job){ 1, 1, 4 });
    const struct gate_result *result = judge();
    expect_causes(result, CAUSES_OF_PAIR, "op0");
    cr_assert_eq(result->causes.other_changes.count, 1);
    cr_expect(strstr(result->causes.other_changes.items[0], "pillow"));
}

Test(night_causes, the_top_cause_agrees_with_the_verdict_and_names_a_place_if_it_can)
{
    struct gate_result result = { .verdict = GATE_REGRESSION };
    result.causes.list =
        cJSON_Parse("[{\"kind\": \"operator\", \"phase\": \"forward\", \"ms_per_step\": -9},"
                    " {\"kind\": \"phase\", \"phase\": \"forward\", \"ms_per_step\": 8},"
                    " {\"kind\": \"function\", \"phase\": \"data\", \"ms_per_step\": 7},"
                    " {\"kind\": \"operator\", \"phase\": \"forward\", \"ms_per_step\": 6}]");
    cr_expect_eq(json_number(gate_top_cause(&result), "ms_per_step"), 6);
    cJSON_Delete(result.causes.list);
}

Test(night_causes, pruning_keeps_all_causes_and_the_profiles_of_recent_pairs_and_of_the_last)
{
    struct job slow = { 1, 1, 4, 32, "11.0.0" };
    for (int i = 0; i < 3; i++) {
        after_good_nights(slow, false);
        add_pair(slow);
    }
    const struct {
        double before;
        bool dry_run;
        long pruned;
        size_t left;
    } rounds[] = { { INFINITY, true, 2, 3 },
                   { (GOOD_NIGHTS + 0.5) * DAY, false, 1, 2 },
                   { INFINITY, false, 1, 1 } };
    for (size_t round = 0; round < COUNT_OF(rounds); round++) {
        long pruned;
        MUST(prune_pair_profiles(scratch_path("tree"), rounds[round].before, rounds[round].dry_run, &pruned,
                                 &err));
        cr_expect_eq(pruned, rounds[round].pruned);
        const struct gate_result *result = judge();
        cr_assert_eq(result->pairs.count, 3);
        for (size_t i = 0; i < 3; i++) {
            struct profile_pair profiles;
            MUST(history_load_pair_profiles(history, result->series, &result->pairs.items[i], &profiles,
                                            &err));
            cr_expect_eq(profiles.before != NULL, i + rounds[round].left >= 3);
            cr_expect_eq(cJSON_GetArraySize(result->pairs.items[i].causes), 1);
            profile_pair_free(&profiles);
        }
    }
}
