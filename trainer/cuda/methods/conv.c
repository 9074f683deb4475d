/* Convolution by cuDNN. The algorithm for each direction is chosen by timing cuDNN's candidates on the
 * layer's own buffers. */
#include <string.h>

#include "base/memory.h"
#include "trainer/cuda/methods/method.h"

enum direction { FORWARD, TO_INPUT, TO_WEIGHTS, DIRECTIONS };

/* cuDNN reports an algorithm once for each kind of arithmetic. */
enum { MOST_CANDIDATES = 32, REMEMBERED = 512 };

struct choice {
    bool found;
    int algorithm;
    cudnnMathType_t math;
    size_t workspace_bytes;
};

struct conv {
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t ways[DIRECTIONS]; /* they differ in their arithmetic */
    int algorithms[DIRECTIONS];
};

/* All that a choice depends on. It has no padding, so memcmp compares it. */
struct problem {
    struct geometry geometry;
    uint32_t batch_size, out_channels, groups, direction, precision, tf32, deterministic;
};

/* Layers often have the same shape, so each choice is timed only once. A process has one card, so the choices
 * hold for all its networks. */
static struct {
    struct problem problem;
    struct choice choice;
} remembered[REMEMBERED];
static size_t remembered_count;

/* For fp32, cuDNN's default allows TF32. */
static cudnnMathType_t allowed_math(const struct gpu *gpu)
{
    return gpu->precision != PRECISION_FP32 ? CUDNN_TENSOR_OP_MATH
           : gpu->tf32                      ? CUDNN_DEFAULT_MATH
                                            : CUDNN_FMA_MATH;
}

/* A macro, because the three directions' results have the same members but different types. cuDNN lists them
 * fastest first. Its search succeeds even if every algorithm fails, so a broken install shows only in their
 * statuses. */
#define TAKE_FIRST_USABLE(gpu, results, count, chosen)                                                       \
    do {                                                                                                     \
        for (int i = 0; i < (count) && !(chosen).found; i++)                                                 \
            if ((results)[i].status == CUDNN_STATUS_SUCCESS &&                                               \
                (!(gpu)->deterministic || (results)[i].determinism == CUDNN_DETERMINISTIC))                  \
                (chosen) = (struct choice){ true, (int)(results)[i].algo, (results)[i].mathType,             \
                                            (results)[i].memory };                                           \
        for (int i = 0; i < (count) && !(chosen).found; i++)                                                 \
            if (cudnn_install_is_broken((results)[i].status))                                                \
                gpu_note_cudnn(gpu, (results)[i].status, "the search for a convolution's algorithm");        \
    } while (0)

static struct choice time_algorithms(struct gpu *gpu, const struct stage *stage, enum direction direction,
                                     void *room, size_t bytes)
{
    const struct conv *self = stage->state;
    cudnnConvolutionDescriptor_t way = self->ways[direction];
    struct choice choice = { 0 };
    int count = 0;
    if (direction == FORWARD) {
        cudnnConvolutionFwdAlgoPerf_t results[MOST_CANDIDATES];
        if (CUDNN(gpu, cudnnFindConvolutionForwardAlgorithmEx(gpu->cudnn, self->x, stage->in->x, self->filter,
                                                              stage->operand, way, self->y, stage->y,
                                                              MOST_CANDIDATES, &count, results, room, bytes)))
            TAKE_FIRST_USABLE(gpu, results, count, choice);
    } else if (direction == TO_INPUT) {
        cudnnConvolutionBwdDataAlgoPerf_t results[MOST_CANDIDATES];
        if (CUDNN(gpu, cudnnFindConvolutionBackwardDataAlgorithmEx(
                           gpu->cudnn, self->filter, stage->operand, self->y, stage->dy, way, self->x,
                           stage->in->dx, MOST_CANDIDATES, &count, results, room, bytes)))
            TAKE_FIRST_USABLE(gpu, results, count, choice);
    } else {
        cudnnConvolutionBwdFilterAlgoPerf_t results[MOST_CANDIDATES];
        if (CUDNN(gpu, cudnnFindConvolutionBackwardFilterAlgorithmEx(
                           gpu->cudnn, self->x, stage->in->x, self->y, stage->dy, way, self->filter,
                           stage->operand_gradient, MOST_CANDIDATES, &count, results, room, bytes)))
            TAKE_FIRST_USABLE(gpu, results, count, choice);
    }
    return choice;
}

static struct choice search(struct gpu *gpu, const struct stage *stage, enum direction direction)
{
    size_t available = 0;
    size_t total = 0;
    (void)CUDA(gpu, cudaMemGetInfo(&available, &total));
    size_t bytes = available / 2 < gpu_workspace_limit(gpu) ? available / 2 : gpu_workspace_limit(gpu);
    void *room = NULL;
    if (!CUDA(gpu, cudaMalloc(&room, bytes)))
        return (struct choice){ 0 };
    struct choice choice = time_algorithms(gpu, stage, direction, room, bytes);
    cudaFree(room);
    return choice;
}

static struct choice choose(struct gpu *gpu, const struct stage *stage, enum direction direction)
{
    const struct layer *layer = stage->layer;
    struct problem problem = {
        stage_geometry(stage), stage->batch_size, layer->shape.channels, layer->groups, direction,
        gpu->precision,        gpu->tf32,         gpu->deterministic
    };
    for (size_t i = 0; i < remembered_count; i++)
        if (memcmp(&remembered[i].problem, &problem, sizeof problem) == 0)
            return remembered[i].choice;
    struct choice choice = search(gpu, stage, direction);
    if (choice.found && remembered_count < REMEMBERED) {
        remembered[remembered_count].problem = problem;
        remembered[remembered_count++].choice = choice;
    }
    return choice;
}

static void open_direction(struct gpu *gpu, struct stage *stage, enum direction direction)
{
    struct conv *self = stage->state;
    cudnnConvolutionDescriptor_t *way = &self->ways[direction];
    int pad = (int)stage->layer->window.pad;
    int stride = (int)stage->layer->window.stride;
    if (!CUDNN(gpu, cudnnCreateConvolutionDescriptor(way)) ||
        !CUDNN(gpu, cudnnSetConvolution2dDescriptor(*way, pad, pad, stride, stride, 1, 1,
                                                    CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT)) ||
        !CUDNN(gpu, cudnnSetConvolutionGroupCount(*way, (int)stage->layer->groups)) ||
        !CUDNN(gpu, cudnnSetConvolutionMathType(*way, allowed_math(gpu))))
        return;

    struct choice choice = choose(gpu, stage, direction);
    if (!choice.found && !gpu->failed) {
        gpu_fail(gpu, "cuDNN has no algorithm for it");
        gpu->declined = true;
    }
    /* Where TF32 is forbidden, the result's kind of arithmetic is not taken: it may be cuDNN's default, which
     * allows TF32. */
    if (allowed_math(gpu) != CUDNN_FMA_MATH)
        (void)CUDNN(gpu, cudnnSetConvolutionMathType(*way, choice.math));
    self->algorithms[direction] = choice.algorithm;
    gpu_reserve_workspace(gpu, choice.workspace_bytes);
}

static void open_conv(struct gpu *gpu, struct stage *stage)
{
    struct conv *self = stage->state;
    const struct layer *layer = stage->layer;
    int size = (int)layer->window.size;
    self->x = tensor_new(gpu, gpu->precision, stage->batch_size, stage->in->shape);
    self->y = tensor_new(gpu, gpu->precision, stage->batch_size, layer->shape);
    (void)CUDNN(gpu, cudnnCreateFilterDescriptor(&self->filter));
    (void)CUDNN(gpu,
                cudnnSetFilter4dDescriptor(self->filter, tensor_type(gpu->precision), CUDNN_TENSOR_NHWC,
                                           (int)layer->shape.channels,
                                           (int)(stage->in->shape.channels / layer->groups), size, size));
    open_direction(gpu, stage, FORWARD);
    open_direction(gpu, stage, TO_WEIGHTS);
    if (stage->in->dx)
        open_direction(gpu, stage, TO_INPUT);
    channel_sums_reserve(gpu, stage);
}

static void forward(struct gpu *gpu, const struct stage *stage, bool training)
{
    (void)training;
    const struct conv *self = stage->state;
    (void)CUDNN(gpu, cudnnConvolutionForward(gpu->cudnn, &one, self->x, stage->in->x, self->filter,
                                             stage->operand, self->ways[FORWARD], self->algorithms[FORWARD],
                                             gpu->workspace, gpu->workspace_bytes, &zero, self->y, stage->y));
    bias_forward(gpu, stage);
}

static void backward(struct gpu *gpu, const struct stage *stage)
{
    const struct conv *self = stage->state;
    bias_backward(gpu, stage);
    (void)CUDNN(gpu, cudnnConvolutionBackwardFilter(
                         gpu->cudnn, &one, self->x, stage->in->x, self->y, stage->dy, self->ways[TO_WEIGHTS],
                         self->algorithms[TO_WEIGHTS], gpu->workspace, gpu->workspace_bytes, &zero,
                         self->filter, stage->operand_gradient));
    if (gpu->precision != PRECISION_FP32)
        LAUNCH(gpu, widen, packs_of(stage->layer->weights.count), stage->operand_gradient,
               stage->weight_gradient);
    if (stage->in->dx)
        (void)CUDNN(gpu, cudnnConvolutionBackwardData(gpu->cudnn, &one, self->filter, stage->operand, self->y,
                                                      stage->dy, self->ways[TO_INPUT],
                                                      self->algorithms[TO_INPUT], gpu->workspace,
                                                      gpu->workspace_bytes, &zero, self->x, stage->in->dx));
}

static void close_conv(struct stage *stage)
{
    struct conv *self = stage->state;
    tensor_free(self->x);
    tensor_free(self->y);
    if (self->filter)
        cudnnDestroyFilterDescriptor(self->filter);
    for (size_t i = 0; i < COUNT_OF(self->ways); i++)
        if (self->ways[i])
            cudnnDestroyConvolutionDescriptor(self->ways[i]);
}

const struct method cudnn_conv_method = {
    sizeof(struct conv), NULL, open_conv, forward, backward, close_conv
};
