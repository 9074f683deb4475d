/* benchmark_train check: the regression gate. */
#include <stdlib.h>

#include "base/command.h"
#include "publish/verdicts.h"
#include "results/tree.h"

struct check_settings {
    struct tree_options tree;
    struct gate_options gate;
    struct verdict_outputs outputs;
};

static const struct option_row base_rows[] = {
    { "base", OPTION_TEXT, offsetof(struct gate_options, base_branch), "BRANCH",
      "judge the other branches against this one, as a pull request is judged against its base" },
    { NULL },
};

static const struct option_group groups[] = {
    { "Options", tree_option_rows, offsetof(struct check_settings, tree) },
    { "Series", series_filter_rows, offsetof(struct check_settings, gate.filter) },
    { "Baseline", base_rows, offsetof(struct check_settings, gate) },
    { "Thresholds", gate_threshold_rows, offsetof(struct check_settings, gate) },
    { "Output", verdict_output_rows, offsetof(struct check_settings, outputs) },
    { NULL },
};

static int run_check(void *parsed, const struct arguments *args, struct error *err)
{
    struct check_settings *settings = parsed;
    struct series_filter *filter = &settings->gate.filter;
    strlist_extend(&filter->names, &args->positional);
    strlist_extend(&filter->names, &args->after_dashes);

    char *root = tree_root(&settings->tree);
    struct history *history = history_open(root, HISTORY_EXISTING, err);
    struct gate_report report = { 0 };
    bool ok = history && tree_check_outputs(root, groups, settings, NULL, err) &&
              series_filter_complete(history, filter, err) &&
              series_filter_check_names(history, filter, err) &&
              gate_judge(history, &settings->gate, &report, err) &&
              (report.count || series_filter_fail(history, filter, err)) &&
              verdicts_publish(&report, &settings->outputs, err);
    int code = ok ? gate_exit_code(&report) : EXIT_BAD_INPUT;
    gate_report_free(&report);
    history_close(history);
    free(root);
    return code;
}

const struct command check_command = {
    .name = "check",
    .summary = "judge the newest run of each series against its history",
    .usage = {
        .synopsis = "benchmark_train check [OPTIONS] [NAME...]",
        .description = "Judges the newest run of each series against that series' own noise: its speed, memory, "
                       "loss, start-up, CPU time, time to a target and length. Where a drop of 5% could have gone "
                       "unseen, the verdict is inconclusive. A regression is reported until it is fixed, or "
                       "accepted with 'history accept'. A NAME may be a shell pattern.\n"
                       "Exits with 1 if a newest run failed or a suite's benchmark is missing, else with 3 for a "
                       "regression.",
        .example = "benchmark_train check\n"
                   "benchmark_train check '*ResNet50*' --markdown summary.md --junit report.xml",
        .groups = groups,
    },
    .settings_size = sizeof(struct check_settings),
    .run = run_check,
};
