/* A YAML file as a read-only tree whose nodes know their file and line.
 * Aliases and `<<` merges are resolved; a repeated key, or a file past the limits, is an error. */
#pragma once

#include "base/strlist.h"

enum { YAML_DEPTH_LIMIT = 64, YAML_NODE_LIMIT = 1000000 };

enum node_kind { NODE_NULL, NODE_SCALAR, NODE_LIST, NODE_MAP };

struct node {
    enum node_kind kind;
    const char *file;
    size_t line;
    char *text;                /* NODE_SCALAR */
    size_t count;              /* NODE_LIST and NODE_MAP */
    const struct node **items; /* a list's items or a map's values, in file order */
    const struct node **keys;  /* NODE_MAP: scalars */
};

/* Owns every node. */
struct yaml_tree;

/* These return NULL on failure. `name` stands for the file in messages. */
struct yaml_tree *yaml_tree_load(const char *path, struct error *err);
struct yaml_tree *yaml_tree_parse(const char *name, const char *text, size_t length, struct error *err);

/* Never NULL; an empty file gives a NODE_NULL. */
const struct node *yaml_tree_root(const struct yaml_tree *tree);
void yaml_tree_free(struct yaml_tree *tree);

/* Sets "FILE:LINE: message". */
void node_error(const struct node *node, struct error *err, const char *format, ...) PRINTF_LIKE(3);
#define node_fail(...) (node_error(__VA_ARGS__), false)

/* The value under key, or NULL if map is NULL or no map, or the value is absent or null. */
const struct node *node_get(const struct node *map, const char *key);

/* Checks that node is a map with no key outside `allowed` and every key of `required` (NULL-terminated lists;
 * `required` may be NULL). A mistyped key gets the nearest match. */
bool node_check_keys(const struct node *node, const char *const *allowed, const char *const *required,
                     struct error *err);

/* Typed reads. An absent key leaves *out as it is and succeeds; a value of the wrong form fails.
 * Text is borrowed from the tree. */
bool node_read_text(const struct node *map, const char *key, const char **out, struct error *err);
bool node_read_long(const struct node *map, const char *key, long min, long max, long *out,
                    struct error *err);
bool node_read_double(const struct node *map, const char *key, double *out, struct error *err);
bool node_read_seconds(const struct node *map, const char *key, double *out, struct error *err);
bool node_read_bool(const struct node *map, const char *key, bool *out, struct error *err);
bool node_read_choice(const struct node *map, const char *key, const char *const *choices, int *out,
                      struct error *err);

/* Appends a list of scalars; one scalar counts as a list of one. */
bool node_read_strings(const struct node *map, const char *key, struct strlist *out, struct error *err);

/* Sets *out to the NODE_LIST or NODE_MAP under key; an absent key gives an empty one. */
bool node_read_nested(const struct node *map, const char *key, enum node_kind kind, const struct node **out,
                      struct error *err);
