/* benchmark_train compare: records and logs in one table. */
#include "base/command.h"
#include "base/text.h"
#include "parsers/format_set.h"
#include "publish/compare/comparison.h"

struct compare_settings {
    const char *baseline;
    bool layers;
    bool json, markdown, csv;
    struct format_options log;
};

static const struct option_row compare_rows[] = {
    { "baseline", OPTION_TEXT, offsetof(struct compare_settings, baseline), "RUN",
      "a name, a part of one, a file or a position from 1 (default: the first). If several names have that "
      "part, "
      "each run is measured against the one that differs from it in that part alone" },
    { "layers", OPTION_FLAG, offsetof(struct compare_settings, layers), NULL,
      "list every layer, not only the slowest; with --csv, the layers instead of the runs" },
    { "json", OPTION_FLAG, offsetof(struct compare_settings, json), NULL, "print JSON Lines, a line a run" },
    { "markdown", OPTION_FLAG, offsetof(struct compare_settings, markdown), NULL, "print Markdown" },
    { "csv", OPTION_FLAG, offsetof(struct compare_settings, csv), NULL, "print CSV" },
    { NULL },
};

static bool check_usage(const struct compare_settings *settings, const struct strlist *paths,
                        struct error *err)
{
    static const char *const output_forms[] = { "json", "markdown", "csv", NULL };
    if (!paths->count)
        return fail(err, "name the records or logs to compare; --help has examples");
    if (settings->json + settings->markdown + settings->csv > 1)
        return fail(err, "choose one of --json, --markdown and --csv");
    if (settings->log.format && text_index(settings->log.format, output_forms) >= 0)
        return fail(err, "--format names the format of the logs; did you mean --%s?", settings->log.format);
    return true;
}

static bool read_entries(const struct format_options *log, const struct strlist *paths,
                         struct entry_list *entries, struct error *err)
{
    struct format_set *formats = format_set_load(log, err);
    if (!formats)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = entries_add(entries, paths->items[i], formats, err);
    format_set_free(formats);
    if (ok)
        entries_label(entries);
    return ok;
}

static int print_comparison(const struct compare_settings *settings, const cJSON *comparison,
                            struct error *err)
{
    int code = EXIT_OK;
    bool has_layers = false;
    for (const cJSON *row = comparison->child; row; row = row->next) {
        has_layers = has_layers || json_get(row, "layers")->child;
        if (!json_get(row, "speed"))
            code = EXIT_RUN_FAILED;
        if (settings->json)
            json_print_line(row);
    }
    if (!settings->json)
        comparison_print(comparison,
                         settings->csv        ? FORM_CSV
                         : settings->markdown ? FORM_MARKDOWN
                                              : FORM_TEXT,
                         settings->layers, stdout);
    if (settings->layers && !has_layers) {
        error_set(err, "none of these runs has times by layer");
        code = EXIT_RUN_FAILED;
    }
    return code;
}

static int run_compare(void *parsed, const struct arguments *args, struct error *err)
{
    const struct compare_settings *settings = parsed;
    struct strlist paths = { 0 };
    strlist_extend(&paths, &args->positional);
    strlist_extend(&paths, &args->after_dashes);

    struct entry_list entries = { 0 };
    bool ok = check_usage(settings, &paths, err) && read_entries(&settings->log, &paths, &entries, err);
    cJSON *comparison = ok ? comparison_make(&entries, settings->baseline, err) : NULL;
    int code = comparison ? print_comparison(settings, comparison, err) : EXIT_BAD_INPUT;
    cJSON_Delete(comparison);
    entries_free(&entries);
    strlist_free(&paths);
    return code;
}

static const struct option_group groups[] = {
    { "Options", compare_rows, 0 },
    { "Logs", format_option_rows, offsetof(struct compare_settings, log) },
    { NULL },
};

const struct command compare_command = {
    .name = "compare",
    .summary = "put records and logs side by side in one table",
    .usage = {
        .synopsis = "benchmark_train compare [OPTIONS] RECORD_OR_LOG...",
        .description = "One table of speed with its interval, speed-up, forward and backward time, loss, accuracy and "
                       "scaling efficiency, then the slowest layers. An input is a log, a file of records, a folder "
                       "of them, an output tree, or - for standard input. Unlike units are never divided.\n"
                       "Exits with 1 if a run failed or has no speed.",
        .example = "benchmark_train compare before.log after.log\n"
                   "benchmark_train compare --baseline cpu machine*-cpu.log machine*-gpu.log\n"
                   "benchmark_train compare --markdown benchmark_log",
        .groups = groups,
    },
    .settings_size = sizeof(struct compare_settings),
    .run = run_compare,
};
