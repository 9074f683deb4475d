#include "parsers/text_rows.h"

#include "base/memory.h"

static uint32_t column_of(struct text_rows *rows, const struct pair *pair, const struct line *line)
{
    struct known_name *known = &rows->known[pair->name_hash % COUNT_OF(rows->known)];
    if (!pair->name_hash || known->hash != pair->name_hash) {
        pair_name(pair, line->text, &rows->name);
        *known = (struct known_name){ pair->name_hash, row_reader_column(rows->reader, buf_text(&rows->name),
                                                                         rows->name.length) };
    }
    return known->column;
}

static void read_value(const struct pair *pair, const struct line *line, struct cell *cell)
{
    const char *text = line->text + pair->value.start;
    if (pair->layout.kind == NUMBER_SHORT)
        *cell = (struct cell){ cell->column, (float)number_resolution(pair->layout),
                               number_read(text, pair->value.length, pair->layout) };
    else
        cell_read(text, text + pair->value.length, true, cell);
    if (pair->inverted) {
        cell->resolution /= (float)(cell->value * cell->value);
        cell->value = 1 / cell->value;
    }
}

/* A log that stops inside a number would give 10 for 105.7. The number before shows how it should have ended.
 */
static bool is_cut(struct text_rows *rows, const struct pair *pair, const struct line *line,
                   const struct cell *cell)
{
    bool has_text_after = pair->value.start + pair->value.length < line->length;
    bool is_known = rows->endings[pair->role].column == cell->column;
    bool is_shorter = cell->resolution > rows->endings[pair->role].resolution && cell->resolution > 2e-6F;
    if (line->unended && !has_text_after && is_known &&
        (rows->endings[pair->role].had_text_after || is_shorter))
        return rows->cut_value = true;
    rows->endings[pair->role].column = cell->column;
    rows->endings[pair->role].resolution = cell->resolution;
    rows->endings[pair->role].had_text_after = has_text_after;
    return false;
}

static double number_at(const struct line *line, struct extent extent, float *resolution)
{
    struct number_layout layout = number_layout(line->text + extent.start, extent.length);
    *resolution = (float)number_resolution(layout);
    return number_read(line->text + extent.start, extent.length, layout);
}

static void read_stamp(struct text_rows *rows, const struct line_row *found, const struct line *line,
                       struct row *row)
{
    float unit = found->stamp.length == sizeof "00:00" - 1 ? 60 : 1;
    double time_of_day = unit * number_at(line, found->stamp, &row->time_resolution);
    row->time_resolution *= unit;
    row->time =
        stamp_clock_read(&rows->clock, line->text + found->date.start, found->date.length, time_of_day);
}

static bool hand_over(struct text_rows *rows, struct row *row)
{
    row->cells = rows->cells;
    row->after_start = rows->after_start;
    rows->after_start = false;
    return row_reader_add(rows->reader, row);
}

static bool close_box(struct text_rows *rows)
{
    bool is_step = rows->box.count && hand_over(rows, &rows->box);
    rows->box.count = 0;
    return is_step;
}

/* The table ends where a name comes again. */
static bool add_to_box(struct text_rows *rows, const struct pair *pair, const struct line *line,
                       struct row when)
{
    if (!pair->value.length) {
        pair_name(pair, line->text, &rows->section);
        return false;
    }
    buf_truncate(&rows->name, 0);
    buf_printf(&rows->name, "%s%.*s", buf_text(&rows->section), (int)pair->name.length,
               line->text + pair->name.start);
    struct cell cell = { row_reader_column(rows->reader, rows->name.data, rows->name.length) };
    read_value(pair, line, &cell);
    bool repeats = rows->box.count == PAIR_LIMIT;
    for (size_t i = 0; i < rows->box.count; i++)
        repeats |= rows->cells[i].column == cell.column;
    bool is_step = repeats && close_box(rows);
    if (!rows->box.count)
        rows->box = when;
    rows->cells[rows->box.count++] = cell;
    return is_step;
}

static void take_heading(struct text_rows *rows, const struct pair *names, size_t count,
                         const struct line *line)
{
    rows->heading_count = count;
    for (size_t i = 0; i < count; i++) {
        rows->heading[i] = column_of(rows, &names[i], line);
        rows->heading_counter = role_is_counter(names[i].role) ? i : rows->heading_counter;
    }
}

bool text_rows_add(struct text_rows *rows, const struct line_row *found, const struct pair *pairs,
                   const struct line *line, struct row when)
{
    if (!rows->first_past_limit && (found->form == FORM_TOO_LONG || found->pair_count == PAIR_LIMIT))
        rows->first_past_limit = when.line;
    if (found->form == FORM_TOO_LONG)
        return false;
    if (found->form == FORM_BOXED)
        return add_to_box(rows, pairs, line, when);
    bool closed_step = close_box(rows);
    if (found->form == FORM_HEADING)
        take_heading(rows, pairs, found->pair_count, line);
    if (found->form == FORM_HEADING ||
        (found->form == FORM_VALUES && found->pair_count != rows->heading_count))
        return closed_step;

    struct row row = when;
    for (size_t i = 0; i < found->pair_count; i++) {
        struct cell *cell = &rows->cells[row.count];
        cell->column = found->form == FORM_VALUES ? rows->heading[i] : column_of(rows, &pairs[i], line);
        read_value(&pairs[i], line, cell);
        if (found->form == FORM_VALUES && i == rows->heading_counter && cell->scale > 0)
            return closed_step; /* a row of another table */
        if (pairs[i].role == ROLE_LOSS && found->phase <= PHASE_TRAINING && !rows->loss)
            rows->loss = cell;
        row.count += !role_is_figure(pairs[i].role) || !is_cut(rows, &pairs[i], line, cell);
    }
    if (found->stamp.length)
        read_stamp(rows, found, line, &row);
    if (found->rank.length)
        row.rank = number_of_text(line->text + found->rank.start, found->rank.length);
    row.phase = found->phase;
    row.bar = found->form == FORM_BAR;
    return hand_over(rows, &row) || closed_step;
}

void text_rows_add_sizes(struct text_rows *rows, const struct size_names *names, const struct line_row *found,
                         const struct pair *pairs, const struct line *line, double order)
{
    if ((found->form != FORM_PAIRS && found->form != FORM_BOXED) || found->phase > PHASE_TRAINING)
        return;
    bool may_state = false;
    for (size_t i = 0; i < found->pair_count; i++) {
        if (!role_is_size(pairs[i].role) || !pairs[i].value.length)
            continue;
        /* A line that was scanned before the format was known has skipped this test. The result must not
         * depend on when that was. */
        may_state = may_state || size_names_have_literal(names, line->text, line->length);
        if (!may_state)
            return;
        struct cell cell = { column_of(rows, &pairs[i], line) };
        read_value(&pairs[i], line, &cell);
        row_reader_add_size(rows->reader, &cell, order);
    }
}

void text_rows_finish(struct text_rows *rows)
{
    close_box(rows);
    row_reader_settle(rows->reader);
}

void text_rows_free(struct text_rows *rows)
{
    row_reader_free(rows->reader);
    buf_free(&rows->name);
    buf_free(&rows->section);
}
