/* What cuDNN's handles point to in the stand-in. */
#pragma once

#include <cudnn.h>

#include "tests/cuda/stand_in/stand_in.h"

struct cudnnContext {
    cudaStream_t stream;
};

/* Always channels-last. A filter is one too, with its output channels as n. */
struct cudnnTensorStruct {
    enum precision precision;
    int n, c, h, w;
};

struct cudnnFilterStruct {
    struct cudnnTensorStruct tensor;
};

/* A descriptor with its checked memory. */
struct tensor {
    struct cudnnTensorStruct is;
    void *values;
};

static inline size_t tensor_size(struct cudnnTensorStruct tensor)
{
    return (size_t)tensor.n * tensor.h * tensor.w * tensor.c;
}

static inline size_t tensor_place(struct cudnnTensorStruct tensor, int n, int h, int w, int c)
{
    return (((size_t)n * tensor.h + h) * tensor.w + w) * tensor.c + c;
}

struct tensor tensor_at(const struct cudnnTensorStruct *descriptor, const void *values);
bool tensors_match(const struct cudnnTensorStruct *a, const struct cudnnTensorStruct *b);

/* Checks scratch memory and, when the stream gets there, spoils it. */
void use_workspace(cudnnHandle_t handle, void *workspace, size_t bytes, size_t needed);
