/* Text with {placeholders}, filled from facts (facts.h).
 * {a*b*8} multiplies. {{name}} stands for the text {name}; ${name} and any other brace are plain text. */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

/* Appends the filled text. *missing becomes the name of a fact that has no value, if there is one; it points
 * into facts, at "NAME=". An unknown name is an error. */
bool template_fill(const char *text, const struct strlist *facts, struct buf *out, const char **missing,
                   struct error *err);

/* Splits text into words and then fills each, so that a value with spaces stays one word. The exception is a
 * word that is just a name in capitals, such as {TRAIN}: that fact holds quoted words, any number of them. */
bool template_fill_words(const char *text, const struct strlist *facts, struct strlist *out,
                         const char **missing, struct error *err);
