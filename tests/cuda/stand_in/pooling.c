/* cuDNN's pooling. Going backward it finds a maximum by comparing the input with the output. */
#include <math.h>

#include "tests/cuda/stand_in/descriptors.h"

struct cudnnPoolingStruct {
    bool averages;
    int height, width, pad_h, pad_w, stride_h, stride_w;
};

struct pooling {
    struct cudnnPoolingStruct how;
    struct tensor x, y, dy, dx;
    float alpha, beta;
};

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t *poolingDesc)
{
    *poolingDesc = handle_new(sizeof **poolingDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc)
{
    return handle_free(poolingDesc);
}

cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t maxpoolingNanOpt, int windowHeight,
                                          int windowWidth, int verticalPadding, int horizontalPadding,
                                          int verticalStride, int horizontalStride)
{
    bool averages = mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    REQUIRE((averages || mode == CUDNN_POOLING_MAX_DETERMINISTIC) && maxpoolingNanOpt == CUDNN_PROPAGATE_NAN);
    REQUIRE(verticalPadding < windowHeight && horizontalPadding < windowWidth);
    *poolingDesc =
        (struct cudnnPoolingStruct){ averages,          windowHeight,   windowWidth,     verticalPadding,
                                     horizontalPadding, verticalStride, horizontalStride };
    return CUDNN_STATUS_SUCCESS;
}

/* Where a tap of an output's window lies in the input; false in the padding. */
static bool locate(const struct pooling *job, size_t at, int tap, size_t *from)
{
    struct cudnnTensorStruct x = job->x.is, y = job->y.is;
    int row = (int)(at / y.c / y.w % y.h) * job->how.stride_h - job->how.pad_h + tap / job->how.width;
    int column = (int)(at / y.c % y.w) * job->how.stride_w - job->how.pad_w + tap % job->how.width;
    *from = tensor_place(x, (int)(at / y.c / y.w / y.h), row, column, (int)(at % y.c));
    return row >= 0 && row < x.h && column >= 0 && column < x.w;
}

static void run_forward(const void *arguments)
{
    const struct pooling *job = arguments;
    enum precision precision = job->x.is.precision;
    int taps = job->how.height * job->how.width;
    for (size_t at = 0, from = 0; at < tensor_size(job->y.is); at++) {
        double result = job->how.averages ? 0 : -INFINITY;
        for (int tap = 0; tap < taps; tap++)
            if (locate(job, at, tap, &from)) {
                double value = value_at(job->x.values, precision, from);
                result = job->how.averages ? result + value / taps : fmax(result, value);
            }
        blend(job->y.values, precision, at, result, job->alpha, job->beta);
    }
}

static void run_backward(const void *arguments)
{
    const struct pooling *job = arguments;
    enum precision precision = job->x.is.precision;
    int taps = job->how.height * job->how.width;
    double *sums = calloc(tensor_size(job->x.is), sizeof *sums);
    REQUIRE(sums);
    for (size_t at = 0, from = 0; at < tensor_size(job->y.is); at++)
        for (int tap = 0; tap < taps; tap++) {
            if (!locate(job, at, tap, &from))
                continue;
            double gradient = value_at(job->dy.values, precision, at);
            if (job->how.averages) {
                sums[from] += gradient / taps;
            } else if (value_at(job->x.values, precision, from) == value_at(job->y.values, precision, at)) {
                sums[from] += gradient;
                break;
            }
        }
    for (size_t i = 0; i < tensor_size(job->x.is); i++)
        blend(job->dx.values, precision, i, sums[i], job->alpha, job->beta);
    free(sums);
}

static struct pooling checked(cudnnPoolingDescriptor_t how, struct tensor x, struct tensor y,
                              const void *alpha, const void *beta)
{
    REQUIRE(x.is.precision == y.is.precision && x.is.n == y.is.n && x.is.c == y.is.c);
    REQUIRE(y.is.h == 1 + (x.is.h + 2 * how->pad_h - how->height) / how->stride_h);
    REQUIRE(y.is.w == 1 + (x.is.w + 2 * how->pad_w - how->width) / how->stride_w);
    return (struct pooling){ *how, x, y, .alpha = *(const float *)alpha, *(const float *)beta };
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void *alpha, cudnnTensorDescriptor_t xDesc, const void *x,
                                  const void *beta, cudnnTensorDescriptor_t yDesc, void *y)
{
    if (stand_in_refuses(__func__))
        return STAND_IN_REFUSAL;
    struct pooling job = checked(poolingDesc, tensor_at(xDesc, x), tensor_at(yDesc, y), alpha, beta);
    enqueue(handle->stream, run_forward, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                   const void *alpha, cudnnTensorDescriptor_t yDesc, const void *y,
                                   cudnnTensorDescriptor_t dyDesc, const void *dy,
                                   cudnnTensorDescriptor_t xDesc, const void *x, const void *beta,
                                   cudnnTensorDescriptor_t dxDesc, void *dx)
{
    REQUIRE(tensors_match(yDesc, dyDesc) && tensors_match(xDesc, dxDesc) && dx != dy);
    struct pooling job = checked(poolingDesc, tensor_at(xDesc, x), tensor_at(yDesc, y), alpha, beta);
    job.dy = tensor_at(dyDesc, dy);
    job.dx = tensor_at(dxDesc, dx);
    enqueue(handle->stream, run_backward, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}
