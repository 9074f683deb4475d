/* One card, with its stream, library handles and memory.
 *
 * The first call that fails is remembered and every later one is left out, so a run of calls needs one check
 * at its end: gpu_ok. */
#pragma once

#include <cublas_v2.h>
#include <cudnn.h>

#include "trainer/cuda/kernels/kernels.h"

struct gpu {
    struct cudaDeviceProp properties;
    enum precision precision;
    bool tf32;          /* whether fp32 products may round their factors to 10 bits of mantissa */
    bool deterministic; /* whether to pass over cuDNN's algorithms that add in no fixed order */
    cudaStream_t stream;
    cudnnHandle_t cudnn;
    cublasHandle_t cublas;

    void *workspace; /* scratch for one layer at a time; reallocated as layers are opened */
    size_t workspace_bytes;
    void **blocks;
    size_t block_count, allocated_bytes;

    bool failed;
    bool declined; /* the failure was only cuDNN declining its arguments */
    struct error error;
    struct strlist warnings;
};

/* Each makes the call unless an earlier one has failed, and yields whether all is well. */
#define CUDA(gpu, call) (!(gpu)->failed && gpu_note_cuda(gpu, call, #call))
#define CUDNN(gpu, call) (!(gpu)->failed && gpu_note_cudnn(gpu, call, #call))
#define CUBLAS(gpu, call) (!(gpu)->failed && gpu_note_cublas(gpu, call, #call))

/* The last arguments fill the kernel's struct. */
#define LAUNCH_AS(precision, gpu, name, threads, ...)                                                        \
    ((void)(!(gpu)->failed && gpu_note_cuda(gpu,                                                             \
                                            launch_##name((struct name##_args){ __VA_ARGS__ }, precision,    \
                                                          (uint32_t)(threads), (gpu)->stream),               \
                                            "the " #name " kernel")))
#define LAUNCH(gpu, name, threads, ...) LAUNCH_AS((gpu)->precision, gpu, name, threads, __VA_ARGS__)

bool gpu_note_cuda(struct gpu *gpu, cudaError_t status, const char *call);
bool gpu_note_cudnn(struct gpu *gpu, cudnnStatus_t status, const char *call);
bool gpu_note_cublas(struct gpu *gpu, cublasStatus_t status, const char *call);

/* Whether a status means that cuDNN cannot work here at all. cuDNN reports most such faults as NOT_SUPPORTED,
 * just as it does a shape that it declines. They must be errors, because going on without cuDNN would measure
 * a slower program. */
bool cudnn_install_is_broken(cudnnStatus_t status);

/* Records a failure, unless an earlier one is recorded. Returns false. */
bool gpu_fail(struct gpu *gpu, const char *format, ...) PRINTF_LIKE(2);
bool gpu_ok(const struct gpu *gpu, struct error *err);

/* Forgets a failure that the caller has a way round. */
void gpu_recover(struct gpu *gpu);

/* Fills a zeroed struct. Call gpu_close whatever the result. */
bool gpu_open(struct gpu *gpu, int card, enum precision precision);
void gpu_close(struct gpu *gpu);

/* Adds KEY=VALUE for the compute capability and each library's version. */
void gpu_describe(const struct gpu *gpu, struct strlist *facts);

/* Zeroed memory that ends on a whole pack and lasts until gpu_close. */
void *gpu_allocate(struct gpu *gpu, size_t bytes);
void gpu_reserve_workspace(struct gpu *gpu, size_t bytes);

/* The most scratch that one layer should ask for. */
size_t gpu_workspace_limit(const struct gpu *gpu);

/* The bytes of one value of an activation. */
size_t gpu_value_bytes(const struct gpu *gpu);

/* The seconds between two events that have both happened. */
double gpu_seconds_between(struct gpu *gpu, cudaEvent_t start, cudaEvent_t end);

/* An event for ordering, or for timing too. Free it with gpu_free_event, which takes NULL. */
cudaEvent_t gpu_new_event(struct gpu *gpu, bool timed);
void gpu_free_event(cudaEvent_t event);

static inline size_t packs_of(size_t values)
{
    return (values + PACK - 1) / PACK;
}
