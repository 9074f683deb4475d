/* cuDNN's handle, tensors and filters. */
#include "tests/cuda/stand_in/descriptors.h"

size_t cudnnGetVersion(void)
{
    return stand_in_setting("STAND_IN_CUDNN", CUDNN_VERSION);
}

const char *cudnnGetErrorString(cudnnStatus_t status)
{
    return status ? "CUDNN_STATUS_NOT_SUPPORTED" : "CUDNN_STATUS_SUCCESS";
}

void cudnnGetLastErrorString(char *message, size_t max_size)
{
    snprintf(message, max_size, "refused on request\nwith a traceback");
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle)
{
    *handle = handle_new(sizeof **handle);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle)
{
    return handle_free(handle);
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId)
{
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t *tensorDesc)
{
    *tensorDesc = handle_new(sizeof **tensorDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc)
{
    return handle_free(tensorDesc);
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensorDesc, cudnnTensorFormat_t format,
                                         cudnnDataType_t dataType, int n, int c, int h, int w)
{
    REQUIRE(format == CUDNN_TENSOR_NHWC && n > 0 && c > 0 && h > 0 && w > 0);
    REQUIRE(dataType == CUDNN_DATA_FLOAT || dataType == CUDNN_DATA_HALF || dataType == CUDNN_DATA_BFLOAT16);
    enum precision precision = dataType == CUDNN_DATA_FLOAT  ? PRECISION_FP32
                               : dataType == CUDNN_DATA_HALF ? PRECISION_FP16
                                                             : PRECISION_BF16;
    *tensorDesc = (struct cudnnTensorStruct){ precision, n, c, h, w };
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t *filterDesc)
{
    *filterDesc = handle_new(sizeof **filterDesc);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc)
{
    return handle_free(filterDesc);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t dataType,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w)
{
    return cudnnSetTensor4dDescriptor(&filterDesc->tensor, format, dataType, k, c, h, w);
}

bool tensors_match(const struct cudnnTensorStruct *a, const struct cudnnTensorStruct *b)
{
    return a->precision == b->precision && a->n == b->n && a->c == b->c && a->h == b->h && a->w == b->w;
}

/* Tensor cores need 16 bytes of alignment. */
struct tensor tensor_at(const struct cudnnTensorStruct *descriptor, const void *values)
{
    REQUIRE(descriptor->n > 0 && (uintptr_t)values % 16 == 0);
    REQUIRE(is_on_device(values, tensor_size(*descriptor) * value_bytes(descriptor->precision)));
    return (struct tensor){ *descriptor, (void *)values };
}

void use_workspace(cudnnHandle_t handle, void *workspace, size_t bytes, size_t needed)
{
    REQUIRE(bytes >= needed && is_on_device(workspace, bytes));
    cudaMemsetAsync(workspace, 0xff, needed, handle->stream);
}
