/* The layer types of a model file: the keys that each takes, and how they set its shape and parameters. */
#pragma once

#include "base/yaml_tree.h"
#include "trainer/graph/graph.h"

/* No side or channel count may be larger, so that products of a few of them cannot overflow. */
enum { DIMENSION_LIMIT = 1 << 20 };

struct layer_kind {
    const char *name;
    enum layer_type type;
    const char *keys[8];     /* NULL-terminated */
    const char *required[3]; /* NULL-terminated */

    /* Reads the layer's keys, and sets its shape and parameters. The layer comes with its inputs set, and
     * with the shape of the first. NULL for a type that needs no more than that. */
    bool (*configure)(struct graph *graph, struct layer *layer, const struct node *spec, struct error *err);
};

/* Ends with a NULL name. */
extern const struct layer_kind layer_kinds[];

/* Like node_read_long, for 1 .. DIMENSION_LIMIT. */
bool read_dimension(const struct node *map, const char *key, size_t *out, struct error *err);

/* Like node_read_double, for 0 <= value < limit. */
bool read_number_below(const struct node *map, const char *key, double limit, double *out, struct error *err);

/* Like node_read_double, for a value above 0. */
bool read_positive(const struct node *map, const char *key, double *out, struct error *err);
