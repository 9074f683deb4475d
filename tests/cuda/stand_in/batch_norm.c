/* cuDNN's batch norm, without a fused activation or sum. */
#include <math.h>

#include "tests/cuda/stand_in/descriptors.h"

enum { FORWARD_BYTES = 700, BACKWARD_BYTES = 900, RESERVE_BYTES = 64 };

struct normalization {
    struct tensor x, y, dx; /* going backward, y is the gradient */
    float *scale, *bias, *running_mean, *running_variance, *saved_mean, *saved_inverse;
    float *scale_gradient, *bias_gradient;
    double momentum, epsilon;
};

cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derivedBnDesc,
                                            cudnnTensorDescriptor_t xDesc, cudnnBatchNormMode_t mode)
{
    REQUIRE(mode != CUDNN_BATCHNORM_PER_ACTIVATION);
    *derivedBnDesc = (struct cudnnTensorStruct){ PRECISION_FP32, 1, xDesc->c, 1, 1 };
    return CUDNN_STATUS_SUCCESS;
}

static void check_plain(cudnnBatchNormMode_t mode, cudnnBatchNormOps_t operations,
                        cudnnActivationDescriptor_t activation)
{
    REQUIRE(mode != CUDNN_BATCHNORM_PER_ACTIVATION && operations == CUDNN_BATCHNORM_OPS_BN && !activation);
}

static void check_tensors(cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
                          cudnnTensorDescriptor_t channels)
{
    REQUIRE(tensors_match(x, y));
    REQUIRE(tensors_match(channels, &(struct cudnnTensorStruct){ PRECISION_FP32, 1, x->c, 1, 1 }));
}

/* The fast channels-last kernels overwrite their results. */
static void check_overwrites(const void *alpha, const void *beta)
{
    REQUIRE(*(const float *)alpha == 1 && *(const float *)beta == 0);
}

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t zDesc, cudnnTensorDescriptor_t yDesc,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, cudnnActivationDescriptor_t activationDesc,
    size_t *sizeInBytes)
{
    REQUIRE(handle && (!zDesc || tensors_match(xDesc, zDesc)));
    check_plain(mode, bnOps, activationDesc);
    check_tensors(xDesc, yDesc, bnScaleBiasMeanVarDesc);
    *sizeInBytes = FORWARD_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t yDesc, cudnnTensorDescriptor_t dyDesc, cudnnTensorDescriptor_t dzDesc,
    cudnnTensorDescriptor_t dxDesc, cudnnTensorDescriptor_t dBnScaleBiasDesc,
    cudnnActivationDescriptor_t activationDesc, size_t *sizeInBytes)
{
    REQUIRE(handle && !dzDesc && tensors_match(xDesc, yDesc) && tensors_match(xDesc, dxDesc));
    check_plain(mode, bnOps, activationDesc);
    check_tensors(xDesc, dyDesc, dBnScaleBiasDesc);
    *sizeInBytes = BACKWARD_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps,
    cudnnActivationDescriptor_t activationDesc, cudnnTensorDescriptor_t xDesc, size_t *sizeInBytes)
{
    REQUIRE(handle && xDesc);
    check_plain(mode, bnOps, activationDesc);
    *sizeInBytes = RESERVE_BYTES;
    return CUDNN_STATUS_SUCCESS;
}

static double at(struct tensor tensor, size_t i)
{
    return value_at(tensor.values, tensor.is.precision, i);
}

static void measure_channel(const struct normalization *job, size_t channel)
{
    size_t size = tensor_size(job->x.is);
    double count = (double)size / job->x.is.c;
    double mean = 0;
    double variance = 0;
    for (size_t i = channel; i < size; i += job->x.is.c)
        mean += at(job->x, i) / count;
    for (size_t i = channel; i < size; i += job->x.is.c)
        variance += pow(at(job->x, i) - mean, 2) / count;
    job->saved_mean[channel] = (float)mean;
    job->saved_inverse[channel] = (float)(1 / sqrt(variance + job->epsilon));
    double keep = 1 - job->momentum;
    job->running_mean[channel] = (float)(keep * job->running_mean[channel] + job->momentum * mean);
    job->running_variance[channel] =
        (float)(keep * job->running_variance[channel] + job->momentum * variance * count / (count - 1));
}

static void run_forward(const void *arguments)
{
    const struct normalization *job = arguments;
    for (size_t c = 0; c < (size_t)job->x.is.c; c++) {
        if (job->saved_mean)
            measure_channel(job, c);
        double mean = job->saved_mean ? job->saved_mean[c] : job->running_mean[c];
        double inverse =
            job->saved_mean ? job->saved_inverse[c] : 1 / sqrt(job->running_variance[c] + job->epsilon);
        for (size_t i = c; i < tensor_size(job->x.is); i += job->x.is.c)
            set_value(job->y.values, job->y.is.precision, i,
                      (at(job->x, i) - mean) * inverse * job->scale[c] + job->bias[c]);
    }
}

static void run_backward(const void *arguments)
{
    const struct normalization *job = arguments;
    size_t size = tensor_size(job->x.is);
    double count = (double)size / job->x.is.c;
    for (size_t c = 0; c < (size_t)job->x.is.c; c++) {
        double sum = 0;
        double weighted = 0;
        for (size_t i = c; i < size; i += job->x.is.c) {
            sum += at(job->y, i);
            weighted += at(job->y, i) * (at(job->x, i) - job->saved_mean[c]) * job->saved_inverse[c];
        }
        job->bias_gradient[c] = (float)sum;
        job->scale_gradient[c] = (float)weighted;
        for (size_t i = c; i < size; i += job->x.is.c) {
            double normal = (at(job->x, i) - job->saved_mean[c]) * job->saved_inverse[c];
            set_value(job->dx.values, job->dx.is.precision, i,
                      (at(job->y, i) - (sum + normal * weighted) / count) * job->scale[c] *
                          job->saved_inverse[c]);
        }
    }
}

static float *floats(cudnnTensorDescriptor_t channels, const void *values)
{
    return tensor_at(channels, values).values;
}

static struct normalization forward_job(struct tensor x, struct tensor y, cudnnTensorDescriptor_t channels,
                                        const void *scale, const void *bias, const void *mean,
                                        const void *variance, double epsilon)
{
    check_tensors(&x.is, &y.is, channels);
    REQUIRE(epsilon >= CUDNN_BN_MIN_EPSILON && x.values != y.values);
    return (struct normalization){ x,
                                   y,
                                   .scale = floats(channels, scale),
                                   floats(channels, bias),
                                   floats(channels, mean),
                                   floats(channels, variance),
                                   .epsilon = epsilon };
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void *alpha, const void *beta,
    cudnnTensorDescriptor_t xDesc, const void *x, cudnnTensorDescriptor_t yDesc, void *y,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void *bnScale, const void *bnBias,
    const void *estimatedMean, const void *estimatedVariance, double epsilon)
{
    REQUIRE(mode == CUDNN_BATCHNORM_SPATIAL);
    check_overwrites(alpha, beta);
    struct normalization job = forward_job(tensor_at(xDesc, x), tensor_at(yDesc, y), bnScaleBiasMeanVarDesc,
                                           bnScale, bnBias, estimatedMean, estimatedVariance, epsilon);
    enqueue(handle->stream, run_forward, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps, const void *alpha,
    const void *beta, cudnnTensorDescriptor_t xDesc, const void *xData, cudnnTensorDescriptor_t zDesc,
    const void *zData, cudnnTensorDescriptor_t yDesc, void *yData,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void *bnScale, const void *bnBias,
    double exponentialAverageFactor, void *resultRunningMean, void *resultRunningVariance, double epsilon,
    void *resultSaveMean, void *resultSaveInvVariance, cudnnActivationDescriptor_t activationDesc,
    void *workspace, size_t workSpaceSizeInBytes, void *reserveSpace, size_t reserveSpaceSizeInBytes)
{
    REQUIRE(!zDesc && !zData && reserveSpaceSizeInBytes == RESERVE_BYTES &&
            is_on_device(reserveSpace, RESERVE_BYTES));
    check_plain(mode, bnOps, activationDesc);
    check_overwrites(alpha, beta);
    struct normalization job =
        forward_job(tensor_at(xDesc, xData), tensor_at(yDesc, yData), bnScaleBiasMeanVarDesc, bnScale, bnBias,
                    resultRunningMean, resultRunningVariance, epsilon);
    job.momentum = exponentialAverageFactor;
    job.saved_mean = floats(bnScaleBiasMeanVarDesc, resultSaveMean);
    job.saved_inverse = floats(bnScaleBiasMeanVarDesc, resultSaveInvVariance);
    use_workspace(handle, workspace, workSpaceSizeInBytes, FORWARD_BYTES);
    enqueue(handle->stream, run_forward, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t bnOps, const void *alphaDataDiff,
    const void *betaDataDiff, const void *alphaParamDiff, const void *betaParamDiff,
    cudnnTensorDescriptor_t xDesc, const void *xData, cudnnTensorDescriptor_t yDesc, const void *yData,
    cudnnTensorDescriptor_t dyDesc, const void *dyData, cudnnTensorDescriptor_t dzDesc, void *dzData,
    cudnnTensorDescriptor_t dxDesc, void *dxData, cudnnTensorDescriptor_t dBnScaleBiasDesc,
    const void *bnScaleData, const void *bnBiasData, void *dBnScaleData, void *dBnBiasData, double epsilon,
    const void *savedMean, const void *savedInvVariance, cudnnActivationDescriptor_t activationDesc,
    void *workSpace, size_t workSpaceSizeInBytes, void *reserveSpace, size_t reserveSpaceSizeInBytes)
{
    if (stand_in_refuses(__func__))
        return STAND_IN_REFUSAL;
    REQUIRE(!yDesc && !yData && !dzDesc && !dzData && !bnBiasData && epsilon >= CUDNN_BN_MIN_EPSILON);
    REQUIRE(reserveSpaceSizeInBytes == RESERVE_BYTES && is_on_device(reserveSpace, RESERVE_BYTES));
    REQUIRE(tensors_match(xDesc, dxDesc) && dxData != dyData && dxData != xData);
    check_plain(mode, bnOps, activationDesc);
    check_tensors(xDesc, dyDesc, dBnScaleBiasDesc);
    check_overwrites(alphaDataDiff, betaDataDiff);
    check_overwrites(alphaParamDiff, betaParamDiff);
    struct normalization job = {
        tensor_at(xDesc, xData),
        tensor_at(dyDesc, dyData),
        tensor_at(dxDesc, dxData),
        .scale = floats(dBnScaleBiasDesc, bnScaleData),
        .saved_mean = floats(dBnScaleBiasDesc, savedMean),
        .saved_inverse = floats(dBnScaleBiasDesc, savedInvVariance),
        .scale_gradient = floats(dBnScaleBiasDesc, dBnScaleData),
        .bias_gradient = floats(dBnScaleBiasDesc, dBnBiasData),
    };
    use_workspace(handle, workSpace, workSpaceSizeInBytes, BACKWARD_BYTES);
    enqueue(handle->stream, run_backward, &job, sizeof job);
    return CUDNN_STATUS_SUCCESS;
}
