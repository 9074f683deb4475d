#include "trainer/graph/graph.h"

#include "base/memory.h"

size_t shape_size(struct shape shape)
{
    return shape.height * shape.width * shape.channels;
}

struct shape graph_input_shape(const struct graph *graph, const struct layer *layer)
{
    return graph->layers[layer->inputs[0]].shape;
}

size_t graph_class_count(const struct graph *graph)
{
    return graph_input_shape(graph, &graph->layers[graph->layer_count - 1]).channels;
}

size_t graph_parameter_count(const struct graph *graph)
{
    size_t count = 0;
    for (size_t i = 0; i < graph->layer_count; i++)
        count += graph->layers[i].weights.count + graph->layers[i].bias.count;
    return count;
}

size_t *graph_count_readers(const struct graph *graph)
{
    size_t *readers = xcalloc(graph->layer_count, sizeof *readers);
    for (size_t i = 0; i < graph->layer_count; i++)
        for (size_t j = 0; j < graph->layers[i].input_count; j++)
            readers[graph->layers[i].inputs[j]]++;
    return readers;
}

struct span span_append(size_t *length, size_t count)
{
    struct span span = { *length, count };
    *length += (count + SPAN_ALIGNMENT - 1) / SPAN_ALIGNMENT * SPAN_ALIGNMENT;
    return span;
}

void graph_free(struct graph *graph)
{
    for (size_t i = 0; i < graph->layer_count; i++) {
        free(graph->layers[i].name);
        free(graph->layers[i].inputs);
    }
    free(graph->layers);
    *graph = (struct graph){ 0 };
}
