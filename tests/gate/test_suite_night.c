/* What only a suite or a real run can bring about: expectations, and the loss step by step. */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "results/gate/gate.h"
#include "results/record.h"
#include "tests/gate/history_fixture.h"

TestSuite(night, .init = open_history, .fini = close_history);

/* The loss falls as scale / step. */
static void add(const char *name, int day, const char *session, int step_count, double scale)
{
    struct step_series steps = { 0 };
    for (int step = 10; step <= step_count; step += 10)
        step_series_add(&steps, step, 5, scale / step);
    cJSON *record = record_new();
    json_set_text(record, "name", name);
    json_set_text(record, "started_at", clock_format_iso(86400.0 * day).text);
    json_set_text(record, "session", session);
    json_set_number(record, "ips", 5);
    json_set_number(record, "last_step", step_count);
    json_set_number(record, "last_loss", scale / step_count);
    MUST(history_add(history, record, &steps, &err));
    cJSON_Delete(record);
    step_series_free(&steps);
}

static void judge(const char *session)
{
    gate_report_free(&report);
    MUST(gate_judge(history, &(struct gate_options){ .filter.session = session }, &report, &err));
}

Test(night, runs_of_different_lengths_compare_their_loss_at_a_shared_step)
{
    for (int day = 0; day < 10; day++)
        add("net", day, NULL, 300 + 50 * day, 1000);
    add("net", 10, NULL, 140, 1000);
    judge(NULL);
    cr_expect_eq(report.results->findings[METRIC_LOSS].verdict, GATE_UNCHANGED);

    add("net", 11, NULL, 2000, 1300);
    judge(NULL);
    cr_expect_eq(report.results->verdict, GATE_REGRESSION);
    cr_expect_eq(report.results->loss_step, 260);
    cr_expect_float_eq(report.results->findings[METRIC_LOSS].change_percent, 30, 1e-6);
}

Test(night, a_benchmark_that_did_not_run_is_missing_until_that_is_accepted)
{
    struct gate_options options = { 0 };
    strlist_split(&options.filter.names, "never,ran,stopped", ',');
    add("stopped", 1, "before", 10, 1);
    add("of another suite", 1, "other", 10, 1);
    MUST(history_expect(history, "nightly", "tonight", &options.filter.names, &err));
    add("ran", 2, "tonight", 10, 1);

    judge("tonight");
    cr_assert_eq(report.count, 3);
    cr_expect(report.totals[GATE_MISSING] == 2 && gate_exit_code(&report) == 1);
    cr_expect(!report.results[0].series && report.results[1].series);
    judge(NULL);
    cr_expect(report.count == 4 && report.totals[GATE_MISSING] == 2);

    struct strlist done = { 0 };
    MUST(decision_apply(history, &options, &(struct decision){ MARK_ACCEPTED, "dropped" }, &done, &err));
    judge(NULL);
    cr_expect(report.count == 3 && gate_exit_code(&report) == 0);
    strlist_free(&done);
    strlist_free(&options.filter.names);
}
