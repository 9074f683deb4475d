/* Model files: YAML in, a graph out. */
#pragma once

#include "base/yaml_tree.h"
#include "trainer/graph/graph.h"

/* Both fill a zeroed graph, which the caller frees whatever the result. `name` is a shipped or installed
 * model's name, or a path. */
bool model_load(const char *name, struct graph *graph, struct error *err);
bool model_read(const struct node *root, struct graph *graph, struct error *err);
