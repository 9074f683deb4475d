/* Decides which layers run as one operation, and by which method. */
#include "trainer/cpu/plan.h"

#include <math.h>

#include "base/memory.h"
#include "trainer/cpu/ops/ops.h"

static const struct op_kind *choose_convolution(const struct plan *plan, const struct op *op)
{
    const struct layer *layer = op->layer;
    bool depthwise = layer->groups > 1 && layer->groups == first_input(op)->shape.channels &&
                     layer->groups == layer->shape.channels;
    /* The depthwise kernel always writes the input's gradient, so there must be one. */
    if (depthwise && first_input(op)->needs_gradient)
        return &window_op;
    return winograd_suits(plan, layer) ? &winograd_op : &conv_op;
}

static const struct op_kind *choose_kind(const struct plan *plan, const struct op *op)
{
    /* A batch norm or ReLU that cannot join the tail before it becomes an add with one input. That copies the
     * input, and the layer is the copy's tail. */
    static const struct op_kind *const kinds[] = {
        [LAYER_LINEAR] = &linear_op,
        [LAYER_BATCH_NORM] = &add_op,
        [LAYER_RELU] = &add_op,
        [LAYER_RELU6] = &add_op,
        [LAYER_MAX_POOL] = &window_op,
        [LAYER_AVG_POOL] = &window_op,
        [LAYER_GLOBAL_POOL] = &global_pool_op,
        [LAYER_LRN] = &lrn_op,
        [LAYER_DROPOUT] = &dropout_op,
        [LAYER_ADD] = &add_op,
        [LAYER_CONCAT] = &concat_op,
        [LAYER_LOSS] = &loss_op,
    };
    return op->layer->type == LAYER_CONV ? choose_convolution(plan, op) : kinds[op->layer->type];
}

/* Adds the layer to the output's tail if it fits there. A tail has at most one batch norm, followed by at
 * most one ReLU. */
static bool extend_tail(struct activation *output, const struct layer *layer)
{
    if (output->clamped)
        return false;
    if (layer->type == LAYER_BATCH_NORM && !output->norm) {
        output->norm = layer;
        output->needs_gradient = true;
        return true;
    }
    if (layer->type != LAYER_RELU && layer->type != LAYER_RELU6)
        return false;
    output->clamped = true;
    output->tail.floor = 0;
    output->tail.ceiling = layer->type == LAYER_RELU6 ? 6 : INFINITY;
    return true;
}

/* `outputs` has, for each earlier layer, the activation that holds its result. */
static struct op *add_op_for(struct plan *plan, const struct layer *layer, struct activation **outputs,
                             enum precision precision)
{
    bool is_images = layer->type == LAYER_INPUT;
    struct op *op = &plan->ops[plan->op_count++];
    *op = (struct op){ .layer = layer, .inputs = xcalloc(layer->input_count + 1, sizeof *op->inputs) };
    op->output = (struct activation){
        .shape = layer->shape,
        .stride = round_up(layer->shape.channels, is_images ? 1 : plan->kernels->lanes),
        .precision = is_images ? PRECISION_FP32 : precision,
        .needs_gradient = layer->weights.count,
        .tail = { .floor = -INFINITY, .ceiling = INFINITY },
    };
    op->output.gradient_stride = op->output.stride;
    if (!extend_tail(&op->output, layer))
        op->output.bias = layer->bias;
    for (size_t i = 0; i < layer->input_count; i++) {
        op->inputs[i].activation = outputs[layer->inputs[i]];
        op->output.needs_gradient |= op->inputs[i].activation->needs_gradient;
    }
    op->kind = choose_kind(plan, op);
    return op;
}

/* Marks the first and the last use of each activation in the backward pass. That pass takes the operations in
 * reverse, but the inputs of each in their own order. */
static void order_uses(struct plan *plan, const size_t *readers)
{
    size_t *seen = xcalloc(plan->graph->layer_count, sizeof *seen);
    for (struct op *op = plan->ops + plan->op_count; --op > plan->ops;)
        for (size_t i = 0; i < op->layer->input_count; i++) {
            size_t source = op->layer->inputs[i];
            op->inputs[i].first = seen[source] == 0;
            op->inputs[i].last = ++seen[source] == readers[source];
        }
    free(seen);
}

/* If the images reach a linear layer through nothing but dropout, treats each as one pixel with many
 * channels. Channels are padded to whole vectors, so a grey image would otherwise take a vector for each of
 * its values. */
static void flatten_images(struct plan *plan)
{
    struct op *op = plan->ops + 1;
    while (op->kind == &dropout_op && op->inputs[0].first && op->inputs[0].last && !op->output.norm)
        op++;
    if (op->kind != &linear_op || !op->inputs[0].first || !op->inputs[0].last)
        return;
    size_t size = shape_size(plan->ops[0].output.shape);
    while (op > plan->ops) {
        op--;
        op->output.shape = (struct shape){ 1, 1, size };
        op->output.stride = round_up(size, op == plan->ops ? 1 : plan->kernels->lanes);
        op->output.gradient_stride = op->output.stride;
    }
}

static void choose_recomputation(struct plan *plan)
{
    for (struct op *op = plan->ops + 1; op + 1 < plan->ops + plan->op_count; op++)
        if (widening_suits(plan, op, op + 1)) {
            op->kind = &widening_op;
            op->output.recomputed_by = op;
            op->output.precision = PRECISION_FP32;
            op->output.gradient_stride = round_up(first_input(op)->shape.channels, plan->kernels->lanes);
        }
}

void plan_fuse(struct plan *plan, enum precision precision)
{
    const struct graph *graph = plan->graph;
    size_t *readers = graph_count_readers(graph);
    struct activation **outputs = xcalloc(graph->layer_count, sizeof(struct activation *));
    plan->ops = xcalloc(graph->layer_count, sizeof *plan->ops);
    struct op *op = plan->ops;
    for (size_t i = 0; i < graph->layer_count; i++) {
        const struct layer *layer = &graph->layers[i];
        bool may_fuse = i > 1 && layer->inputs[0] == i - 1 && readers[i - 1] == 1;
        if (!may_fuse || !extend_tail(&op->output, layer))
            op = add_op_for(plan, layer, outputs, precision);
        outputs[i] = &op->output;
    }
    order_uses(plan, readers);
    flatten_images(plan);
    choose_recomputation(plan);
    free(outputs);
    free(readers);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->op_count; i++)
        free(plan->ops[i].inputs);
    free(plan->ops);
}
