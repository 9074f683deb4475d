/* Once a log's format is known, its other lines matter only where they state the sizes of a later launch. To
 * take every line apart would be slow, so this tells cheaply which may have one of the vocabulary's names for
 * a size. */
#pragma once

#include "base/strlist.h"
#include "parsers/rows/vocabulary.h"

struct size_names {
    /* A line with such a name holds one of these: the name's rarest word, as word, Word and WORD. */
    struct strlist literals;
    struct strlist *words; /* of each name, the rarest first */
    size_t count;
};

struct size_names size_names_of(const struct vocabulary *vocabulary);

/* Whether the text has all the words of some name, wherever they stand. */
bool size_names_occur(const struct size_names *names, const char *text, size_t length);

/* For one line, what a search for the literals would find. */
bool size_names_have_literal(const struct size_names *names, const char *text, size_t length);

void size_names_free(struct size_names *names);
