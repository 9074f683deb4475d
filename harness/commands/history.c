/* benchmark_train history: the stored runs. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/command.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "publish/export.h"
#include "publish/history_view.h"
#include "results/gate/gate.h"
#include "results/history/import.h"
#include "results/history/prune.h"
#include "results/record.h"
#include "results/summary.h"
#include "results/tree.h"

enum { SHOWN_WARNINGS = 20 };

struct history_settings {
    struct tree_options tree;
    struct gate_options gate;
    bool json, skip_bad, undo, dry_run, steps;
    long last;
    int format; /* an enum export_format, or -1 */
    const char *output, *reason;
    double older_than;
};

/* What an action works with. */
struct request {
    struct history_settings *settings;
    struct series_filter *filter;
    struct strlist words; /* after the action's name */
    char *root;
    struct history *history;
};

static bool run_list(struct request *request, struct error *err)
{
    return series_filter_check(request->history, request->filter, err) &&
           history_view_series(request->history, request->filter, request->settings->json, err);
}

static bool run_export(struct request *request, struct error *err)
{
    const char *output = text_equal(request->settings->output, "-") ? NULL : request->settings->output;
    int format = request->settings->format;
    if (request->settings->steps && (request->settings->json || (format >= 0 && format != EXPORT_CSV)))
        return fail(err, "--steps writes CSV, and no other format");
    if (request->settings->steps)
        format = EXPORT_STEPS;
    if (format < 0)
        format = output && text_ends_with(output, ".csv") ? EXPORT_CSV : EXPORT_JSONL;
    struct buf text = { 0 };
    bool ok = series_filter_check(request->history, request->filter, err) &&
              export_history(request->history, request->filter, format, &text, output ? NULL : stdout, err) &&
              (!output || output_write(output, &text, err));
    buf_free(&text);
    return ok;
}

static bool show_run(struct request *request, long key, struct error *err)
{
    cJSON *record = history_load_record(request->history, key, err);
    if (!record)
        return false;
    char *log = tree_find_log(request->root, record, TREE_TRAIN_LOG);
    if (request->settings->json)
        record_print(record);
    else
        summary_print(stdout, record, log);
    free(log);
    cJSON_Delete(record);
    return true;
}

static bool show_series(struct request *request, struct error *err)
{
    /* All the names are judged, so that each has the verdict that a plain `check` gives it. */
    struct gate_options all_names = request->settings->gate;
    all_names.filter.names = (struct strlist){ 0 };
    struct gate_report report;
    bool ok = gate_judge(request->history, &all_names, &report, err);
    for (size_t i = 0, shown = 0; ok && i < report.count; i++) {
        if (report.results[i].series && series_filter_takes_name(request->filter, report.results[i].name)) {
            fputs(shown++ ? "\n" : "", stdout);
            history_view_runs(&report.results[i], (size_t)request->settings->last);
        }
    }
    gate_report_free(&report);
    return ok;
}

/* Shows the run if no series has this name, and otherwise adds it to `names`. */
static bool show_run_or_keep(struct request *request, char **word, struct strlist *names, struct error *err)
{
    struct series_filter one = *request->filter;
    one.names = (struct strlist){ word, 1 };
    struct series_list list;
    bool ok = history_list_series(request->history, &one, &list, err);
    bool is_name = list.count > 0;
    series_list_free(&list);
    if (is_name)
        strlist_add(names, *word);
    if (!ok || is_name)
        return ok;
    long key = 0;
    if (!history_find_run(request->history, *word, &key, err))
        return key ? false : series_filter_fail(request->history, &one, err);
    return show_run(request, key, err);
}

static bool run_show(struct request *request, struct error *err)
{
    struct strlist *words = &request->filter->names, names = { 0 };
    bool ok = true;
    for (size_t i = 0; ok && i < words->count; i++)
        ok = show_run_or_keep(request, &words->items[i], &names, err);
    strlist_free(words);
    *words = names;
    return ok && (!names.count || (request->settings->json ? run_export : show_series)(request, err));
}

/* Imported runs that name no hardware, or only part of it, start a series of their own. The user probably
 * meant them to join an existing one, so this says how. */
static bool advise_on_device(struct request *request, const struct import_outcome *outcome, struct error *err)
{
    const char *device = request->filter->hardware;
    struct series_list list;
    struct strlist others = { 0 };
    bool ok = history_list_series(request->history, NULL, &list, err);
    for (size_t i = 0; i < list.count; i++) {
        const char *hardware = list.items[i].hardware;
        if (*hardware && !text_equal(hardware, device) && !strlist_contains(&others, hardware) &&
            (device ? strcasestr(hardware, device) != NULL : outcome->without_device > 0))
            strlist_add(&others, hardware);
    }
    char *names = strlist_join(&others, "', '");
    if (others.count && outcome->added)
        print_warning("the imported runs are not in the series of '%s'; to join those, import them with "
                      "--device and that whole name",
                      names);
    free(names);
    strlist_free(&others);
    series_list_free(&list);
    return ok;
}

static bool run_import(struct request *request, struct error *err)
{
    const struct series_filter *filter = request->filter;
    if (filter->names.count > 1)
        return fail(err, "import takes one --name");
    struct import_options options = { filter->names.count ? filter->names.items[0] : NULL, filter->hardware,
                                      filter->branch, request->settings->skip_bad };
    struct import_outcome outcome;
    bool ok = history_import(request->history, &request->words, &options, &outcome, err);
    for (size_t i = 0; ok && i < outcome.warnings.count && i < SHOWN_WARNINGS; i++)
        print_warning("%s", outcome.warnings.items[i]);
    if (ok && outcome.warnings.count > SHOWN_WARNINGS)
        print_warning("and %zu more like these", outcome.warnings.count - SHOWN_WARNINGS);
    if (ok && request->settings->json)
        printf("{\"imported\": %zu, \"already_stored\": %zu, \"moved\": %zu, \"warnings\": %zu}\n",
               outcome.added, outcome.known, outcome.moved, outcome.warnings.count);
    else if (ok && outcome.moved)
        printf("runs imported: %zu, already stored: %zu, moved to this device: %zu\n", outcome.added,
               outcome.known, outcome.moved);
    else if (ok)
        printf("runs imported: %zu, already stored: %zu\n", outcome.added, outcome.known);
    strlist_free(&outcome.warnings);
    return ok && advise_on_device(request, &outcome, err);
}

static bool decide(struct request *request, enum run_mark mark, struct error *err)
{
    const struct history_settings *settings = request->settings;
    if (!settings->undo && !(settings->reason && *settings->reason))
        return fail(err, "say why with --reason TEXT: it is kept for whoever reads the history later");
    struct decision decision = { mark, settings->undo ? NULL : settings->reason };
    struct strlist done = { 0 };
    bool ok = decision_apply(request->history, &settings->gate, &decision, &done, err);
    for (size_t i = 0; ok && i < done.count; i++) {
        struct buf line = { 0 };
        buf_add_text(&line, settings->json ? "{\"done\": " : "");
        (settings->json ? json_write_string : terminal_add_printable)(&line, done.items[i]);
        printf("%s%s\n", line.data, settings->json ? "}" : "");
        buf_free(&line);
    }
    strlist_free(&done);
    return ok;
}

static bool run_accept(struct request *request, struct error *err)
{
    return decide(request, MARK_ACCEPTED, err);
}

static bool run_ignore(struct request *request, struct error *err)
{
    return decide(request, MARK_IGNORED, err);
}

static bool run_prune(struct request *request, struct error *err)
{
    const struct history_settings *settings = request->settings;
    if (isnan(settings->older_than) || request->words.count)
        return fail(err, "prune takes an age and no names, such as --older-than 30d");
    struct prune_outcome outcome;
    double before = clock_wall() - settings->older_than;
    long pairs;
    if (!prune_logs(request->root, before, settings->dry_run, &outcome, err) ||
        !prune_pair_profiles(request->root, before, settings->dry_run, &pairs, err))
        return false;
    const char *deleted = settings->dry_run ? "that would be deleted" : "deleted";
    if (settings->json)
        printf("{\"logs\": %zu, \"bytes\": %.0f, \"profiles\": %ld}\n", outcome.files, outcome.bytes,
               2 * pairs);
    else
        printf("logs %s: %zu (%s)\n", deleted, outcome.files, bytes_text(outcome.bytes).text);
    if (!settings->json && pairs)
        printf("profiles of paired nights %s: %ld\n", deleted, 2 * pairs);
    return true;
}

static bool run_copy(struct request *request, struct error *err)
{
    return request->words.count == 1 ? history_copy_masked(request->root, request->words.items[0], err)
                                     : fail(err, "history copy takes one folder");
}

enum action_kind {
    ON_SERIES, /* its words are names */
    ON_PATHS,  /* it may start a history */
    ON_TREE,   /* it needs no history */
};

static const struct action {
    const char *name;
    bool (*run)(struct request *request, struct error *err);
    enum action_kind kind;
    const char *needs;   /* what its words are, if it must have some */
    const char *options; /* besides --log-dir and --json */
} actions[] = {
    { "list", run_list, ON_SERIES, NULL, "--name --branch --device" },
    { "show", run_show, ON_SERIES, "a benchmark's name or a run id", "--name --branch --device --last" },
    { "import", run_import, ON_PATHS, "a tree, an index/ folder or a file of records",
      "--name --branch --device --skip-bad" },
    { "export", run_export, ON_SERIES, NULL, "--name --branch --device --format --output --steps" },
    { "accept", run_accept, ON_SERIES, "a benchmark's name or a run id",
      "--name --branch --device --reason --undo" },
    { "ignore", run_ignore, ON_SERIES, "a run id or a benchmark's name",
      "--name --branch --device --reason --undo" },
    { "prune", run_prune, ON_TREE, NULL, "--older-than --dry-run" },
    { "copy", run_copy, ON_TREE, "a folder", "" },
};

/* An option that is silently dropped misleads: think of `ignore --dry-run`. */
static bool check_options(const struct action *action, const struct strlist *given, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < given->count; i++) {
        char *flag = xformat("--%.*s", (int)strcspn(given->items[i], "="), given->items[i]);
        ok = strstr("--log-dir --json", flag) || strstr(action->options, flag) ||
             fail(err, "history %s does not take %s", action->name, flag);
        free(flag);
    }
    return ok;
}

static const struct action *find_action(const char *name, struct error *err)
{
    const char *names[COUNT_OF(actions) + 1] = { NULL };
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        names[i] = actions[i].name;
    int found = text_index(name, names);
    if (found < 0)
        error_set(err, "history has no action '%s'; %s", name, text_hint(name, names).text);
    return found < 0 ? NULL : &actions[found];
}

static bool perform(const struct action *action, struct request *request, struct error *err)
{
    if (action->kind == ON_SERIES)
        strlist_extend(&request->filter->names, &request->words);
    if (action->needs && !(action->kind == ON_SERIES ? request->filter->names.count : request->words.count))
        return fail(err, "history %s needs %s", action->name, action->needs);
    if (action->kind == ON_TREE)
        return action->run(request, err);
    request->history =
        history_open(request->root, action->kind == ON_PATHS ? HISTORY_CREATE : HISTORY_EXISTING, err);
    return request->history &&
           (action->kind == ON_PATHS || series_filter_complete(request->history, request->filter, err)) &&
           action->run(request, err);
}

#define AT(member) offsetof(struct history_settings, member)

static const struct option_row action_rows[] = {
    { "json", OPTION_FLAG, AT(json), NULL, "print JSON Lines" },
    { "last", OPTION_LONG, AT(last), "N", "show: only the last N runs in the table", 1 },
    { "skip-bad", OPTION_FLAG, AT(skip_bad), NULL,
      "import: warn of a record that cannot be used, and go on" },
    { "format", OPTION_CHOICE, AT(format), NULL, "export: the format (default: jsonl, or csv for a FILE.csv)",
      .choices = export_format_names },
    { "steps", OPTION_FLAG, AT(steps), NULL, "export: each run's speed and loss step by step, as CSV" },
    { "output", OPTION_OUTPUT, AT(output), "FILE", "export: write here instead of to standard output" },
    { "reason", OPTION_TEXT, AT(reason), "TEXT", "accept, ignore: why; it is stored with the run" },
    { "undo", OPTION_FLAG, AT(undo), NULL, "accept, ignore: take the decision back" },
    { "older-than", OPTION_SECONDS, AT(older_than), "AGE",
      "prune: the age of the logs to delete, such as 30d" },
    { "dry-run", OPTION_FLAG, AT(dry_run), NULL, "prune: only count them" },
    { NULL },
};

static const struct option_group groups[] = {
    { "Options", tree_option_rows, AT(tree) },
    { "Series (import gives these to the records instead)", series_filter_rows, AT(gate.filter) },
    { "Actions", action_rows, 0 },
    { NULL },
};

static int run_history(void *parsed, const struct arguments *args, struct error *err)
{
    struct history_settings *settings = parsed;
    const struct action *action =
        find_action(args->positional.count ? args->positional.items[0] : "list", err);
    if (!action || !check_options(action, &args->options, err))
        return EXIT_BAD_INPUT;

    struct request request = { settings, &settings->gate.filter, .root = tree_root(&settings->tree) };
    for (size_t i = 1; i < args->positional.count; i++)
        strlist_add(&request.words, args->positional.items[i]);
    strlist_extend(&request.words, &args->after_dashes);
    bool ok = tree_check_outputs(request.root, groups, settings, NULL, err) && perform(action, &request, err);
    history_close(request.history);
    strlist_free(&request.words);
    free(request.root);
    return ok ? EXIT_OK : EXIT_BAD_INPUT;
}

const struct command history_command = {
    .name = "history",
    .summary = "list, show, import, export, accept or ignore the stored runs",
    .usage = {
        .synopsis = "benchmark_train history list [NAME...]\n"
                    "benchmark_train history show NAME|RUN_ID\n"
                    "benchmark_train history import PATH... [--device NAME]\n"
                    "benchmark_train history export [NAME...] [--format FORMAT | --steps] [--output FILE]\n"
                    "benchmark_train history accept NAME|RUN_ID... --reason TEXT\n"
                    "benchmark_train history ignore RUN_ID|NAME... --reason TEXT\n"
                    "benchmark_train history prune --older-than AGE\n"
"benchmark_train history copy FOLDER",
        .description = "Every run of a tree is in its history.sqlite. A series is one benchmark name on one kind of "
                       "hardware and one branch. A NAME may be a shell pattern, and the start of a RUN_ID will do.\n"
                       "import takes other trees, TIPC's index/ folders and JSON Lines of records (- is standard "
                       "input), and stores nothing twice. accept makes the newest level the norm. ignore hides a "
                       "run from the gate. prune deletes old logs from archive/ and keeps their runs. "
"copy writes the history and the logs to FOLDER with their secrets masked, for publishing.",
        .example = "benchmark_train history show '*MobileNetV2*' --last 14\n"
                   "benchmark_train history import old_nights/*/index --device 'NVIDIA A100-SXM4-40GB'\n"
                   "benchmark_train history accept '*ResNet50*' --reason 'the new loader checks every image'",
        .groups = groups,
    },
    .settings_size = sizeof(struct history_settings),
    .defaults = &(struct history_settings){ .format = -1, .older_than = NAN },
    .run = run_history,
};
