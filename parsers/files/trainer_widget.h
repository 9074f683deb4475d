/* What Hugging Face's Trainer leaves in a notebook in place of a log (transformers/utils/notebook.py): HTML
 * with the last state of its bar and a table of losses, and the TrainOutput that train() returns. */
#pragma once

#include "parsers/source.h"

/* Whether the HTML is a training's. An evaluation's bar has no epoch. */
bool trainer_widget_is_in(const char *html);

/* Adds its rows to an open json_source. `output` is the cell's other text. Returns why they hold no speed, or
 * NULL. */
const char *trainer_widget_read(const char *html, const char *output, void *source);

/* Appends HTML as text: without its tags, and with the entities and the fixed spaces of a bar made plain. */
void html_add_as_text(struct buf *out, const char *html, size_t length);
