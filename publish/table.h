/* A table that is filled once and rendered for a terminal, as Markdown or as CSV.
 *
 *     struct table table = { 0 };
 *     table_column(&table, "name", ALIGN_LEFT);
 *     table_column(&table, "change", ALIGN_RIGHT);
 *     table_text(&table, name);                        cells fill the rows from left to right
 *     table_number(&table, change, "%+.1f%%", change);
 *     table_style(&table, STYLE_RED);
 *     table_print(&table, stdout);
 *     table_free(&table);
 */
#pragma once

#include "base/terminal.h"
#include "measure/speed.h"

enum alignment { ALIGN_LEFT, ALIGN_RIGHT };

struct table_column {
    char *title;
    enum alignment alignment;
    bool optional;
};

struct table_cell {
    char *text;    /* NULL: unknown, shown as "-" and empty in CSV */
    double number; /* NaN for text */
    enum style style;
};

struct table {
    struct table_column *columns;
    size_t column_count;
    struct table_cell *cells; /* row by row */
    size_t cell_count;
};

/* Add every column before the second row. */
void table_column(struct table *table, const char *title, enum alignment alignment);

/* A column that the terminal and Markdown leave out if all its cells are unknown. CSV always has it. */
void table_optional_column(struct table *table, const char *title, enum alignment alignment);

/* NULL means unknown. */
void table_text(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF_LIKE(2);

/* People see the formatted text and CSV gets the exact number. NaN and infinity mean unknown. */
void table_number(struct table *table, double number, const char *format, ...) PRINTF_LIKE(3);

/* A number shown with at least four significant digits and no exponent: 12345, 123.4, 0.01234. */
void table_figure(struct table *table, double number);

/* The unit of a speed, with "per card" where that applies. */
void table_unit(struct table *table, const struct speed *speed);

/* Styles the cell that was added last: a colour on a terminal; STYLE_BOLD and STYLE_RED are bold in Markdown.
 */
void table_style(struct table *table, enum style style);

/* Aligned text. It has colours if `stream` takes them; NULL gives none. */
void table_write_text(const struct table *table, FILE *stream, struct buf *out);
void table_write_markdown(const struct table *table, struct buf *out);
void table_write_csv(const struct table *table, struct buf *out);

/* Writes the aligned text to stream. */
void table_print(const struct table *table, FILE *stream);

void table_free(struct table *table);
