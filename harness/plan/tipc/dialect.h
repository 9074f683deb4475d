/* A dialect: how one repository turns a TIPC config into commands (docs/tipc.md). */
#pragma once

#include "base/yaml_tree.h"
#include "harness/plan/tipc/lines.h"

enum { DIALECT_DEPTH_LIMIT = 8 };

struct dialect {
    char *name;
    struct yaml_tree *files[DIALECT_DEPTH_LIMIT]; /* its own, then each that it extends */
    size_t file_count;
};

/* Call dialect_free whatever the result of these two. */
bool dialect_load(const char *name, struct dialect *dialect, struct error *err);

/* The dialect that the config and the absolute `folder` fit best; "native" if none does, but never for a
 * repository that has TIPC's own scripts. */
bool dialect_recognise(const struct tipc_config *config, const char *folder, struct dialect *dialect,
                       struct error *err);
void dialect_free(struct dialect *dialect);

/* The top level of the file that decides this key: the dialect's own, or the nearest that it extends. */
const struct node *dialect_holder(const struct dialect *dialect, const char *key);

/* NULL if absent or null. */
const struct node *dialect_get(const struct dialect *dialect, const char *key);

/* The root of the checkout and the working directory within it, for a harness started in either.
 * The caller frees both. */
void dialect_locate(const struct dialect *dialect, const char *folder, char **root, char **working_folder);

/* Most of a dialect's settings are pieces. A piece is a text with placeholders, a list of pieces, or
 * { when: CONDITIONS, unless: CONDITIONS, then: PIECE }. Conditions map a fact to a shell pattern or a list
 * of them, and hold when each fact matches one of its patterns. A text is left out if one of its placeholders
 * has no value. A NULL piece gives nothing. */

/* Whether the map's `when` holds and its `unless` does not. */
bool piece_applies(const struct node *map, const struct strlist *facts, bool *applies, struct error *err);

/* These append what applies: split into words, or an item for each text. */
bool pieces_words(const struct node *piece, const struct strlist *facts, struct strlist *out,
                  struct error *err);
bool pieces_texts(const struct node *piece, const struct strlist *facts, struct strlist *out,
                  struct error *err);

/* For a setting with one value: *out becomes the last text that applies, or NULL. The caller frees it. */
bool pieces_choose(const struct node *piece, const struct strlist *facts, char **out, struct error *err);
