/* The walk through running text, for pairs.c: words gather into a phrase, which names the number after it. */
#pragma once

#include "parsers/pairs.h"

/* Set the first three fields and zero the rest. */
struct phrase_walk {
    const struct vocabulary *vocabulary;
    const char *text;
    struct line_rows *rows; /* its last row is being filled */

    struct extent phrase;
    bool is_closed;       /* a colon or an equals sign follows the phrase */
    enum row_phase phase; /* that the words so far have set */
    bool has_known, has_figure;
    bool has_unknown_word, has_epoch_word;
    size_t counts; /* without a name */
    bool has_time, in_count_list;
};

/* Adds the pairs of text[from] to text[to - 1]. */
void phrases_walk(struct phrase_walk *walk, size_t from, size_t to);

/* Does nothing at the limit. */
void line_rows_add_pair(struct line_rows *rows, struct pair pair);
