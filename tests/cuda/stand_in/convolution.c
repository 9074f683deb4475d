/* cuDNN's convolution. Its search offers an algorithm that failed, a fast one that is not deterministic and a
 * slow one that is, and a convolution must be run as the search described it. */
#include "tests/cuda/stand_in/descriptors.h"

enum { FAILED = 2, FAST = 0, SLOW = 1, CANDIDATES = 3 };
enum direction { FORWARD, TO_INPUT, TO_WEIGHTS };

struct cudnnConvolutionStruct {
    int pad_h, pad_w, stride_h, stride_w, groups;
    cudnnMathType_t math;
};

struct convolution {
    enum direction direction;
    struct cudnnConvolutionStruct how;
    struct tensor x, w, y;
    float alpha, beta;
};

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t *convDesc)
{
    *convDesc = handle_new(sizeof **convDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc)
{
    return handle_free(convDesc);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t convDesc, int pad_h, int pad_w,
                                              int u, int v, int dilation_h, int dilation_w,
                                              cudnnConvolutionMode_t mode, cudnnDataType_t computeType)
{
    REQUIRE(pad_h >= 0 && pad_w >= 0 && u > 0 && v > 0 && dilation_h == 1 && dilation_w == 1);
    REQUIRE(mode == CUDNN_CROSS_CORRELATION && computeType == CUDNN_DATA_FLOAT);
    *convDesc = (struct cudnnConvolutionStruct){ pad_h, pad_w, u, v, 1, CUDNN_DEFAULT_MATH };
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groupCount)
{
    convDesc->groups = groupCount;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc, cudnnMathType_t mathType)
{
    convDesc->math = mathType;
    return CUDNN_STATUS_SUCCESS;
}

static struct convolution checked(enum direction direction, cudnnConvolutionDescriptor_t how, struct tensor x,
                                  struct tensor w, struct tensor y)
{
    REQUIRE(x.is.precision == w.is.precision && x.is.precision == y.is.precision && x.values != y.values);
    REQUIRE(x.is.n == y.is.n && x.is.c == w.is.c * how->groups && y.is.c == w.is.n &&
            y.is.c % how->groups == 0);
    REQUIRE(y.is.h == 1 + (x.is.h + 2 * how->pad_h - w.is.h) / how->stride_h);
    REQUIRE(y.is.w == 1 + (x.is.w + 2 * how->pad_w - w.is.w) / how->stride_w);
    return (struct convolution){ direction, *how, x, w, y };
}

/* The tensor as doubles, or zeros if it is the result. */
static double *unpack(const struct convolution *job, struct tensor tensor, bool is_result)
{
    bool tf32 = tensor.is.precision == PRECISION_FP32 && job->how.math != CUDNN_FMA_MATH;
    double *values = calloc(tensor_size(tensor.is), sizeof *values);
    REQUIRE(values);
    for (size_t i = 0; !is_result && i < tensor_size(tensor.is); i++) {
        float value = value_at(tensor.values, tensor.is.precision, i);
        values[i] = tf32 ? round_to_tf32(value) : value;
    }
    return values;
}

static void convolve_output(const struct convolution *job, size_t at, const double *const tensors[3],
                            double *result)
{
    struct cudnnTensorStruct x = job->x.is, w = job->w.is, y = job->y.is;
    int k = (int)(at % y.c), q = (int)(at / y.c % y.w), p = (int)(at / y.c / y.w % y.h);
    int n = (int)(at / y.c / y.w / y.h);
    for (int tap = 0; tap < w.h * w.w; tap++) {
        int row = p * job->how.stride_h - job->how.pad_h + tap / w.w;
        int column = q * job->how.stride_w - job->how.pad_w + tap % w.w;
        if (row < 0 || row >= x.h || column < 0 || column >= x.w)
            continue;
        size_t in = tensor_place(x, n, row, column, k / (y.c / job->how.groups) * w.c);
        size_t weight = tensor_place(w, k, tap / w.w, tap % w.w, 0);
        for (int c = 0; c < w.c; c++, in++, weight++)
            if (job->direction == FORWARD)
                result[at] += tensors[TO_INPUT][in] * tensors[TO_WEIGHTS][weight];
            else if (job->direction == TO_INPUT)
                result[in] += tensors[FORWARD][at] * tensors[TO_WEIGHTS][weight];
            else
                result[weight] += tensors[FORWARD][at] * tensors[TO_INPUT][in];
    }
}

static void run_convolution(const void *arguments)
{
    const struct convolution *job = arguments;
    struct tensor tensors[] = { [FORWARD] = job->y, [TO_INPUT] = job->x, [TO_WEIGHTS] = job->w };
    double *values[3];
    for (enum direction i = 0; i < 3; i++)
        values[i] = unpack(job, tensors[i], i == job->direction);
    for (size_t at = 0; at < tensor_size(job->y.is); at++)
        convolve_output(job, at, (const double *const *)values, values[job->direction]);
    struct tensor result = tensors[job->direction];
    for (size_t i = 0; i < tensor_size(result.is); i++)
        blend(result.values, result.is.precision, i, values[job->direction][i], job->alpha, job->beta);
    for (int i = 0; i < 3; i++)
        free(values[i]);
}

static size_t workspace_of(const struct convolution *job)
{
    return 100 * (size_t)job->y.is.c + 1000 * (size_t)job->direction;
}

static cudnnMathType_t math_of(const struct convolution *job)
{
    return job->x.is.precision == PRECISION_FP32 ? CUDNN_DEFAULT_MATH : CUDNN_TENSOR_OP_MATH;
}

static cudnnStatus_t convolve(cudnnHandle_t handle, struct convolution job, int algorithm, const void *alpha,
                              const void *beta, void *workspace, size_t bytes)
{
    REQUIRE(algorithm == (stand_in_setting("REFERENCE_TRAIN_DETERMINISTIC", 0) ? SLOW : FAST));
    REQUIRE(job.how.math == math_of(&job) ||
            (job.how.math == CUDNN_FMA_MATH && math_of(&job) == CUDNN_DEFAULT_MATH));
    job.alpha = *(const float *)alpha;
    job.beta = *(const float *)beta;
    use_workspace(handle, workspace, bytes, workspace_of(&job));
    enqueue(handle->stream, run_convolution, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}

/* A search waits for the stream, and so cannot be captured. */
#define OFFER(handle, job, wanted, count, results, workspace, bytes)                                         \
    REQUIRE((wanted) >= CANDIDATES && is_on_device(workspace, bytes));                                       \
    cudaStreamSynchronize((handle)->stream);                                                                 \
    for (*(count) = 0; *(count) < CANDIDATES; ++*(count)) {                                                  \
        int algorithm = (FAILED + *(count)) % CANDIDATES;                                                    \
        bool works = algorithm != FAILED && !stand_in_refuses(__func__);                                     \
        (results)[*(count)] =                                                                                \
            (__typeof__(*(results))){ algorithm,         works ? CUDNN_STATUS_SUCCESS : STAND_IN_REFUSAL,    \
                                      (float)algorithm,  workspace_of(&(job)),                               \
                                      algorithm == SLOW, math_of(&(job)) };                                  \
    }

cudnnStatus_t cudnnFindConvolutionForwardAlgorithmEx(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                     const void *x, cudnnFilterDescriptor_t wDesc,
                                                     const void *w, cudnnConvolutionDescriptor_t convDesc,
                                                     cudnnTensorDescriptor_t yDesc, void *y,
                                                     int requestedAlgoCount, int *returnedAlgoCount,
                                                     cudnnConvolutionFwdAlgoPerf_t *perfResults,
                                                     void *workSpace, size_t workSpaceSizeInBytes)
{
    struct convolution job =
        checked(FORWARD, convDesc, tensor_at(xDesc, x), tensor_at(&wDesc->tensor, w), tensor_at(yDesc, y));
    OFFER(handle, job, requestedAlgoCount, returnedAlgoCount, perfResults, workSpace, workSpaceSizeInBytes)
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnFindConvolutionBackwardDataAlgorithmEx(
    cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc, const void *w, cudnnTensorDescriptor_t dyDesc,
    const void *dy, cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t dxDesc, void *dx,
    int requestedAlgoCount, int *returnedAlgoCount, cudnnConvolutionBwdDataAlgoPerf_t *perfResults,
    void *workSpace, size_t workSpaceSizeInBytes)
{
    struct convolution job = checked(TO_INPUT, convDesc, tensor_at(dxDesc, dx), tensor_at(&wDesc->tensor, w),
                                     tensor_at(dyDesc, dy));
    OFFER(handle, job, requestedAlgoCount, returnedAlgoCount, perfResults, workSpace, workSpaceSizeInBytes)
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnFindConvolutionBackwardFilterAlgorithmEx(
    cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void *x, cudnnTensorDescriptor_t dyDesc,
    const void *y, cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t dwDesc, void *dw,
    int requestedAlgoCount, int *returnedAlgoCount, cudnnConvolutionBwdFilterAlgoPerf_t *perfResults,
    void *workSpace, size_t workSpaceSizeInBytes)
{
    struct convolution job = checked(TO_WEIGHTS, convDesc, tensor_at(xDesc, x),
                                     tensor_at(&dwDesc->tensor, dw), tensor_at(dyDesc, y));
    OFFER(handle, job, requestedAlgoCount, returnedAlgoCount, perfResults, workSpace, workSpaceSizeInBytes)
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t xDesc,
                                      const void *x, cudnnFilterDescriptor_t wDesc, const void *w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void *workSpace, size_t workSpaceSizeInBytes, const void *beta,
                                      cudnnTensorDescriptor_t yDesc, void *y)
{
    struct convolution job =
        checked(FORWARD, convDesc, tensor_at(xDesc, x), tensor_at(&wDesc->tensor, w), tensor_at(yDesc, y));
    return convolve(handle, job, algo, alpha, beta, workSpace, workSpaceSizeInBytes);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t wDesc, const void *w,
                                           cudnnTensorDescriptor_t dyDesc, const void *dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void *workSpace,
                                           size_t workSpaceSizeInBytes, const void *beta,
                                           cudnnTensorDescriptor_t dxDesc, void *dx)
{
    struct convolution job = checked(TO_INPUT, convDesc, tensor_at(dxDesc, dx), tensor_at(&wDesc->tensor, w),
                                     tensor_at(dyDesc, dy));
    return convolve(handle, job, algo, alpha, beta, workSpace, workSpaceSizeInBytes);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void *alpha,
                                             cudnnTensorDescriptor_t xDesc, const void *x,
                                             cudnnTensorDescriptor_t dyDesc, const void *dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void *workSpace,
                                             size_t workSpaceSizeInBytes, const void *beta,
                                             cudnnFilterDescriptor_t dwDesc, void *dw)
{
    struct convolution job = checked(TO_WEIGHTS, convDesc, tensor_at(xDesc, x),
                                     tensor_at(&dwDesc->tensor, dw), tensor_at(dyDesc, dy));
    return convolve(handle, job, algo, alpha, beta, workSpace, workSpaceSizeInBytes);
}
