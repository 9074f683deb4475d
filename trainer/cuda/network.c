#include "trainer/cuda/network.h"

#include "base/memory.h"
#include "trainer/parallel/buckets.h"

/* For each type of layer: cuDNN's method, if it has one, and the project's own, which always works. */
static const struct {
    const struct method *cudnn, *own;
} methods[] = {
    [LAYER_CONV] = { &cudnn_conv_method, &product_method },
    [LAYER_LINEAR] = { NULL, &product_method },
    [LAYER_BATCH_NORM] = { &cudnn_norm_method, &norm_method },
    [LAYER_RELU] = { NULL, &clamp_method },
    [LAYER_RELU6] = { NULL, &clamp_method },
    [LAYER_MAX_POOL] = { &cudnn_pool_method, &pool_method },
    [LAYER_AVG_POOL] = { &cudnn_pool_method, &pool_method },
    [LAYER_GLOBAL_POOL] = { NULL, &pool_method },
    [LAYER_LRN] = { NULL, &lrn_method },
    [LAYER_DROPOUT] = { NULL, &dropout_method },
    [LAYER_ADD] = { NULL, &add_method },
    [LAYER_CONCAT] = { NULL, &concat_method },
    [LAYER_LOSS] = { NULL, &loss_method },
};

static size_t vector_bytes(const struct graph *graph, enum vector vector)
{
    return (vector == VECTOR_STATISTICS ? graph->statistics_length : graph->parameter_length) * sizeof(float);
}

/* An allocation for each buffer, so that compute-sanitizer sees an access beyond one. */
static void allocate(struct network *self, size_t batch_size)
{
    struct gpu *gpu = self->gpu;
    for (size_t i = 0; i < COUNT_OF(self->vectors); i++)
        self->vectors[i] = gpu_allocate(gpu, vector_bytes(self->graph, i));
    if (gpu->precision != PRECISION_FP32) {
        self->narrow_weights = gpu_allocate(gpu, self->graph->parameter_length * sizeof(uint16_t));
        self->narrow_gradients = gpu_allocate(gpu, self->graph->parameter_length * sizeof(uint16_t));
    }
    self->exchange.values = gpu_allocate(gpu, sizeof *self->exchange.values);
    self->exchange.labels = gpu_allocate(gpu, batch_size * sizeof *self->exchange.labels);
    self->exchange.results = gpu_allocate(gpu, batch_size * sizeof *self->exchange.results);
    self->buffers = xcalloc(self->plan.buffer_count, sizeof *self->buffers);
    for (size_t i = 1; i < self->plan.buffer_count; i++)
        self->buffers[i] = gpu_allocate(gpu, self->plan.buffer_values[i] * gpu_value_bytes(gpu));
}

static void place_stage(struct network *self, size_t position, const struct backend_options *options)
{
    const struct layer *layer = &self->graph->layers[position];
    const struct planned_layer *planned = &self->plan.layers[position];
    struct stage *stage = &self->stages[position];
    *stage = (struct stage){
        layer,
        position,
        options->batch_size,
        options->seed,
        self->exchange,
        .in = xcalloc(layer->input_count + 1, sizeof *stage->in),
        .y = self->buffers[planned->output],
        .dy = self->buffers[planned->gradient],
        .weights = self->vectors[VECTOR_PARAMETERS] + layer->weights.offset,
        .bias = self->vectors[VECTOR_PARAMETERS] + layer->bias.offset,
        .weight_gradient = self->vectors[VECTOR_GRADIENTS] + layer->weights.offset,
        .bias_gradient = self->vectors[VECTOR_GRADIENTS] + layer->bias.offset,
        .running_mean = self->vectors[VECTOR_STATISTICS] + layer->running_mean.offset,
        .running_variance = self->vectors[VECTOR_STATISTICS] + layer->running_variance.offset,
    };
    stage->operand = stage->weights;
    stage->operand_gradient = stage->weight_gradient;
    if (self->narrow_weights) {
        stage->operand = (uint16_t *)self->narrow_weights + layer->weights.offset;
        stage->operand_gradient = (uint16_t *)self->narrow_gradients + layer->weights.offset;
    }
    for (size_t k = 0; k < layer->input_count; k++)
        stage->in[k] = (struct port){ self->stages[layer->inputs[k]].y, self->buffers[planned->edges[k].part],
                                      self->graph->layers[layer->inputs[k]].shape };
}

static void close_method(struct stage *stage)
{
    if (stage->method && stage->method->close)
        stage->method->close(stage);
    free(stage->state);
    stage->state = NULL;
    stage->method = NULL;
}

/* The trial shows whether cuDNN takes these arguments, and lets the libraries load their kernels, which
 * they may not do while a graph is being captured. */
static bool try_method(struct network *self, struct stage *stage, const struct method *method)
{
    stage->method = method;
    stage->state = method->state_bytes ? xcalloc(1, method->state_bytes) : NULL;
    if (method->open)
        method->open(self->gpu, stage);
    network_forward(self, stage->position, false);
    network_forward(self, stage->position, true);
    network_backward(self, stage->position);
    return CUDA(self->gpu, cudaStreamSynchronize(self->gpu->stream));
}

static void choose_method(struct network *self, struct stage *stage, enum engine engine)
{
    struct gpu *gpu = self->gpu;
    const struct method *cudnn = engine == ENGINE_OWN ? NULL : methods[stage->layer->type].cudnn;
    if (stage->layer->type != LAYER_CONV)
        engine = ENGINE_AUTO;
    if (cudnn && engine != ENGINE_GEMM && (!cudnn->suits || cudnn->suits(stage))) {
        if (try_method(self, stage, cudnn) || !gpu->declined || engine == ENGINE_CUDNN)
            return;
        if (self->declined_layers++ == 0)
            strlist_printf(&gpu->warnings,
                           "cuDNN declined layer %s, which runs without it and may be slower: %s",
                           stage->layer->name, gpu->error.message);
        gpu_recover(gpu);
        close_method(stage);
    }
    try_method(self, stage, methods[stage->layer->type].own);
}

void network_open(struct network *network, struct gpu *gpu, const struct graph *graph,
                  const struct backend_options *options, enum engine engine)
{
    *network = (struct network){ gpu, graph, .stages = xcalloc(graph->layer_count, sizeof *network->stages) };
    struct error problem;
    size_t segment_floats = options->hook.ready ? BUCKET_FLOATS : SIZE_MAX;
    if (!plan_make(&network->plan, graph, options->batch_size, segment_floats, &problem)) {
        gpu_fail(gpu, "%s", problem.message);
        return;
    }
    allocate(network, options->batch_size);
    for (size_t i = 0; i < graph->layer_count && !gpu->failed; i++)
        place_stage(network, i, options);
    for (size_t i = 1; i < graph->layer_count && !gpu->failed; i++) {
        choose_method(network, &network->stages[i], engine);
        if (gpu->failed)
            error_prefix(&gpu->error, "layer %s", graph->layers[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(network->vectors); i++)
        (void)CUDA(gpu, cudaMemsetAsync(network->vectors[i], 0, vector_bytes(graph, i), gpu->stream));
}

void network_close(struct network *network)
{
    for (size_t i = 0; network->stages && i < network->graph->layer_count; i++) {
        close_method(&network->stages[i]);
        free(network->stages[i].in);
    }
    free(network->stages);
    free(network->buffers);
    plan_free(&network->plan);
}

void network_forward(struct network *network, size_t position, bool training)
{
    const struct stage *stage = &network->stages[position];
    if (!network->gpu->failed)
        stage->method->forward(network->gpu, stage, training);
}

void network_backward(struct network *network, size_t position)
{
    const struct stage *stage = &network->stages[position];
    const struct planned_layer *planned = &network->plan.layers[position];
    if (network->gpu->failed || !planned->has_backward)
        return;
    if (stage->method->backward)
        stage->method->backward(network->gpu, stage);
    for (size_t k = 0; k < stage->layer->input_count; k++) {
        struct planned_edge edge = planned->edges[k];
        if (edge.sum != NO_BUFFER)
            LAUNCH(network->gpu, add, packs_of(stage->batch_size * shape_size(stage->in[k].shape)),
                   network->buffers[edge.earlier], network->buffers[edge.part], network->buffers[edge.sum]);
    }
}
