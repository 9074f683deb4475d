/* The gate's report for people and for CI systems. */
#include "publish/verdicts.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/output.h"
#include "base/text.h"
#include "base/utf8.h"
#include "publish/escape.h"
#include "publish/table.h"
#include "results/summary.h"

enum {
    SHOWN_CAUSES = 5,
    SHOWN_DIFFERENCES = 6,
    SHOWN_LINE_BYTES = 300,
    MARKDOWN_LIMIT = 60000, /* GitHub refuses a comment of more than 65,536 characters */
};

const struct option_row verdict_output_rows[] = {
    { "json", OPTION_FLAG, offsetof(struct verdict_outputs, json), NULL,
      "print a line of JSON for each series" },
    { "markdown", OPTION_OUTPUT, offsetof(struct verdict_outputs, markdown), "FILE",
      "write a summary for a pull request or a job" },
    { "junit", OPTION_OUTPUT, offsetof(struct verdict_outputs, junit), "FILE", "write JUnit XML" },
    { NULL },
};

char *verdict_title(const struct gate_result *result)
{
    const struct series *series = result->series;
    struct buf title = { 0 };
    buf_add_text(&title, result->name);
    if (series && *series->hardware)
        buf_printf(&title, " on %s", series->hardware);
    if (series && *series->base_branch)
        buf_printf(&title, " (%s into %s)", series->branch, series->base_branch);
    else if (series && *series->branch)
        buf_printf(&title, " (%s)", series->branch);
    return buf_take(&title);
}

static bool is_alarm(const struct gate_result *result)
{
    return !result->retired && result->verdict <= GATE_REGRESSION;
}

static bool needs_words(const struct gate_result *result)
{
    return !result->retired &&
           (result->verdict <= GATE_IMPROVEMENT || result->decided_by_code ||
            gate_may_have_regressed(result) || result->findings[METRIC_SPEED].doubt > DOUBT_NOISE ||
            !result->newest || result->notes.count);
}

/* The words after a verdict that is not about tonight's run, or that hides a doubt. */
static const char *qualifier(const struct gate_result *result)
{
    if (result->retired)
        return " (retired)";
    if (result->stale)
        return " (stopped)";
    if (result->passed_over && result->verdict != GATE_MISSING)
        return result->newest ? " (earlier run)" : " (altered)";
    return gate_may_have_regressed(result) ? " (may be worse)" : "";
}

static void add_row(struct table *table, const struct gate_result *result)
{
    const struct finding *speed = &result->findings[METRIC_SPEED];
    table_text(table, result->name);
    if (result->verdict == GATE_REGRESSION && result->onset.metric != METRIC_SPEED)
        table_printf(table, "regression (%s)", gate_metric_name(result->onset.metric));
    else if (result->blame)
        table_printf(table, "%s (%s)", gate_verdict_name(result->verdict), blame_names[result->blame]);
    else
        table_printf(table, "%s%s", gate_verdict_name(result->verdict), qualifier(result));
    table_style(table, is_alarm(result)                       ? STYLE_RED
                       : result->verdict == GATE_IMPROVEMENT  ? STYLE_GREEN
                       : result->verdict == GATE_INCONCLUSIVE ? STYLE_YELLOW
                                                              : STYLE_PLAIN);
    table_number(table, speed->change_percent, "%+.1f%%", speed->change_percent);
    table_number(table, result->paired ? result->paired->change : NAN, "%+.1f%%",
                 result->paired ? 100 * result->paired->change : NAN);
    table_figure(table, speed->value);
    table_figure(table, speed->baseline);
    table_unit(table, &result->terms);
    table_number(table, speed->noise_percent, "%.1f%%", speed->noise_percent);
    table_number(table, speed->detectable_percent, "%.1f%%", speed->detectable_percent);
    table_printf(table, "%zu", result->series ? result->series->run_count : 0);
    table_text(table, result->series ? known_text(result->series->hardware) : NULL);
    table_text(table, result->series ? known_text(result->series->branch) : NULL);
}

static struct table table_of(const struct gate_result *results, size_t count)
{
    struct table table = { 0 };
    table_column(&table, "name", ALIGN_LEFT);
    table_column(&table, "verdict", ALIGN_LEFT);
    table_column(&table, "change", ALIGN_RIGHT);
    table_optional_column(&table, "paired", ALIGN_RIGHT);
    table_column(&table, "newest", ALIGN_RIGHT);
    table_column(&table, "norm", ALIGN_RIGHT);
    table_optional_column(&table, "unit", ALIGN_LEFT);
    table_column(&table, "noise", ALIGN_RIGHT);
    table_optional_column(&table, "detectable", ALIGN_RIGHT);
    table_column(&table, "runs", ALIGN_RIGHT);
    table_optional_column(&table, "hardware", ALIGN_LEFT);
    table_optional_column(&table, "branch", ALIGN_LEFT);
    for (size_t i = 0; i < count; i++)
        add_row(&table, &results[i]);
    return table;
}

static void add_totals(struct buf *out, const struct gate_report *report)
{
    static const char *const words[] = {
        [GATE_FAILED] = "failed",
        [GATE_MISSING] = "missing",
        [GATE_REGRESSION] = "regressed",
        [GATE_IMPROVEMENT] = "improved",
        [GATE_INCONCLUSIVE] = "inconclusive",
        [GATE_TOO_FEW] = "with too few nights",
        [GATE_UNCHANGED] = "unchanged",
    };
    size_t active = 0;
    buf_printf(out, "%zu series", report->count);
    for (size_t verdict = 0; verdict < GATE_VERDICT_COUNT; verdict++) {
        if (report->totals[verdict])
            buf_printf(out, "%s %zu %s", active ? "," : ":", report->totals[verdict], words[verdict]);
        active += report->totals[verdict];
    }
    if (active < report->count)
        buf_printf(out, "%s %zu retired", active ? "," : ":", report->count - active);
    size_t unproven = 0, stale = 0, altered = 0, trials = 0;
    for (const struct gate_result *result = report->results; result < report->results + report->count;
         result++) {
        unproven += gate_may_have_regressed(result);
        stale += result->stale && !result->retired;
        if (result->passed_over && !result->retired)
            ++*(result->passed_over->altered ? &altered : &trials);
    }
    if (unproven)
        buf_printf(out, "; %zu may be worse", unproven);
    if (stale)
        buf_printf(out, "; %zu stopped running", stale);
    if (altered)
        buf_printf(out, "; in %zu the newest run was altered by --set", altered);
    if (trials)
        buf_printf(out, "; in %zu the newest run had uncommitted changes or an older commit", trials);
}

/* How one kind of output marks its lines and keeps users' text harmless. */
struct markup {
    const char *item, *detail;
    void (*add_text)(struct buf *out, const char *text);
};

static const struct markup plain = { "", "    ", terminal_add_printable };
static const struct markup markdown = { "- ", "  - ", escape_markdown };

static void add_shortened(struct buf *out, const struct markup *markup, const char *text)
{
    size_t length = utf8_char_start(text, strnlen(text, SHOWN_LINE_BYTES));
    char *start = xstrndup(text, length);
    markup->add_text(out, start);
    buf_add_text(out, text[length] ? "...\n" : "\n");
    free(start);
}

static void add_details(struct buf *out, const struct markup *markup, const struct strlist *lines,
                        size_t most)
{
    for (size_t i = 0; i < lines->count && i < most; i++) {
        buf_add_text(out, markup->detail);
        add_shortened(out, markup, lines->items[i]);
    }
    if (lines->count > most)
        buf_printf(out, "%sand %zu more\n", markup->detail, lines->count - most);
}

static void add_cause_line(struct strlist *lines, const cJSON *cause)
{
    if (json_text(cause, "text"))
        strlist_add(lines, json_text(cause, "text"));
}

/* The top cause comes first. */
static struct strlist cause_lines(const struct gate_result *result)
{
    struct strlist lines = { 0 };
    const cJSON *top = gate_top_cause(result), *cause;
    add_cause_line(&lines, top);
    cJSON_ArrayForEach (cause, result->causes.list)
        if (cause != top)
            add_cause_line(&lines, cause);
    return lines;
}

/* How far the causes can be trusted, and what else changed. */
static struct strlist lines_after_causes(const struct gate_result *result)
{
    const struct gate_causes *causes = &result->causes;
    struct strlist lines = { 0 };
    if (!isnan(causes->unexplained_share) && gate_top_cause(result))
        strlist_printf(&lines, "%.0f%% of the change is unexplained%s", 100 * causes->unexplained_share,
                       causes->source == CAUSES_OF_PROFILES ? "; the profiles are of different nights" : "");
    for (size_t i = 0; i < causes->other_changes.count; i++)
        strlist_printf(&lines, "also changed: %s", causes->other_changes.items[i]);
    return lines;
}

static void add_words(struct buf *out, const struct markup *markup, const struct gate_result *result)
{
    char *title = verdict_title(result);
    buf_add_text(out, markup->item);
    markup->add_text(out, title);
    buf_add_text(out, ": ");
    add_shortened(out, markup, result->reason);
    struct strlist causes = cause_lines(result), rest = lines_after_causes(result);
    add_details(out, markup, &causes, SHOWN_CAUSES);
    add_details(out, markup, &rest, SHOWN_DIFFERENCES);
    add_details(out, markup, &result->notes, SHOWN_DIFFERENCES);
    strlist_free(&causes);
    strlist_free(&rest);
    free(title);
}

/* A row a series, the reason for each that needs attention, and the totals. */
static void print_table(const struct gate_report *report)
{
    struct buf out = { 0 };
    struct table table = table_of(report->results, report->count);
    table_write_text(&table, stdout, &out);
    table_free(&table);

    buf_add_char(&out, '\n');
    size_t before_words = out.length;
    for (size_t i = 0; i < report->count; i++)
        if (needs_words(&report->results[i]))
            add_words(&out, &plain, &report->results[i]);
    buf_add_text(&out, out.length > before_words ? "\n" : "");
    add_totals(&out, report);
    puts(out.data);
    buf_free(&out);
}

void verdict_print_changes(const struct gate_result *result, FILE *stream)
{
    struct buf out = { 0 };
    add_words(&out, &plain, result);
    for (size_t i = 0; i < result->change_count; i++) {
        const struct level_change *change = &result->changes[i];
        const struct run_row *before = &result->series->runs[change->previous],
                             *after = &result->series->runs[change->position];
        buf_printf(&out, "change point at %zu (%.10s): %+.1f%%, from %s to %s", change->position,
                   clock_format_iso(after->started_at).text, change->change_percent,
                   figure_text(change->before).text, figure_text(change->after).text);
        char *commits = *before->commit && *after->commit
                            ? xformat(", in %.10s..%.10s", before->commit, after->commit)
                            : xstrdup("");
        add_shortened(&out, &plain, commits);
        add_details(&out, &plain, &change->environment, SHOWN_DIFFERENCES);
        free(commits);
    }
    fputs(buf_text(&out), stream);
    buf_free(&out);
}

static void add_markdown_table(struct buf *out, const struct gate_result *results, size_t count)
{
    struct table table = table_of(results, count);
    buf_add_char(out, '\n');
    table_write_markdown(&table, out);
    buf_add_char(out, '\n');
    table_free(&table);
}

static size_t count_up_to(const struct gate_report *report, size_t shown, enum gate_verdict last)
{
    size_t count = 0;
    while (count < shown && !report->results[count].retired && report->results[count].verdict <= last)
        count++;
    return count;
}

static void add_folded(struct buf *out, const struct gate_result *results, size_t count, const char *what)
{
    if (!count)
        return;
    buf_printf(out, "\n<details><summary>%zu %s</summary>\n", count, what);
    add_markdown_table(out, results, count);
    buf_add_text(out, "</details>\n");
}

/* With the first `shown` results: those that changed in the open, the rest folded away. */
static void add_markdown(struct buf *out, const struct gate_report *report, size_t shown)
{
    size_t changed = count_up_to(report, shown, GATE_IMPROVEMENT),
           open = count_up_to(report, shown, GATE_TOO_FEW);
    buf_add_text(out, "### Training benchmarks\n\n");
    add_totals(out, report);
    buf_add_text(out, ".\n");
    if (changed)
        add_markdown_table(out, report->results, changed);
    else
        buf_add_char(out, '\n');
    for (size_t i = 0; i < shown; i++)
        if (needs_words(&report->results[i]))
            add_words(out, &markdown, &report->results[i]);
    add_folded(out, report->results + changed, open - changed,
               "series in which a drop could have gone unseen");
    add_folded(out, report->results + open, shown - open, "series with no change");
    if (shown < report->count)
        buf_printf(out, "\n%zu more series are left out; `benchmark_train check` lists them all.\n",
                   report->count - shown);
}

/* Short enough for a GitHub comment, whatever the number of series. */
static void write_markdown(const struct gate_report *report, struct buf *out)
{
    size_t start = out->length;
    for (size_t shown = report->count;; shown = shown * 3 / 4) {
        add_markdown(out, report, shown);
        if (out->length - start <= MARKDOWN_LIMIT)
            return;
        buf_truncate(out, start);
    }
}

/* The child element of a JUnit case that did not pass, or NULL. */
static const char *outcome_element(const struct gate_result *result)
{
    if (is_alarm(result))
        return "failure";
    return result->retired || result->stale || result->verdict == GATE_TOO_FEW ||
                   result->verdict == GATE_INCONCLUSIVE
               ? "skipped"
               : NULL;
}

static void add_xml_lines(struct buf *out, const struct strlist *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        buf_add_char(out, '\n');
        escape_xml(out, lines->items[i]);
    }
}

static void add_case(struct buf *out, const struct gate_result *result)
{
    char *title = verdict_title(result);
    buf_add_text(out, "    <testcase classname=\"benchmark_train\" time=\"0\" name=\"");
    escape_xml(out, title);
    buf_add_text(out, "\">\n");
    free(title);

    /* GitLab shows an element's content and Jenkins its message, so both have the reason. */
    const char *outcome = outcome_element(result), *element = outcome ? outcome : "system-out";
    const char *top_cause = json_text(gate_top_cause(result), "text");
    buf_printf(out, "      <%s", element);
    if (outcome) {
        buf_printf(out, " message=\"%s: ", gate_verdict_name(result->verdict));
        escape_xml(out, result->reason);
        if (top_cause) {
            buf_add_text(out, "; top cause: ");
            escape_xml(out, top_cause);
        }
        buf_add_char(out, '"');
    }
    buf_printf(out, ">%s: ", gate_verdict_name(result->verdict));
    escape_xml(out, result->reason);
    struct strlist causes = cause_lines(result), rest = lines_after_causes(result);
    add_xml_lines(out, &causes);
    add_xml_lines(out, &rest);
    add_xml_lines(out, &result->notes);
    strlist_free(&causes);
    strlist_free(&rest);
    buf_printf(out, "</%s>\n    </testcase>\n", element);
}

/* As GitLab and Jenkins read it: a test case a series. */
static void write_junit(const struct gate_report *report, struct buf *out)
{
    const size_t *totals = report->totals;
    size_t failures = totals[GATE_FAILED] + totals[GATE_MISSING] + totals[GATE_REGRESSION];
    size_t passes = 0;
    for (size_t i = 0; i < report->count; i++)
        passes += !outcome_element(&report->results[i]);
    buf_printf(out,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
               "  <testsuite name=\"benchmark_train\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
               "skipped=\"%zu\">\n",
               report->count, failures, report->count - failures - passes);
    for (size_t i = 0; i < report->count; i++)
        add_case(out, &report->results[i]);
    buf_add_text(out, "  </testsuite>\n</testsuites>\n");
}

static bool write_file(const struct gate_report *report, const char *path,
                       void (*render)(const struct gate_report *, struct buf *), struct error *err)
{
    if (!path)
        return true;
    struct buf text = { 0 };
    render(report, &text);
    bool ok = output_write(path, &text, err);
    buf_free(&text);
    return ok;
}

bool verdicts_publish(const struct gate_report *report, const struct verdict_outputs *outputs,
                      struct error *err)
{
    for (size_t i = 0; outputs->json && i < report->count; i++) {
        cJSON *line = verdict_to_json(&report->results[i]);
        json_print_line(line);
        cJSON_Delete(line);
    }
    if (!outputs->json)
        print_table(report);
    fflush(stdout);
    return write_file(report, outputs->markdown, write_markdown, err) &&
           write_file(report, outputs->junit, write_junit, err);
}
