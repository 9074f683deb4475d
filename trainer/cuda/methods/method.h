/* A layer with its place in the card's memory, and the ways to compute one. */
#pragma once

#include "trainer/cuda/gpu.h"

/* What the host and the layers exchange in each step; all on the device. */
struct exchange {
    struct step_values *values;
    int32_t *labels;
    struct sample_result *results;
};

struct port {
    void *x;
    void *dx; /* to be overwritten; NULL if nothing needs it */
    struct shape shape;
};

struct stage {
    const struct layer *layer;
    size_t position, batch_size;
    uint64_t seed;
    struct exchange exchange;

    struct port *in; /* one for each input */
    void *y, *dy;

    float *weights, *bias, *weight_gradient, *bias_gradient, *running_mean, *running_variance;
    void *operand, *operand_gradient; /* the weights and their gradient in the activations' precision */

    const struct method *method;
    void *state; /* the method's, zeroed at first */
};

/* Failures are left in the gpu. forward and backward only queue work on its stream, and the same work each
 * time, because they are captured in a graph. */
struct method {
    size_t state_bytes;
    bool (*suits)(const struct stage *stage);           /* NULL: every layer of its type */
    void (*open)(struct gpu *gpu, struct stage *stage); /* may be NULL, as may backward and close */
    void (*forward)(struct gpu *gpu, const struct stage *stage, bool training);
    void (*backward)(struct gpu *gpu, const struct stage *stage);
    void (*close)(struct stage *stage);
};

extern const struct method cudnn_conv_method, product_method, cudnn_norm_method, norm_method,
    cudnn_pool_method, pool_method, lrn_method, clamp_method, dropout_method, add_method, concat_method,
    loss_method;

/* cuDNN's and cuBLAS's alpha and beta, which are fp32 for 16-bit tensors too. */
extern const float one, zero;

/* These count over the whole batch. */
size_t stage_input_values(const struct stage *stage);
size_t stage_output_values(const struct stage *stage);
size_t stage_output_pixels(const struct stage *stage);

struct geometry stage_geometry(const struct stage *stage);

cudnnDataType_t tensor_type(enum precision precision);

/* Channels-last. Free it with tensor_free, which takes NULL. */
cudnnTensorDescriptor_t tensor_new(struct gpu *gpu, enum precision precision, size_t samples,
                                   struct shape shape);
void tensor_free(cudnnTensorDescriptor_t tensor);

/* Sums over all of the output's pixels, for each channel. `terms` needs no rows or channels. */
void channel_sums_reserve(struct gpu *gpu, const struct stage *stage);
void channel_sums(struct gpu *gpu, const struct stage *stage, struct fold_args terms);

/* These do nothing for a layer without a bias. The second needs channel_sums_reserve. */
void bias_forward(struct gpu *gpu, const struct stage *stage);
void bias_backward(struct gpu *gpu, const struct stage *stage);
