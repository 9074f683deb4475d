/* benchmark_train upload: sends what a target has not yet received. */
#include <unistd.h>

#include "base/command.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/random.h"
#include "publish/dashboard/dashboard.h"
#include "publish/upload/upload.h"
#include "results/tree.h"

struct settings {
    struct tree_options tree;
    struct upload_options upload;
    bool json;
};

static const struct option_row rows[] = {
    { "report", OPTION_TEXT, offsetof(struct settings, upload.report), "FILE.html",
      "for S3, the report to send (default: a fresh one)" },
    { "json", OPTION_FLAG, offsetof(struct settings, json), NULL, "print the outcome as JSON" },
    { 0 },
};

static void print_json(const struct upload_outcome *outcome)
{
    cJSON *line = cJSON_CreateObject();
    json_set_text(line, "target", outcome->target);
    json_set_number(line, "sent", (double)outcome->sent);
    json_set_number(line, "skipped", (double)outcome->skipped);
    json_set_number(line, "pending", (double)outcome->pending);
    json_set_number(line, "refused", (double)outcome->refused);
    json_set_bool(line, "report_pending", outcome->report_pending);
    json_print_line(line);
    cJSON_Delete(line);
}

static int send_pending(const struct settings *settings, const char *root, const char *url, struct error *err)
{
    struct upload_outcome outcome;
    interrupt_catch();
    int code = upload_pending(root, url, &settings->upload, &outcome, err);
    if (outcome.target && settings->json)
        print_json(&outcome);
    else if (outcome.target)
        upload_outcome_print(&outcome, stdout);
    free(outcome.target);
    return code;
}

/* The report in the tree may be older than the history, and is the user's, so it is neither sent nor
 * replaced. */
static int send_with_fresh_report(struct settings *settings, const char *root, const char *url,
                                  struct error *err)
{
    struct history *history = history_open(root, HISTORY_EXISTING, err);
    if (!history)
        return EXIT_BAD_INPUT;
    char *path = xformat("%s/.upload-%016llx.html", root, (unsigned long long)random_entropy());
    bool written = dashboard_write(history, root, &(struct gate_options){ 0 },
                                   &(struct dashboard_options){ 0 }, path, err);
    history_close(history);
    settings->upload.report = path;
    int code = written ? send_pending(settings, root, url, err) : EXIT_RUN_FAILED;
    settings->upload.report = NULL;
    unlink(path);
    free(path);
    return code;
}

static bool check_arguments(const struct settings *settings, const struct arguments *args, bool *stores_files,
                            struct error *err)
{
    const char *report = settings->upload.report;
    if (args->positional.count != 1 || args->after_dashes.count)
        return fail(err, "expected one URL; see --help");
    if (!upload_check(args->positional.items[0], &settings->upload, stores_files, err))
        return false;
    if (report && !*stores_files)
        return fail(err, "--report is for a target that stores files, which s3 does");
    return !report || (path_exists(report) && !path_is_folder(report)) ||
           fail(err, "--report: there is no file %s", report);
}

static int run(void *given, const struct arguments *args, struct error *err)
{
    struct settings *settings = given;
    bool stores_files;
    if (!check_arguments(settings, args, &stores_files, err))
        return EXIT_BAD_INPUT;
    const char *url = args->positional.items[0];
    char *root = tree_root(&settings->tree);
    int code = stores_files && !settings->upload.report ? send_with_fresh_report(settings, root, url, err)
                                                        : send_pending(settings, root, url, err);
    free(root);
    return code;
}

const struct command upload_command = {
    .name = "upload",
    .summary = "send a target the runs that it has not yet received",
    .usage = {
        .synopsis = "benchmark_train upload URL [OPTIONS]",
        .description =
            "Sends the history's runs to another system. What it has not confirmed stays pending, gives exit "
            "code 4, and goes with the next upload.\n\n"
            "A plain http or https URL gets a POST of each record as JSON. A scheme names another target: "
            "pushgateway://, influxdb://, mlflow:// (for TLS, influxdb+https:// and so on) or s3://.\n\n"
            "Credentials are read from variables that end in _USERNAME and _PASSWORD, or _TOKEN, and start with "
            "BENCHMARK_UPLOAD, PUSHGATEWAY, INFLUX or MLFLOW_TRACKING; S3 reads the usual AWS_ ones.",
        .example = "benchmark_train upload https://perf.example.com/api/runs\n"
                   "benchmark_train upload pushgateway://localhost:9091\n"
                   "benchmark_train upload influxdb://localhost:8086/benchmarks\n"
                   "benchmark_train upload 'mlflow://localhost:5000?experiment=nightly'\n"
                   "benchmark_train upload s3://my-bucket/nightly",
        .groups = (const struct option_group[]){
            { "Target", upload_target_rows, offsetof(struct settings, upload) },
            { NULL, upload_option_rows, offsetof(struct settings, upload) },
            { "Output", rows, 0 },
            { "History", tree_option_rows, offsetof(struct settings, tree) },
            { "Network", http_option_rows, offsetof(struct settings, upload.http) },
            { 0 },
        },
    },
    .settings_size = sizeof(struct settings),
    .run = run,
};
