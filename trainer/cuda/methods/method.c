#include "trainer/cuda/methods/method.h"

const float one = 1, zero = 0;

size_t stage_input_values(const struct stage *stage)
{
    return stage->batch_size * shape_size(stage->in->shape);
}

size_t stage_output_values(const struct stage *stage)
{
    return stage->batch_size * shape_size(stage->layer->shape);
}

size_t stage_output_pixels(const struct stage *stage)
{
    return stage->batch_size * stage->layer->shape.height * stage->layer->shape.width;
}

struct geometry stage_geometry(const struct stage *stage)
{
    struct shape in = stage->in->shape;
    struct shape out = stage->layer->shape;
    struct window window = stage->layer->window;
    /* A global pool is one window that covers the image; what it reaches beyond does not count. */
    if (stage->layer->type == LAYER_GLOBAL_POOL)
        window = (struct window){ in.height > in.width ? in.height : in.width, 1 };
    return (struct geometry){ in.height, in.width,    in.channels,   out.height,
                              out.width, window.size, window.stride, window.pad };
}

cudnnDataType_t tensor_type(enum precision precision)
{
    return precision == PRECISION_FP32   ? CUDNN_DATA_FLOAT
           : precision == PRECISION_FP16 ? CUDNN_DATA_HALF
                                         : CUDNN_DATA_BFLOAT16;
}

cudnnTensorDescriptor_t tensor_new(struct gpu *gpu, enum precision precision, size_t samples,
                                   struct shape shape)
{
    cudnnTensorDescriptor_t tensor = NULL;
    (void)CUDNN(gpu, cudnnCreateTensorDescriptor(&tensor));
    (void)CUDNN(gpu,
                cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, tensor_type(precision), (int)samples,
                                           (int)shape.channels, (int)shape.height, (int)shape.width));
    return tensor;
}

void tensor_free(cudnnTensorDescriptor_t tensor)
{
    if (tensor)
        cudnnDestroyTensorDescriptor(tensor);
}

static size_t folded(size_t rows)
{
    return (rows + FOLD - 1) / FOLD;
}

void channel_sums_reserve(struct gpu *gpu, const struct stage *stage)
{
    size_t partial_rows = 0;
    for (size_t rows = folded(stage_output_pixels(stage)); rows > 1; rows = folded(rows))
        partial_rows += rows;
    gpu_reserve_workspace(gpu, partial_rows * stage->layer->shape.channels * sizeof(float));
}

/* Sums FOLD rows at a time, then those sums, and so on, with a launch for each level. That fixes the order of
 * the additions and keeps their rounding errors small. */
void channel_sums(struct gpu *gpu, const struct stage *stage, struct fold_args terms)
{
    size_t channels = stage->layer->shape.channels;
    size_t rows = stage_output_pixels(stage);
    float *sums = terms.sums;
    float *partial = gpu->workspace;
    for (enum precision precision = gpu->precision;; precision = PRECISION_FP32) {
        size_t left = folded(rows);
        LAUNCH_AS(precision, gpu, fold, left * channels, terms.a, terms.b, terms.a_centre, terms.b_centre,
                  left > 1 ? partial : sums, rows, channels, terms.factor);
        if (left == 1 || gpu->failed)
            return;
        terms = (struct fold_args){ .a = partial, .factor = 1 };
        partial += left * channels;
        rows = left;
    }
}

void bias_forward(struct gpu *gpu, const struct stage *stage)
{
    if (stage->layer->bias.count)
        LAUNCH(gpu, add_bias, packs_of(stage_output_values(stage)), stage->y, stage->bias,
               stage->layer->shape.channels);
}

void bias_backward(struct gpu *gpu, const struct stage *stage)
{
    if (stage->layer->bias.count)
        channel_sums(gpu, stage,
                     (struct fold_args){ .a = stage->dy, .sums = stage->bias_gradient, .factor = 1 });
}
