#include "trainer/training/flops.h"

#include "base/memory.h"

/* Whether any layer that leads to this one has parameters. It sweeps back over the layers, because recursion
 * would visit a layer once for each path to it. */
static bool follows_parameters(const struct graph *graph, size_t position)
{
    bool *feeds = xcalloc(position + 1, sizeof *feeds);
    bool found = false;
    feeds[position] = true;
    for (size_t i = position; i > 0 && !found; i--) {
        const struct layer *layer = &graph->layers[i];
        found = i < position && feeds[i] && layer->weights.count;
        for (size_t j = 0; feeds[i] && j < layer->input_count; j++)
            feeds[layer->inputs[j]] = true;
    }
    free(feeds);
    return found;
}

struct flops flops_of_layer(const struct graph *graph, const struct backend *backend, size_t position)
{
    const struct layer *layer = &graph->layers[position];
    if (layer->type != LAYER_CONV && layer->type != LAYER_LINEAR)
        return (struct flops){ 0 };
    double forward = 2 * (double)layer->weights.count * (double)(layer->shape.height * layer->shape.width);
    if (backend && backend->ops->product_ratio)
        forward *= backend->ops->product_ratio(backend, position);
    return (struct flops){ forward, follows_parameters(graph, position) ? 2 * forward : forward };
}

double flops_of_sample(const struct graph *graph, const struct backend *backend)
{
    double total = 0;
    for (size_t i = 0; i < graph->layer_count; i++) {
        struct flops flops = flops_of_layer(graph, backend, i);
        total += flops.forward + flops.backward;
    }
    return total;
}
