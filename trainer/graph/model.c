#include "trainer/graph/model.h"

#include <math.h>

#include "base/catalog.h"
#include "trainer/graph/expand.h"
#include "trainer/graph/layer_kinds.h"

static bool read_input(const struct node *node, struct shape *shape, struct error *err)
{
    static const char *const keys[] = { "height", "width", "channels", NULL };
    return node_check_keys(node, keys, keys, err) && read_dimension(node, "height", &shape->height, err) &&
           read_dimension(node, "width", &shape->width, err) &&
           read_dimension(node, "channels", &shape->channels, err);
}

static bool read_optimizer(const struct node *node, struct optimizer *optimizer, struct error *err)
{
    static const char *const types[] = { [OPTIMIZER_SGD] = "sgd", [OPTIMIZER_ADAM] = "adam", NULL };
    static const char *const required[] = { "type", "learning_rate", NULL };
    static const char *const keys[][7] = {
        [OPTIMIZER_SGD] = { "type", "learning_rate", "weight_decay", "momentum" },
        [OPTIMIZER_ADAM] = { "type", "learning_rate", "weight_decay", "beta1", "beta2", "epsilon" },
    };
    int type = OPTIMIZER_SGD;
    if (!node_read_choice(node, "type", types, &type, err) ||
        !node_check_keys(node, keys[type], required, err))
        return false;
    *optimizer = (struct optimizer){ .type = type, .beta1 = 0.9, .beta2 = 0.999, .epsilon = 1e-8 };
    return read_positive(node, "learning_rate", &optimizer->learning_rate, err) &&
           read_number_below(node, "weight_decay", INFINITY, &optimizer->weight_decay, err) &&
           read_number_below(node, "momentum", 1, &optimizer->momentum, err) &&
           read_number_below(node, "beta1", 1, &optimizer->beta1, err) &&
           read_number_below(node, "beta2", 1, &optimizer->beta2, err) &&
           read_positive(node, "epsilon", &optimizer->epsilon, err);
}

bool model_read(const struct node *root, struct graph *graph, struct error *err)
{
    static const char *const keys[] = { "batch_size", "blocks", "input", "optimizer", "layers", NULL };
    static const char *const required[] = { "input", "optimizer", "layers", NULL };
    struct shape input = { 0 };
    const struct node *blocks = NULL;
    graph->default_batch_size = 8;
    graph->names_batch_size = node_get(root, "batch_size");
    return node_check_keys(root, keys, required, err) && read_input(node_get(root, "input"), &input, err) &&
           read_optimizer(node_get(root, "optimizer"), &graph->optimizer, err) &&
           read_dimension(root, "batch_size", &graph->default_batch_size, err) &&
           node_read_nested(root, "blocks", NODE_MAP, &blocks, err) &&
           expand_layers(graph, input, node_get(root, "layers"), blocks, err);
}

bool model_load(const char *name, struct graph *graph, struct error *err)
{
    struct yaml_tree *tree = catalog_load("models", name, err);
    if (!tree)
        return false;
    bool ok = model_read(yaml_tree_root(tree), graph, err);
    yaml_tree_free(tree);
    return ok;
}
