/* A comparison as tables: worded for people, or field by field as CSV. */
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "publish/compare/comparison.h"
#include "publish/escape.h"
#include "publish/table.h"
#include "results/summary.h"

enum { SLOWEST_LAYERS = 10 };

struct printer {
    enum comparison_form form;
    FILE *stream;
    struct buf text;
    bool several_runs;
    bool several_baselines;
    bool several_cards;
};

static void add_table(struct printer *printer, struct table *table)
{
    if (printer->form == FORM_TEXT)
        table_write_text(table, printer->stream, &printer->text);
    else if (printer->form == FORM_MARKDOWN)
        table_write_markdown(table, &printer->text);
    else
        table_write_csv(table, &printer->text);
    table_free(table);
}

/* Takes over the line. */
static void add_line(struct printer *printer, const char *markdown_start, char *line)
{
    if (printer->form == FORM_MARKDOWN) {
        buf_add_text(&printer->text, markdown_start);
        escape_markdown(&printer->text, line);
    } else {
        terminal_add_printable(&printer->text, line);
    }
    buf_add_char(&printer->text, '\n');
    free(line);
}

static void add_speed_cells(struct table *table, const cJSON *row)
{
    const char *unit = json_text(row, "unit");
    const char *cause = json_text(row, "failure");
    double speed = json_number(row, "speed");
    if (!unit) {
        table_printf(table, "failed%s%s", cause ? ": " : "", cause ? cause : "");
        table_style(table, STYLE_RED);
    } else {
        table_printf(table, "%s %s%s", figure_text(speed).text, unit,
                     json_is_true(row, "per_card") ? " per card" : "");
    }

    if (json_get(row, "interval"))
        table_printf(table, "%s to %s%s", figure_text(json_number(row, "low")).text,
                     figure_text(json_number(row, "high")).text,
                     text_equal(json_text(row, "interval"), "between_runs") ? " between runs" : "");
    else
        table_text(table, NULL);

    const struct unit *rate = unit_named(unit);
    const struct unit *time = unit_named(rate->work == WORK_STEPS ? "ms/step" : "s/epoch");
    if (!rate->is_time && units_count_alike(rate, time))
        table_printf(table, "%s %s", figure_text(unit_convert(speed, rate, time)).text, time->name);
    else
        table_text(table, NULL);
}

static bool is_baseline(const cJSON *row)
{
    return text_equal(json_text(row, "name"), json_text(row, "baseline"));
}

static void add_speed_up_cells(const struct printer *printer, struct table *table, const cJSON *row)
{
    double ratio = json_number(row, "speedup");
    double low = json_number(row, "speedup_low"), high = json_number(row, "speedup_high");
    int decimals = ratio < 0.1 ? 4 : ratio < 2 ? 3 : 2;
    if (is_baseline(row))
        table_text(table, printer->several_runs ? "baseline" : NULL);
    else if (isnan(low))
        table_number(table, ratio, "%.*f×", decimals, ratio);
    else
        table_printf(table, "%.*f× (%.*f to %.*f)", decimals, ratio, decimals, low, decimals, high);
    if (low > 1 || high < 1)
        table_style(table, low > 1 ? STYLE_GREEN : STYLE_RED);
    table_text(table, printer->several_baselines && !is_baseline(row) ? json_text(row, "baseline") : NULL);
}

static void add_run_cells(const struct printer *printer, struct table *table, const cJSON *row)
{
    double cards = printer->several_cards ? json_number(row, "cards") : NAN;
    double efficiency = 100 * json_number(row, "scaling_efficiency");
    double launcher_cost = json_number(row, "launcher_cost_percent");
    table_text(table, json_text(row, "name"));
    add_speed_cells(table, row);
    add_speed_up_cells(printer, table, row);
    table_figure(table, json_number(row, "forward_ms"));
    table_figure(table, json_number(row, "backward_ms"));
    table_figure(table, json_number(row, "last_loss"));
    table_figure(table, json_number(row, "accuracy"));
    table_number(table, cards, "%.0f", cards);
    table_number(table, efficiency, "%.1f%%", efficiency);
    table_figure(table, json_number(row, "communication_exposed_ms"));
    table_text(table, json_text(row, "launcher"));
    if (json_get(row, "launcher_cost_low"))
        table_printf(table, "%+.1f%% (%+.1f to %+.1f)", launcher_cost, json_number(row, "launcher_cost_low"),
                     json_number(row, "launcher_cost_high"));
    else
        table_number(table, launcher_cost, "%+.1f%%", launcher_cost);
}

/* The metric's own name where all the runs agree on it. */
static const char *accuracy_title(const cJSON *comparison)
{
    const char *title = NULL;
    for (const cJSON *row = comparison->child; row; row = row->next) {
        const char *metric = json_text(row, "accuracy_metric");
        if (metric)
            title = !title || text_equal(title, metric) ? metric : "accuracy (of different kinds)";
    }
    return title ? title : "accuracy";
}

static void add_runs(struct printer *printer, const cJSON *comparison)
{
    const char *titles[] = { "speed",       "95% interval", "time",
                             "speed-up",    "over",         "forward ms",
                             "backward ms", "loss",         accuracy_title(comparison),
                             "cards",       "efficiency",   "exposed communication ms",
                             "launcher",    "launcher cost" };
    struct table table = { 0 };
    table_column(&table, "name", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_optional_column(&table, titles[i], text_equal(titles[i], "over") ? ALIGN_LEFT : ALIGN_RIGHT);
    for (const cJSON *row = comparison->child; row; row = row->next)
        add_run_cells(printer, &table, row);
    add_table(printer, &table);
}

/* Each note once, after the runs that it is about. */
static void add_notes(struct printer *printer, const cJSON *comparison)
{
    struct sorted_keys notes = { 0 };
    struct strlist names = { 0 };
    for (const cJSON *row = comparison->child; row; row = row->next) {
        for (const cJSON *note = json_get(row, "notes")->child; note; note = note->next)
            keys_add(&notes, xstrdup(note->valuestring), names.count);
        strlist_add(&names, json_text(row, "name"));
    }
    keys_sort(&notes);

    buf_add_text(&printer->text, notes.count ? "\n" : "");
    struct buf about = { 0 };
    for (size_t i = 0; names.count && i < notes.count; i++) {
        const struct key *note = &notes.items[i];
        buf_printf(&about, "%s%s", about.length ? ", " : "", names.items[note->entry]);
        if (i + 1 == notes.count || !text_equal(note->text, note[1].text)) {
            add_line(printer, "- ", xformat("Note on %s: %s.", buf_text(&about), note->text));
            buf_free(&about);
        }
    }
    strlist_free(&names);
    keys_free(&notes);
}

static void add_layers(struct printer *printer, const cJSON *row, bool all)
{
    static const char *const titles[] = { "forward ms", "backward ms", "total ms",
                                          "share",      "baseline ms", "difference ms" };
    const cJSON *layers = json_get(row, "layers");
    int count = cJSON_GetArraySize(layers);
    int shown = all || count < SLOWEST_LAYERS ? count : SLOWEST_LAYERS;
    if (!count)
        return;
    buf_add_char(&printer->text, '\n');
    const char *name = json_text(row, "name");
    add_line(printer, "### ",
             shown == count
                 ? xformat("Layers of %s", name)
                 : xformat("Layers of %s: the slowest %d of %d (--layers shows all)", name, shown, count));
    buf_add_text(&printer->text, printer->form == FORM_MARKDOWN ? "\n" : "");

    struct table table = { 0 };
    table_column(&table, "layer", ALIGN_LEFT);
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        table_optional_column(&table, titles[i], ALIGN_RIGHT);
    for (const cJSON *layer = layers->child; layer && shown-- > 0; layer = layer->next) {
        double share = 100 * json_number(layer, "share");
        double difference = json_number(layer, "difference_ms");
        table_text(&table, json_text(layer, "name"));
        table_figure(&table, json_number(layer, "forward_ms"));
        table_figure(&table, json_number(layer, "backward_ms"));
        table_figure(&table, json_number(layer, "total_ms"));
        table_number(&table, share, "%.1f%%", share);
        table_figure(&table, json_number(layer, "baseline_ms"));
        table_number(&table, difference, "%s%s", difference > 0 ? "+" : "", figure_text(difference).text);
    }
    add_table(printer, &table);
}

/* A row of the object's plain fields; the first such row also makes their columns. */
static void add_fields(struct table *table, const cJSON *object, bool first)
{
    for (const cJSON *field = object->child; first && field; field = field->next)
        if (!cJSON_IsArray(field))
            table_column(table, field->string, ALIGN_LEFT);
    for (const cJSON *field = object->child; field; field = field->next) {
        if (cJSON_IsNumber(field))
            table_figure(table, field->valuedouble);
        else if (cJSON_IsBool(field))
            table_text(table, cJSON_IsTrue(field) ? "true" : "false");
        else if (!cJSON_IsArray(field))
            table_text(table, field->valuestring);
    }
}

static void add_csv(struct printer *printer, const cJSON *comparison, bool of_layers)
{
    struct table table = { 0 };
    for (const cJSON *row = comparison->child; row; row = row->next) {
        if (!of_layers)
            add_fields(&table, row, !table.cell_count);
        for (const cJSON *layer = json_get(row, "layers")->child; of_layers && layer; layer = layer->next) {
            bool first = !table.cell_count;
            if (first)
                table_column(&table, "run", ALIGN_LEFT);
            table_text(&table, json_text(row, "name"));
            add_fields(&table, layer, first);
        }
    }
    add_table(printer, &table);
}

void comparison_print(const cJSON *comparison, enum comparison_form form, bool all_layers, FILE *out)
{
    struct printer printer = { .form = form,
                               .stream = out,
                               .several_runs = cJSON_GetArraySize(comparison) > 1 };
    size_t baselines = 0;
    for (const cJSON *row = comparison->child; row; row = row->next) {
        baselines += is_baseline(row);
        printer.several_cards = printer.several_cards || json_number(row, "cards") > 1;
    }
    printer.several_baselines = baselines > 1;

    if (form == FORM_CSV) {
        add_csv(&printer, comparison, all_layers);
    } else {
        add_runs(&printer, comparison);
        add_notes(&printer, comparison);
        for (const cJSON *row = comparison->child; row; row = row->next)
            add_layers(&printer, row, all_layers);
    }
    fputs(buf_text(&printer.text), out);
    buf_free(&printer.text);
}
