/* A network as every back end sees it: layers in an order that can be run, with their shapes and the places
 * of their parameters. It holds no tensors and does not depend on the batch size.
 * Activations are channels-last: [sample][row][column][channel]. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum layer_type {
    LAYER_INPUT,       /* layer 0 and no other */
    LAYER_CONV,        /* weights are [out][row][column][in / groups] */
    LAYER_LINEAR,      /* weights are [out][in], `in` being the whole channels-last sample */
    LAYER_BATCH_NORM,  /* the weights are its scales, and the bias its shifts */
    LAYER_RELU,        /* the gradient at 0 is 0 */
    LAYER_RELU6,       /* the gradient at 0 and at 6 is 0 */
    LAYER_MAX_POOL,    /* of equal values, the first in row order takes the gradient */
    LAYER_AVG_POOL,    /* padding counts in the divisor; what ceil_mode adds beyond it does not */
    LAYER_GLOBAL_POOL, /* the mean of each channel */
    LAYER_LRN,         /* x / (k + alpha / size * sum of x^2 over `size` channels around) ^ beta */
    LAYER_DROPOUT,     /* kept values are divided by 1 - rate; see dropout.h */
    LAYER_ADD,
    LAYER_CONCAT, /* along the channels */
    LAYER_LOSS,   /* softmax cross-entropy, averaged over the batch; the last layer and no other */
};

struct shape {
    size_t height, width, channels;
};

/* Square, with the same stride and padding both ways. */
struct window {
    size_t size, stride, pad;
    bool ceil_mode; /* already reflected in the layer's shape */
};

/* A range of floats in one of a back end's vectors; count 0 where a layer has none. */
struct span {
    size_t offset, count;
};

/* Every span starts at a multiple of this; the floats between spans are 0 and stay 0. */
enum { SPAN_ALIGNMENT = 16 };

struct layer {
    enum layer_type type;
    char *name;     /* unique */
    size_t *inputs; /* positions of earlier layers; several for LAYER_ADD and LAYER_CONCAT, else one */
    size_t input_count;
    struct shape shape; /* of one sample's output */

    struct window window; /* convolution and pooling */
    size_t groups;        /* convolution */
    double init_std;      /* of the initial weights of a convolution or linear layer */
    double dropout_rate;
    struct {
        /* running = (1 - momentum) * running + momentum * the batch's; the running variance is unbiased. */
        double epsilon, momentum;
    } norm;
    struct {
        size_t size; /* odd */
        double alpha, beta, k;
    } lrn;

    struct span weights, bias;                  /* among the parameters, which are in layer order */
    struct span running_mean, running_variance; /* among the statistics */
};

enum optimizer_type { OPTIMIZER_SGD, OPTIMIZER_ADAM };

/* PyTorch's formulas. Both first add weight_decay * w to the gradient g of every parameter w.
 *   SGD:  v = momentum * v + g;  w -= rate * v
 *   Adam: m = beta1 * m + (1 - beta1) * g;  v = beta2 * v + (1 - beta2) * g^2;
 *         w -= rate * m / (1 - beta1^t) / (sqrt(v / (1 - beta2^t)) + epsilon), at the t-th update */
struct optimizer {
    enum optimizer_type type;
    double learning_rate, weight_decay;
    double momentum;
    double beta1, beta2, epsilon;
};

struct graph {
    struct layer *layers;
    size_t layer_count;
    size_t parameter_length, statistics_length; /* floats, with the gaps between spans */
    struct optimizer optimizer;
    size_t default_batch_size;
    bool names_batch_size; /* the model file gives the batch size that its learning rate is meant for */
};

size_t shape_size(struct shape shape);

/* The shape of the layer's first input. */
struct shape graph_input_shape(const struct graph *graph, const struct layer *layer);

size_t graph_class_count(const struct graph *graph);

/* The number of parameters, without the gaps between spans. */
size_t graph_parameter_count(const struct graph *graph);

/* For each layer, how many times later layers take it as an input. The caller frees the array. */
size_t *graph_count_readers(const struct graph *graph);

/* Reserves `count` floats at the end of a vector that is *length long. */
struct span span_append(size_t *length, size_t count);

void graph_free(struct graph *graph);
