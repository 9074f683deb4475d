#include "publish/table.h"

#include <math.h>

#include "base/memory.h"
#include "publish/escape.h"
#include "results/summary.h"

enum { COLUMN_GAP = 2 };

static const struct table_cell unknown_cell = { .number = NAN };

void table_column(struct table *table, const char *title, enum alignment alignment)
{
    *ARRAY_PUSH(table->columns, table->column_count) = (struct table_column){ xstrdup(title), alignment };
}

void table_optional_column(struct table *table, const char *title, enum alignment alignment)
{
    table_column(table, title, alignment);
    table->columns[table->column_count - 1].optional = true;
}

static void add_cell(struct table *table, struct table_cell cell)
{
    *ARRAY_PUSH(table->cells, table->cell_count) = cell;
}

void table_text(struct table *table, const char *text)
{
    add_cell(table, (struct table_cell){ copy_optional(text), NAN });
}

void table_printf(struct table *table, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_cell(table, (struct table_cell){ xvformat(format, args), NAN });
    va_end(args);
}

void table_number(struct table *table, double number, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_cell(table, isfinite(number) ? (struct table_cell){ xvformat(format, args), number } : unknown_cell);
    va_end(args);
}

void table_figure(struct table *table, double number)
{
    table_number(table, number, "%s", figure_text(number).text);
}

void table_unit(struct table *table, const struct speed *speed)
{
    if (*speed_unit_name(speed))
        table_printf(table, "%s%s", speed_unit_name(speed), speed_scope_suffix(speed));
    else
        table_text(table, NULL);
}

void table_style(struct table *table, enum style style)
{
    table->cells[table->cell_count - 1].style = style;
}

/* The titles count as row 0. */
static size_t row_count(const struct table *table)
{
    return table->column_count ? 1 + (table->cell_count + table->column_count - 1) / table->column_count : 0;
}

static struct table_cell cell_at(const struct table *table, size_t row, size_t column)
{
    if (!row)
        return (struct table_cell){ table->columns[column].title, NAN, STYLE_BOLD };
    size_t index = (row - 1) * table->column_count + column;
    return index < table->cell_count ? table->cells[index] : unknown_cell;
}

static const char *shown_text(struct table_cell cell)
{
    return cell.text ? cell.text : "-";
}

/* The width of each column on a terminal, or 0 for one that is left out. The caller frees the array. */
static size_t *measure_columns(const struct table *table)
{
    size_t *widths = xcalloc(table->column_count, sizeof *widths);
    for (size_t column = 0; column < table->column_count; column++) {
        bool shown = !table->columns[column].optional;
        size_t widest = 1;
        for (size_t row = 0; row < row_count(table); row++) {
            struct table_cell cell = cell_at(table, row, column);
            size_t width = terminal_text_width(shown_text(cell));
            widest = width > widest ? width : widest;
            shown = shown || (row && cell.text);
        }
        widths[column] = shown ? widest : 0;
    }
    return widths;
}

static void write_styled(struct table_cell cell, FILE *stream, struct buf *out)
{
    bool styled = stream && cell.style != STYLE_PLAIN;
    buf_add_text(out, styled ? terminal_style(stream, cell.style) : "");
    terminal_add_printable(out, shown_text(cell));
    buf_add_text(out, styled ? terminal_style(stream, STYLE_PLAIN) : "");
}

void table_write_text(const struct table *table, FILE *stream, struct buf *out)
{
    size_t *widths = measure_columns(table);
    for (size_t row = 0; row < row_count(table); row++) {
        size_t owed = 0; /* spaces are written only before text, so that no line ends in them */
        for (size_t column = 0; column < table->column_count; column++) {
            if (!widths[column])
                continue;
            struct table_cell cell = cell_at(table, row, column);
            size_t padding = widths[column] - terminal_text_width(shown_text(cell));
            size_t before = table->columns[column].alignment == ALIGN_RIGHT ? padding : 0;
            owed += before;
            if (*shown_text(cell)) {
                buf_printf(out, "%*s", (int)owed, "");
                write_styled(cell, stream, out);
                owed = 0;
            }
            owed += padding - before + COLUMN_GAP;
        }
        buf_add_char(out, '\n');
    }
    free(widths);
}

static void write_markdown_row(const struct table *table, const size_t *widths, size_t row, struct buf *out)
{
    for (size_t column = 0; column < table->column_count; column++) {
        if (!widths[column])
            continue;
        struct table_cell cell = cell_at(table, row, column);
        bool bold = row && *shown_text(cell) && (cell.style == STYLE_BOLD || cell.style == STYLE_RED);
        buf_add_text(out, bold ? "| **" : "| ");
        escape_markdown(out, shown_text(cell));
        buf_add_text(out, bold ? "** " : " ");
    }
    buf_add_text(out, "|\n");
}

void table_write_markdown(const struct table *table, struct buf *out)
{
    size_t *widths = measure_columns(table);
    write_markdown_row(table, widths, 0, out);
    for (size_t column = 0; column < table->column_count; column++)
        if (widths[column])
            buf_add_text(out, table->columns[column].alignment == ALIGN_RIGHT ? "| ---: " : "| --- ");
    buf_add_text(out, "|\n");
    for (size_t row = 1; row < row_count(table); row++)
        write_markdown_row(table, widths, row, out);
    free(widths);
}

void table_write_csv(const struct table *table, struct buf *out)
{
    for (size_t row = 0; row < row_count(table); row++) {
        for (size_t column = 0; column < table->column_count; column++) {
            struct table_cell cell = cell_at(table, row, column);
            if (!isnan(cell.number))
                buf_add_double(out, cell.number);
            else if (cell.text)
                escape_csv(out, cell.text);
            buf_add_char(out, column + 1 < table->column_count ? ',' : '\n');
        }
    }
}

void table_print(const struct table *table, FILE *stream)
{
    struct buf text = { 0 };
    table_write_text(table, stream, &text);
    fputs(buf_text(&text), stream);
    buf_free(&text);
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        free(table->columns[i].title);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->columns);
    free(table->cells);
    *table = (struct table){ 0 };
}
