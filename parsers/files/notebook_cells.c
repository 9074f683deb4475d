#include "parsers/files/notebook_cells.h"

#include <string.h>

#include "base/memory.h"
#include "base/strlist.h"
#include "base/text.h"
#include "parsers/files/trainer_widget.h"

/* The depths of {"cells": [CELL]} and of a cell's {"outputs": [OUTPUT]}. */
enum { CELL_DEPTH = 3, OUTPUT_DEPTH = 5, BAR_PARTS = 3, LABEL_LIMIT = 4096 };

/* The members of an output, and then those of its "data". */
enum { PART_TEXT, PART_STREAM, PART_ERROR, PART_MESSAGE, PART_PLAIN, PART_HTML, PART_WIDGET, PART_COUNT };
static const char *const part_keys[] = {
    "text", "name", "ename", "evalue", "text/plain", "text/html", "application/vnd.jupyter.widget-view+json",
    NULL,
};
_Static_assert(COUNT_OF(((struct notebook *)NULL)->parts) == PART_COUNT, "a buffer for each part");

/* A tqdm bar is a box of three: a label, the bar, and a label with the count, the time and the rate. */
struct widget {
    char *id;
    struct buf label;
    struct strlist children;
};

static const char *key_at(const struct notebook *notebook, size_t level)
{
    return level < notebook->stream.depth ? buf_text(&notebook->stream.keys[level]) : "";
}

static bool is_in_output(const struct notebook *notebook)
{
    return notebook->count && text_equal(key_at(notebook, 0), "cells") &&
           text_equal(key_at(notebook, CELL_DEPTH - 1), "outputs");
}

static void take_part(struct notebook *notebook, const char *text, size_t length)
{
    bool is_data = text_equal(key_at(notebook, OUTPUT_DEPTH - 1), "data");
    int part = text_index(key_at(notebook, OUTPUT_DEPTH - 1 + is_data), part_keys);
    if (part < 0 || (part == PART_WIDGET && !text_equal(key_at(notebook, OUTPUT_DEPTH + 1), "model_id")))
        return;
    buf_add(&notebook->parts[part], text, length);
    notebook->text_bytes += length;
}

/* Colab leaves out the outer "state". */
static void take_widget_state(struct notebook *notebook, const char *text, size_t length)
{
    size_t level = text_equal(key_at(notebook, 3), "state") ? 4 : 3;
    const char *id = key_at(notebook, level), *member = key_at(notebook, level + 2);
    bool is_label = text_equal(member, "value") || text_equal(member, "description");
    if (!(is_label || text_equal(member, "children")) || !length || length > LABEL_LIMIT)
        return;
    if (!notebook->widget_count || !text_equal(notebook->widgets[notebook->widget_count - 1].id, id))
        ARRAY_PUSH(notebook->widgets, notebook->widget_count)->id = xstrdup(id);
    struct widget *widget = &notebook->widgets[notebook->widget_count - 1];
    char *value = xstrndup(text, length);
    double number;
    if (!is_label)
        strlist_add(&widget->children,
                    value + (text_starts_with(value, "IPY_MODEL_") ? strlen("IPY_MODEL_") : 0));
    else if (!parse_double(value, &number) && widget->label.length < LABEL_LIMIT)
        html_add_as_text(&widget->label, value, strlen(value));
    notebook->text_bytes += length + sizeof *widget;
    free(value);
}

static void start_line(struct buf *text)
{
    if (text->length && text->data[text->length - 1] != '\n')
        buf_add_char(text, '\n');
}

/* Jupyter cuts a stream wherever the other one speaks, so only a change of stream ends a line. */
static void end_output(struct notebook *notebook)
{
    struct notebook_cell *cell = &notebook->cells[notebook->count - 1];
    struct buf *parts = notebook->parts;
    if (!parts[PART_STREAM].length || !text_equal(parts[PART_STREAM].data, buf_text(&notebook->last_stream)))
        start_line(&cell->text);
    buf_truncate(&notebook->last_stream, 0);
    buf_add_text(&notebook->last_stream, buf_text(&parts[PART_STREAM]));

    if (parts[PART_ERROR].length) {
        buf_printf(&cell->text, "Traceback (most recent call last):\n%s: %s\n", parts[PART_ERROR].data,
                   buf_text(&parts[PART_MESSAGE]));
    } else if (parts[PART_WIDGET].length) {
        *ARRAY_PUSH(cell->widgets, cell->widget_count) =
            (struct widget_place){ cell->text.length, xstrdup(parts[PART_WIDGET].data) };
    } else if (trainer_widget_is_in(buf_text(&parts[PART_HTML]))) {
        buf_truncate(&cell->trainer, 0);
        buf_add_text(&cell->trainer, parts[PART_HTML].data);
    } else {
        const struct buf *shown = &parts[parts[PART_TEXT].length ? PART_TEXT : PART_PLAIN];
        buf_add(&cell->text, buf_text(shown), shown->length);
    }
    for (size_t i = 0; i < PART_COUNT; i++)
        buf_truncate(&parts[i], 0);
}

static void take_event(void *context, enum json_event event, const char *text, size_t length)
{
    struct notebook *notebook = context;
    struct json_stream *stream = &notebook->stream;
    if (stream->error.message[0] || stream->values)
        return;
    if (event == JSON_OPEN && stream->depth == CELL_DEPTH && text_equal(key_at(notebook, 0), "cells"))
        ARRAY_PUSH(notebook->cells, notebook->count)->widget_count = 0;
    else if (event == JSON_CLOSE && stream->depth == OUTPUT_DEPTH && is_in_output(notebook))
        end_output(notebook);
    else if (event == JSON_VALUE && is_in_output(notebook))
        take_part(notebook, text, length);
    else if (event == JSON_VALUE && text_equal(key_at(notebook, 1), "widgets"))
        take_widget_state(notebook, text, length);
    else if (event == JSON_STRAY)
        error_set(&stream->error, "%zu: this is not valid JSON", stream->lines + 1);

    if (notebook->count > NOTEBOOK_CELL_LIMIT || notebook->text_bytes > NOTEBOOK_TEXT_LIMIT)
        error_set(&stream->error, "%zu: the notebook is past the limit of %d cells or %d MiB of printed text",
                  stream->lines + 1, NOTEBOOK_CELL_LIMIT, NOTEBOOK_TEXT_LIMIT >> 20);
}

void notebook_init(struct notebook *notebook)
{
    *notebook = (struct notebook){ .stream = { take_event, notebook } };
}

static int by_id(const void *left, const void *right)
{
    return strcmp(((const struct widget *)left)->id, ((const struct widget *)right)->id);
}

static const struct widget *find_widget(const struct notebook *notebook, char *id)
{
    return notebook->widget_count ? bsearch(&(struct widget){ id }, notebook->widgets, notebook->widget_count,
                                            sizeof *notebook->widgets, by_id)
                                  : NULL;
}

/* Writes the line that tqdm would have written to a console. Older versions have no first label. */
static void add_bar(const struct notebook *notebook, char *id, struct buf *out)
{
    const struct widget *box = find_widget(notebook, id);
    size_t count = box && box->children.count <= BAR_PARTS ? box->children.count : 0;
    const struct widget *first = count > 1 ? find_widget(notebook, box->children.items[0]) : NULL;
    const struct widget *last = count > 1 ? find_widget(notebook, box->children.items[count - 1]) : NULL;
    if (last && last->label.length)
        buf_printf(out, "%s|##########|%s\n", first ? buf_text(&first->label) : "", last->label.data);
}

void notebook_cell_text(struct notebook *notebook, const struct notebook_cell *cell, struct buf *out)
{
    if (!notebook->widgets_are_sorted && notebook->widget_count)
        qsort(notebook->widgets, notebook->widget_count, sizeof *notebook->widgets, by_id);
    notebook->widgets_are_sorted = true;
    size_t done = 0;
    for (size_t i = 0; i < cell->widget_count; done = cell->widgets[i++].offset) {
        buf_add(out, buf_text(&cell->text) + done, cell->widgets[i].offset - done);
        add_bar(notebook, cell->widgets[i].id, out);
    }
    buf_add(out, buf_text(&cell->text) + done, cell->text.length - done);
    start_line(out);
}

void notebook_free(struct notebook *notebook)
{
    for (struct notebook_cell *cell = notebook->cells; notebook->count--; cell++) {
        for (size_t i = 0; i < cell->widget_count; i++)
            free(cell->widgets[i].id);
        free(cell->widgets);
        buf_free(&cell->text);
        buf_free(&cell->trainer);
    }
    for (struct widget *widget = notebook->widgets; notebook->widget_count--; widget++) {
        free(widget->id);
        buf_free(&widget->label);
        strlist_free(&widget->children);
    }
    for (size_t i = 0; i < PART_COUNT; i++)
        buf_free(&notebook->parts[i]);
    buf_free(&notebook->last_stream);
    free(notebook->cells);
    free(notebook->widgets);
    json_stream_free(&notebook->stream);
}
