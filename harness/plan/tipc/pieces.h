/* The one form that a dialect's rules take. A piece is a text with placeholders, a list of pieces, or
 * { when: CONDITIONS, unless: CONDITIONS, then: PIECE }. Conditions map a fact to a shell pattern or a list
 * of them, and hold when each fact matches one of its patterns. A text is left out if one of its placeholders
 * has no value. A NULL piece gives nothing. */
#pragma once

#include "base/yaml_tree.h"

/* Whether the map's `when` holds and its `unless` does not. */
bool piece_applies(const struct node *map, const struct strlist *facts, bool *applies, struct error *err);

/* These append what applies: split into words, or an item for each text. */
bool pieces_words(const struct node *piece, const struct strlist *facts, struct strlist *out,
                  struct error *err);
bool pieces_texts(const struct node *piece, const struct strlist *facts, struct strlist *out,
                  struct error *err);

/* For a setting with one value: *out becomes the last text that applies, or NULL. The caller frees it. */
bool pieces_choose(const struct node *piece, const struct strlist *facts, char **out, struct error *err);
