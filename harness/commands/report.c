/* benchmark_train report: the dashboard. */
#include <malloc.h>

#include "base/command.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "publish/dashboard/dashboard.h"
#include "results/tree.h"

struct report_settings {
    const char *output;
    bool json;
    struct tree_options tree;
    struct dashboard_options page;
    struct gate_options gate;
};

static const struct option_row output_rows[] = {
    { "output", OPTION_OUTPUT, offsetof(struct report_settings, output), "FILE.html",
      "where the page goes; - is standard output (default: " DASHBOARD_FILE " in the tree)" },
    { "json", OPTION_FLAG, offsetof(struct report_settings, json), NULL, "print the page's path as JSON" },
    { NULL },
};

static void print_path(const char *path, bool as_json)
{
    cJSON *answer = cJSON_CreateObject();
    json_set_text(answer, "path", path);
    if (as_json)
        json_print_line(answer);
    else
        puts(path);
    cJSON_Delete(answer);
}

static const struct option_group groups[] = {
    { "Options", output_rows, 0 },
    { NULL, tree_option_rows, offsetof(struct report_settings, tree) },
    { NULL, dashboard_option_rows, offsetof(struct report_settings, page) },
    { "Series", series_filter_rows, offsetof(struct report_settings, gate.filter) },
    { "Thresholds", gate_threshold_rows, offsetof(struct report_settings, gate) },
    { NULL },
};

static int run_report(void *parsed, const struct arguments *args, struct error *err)
{
    struct report_settings *settings = parsed;
    struct series_filter *filter = &settings->gate.filter;
    strlist_extend(&filter->names, &args->positional);
    strlist_extend(&filter->names, &args->after_dashes);

    /* Each profile is read as thousands of small JSON nodes. Without its "fast bins", glibc merges them as
     * they are freed, and the next profile is not scattered over the heap. */
    mallopt(M_MXFAST, 0);
    char *root = tree_root(&settings->tree);
    bool piped = text_equal(settings->output, "-") || text_equal(settings->output, "/dev/stdout");
    char *path = piped              ? xstrdup("/dev/stdout")
                 : settings->output ? path_absolute(settings->output)
                                    : path_join(root, DASHBOARD_FILE);
    struct history *history = history_open(root, HISTORY_EXISTING, err);
    bool ok = history && tree_check_outputs(root, groups, settings, NULL, err) &&
              series_filter_complete(history, filter, err) && series_filter_check(history, filter, err) &&
              dashboard_write(history, root, &settings->gate, &settings->page, path, err);
    if (ok && !piped)
        print_path(path, settings->json);
    history_close(history);
    free(path);
    free(root);
    return ok ? EXIT_OK : EXIT_BAD_INPUT;
}

const struct command report_command = {
    .name = "report",
    .summary = "write the dashboard as one HTML file",
    .usage = {
        .synopsis = "benchmark_train report [--output FILE.html] [OPTIONS] [NAME...]",
        .description = "Writes the history as one page that opens offline and can be published as it is: what broke, "
                       "each series with its change points, each run, and scaling across cards. Prints the page's path. A NAME may be a shell pattern.\n"
                       "The verdicts are those of 'check', but they do not affect the exit code.",
        .example = "benchmark_train report\n"
                   "benchmark_train report --output public/index.html --title 'Nightly training'",
        .groups = groups,
    },
    .settings_size = sizeof(struct report_settings),
    .run = run_report,
};
