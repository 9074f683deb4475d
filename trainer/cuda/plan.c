#include "trainer/cuda/plan.h"

#include <stdint.h>

#include "base/memory.h"

struct planner {
    struct plan *plan;
    const struct graph *graph;
    size_t batch_size;
    size_t *holders; /* how many tensors are alive in each buffer */
};

static size_t values_of(const struct planner *self, size_t position)
{
    return self->batch_size * shape_size(self->graph->layers[position].shape);
}

/* The smallest free buffer that is large enough, else the largest free one, else a new one. */
static size_t take(struct planner *self, size_t values)
{
    struct plan *plan = self->plan;
    size_t best = NO_BUFFER;
    for (size_t i = 1; i < plan->buffer_count; i++) {
        size_t size = plan->buffer_values[i];
        size_t best_size = plan->buffer_values[best];
        if (!self->holders[i] && (best_size < values ? size > best_size : size >= values && size < best_size))
            best = i;
    }
    if (best == NO_BUFFER) {
        best = plan->buffer_count++;
        self->holders = array_grow(self->holders, best, sizeof *self->holders);
        plan->buffer_values = array_grow(plan->buffer_values, best, sizeof *plan->buffer_values);
    }
    if (plan->buffer_values[best] < values)
        plan->buffer_values[best] = values;
    self->holders[best] = 1;
    return best;
}

static void release(struct planner *self, size_t buffer)
{
    if (buffer != NO_BUFFER)
        self->holders[buffer]--;
}

/* A ReLU may overwrite its input if no other layer reads it, and the layer that made it does not need it for
 * its own backward pass. */
static bool works_in_place(const struct graph *graph, const struct layer *layer, const size_t *readers)
{
    if ((layer->type != LAYER_RELU && layer->type != LAYER_RELU6) || readers[layer->inputs[0]] > 1)
        return false;
    enum layer_type maker = graph->layers[layer->inputs[0]].type;
    return maker == LAYER_CONV || maker == LAYER_LINEAR || maker == LAYER_BATCH_NORM || maker == LAYER_ADD;
}

static void plan_forward(struct planner *self)
{
    const struct graph *graph = self->graph;
    struct planned_layer *planned = self->plan->layers;
    size_t *readers = graph_count_readers(graph);

    for (size_t i = 0; i < graph->layer_count; i++) {
        const struct layer *layer = &graph->layers[i];
        planned[i].output = works_in_place(graph, layer, readers) ? planned[layer->inputs[0]].output
                                                                  : take(self, values_of(self, i));
        planned[i].edges = xcalloc(layer->input_count + 1, sizeof *planned[i].edges);
        planned[i].has_backward = layer->weights.count > 0;
        for (size_t k = 0; k < layer->input_count; k++)
            planned[i].has_backward |= planned[layer->inputs[k]].has_backward;
    }
    free(readers);
}

static void plan_parts(struct planner *self, size_t position)
{
    const struct layer *layer = &self->graph->layers[position];
    struct planned_layer *planned = &self->plan->layers[position];
    for (size_t k = 0; k < layer->input_count; k++) {
        /* cuDNN's batch norm writes its input's gradient, wanted or not. */
        if (!self->plan->layers[layer->inputs[k]].has_backward && layer->type != LAYER_BATCH_NORM)
            continue;
        if (layer->type == LAYER_ADD) {
            planned->edges[k].part = planned->gradient;
            self->holders[planned->gradient]++;
        } else {
            planned->edges[k].part = take(self, values_of(self, layer->inputs[k]));
        }
    }
    release(self, planned->gradient);
}

static void plan_sum(struct planner *self, struct planned_edge *edge, size_t input)
{
    struct planned_layer *receiver = &self->plan->layers[input];
    if (!receiver->has_backward) {
        release(self, edge->part);
    } else if (receiver->gradient == NO_BUFFER) {
        receiver->gradient = edge->part;
    } else {
        edge->earlier = receiver->gradient;
        edge->sum = receiver->gradient = take(self, values_of(self, input));
        release(self, edge->earlier);
        release(self, edge->part);
    }
}

static void plan_backward(struct planner *self)
{
    for (size_t i = self->graph->layer_count - 1; i > 0; i--) {
        const struct layer *layer = &self->graph->layers[i];
        if (!self->plan->layers[i].has_backward)
            continue;
        plan_parts(self, i);
        for (size_t k = 0; k < layer->input_count; k++)
            plan_sum(self, &self->plan->layers[i].edges[k], layer->inputs[k]);
    }
}

static void plan_segments(struct plan *plan, const struct graph *graph, size_t least)
{
    size_t top = graph->layer_count - 1;
    size_t end = graph->parameter_length;
    for (size_t i = top; i > 1; i--) {
        struct span weights = graph->layers[i].weights;
        if (!weights.count || !weights.offset || end - weights.offset < least)
            continue;
        *ARRAY_PUSH(plan->segments, plan->segment_count) =
            (struct segment){ top, i, { weights.offset, end - weights.offset } };
        top = i - 1;
        end = weights.offset;
    }
    *ARRAY_PUSH(plan->segments, plan->segment_count) = (struct segment){ top, 1, { 0, end } };
}

/* cuDNN and the kernels count values in 32 bits. */
static bool check_sizes(const struct graph *graph, size_t batch_size, struct error *err)
{
    for (size_t i = 0; i < graph->layer_count; i++) {
        size_t most = INT32_MAX / shape_size(graph->layers[i].shape);
        if (batch_size > most)
            return fail(err,
                        "a GPU tensor holds under 2^31 values, so layer %s allows a batch of at most %zu",
                        graph->layers[i].name, most);
    }
    return graph->parameter_length <= INT32_MAX || fail(err, "a GPU model has under 2^31 parameters");
}

bool plan_make(struct plan *plan, const struct graph *graph, size_t batch_size, size_t segment_floats,
               struct error *err)
{
    *plan = (struct plan){ 0 };
    if (!check_sizes(graph, batch_size, err))
        return false;
    struct planner planner = { plan, graph, batch_size, array_grow(NULL, NO_BUFFER, sizeof(size_t)) };
    *ARRAY_PUSH(plan->buffer_values, plan->buffer_count) = 0;
    plan->layers = xcalloc(graph->layer_count, sizeof *plan->layers);
    plan->layer_count = graph->layer_count;
    plan_forward(&planner);
    plan_backward(&planner);
    plan_segments(plan, graph, segment_floats);
    free(planner.holders);
    return true;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->layer_count; i++)
        free(plan->layers[i].edges);
    free(plan->layers);
    free(plan->buffer_values);
    free(plan->segments);
}
