/* A graph laid out on a card, with a method for each layer. Failures are left in the gpu. */
#pragma once

#include "trainer/cuda/methods/method.h"
#include "trainer/cuda/plan.h"

/* ENGINE_AUTO uses cuDNN, and the project's own method for a layer that cuDNN declines. ENGINE_CUDNN makes a
 * declined convolution an error. ENGINE_GEMM does all convolutions without cuDNN, and ENGINE_OWN all
 * layers. */
enum engine { ENGINE_AUTO, ENGINE_CUDNN, ENGINE_GEMM, ENGINE_OWN };

struct network {
    struct gpu *gpu;
    const struct graph *graph;
    struct plan plan;
    void **buffers;
    struct stage *stages;
    struct exchange exchange;
    float *vectors[3];                       /* by enum vector */
    void *narrow_weights, *narrow_gradients; /* 16-bit parameters and gradients; NULL in fp32 */
    size_t declined_layers;
};

/* Fills a zeroed struct, and runs each layer once. Call network_close whatever the result. */
void network_open(struct network *network, struct gpu *gpu, const struct graph *graph,
                  const struct backend_options *options, enum engine engine);
void network_close(struct network *network);

/* These queue one layer's work. */
void network_forward(struct network *network, size_t position, bool training);
void network_backward(struct network *network, size_t position);
