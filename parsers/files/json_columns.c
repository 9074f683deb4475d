#include "parsers/files/json_columns.h"

#include <string.h>

#include "base/memory.h"

/* No column has this number. */
#define GAP UINT32_MAX

/* Of a column that the vocabulary does not know, only the last value is of use, as a metric. */
struct json_column {
    struct named_column name;
    size_t length;
    struct cell *cells;
    struct cell last;
};

bool json_columns_has(const struct json_columns *columns, uint32_t column)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i].name.id == column)
            return true;
    return false;
}

void json_columns_start(struct json_columns *columns, struct named_column column)
{
    *ARRAY_PUSH(columns->items, columns->count) = (struct json_column){ column, .last.column = GAP };
}

bool json_columns_add(struct json_columns *columns, const struct row_source *rows, const char *text,
                      size_t length)
{
    struct json_column *column = &columns->items[columns->count - 1];
    struct cell cell;
    if (cell_of_text(rows, column->name.id, text, length, &cell))
        column->last = cell;
    else
        cell = (struct cell){ GAP };
    if (!column->name.term.role) {
        column->length++;
        return true;
    }
    *ARRAY_PUSH(column->cells, column->length) = cell;
    return ++columns->cells <= JSON_CELL_LIMIT;
}

/* A list of settings, such as the batch sizes of a sweep, starts no table. */
static bool starts_table(const struct json_columns *columns, size_t index)
{
    for (size_t i = 0; i <= index; i++) {
        const struct json_column *column = &columns->items[i];
        if (column->length == columns->items[index].length &&
            ROLE_BIT(column->name.term.role) & (ROLE_BIT(ROLE_LOSS) | TIMING_ROLES))
            return i == index && column->length;
    }
    return false;
}

/* Lists without a count are of epochs if one of them says so, or if each entry has its evaluation. */
static bool lacks_its_epochs(const struct json_columns *columns, size_t length)
{
    bool is_of_epochs = false;
    for (size_t i = 0; i < columns->count; i++) {
        const struct term *term = &columns->items[i].name.term;
        if (columns->items[i].length != length)
            continue;
        if (role_is_counter(term->role) || role_is_work_done(term->role) || term->role == ROLE_STEP_TIME)
            return false;
        is_of_epochs |= term->role == ROLE_EPOCH_TIME || term->phase == PHASE_EVALUATION;
    }
    return is_of_epochs;
}

static void deliver_table(const struct json_columns *columns, size_t length, struct row_source *rows,
                          struct row row)
{
    struct row_draft draft = { NULL }, metrics = { NULL };
    const struct cell **held = xcalloc(columns->count, sizeof(const struct cell *));
    size_t held_count = 0;
    for (const struct json_column *column = columns->items; column < columns->items + columns->count;
         column++)
        if (column->length == length && column->cells)
            held[held_count++] = column->cells;
        else if (column->length == length && column->last.column != GAP)
            row_draft_add(&metrics, column->last);

    bool adds_epochs = lacks_its_epochs(columns, length);
    for (size_t at = 0; at < length; at++) {
        if (adds_epochs)
            row_draft_add(&draft, (struct cell){ row_source_column(rows, "epoch", strlen("epoch")).id, 1,
                                                 (double)at + 1 });
        for (size_t i = 0; i < held_count; i++)
            if (held[i][at].column != GAP)
                row_draft_add(&draft, held[i][at]);
        row_draft_deliver(&draft, rows, row, "");
        row.after_launch = false;
    }
    row_draft_deliver(&metrics, rows, row, "");
    row_draft_free(&draft);
    row_draft_free(&metrics);
    free((void *)held);
}

bool json_columns_deliver(const struct json_columns *columns, struct row_source *rows, struct row row)
{
    bool any = false;
    for (size_t i = 0; i < columns->count; i++) {
        if (!starts_table(columns, i))
            continue;
        deliver_table(columns, columns->items[i].length, rows, row);
        row.after_launch = false;
        any = true;
    }
    return any;
}

void json_columns_clear(struct json_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        free(columns->items[i].cells);
    free(columns->items);
    *columns = (struct json_columns){ NULL };
}
