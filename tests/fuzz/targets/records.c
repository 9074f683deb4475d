/* Records from elsewhere, through the import into everything that reads a history, and through `compare`. */
#include <unistd.h>

#include "base/command.h"
#include "publish/dashboard/dashboard.h"
#include "publish/export.h"
#include "publish/verdicts.h"
#include "results/history/import.h"
#include "tests/fuzz/fuzz.h"

/* Returns how many runs were new. */
static size_t import_text(struct history *history, const void *text, size_t size, bool skip_bad)
{
    struct error err = { "" };
    struct strlist paths = { 0 };
    strlist_add(&paths, as_file("runs.jsonl", text, size));
    struct import_outcome outcome;
    struct import_options options = { .skip_bad = skip_bad };
    bool ok = accepted(history_import(history, &paths, &options, &outcome, &err), &err);
    strlist_free(&outcome.warnings);
    strlist_free(&paths);
    return ok ? outcome.added : 0;
}

static void check_export(struct history *history, enum export_format format)
{
    struct error err;
    struct buf text = { 0 };
    struct series_filter all = { 0 };
    require_no(export_history(history, &all, format, &text, NULL, &err) ? NULL : err.message);
    if (format == EXPORT_JSONL)
        require_no(import_text(history, text.data, text.length, false) ? "an export has new runs" : NULL);
    buf_free(&text);
}

static void check_verdicts(struct history *history)
{
    struct error err;
    struct gate_options gate = { 0 };
    struct gate_report report = { 0 };
    struct verdict_outputs outputs = { .markdown = "summary.md", .junit = "junit.xml" };
    bool ok = gate_judge(history, &gate, &report, &err) && verdicts_publish(&report, &outputs, &err) &&
              verdicts_publish(&report, &(struct verdict_outputs){ .json = true }, &err) &&
              dashboard_write(history, ".", &gate, &(struct dashboard_options){ 0 }, "page.html", &err);
    require_no(ok ? NULL : err.message);
    gate_report_free(&report);
}

static void check_comparison(const uint8_t *data, size_t size)
{
    char *argv[] = { "benchmark_train", "compare", (char *)as_file("compared.jsonl", data, size), NULL };
    program_main(&this_program, 3, argv);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    unlink(HISTORY_FILE);
    struct history *history = history_open(".", HISTORY_CREATE, &err);
    require_no(history ? NULL : err.message);
    if (import_text(history, data, size, size % 4)) {
        require_no(import_text(history, data, size, true) ? "a second import brings runs twice" : NULL);
        check_export(history, size % 2 ? EXPORT_JSONL : size / 2 % (EXPORT_GITHUB_MEMORY + 1));
        if (size % 7 == 0) /* the slow checks take turns */
            check_verdicts(history);
    }
    history_close(history);
    if (size % 7 == 1)
        check_comparison(data, size);
    return 0;
}
