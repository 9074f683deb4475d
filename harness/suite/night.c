#include "harness/suite/suite.h"

#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"

static bool check_outputs(const struct night_options *night, struct error *err)
{
    for (size_t i = 0; i < night->upload.count; i++)
        if (!upload_check(night->upload.items[i], &night->uploading, NULL, err))
            return false;
    return dashboard_check_options(&night->dashboard, err);
}

/* Written down before the first run, so that a night that dies leaves `missing` behind and not silence. */
static bool note_expected_runs(const struct suite *suite, const struct session *session, struct error *err)
{
    struct strlist names = { 0 };
    for (size_t i = 0; i < suite->benchmark_count; i++)
        for (size_t j = 0; j < suite->benchmarks[i].benchmark.plan.count; j++)
            strlist_add(&names, suite->benchmarks[i].benchmark.plan.runs[j].labels.name);
    bool ok = history_expect(session->history, suite->name, session->mark.id, &names, err);
    strlist_free(&names);
    return ok;
}

/* Prepares the data that a Paddle config expects in its checkout. That is done right before its runs, since
 * two configs may want different data in one folder. A failure only warns: the data may be there all the
 * same. */
static void prepare_checkout_data(const struct suite_benchmark *item)
{
    if (!item->config)
        return;
    const struct plan_options *options = &item->benchmark.options->plan;
    struct planned_dataset *datasets;
    size_t count;
    struct error err;
    bool ok = plan_datasets(item->config, options, &datasets, &count, &err);
    for (size_t i = 0; ok && i < count; i++)
        ok = !datasets[i].folder ||
             prepare_dataset(datasets[i].name, datasets[i].folder, &options->data, &err);
    if (!ok)
        print_warning("%s", err.message);
    planned_datasets_free(datasets, count);
}

static bool builds_alike(const struct suite_benchmark *left, const struct suite_benchmark *right)
{
    const struct strlist *own = &left->entry->old.builds, *other = &right->entry->old.builds;
    bool alike =
        own->count == other->count && text_equal(left->benchmark.plan.folder, right->benchmark.plan.folder);
    for (size_t i = 0; alike && i < own->count; i++)
        alike = text_equal(own->items[i], other->items[i]);
    return alike;
}

/* The latest build of the user's working tree. Benchmarks may build one folder in different ways. */
struct latest_build {
    const struct suite_benchmark *item; /* NULL before the first */
    bool succeeded;
    struct error trouble;
};

/* Builds the benchmark unless that was the latest build. Returns as session_wait does. */
static bool build_for(const struct suite_benchmark *item, struct session *session, struct latest_build *build,
                      struct error *err)
{
    if (build->item && builds_alike(item, build->item))
        return true;
    /* With --parallel, runs that still go on would lose their programs and their cores to the build. */
    if (item->entry->old.builds.count && !session_wait(session, err))
        return false;
    build->item = item;
    build->succeeded = working_tree_build(&item->entry->old, item->benchmark.plan.folder, &build->trouble);
    return true;
}

static bool run_benchmarks(const struct suite *suite, struct session *session, struct error *err)
{
    struct latest_build build = { NULL };
    bool ok = true;
    for (size_t i = 0; ok && i < suite->benchmark_count; i++) {
        struct suite_benchmark *item = &suite->benchmarks[i];
        ok = build_for(item, session, &build, err);
        if (!ok)
            break;
        prepare_checkout_data(item);
        ok = session_run_benchmark(session, &item->benchmark, build.succeeded ? NULL : build.trouble.message,
                                   err);
    }
    return session_wait(session, err) && ok;
}

static bool judge_night(const struct suite *suite, const struct session *session, struct gate_report *report,
                        struct error *err)
{
    struct gate_options options = suite->night.gate;
    options.filter.session = session->mark.id;
    return gate_judge(session->history, &options, report, err);
}

static bool rerun_suspect(const struct suite *suite, struct session *session,
                          const struct gate_result *result, struct latest_build *build, struct error *err)
{
    const struct planned_run *run;
    struct suite_benchmark *item = suite_find_run(suite, result->name, &run);
    if (!item)
        return true;
    if (!build_for(item, session, build, err))
        return false;
    if (!build->succeeded) {
        print_warning("%s is not run again: %s", result->name, build->trouble.message);
        return true;
    }
    prepare_checkout_data(item);
    return session_rerun(session, &item->benchmark, run, result->newest->run_id, err);
}

static bool pair_with_good_commits(const struct suite *suite, const struct session *session,
                                   struct error *err)
{
    if (suite->night.pair_budget == 0)
        return true;
    struct gate_report report;
    bool ok = judge_night(suite, session, &report, err) && pairing_run(suite, session, &report, err);
    gate_report_free(&report);
    return ok && !interrupt_signal();
}

static bool confirm_suspects(const struct suite *suite, struct session *session, struct error *err)
{
    struct gate_report report;
    struct latest_build build = { NULL }; /* the pairs may have built since */
    bool ok = judge_night(suite, session, &report, err);
    for (size_t i = 0; ok && i < report.count; i++)
        ok = !report.results[i].suspect || rerun_suspect(suite, session, &report.results[i], &build, err);
    gate_report_free(&report);
    return session_wait(session, err) && ok;
}

static char *output_path(const struct session *session, const char *given, const char *usual)
{
    return given ? xstrdup(given) : path_join(session->root, usual);
}

static int complain(const struct error *err)
{
    print_error("%s", err->message);
    return EXIT_RUN_FAILED;
}

static int publish_verdicts(const struct suite *suite, const struct session *session)
{
    const struct verdict_outputs *given = &suite->night.verdicts;
    char *markdown = output_path(session, given->markdown, "summary.md");
    char *junit = output_path(session, given->junit, "junit.xml");
    struct gate_report report;
    struct error err;
    bool ok = judge_night(suite, session, &report, &err) &&
              verdicts_publish(&report, &(struct verdict_outputs){ given->json, markdown, junit }, &err) &&
              pairing_note_good_runs(session, &report, &err);
    int code = ok ? gate_exit_code(&report) : complain(&err);
    gate_report_free(&report);
    free(junit);
    free(markdown);
    return code;
}

static int upload(const struct night_options *night, const char *root, const char *report)
{
    struct upload_options options = night->uploading;
    options.report = report;
    int code = EXIT_OK;
    for (size_t i = 0; i < night->upload.count && !interrupt_signal(); i++) {
        struct upload_outcome outcome = { 0 };
        struct error err = { "" };
        int result = upload_pending(root, night->upload.items[i], &options, &outcome, &err);
        if (result == EXIT_BAD_INPUT || result == EXIT_RUN_FAILED)
            result = complain(&err);
        else
            upload_outcome_print(&outcome, stderr);
        code = exit_code_combine(code, result);
        free(outcome.target);
    }
    return code;
}

/* Each step is tried whatever became of the one before: a dashboard that cannot be written must not hold the
 * uploads back. */
static int publish(const struct suite *suite, const struct session *session)
{
    const struct night_options *night = &suite->night;
    int code = publish_verdicts(suite, session);
    char *report = output_path(session, night->report, DASHBOARD_FILE);
    struct error err;
    bool written =
        dashboard_write(session->history, session->root, &night->gate, &night->dashboard, report, &err);
    if (written)
        fprintf(stderr, "dashboard: %s\n", report);
    else
        code = exit_code_combine(code, complain(&err));
    code = exit_code_combine(code, upload(night, session->root, written ? report : NULL));
    free(report);
    return code;
}

int night_run(struct suite *suite, struct error *err)
{
    if (!check_outputs(&suite->night, err))
        return EXIT_BAD_INPUT;
    if (suite->night.session.dry_run) {
        for (size_t i = 0; i < suite->benchmark_count; i++)
            plan_print(&suite->benchmarks[i].benchmark.plan, stdout);
        return EXIT_OK;
    }

    struct session session;
    if (!session_open(&session, &suite->night.session, suite->name, err) ||
        !note_expected_runs(suite, &session, err)) {
        session_close(&session);
        return EXIT_BAD_INPUT;
    }
    session.suite = suite->name;
    bool ran = run_benchmarks(suite, &session, err) &&
               (suite->night.no_confirm ||
                (pair_with_good_commits(suite, &session, err) && confirm_suspects(suite, &session, err)));
    session_print_summary(&session);
    fputc('\n', stderr);
    int code = ran ? EXIT_OK : EXIT_RUN_FAILED;
    if (session.history && !interrupt_signal())
        code = exit_code_combine(code, publish(suite, &session));
    return exit_code_combine(session_close(&session), code);
}
