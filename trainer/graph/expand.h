/* Unrolls a model file's blocks, repeats and branches into a graph's layers. */
#pragma once

#include "base/yaml_tree.h"
#include "trainer/graph/graph.h"

/* Adds to an empty graph the input, the layers of `list` and the loss. `blocks` is the file's map of them. */
bool expand_layers(struct graph *graph, struct shape input, const struct node *list,
                   const struct node *blocks, struct error *err);
