/* What the cells of a Jupyter notebook (nbformat 4) have printed. Their code and pictures are not kept. */
#pragma once

#include "parsers/files/json_stream.h"

enum { NOTEBOOK_CELL_LIMIT = 10000, NOTEBOOK_TEXT_LIMIT = 256 << 20 };

struct notebook_cell {
    struct buf text;    /* as a console would have shown it */
    struct buf trainer; /* the HTML of its last training by Hugging Face's Trainer */
    struct widget_place {
        size_t offset; /* in the text */
        char *id;
    } * widgets;
    size_t widget_count;
};

/* Start with notebook_init. It is whole once stream.values is 1, and unusable if stream.error has a message.
 */
struct notebook {
    struct json_stream stream;
    struct notebook_cell *cells;
    size_t count;

    /* Its own. */
    struct widget *widgets;
    size_t widget_count, text_bytes;
    bool widgets_are_sorted;
    struct buf parts[7]; /* of the output that is being read */
    struct buf last_stream;
};

void notebook_init(struct notebook *notebook);

/* A cell's text, with the last state of each progress bar that is a widget in its place. */
void notebook_cell_text(struct notebook *notebook, const struct notebook_cell *cell, struct buf *out);
void notebook_free(struct notebook *notebook);
