/* Once a log's format is known, its other lines matter only where they state the sizes of a later launch. To
 * take every line apart would be slow, so this tells cheaply which may have one of the vocabulary's names for
 * a size. */
#pragma once

#include "base/strlist.h"
#include "parsers/needles.h"
#include "parsers/rows/vocabulary.h"

struct size_names {
    /* A line with such a name holds one of these: a rare word of the name, as word, Word and WORD. */
    struct strlist literals;
    struct needles words;
    uint64_t *word_bits; /* for each name, the owners of its words */
    size_t count;
};

struct size_names size_names_of(const struct vocabulary *vocabulary);

/* Whether a line's shape (vector.h) may have all the words of some name, wherever they stand. */
bool size_names_occur(const struct size_names *names, const char *shape, size_t length);

/* For one line, what a search for the literals would find. */
bool size_names_have_literal(const struct size_names *names, const char *text, size_t length);

void size_names_free(struct size_names *names);
