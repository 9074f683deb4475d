#include "trainer/graph/layer_kinds.h"

#include <math.h>

enum { WINDOW_LIMIT = 255 };

bool read_dimension(const struct node *map, const char *key, size_t *out, struct error *err)
{
    long value = (long)*out;
    if (!node_read_long(map, key, 1, DIMENSION_LIMIT, &value, err))
        return false;
    *out = (size_t)value;
    return true;
}

bool read_number_below(const struct node *map, const char *key, double limit, double *out, struct error *err)
{
    if (!node_read_double(map, key, out, err))
        return false;
    if (*out < 0)
        return node_fail(node_get(map, key), err, "'%s' must not be negative", key);
    return *out < limit || node_fail(node_get(map, key), err, "'%s' must be below %g", key, limit);
}

bool read_positive(const struct node *map, const char *key, double *out, struct error *err)
{
    return node_read_double(map, key, out, err) &&
           (*out > 0 || node_fail(node_get(map, key), err, "'%s' must be above 0", key));
}

/* As in PyTorch, ceil mode adds no window that would start beyond the input. */
static size_t window_positions(struct window window, size_t length)
{
    size_t slack = length + 2 * window.pad - window.size;
    size_t count = slack / window.stride + 1;
    return count + (window.ceil_mode && slack % window.stride && count * window.stride < length + window.pad);
}

static bool configure_window(struct layer *layer, const struct node *spec, struct error *err)
{
    bool is_conv = layer->type == LAYER_CONV;
    long size = 1;
    long pad = 0;
    if (!node_read_long(spec, "kernel", 1, WINDOW_LIMIT, &size, err) ||
        !node_read_long(spec, "pad", 0, is_conv ? size - 1 : size / 2, &pad, err))
        return false;

    struct window *window = &layer->window;
    *window = (struct window){ (size_t)size, is_conv ? 1 : (size_t)size, (size_t)pad };
    if (!read_dimension(spec, "stride", &window->stride, err) ||
        !node_read_bool(spec, "ceil_mode", &window->ceil_mode, err))
        return false;

    struct shape *shape = &layer->shape;
    if (window->size > shape->height + 2 * window->pad || window->size > shape->width + 2 * window->pad)
        return node_fail(spec, err, "a kernel of %zu does not fit an input of %zux%zu", window->size,
                         shape->height, shape->width);
    shape->height = window_positions(*window, shape->height);
    shape->width = window_positions(*window, shape->width);
    return true;
}

/* The initial weights have the variance gain / fan_in, unless the file gives another. */
static bool configure_weights(struct graph *graph, struct layer *layer, size_t fan_in, double gain,
                              const struct node *spec, struct error *err)
{
    bool has_bias = true;
    layer->init_std = sqrt(gain / (double)fan_in);
    if (!node_read_bool(spec, "bias", &has_bias, err) ||
        !read_number_below(spec, "init_std", INFINITY, &layer->init_std, err))
        return false;
    layer->weights = span_append(&graph->parameter_length, layer->shape.channels * fan_in);
    layer->bias = span_append(&graph->parameter_length, has_bias ? layer->shape.channels : 0);
    return true;
}

static bool configure_conv(struct graph *graph, struct layer *layer, const struct node *spec,
                           struct error *err)
{
    size_t in_channels = layer->shape.channels;
    layer->groups = layer->groups ? layer->groups : 1;
    if (!configure_window(layer, spec, err) ||
        !read_dimension(spec, "channels", &layer->shape.channels, err) ||
        !read_dimension(spec, "groups", &layer->groups, err))
        return false;
    if (in_channels % layer->groups || layer->shape.channels % layer->groups)
        return node_fail(spec, err, "%zu groups do not divide %zu input and %zu output channels",
                         layer->groups, in_channels, layer->shape.channels);
    size_t fan_in = layer->window.size * layer->window.size * in_channels / layer->groups;
    return configure_weights(graph, layer, fan_in, 2, spec, err); /* He et al. 2015 */
}

static bool configure_depthwise(struct graph *graph, struct layer *layer, const struct node *spec,
                                struct error *err)
{
    layer->groups = layer->shape.channels;
    return configure_conv(graph, layer, spec, err);
}

static bool configure_linear(struct graph *graph, struct layer *layer, const struct node *spec,
                             struct error *err)
{
    size_t fan_in = shape_size(layer->shape);
    layer->shape = (struct shape){ 1, 1, 1 };
    return read_dimension(spec, "channels", &layer->shape.channels, err) &&
           configure_weights(graph, layer, fan_in, 1.0 / 3, spec, err); /* PyTorch's default */
}

static bool configure_batch_norm(struct graph *graph, struct layer *layer, const struct node *spec,
                                 struct error *err)
{
    size_t channels = layer->shape.channels;
    layer->weights = span_append(&graph->parameter_length, channels);
    layer->bias = span_append(&graph->parameter_length, channels);
    layer->running_mean = span_append(&graph->statistics_length, channels);
    layer->running_variance = span_append(&graph->statistics_length, channels);
    layer->norm.epsilon = 1e-5;
    layer->norm.momentum = 0.1;
    return read_positive(spec, "epsilon", &layer->norm.epsilon, err) &&
           read_number_below(spec, "momentum", 1, &layer->norm.momentum, err);
}

static bool configure_pool(struct graph *graph, struct layer *layer, const struct node *spec,
                           struct error *err)
{
    (void)graph;
    return configure_window(layer, spec, err);
}

static bool configure_global_pool(struct graph *graph, struct layer *layer, const struct node *spec,
                                  struct error *err)
{
    (void)graph, (void)spec, (void)err;
    layer->shape.height = layer->shape.width = 1;
    return true;
}

static bool configure_lrn(struct graph *graph, struct layer *layer, const struct node *spec,
                          struct error *err)
{
    (void)graph;
    long size = 5;
    layer->lrn.alpha = 1e-4;
    layer->lrn.beta = 0.75;
    layer->lrn.k = 1;
    if (!node_read_long(spec, "size", 1, 15, &size, err))
        return false;
    if (size % 2 == 0)
        return node_fail(spec, err, "'size' must be odd");
    layer->lrn.size = (size_t)size;
    return read_positive(spec, "alpha", &layer->lrn.alpha, err) &&
           read_positive(spec, "beta", &layer->lrn.beta, err) && read_positive(spec, "k", &layer->lrn.k, err);
}

static bool configure_dropout(struct graph *graph, struct layer *layer, const struct node *spec,
                              struct error *err)
{
    (void)graph;
    return read_number_below(spec, "rate", 1, &layer->dropout_rate, err);
}

static bool configure_join(struct graph *graph, struct layer *layer, const struct node *spec,
                           struct error *err)
{
    struct shape first = layer->shape;
    for (size_t i = 1; i < layer->input_count; i++) {
        struct shape other = graph->layers[layer->inputs[i]].shape;
        if (other.height != first.height || other.width != first.width ||
            (layer->type == LAYER_ADD && other.channels != first.channels))
            return node_fail(spec, err, "branch 1 gives %zux%zux%zu but branch %zu gives %zux%zux%zu",
                             first.height, first.width, first.channels, i + 1, other.height, other.width,
                             other.channels);
        if (layer->type == LAYER_CONCAT)
            layer->shape.channels += other.channels;
    }
    return layer->shape.channels <= DIMENSION_LIMIT ||
           node_fail(spec, err, "%zu channels are past the limit of %d", layer->shape.channels,
                     DIMENSION_LIMIT);
}

const struct layer_kind layer_kinds[] = {
    { "conv",
      LAYER_CONV,
      { "channels", "kernel", "stride", "pad", "groups", "bias", "init_std" },
      { "channels", "kernel" },
      configure_conv },
    { "depthwise_conv",
      LAYER_CONV,
      { "kernel", "stride", "pad", "bias", "init_std" },
      { "kernel" },
      configure_depthwise },
    { "linear", LAYER_LINEAR, { "channels", "bias", "init_std" }, { "channels" }, configure_linear },
    { "batch_norm", LAYER_BATCH_NORM, { "epsilon", "momentum" }, { NULL }, configure_batch_norm },
    { "relu", LAYER_RELU },
    { "relu6", LAYER_RELU6 },
    { "max_pool", LAYER_MAX_POOL, { "kernel", "stride", "pad", "ceil_mode" }, { "kernel" }, configure_pool },
    { "avg_pool", LAYER_AVG_POOL, { "kernel", "stride", "pad", "ceil_mode" }, { "kernel" }, configure_pool },
    { "global_avg_pool", LAYER_GLOBAL_POOL, { NULL }, { NULL }, configure_global_pool },
    { "lrn", LAYER_LRN, { "size", "alpha", "beta", "k" }, { NULL }, configure_lrn },
    { "dropout", LAYER_DROPOUT, { "rate" }, { "rate" }, configure_dropout },
    { "add", LAYER_ADD, { "branches" }, { "branches" }, configure_join },
    { "concat", LAYER_CONCAT, { "branches" }, { "branches" }, configure_join },
    { NULL },
};
