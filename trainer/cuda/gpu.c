#include "trainer/cuda/gpu.h"

#include <string.h>

#include "base/memory.h"

enum {
    OLDEST_CAPABILITY = 75, /* the first architecture in mk/cuda.mk */
    AMPERE = 80,            /* the first with TF32 and bf16 */
    BLOCK_ALIGNMENT = 256,
};

bool gpu_fail(struct gpu *gpu, const char *format, ...)
{
    if (gpu->failed)
        return false;
    va_list args;
    va_start(args, format);
    char *message = xvformat(format, args);
    va_end(args);
    error_set(&gpu->error, "%s", message);
    free(message);
    gpu->failed = true;
    return false;
}

static int name_length(const char *call)
{
    return (int)strcspn(call, "(");
}

bool gpu_note_cuda(struct gpu *gpu, cudaError_t status, const char *call)
{
    return status == cudaSuccess || gpu_fail(gpu, "CUDA error: %s (%s in %.*s)", cudaGetErrorString(status),
                                             cudaGetErrorName(status), name_length(call), call);
}

bool cudnn_install_is_broken(cudnnStatus_t status)
{
    return status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER ||
           status == CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART ||
           status == CUDNN_STATUS_NOT_SUPPORTED_ARCH_MISMATCH ||
           status == CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING ||
           status == CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE ||
           status == CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH ||
           status == CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED;
}

bool gpu_note_cudnn(struct gpu *gpu, cudnnStatus_t status, const char *call)
{
    if (status == CUDNN_STATUS_SUCCESS)
        return true;
    char detail[512] = "";
    cudnnGetLastErrorString(detail, sizeof detail);
    detail[strcspn(detail, "\n")] = '\0';
    int category = CUDNN_STATUS_CATEGORY((int)status);
    gpu->declined = (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM) &&
                    !cudnn_install_is_broken(status);
    return gpu_fail(gpu, "%s in %.*s%s%s", cudnnGetErrorString(status), name_length(call), call,
                    detail[0] ? ": " : "", detail);
}

bool gpu_note_cublas(struct gpu *gpu, cublasStatus_t status, const char *call)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           gpu_fail(gpu, "%s in %.*s", cublasGetStatusName(status), name_length(call), call);
}

bool gpu_ok(const struct gpu *gpu, struct error *err)
{
    return !gpu->failed || fail(err, "%s", gpu->error.message);
}

void gpu_recover(struct gpu *gpu)
{
    gpu->failed = gpu->declined = false;
    cudaGetLastError();
}

static bool variable_is(const char *name, const char *value)
{
    const char *found = getenv(name);
    return found && strcmp(found, value) == 0;
}

/* A launcher may show each rank all of the machine's cards, or only its own. */
static bool choose_card(struct gpu *gpu, int card)
{
    int count = 0;
    if (!CUDA(gpu, cudaGetDeviceCount(&count)) || count < 1)
        return gpu_fail(gpu, "no CUDA-capable device is detected");
    if (!CUDA(gpu, cudaGetDeviceProperties(&gpu->properties, card % count)))
        return false;
    const struct cudaDeviceProp *has = &gpu->properties;
    int capability = 10 * has->major + has->minor;
    int needed = gpu->precision == PRECISION_BF16 ? AMPERE : OLDEST_CAPABILITY;
    if (capability < needed)
        return gpu_fail(gpu, "%s: compute capability %d.%d is too old; %s needs %d.%d", has->name, has->major,
                        has->minor, needed == AMPERE ? "bf16" : "this build", needed / 10, needed % 10);
    gpu->tf32 =
        gpu->precision == PRECISION_FP32 && capability >= AMPERE && !variable_is("NVIDIA_TF32_OVERRIDE", "0");
    return CUDA(gpu, cudaSetDevice(card % count));
}

/* Every cuDNN 9 has the calls that are used here, so an older minor version only gets a warning. */
static void check_cudnn_version(struct gpu *gpu)
{
    int version = (int)cudnnGetVersion();
    int major = version / 10000;
    int minor = version / 100 % 100;
    char *text = xformat("cuDNN %d.%d differs from its header %d.%d", major, minor, CUDNN_MAJOR, CUDNN_MINOR);
    if (major != CUDNN_MAJOR)
        gpu_fail(gpu, "%s", text);
    else if (minor < CUDNN_MINOR)
        strlist_add(&gpu->warnings, text);
    free(text);
}

/* cuBLAS gets a workspace, so that it allocates nothing while a graph is captured. Setting the stream drops
 * the workspace, so that comes first. */
static bool open_cublas(struct gpu *gpu)
{
    size_t bytes = gpu->properties.major >= 9 ? 32 << 20 : 4 << 20; /* as NVIDIA recommends */
    void *workspace = gpu_allocate(gpu, bytes);
    return CUBLAS(gpu, cublasCreate(&gpu->cublas)) &&
           CUBLAS(gpu, cublasSetStream(gpu->cublas, gpu->stream)) &&
           CUBLAS(gpu, cublasSetWorkspace(gpu->cublas, workspace, bytes)) &&
           CUBLAS(gpu, cublasSetMathMode(gpu->cublas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
}

bool gpu_open(struct gpu *gpu, int card, enum precision precision)
{
    gpu->precision = precision;
    gpu->deterministic = variable_is("REFERENCE_TRAIN_DETERMINISTIC", "1");
    check_cudnn_version(gpu);
    return choose_card(gpu, card) &&
           CUDA(gpu, cudaStreamCreateWithFlags(&gpu->stream, cudaStreamNonBlocking)) &&
           CUDNN(gpu, cudnnCreate(&gpu->cudnn)) && CUDNN(gpu, cudnnSetStream(gpu->cudnn, gpu->stream)) &&
           open_cublas(gpu);
}

void gpu_close(struct gpu *gpu)
{
    if (gpu->stream)
        cudaStreamSynchronize(gpu->stream);
    if (gpu->cublas)
        cublasDestroy(gpu->cublas);
    if (gpu->cudnn)
        cudnnDestroy(gpu->cudnn);
    for (size_t i = 0; i < gpu->block_count; i++)
        cudaFree(gpu->blocks[i]);
    if (gpu->workspace)
        cudaFree(gpu->workspace);
    if (gpu->stream)
        cudaStreamDestroy(gpu->stream);
    free(gpu->blocks);
    strlist_free(&gpu->warnings);
}

void gpu_describe(const struct gpu *gpu, struct strlist *facts)
{
    int runtime = 0;
    int cublas = 0;
    int cudnn = (int)cudnnGetVersion();
    cudaRuntimeGetVersion(&runtime);
    cublasGetVersion(gpu->cublas, &cublas);
    strlist_printf(facts, "compute_capability=%d.%d", gpu->properties.major, gpu->properties.minor);
    strlist_printf(facts, "cuda=%d.%d", runtime / 1000, runtime / 10 % 100);
    strlist_printf(facts, "cudnn=%d.%d.%d", cudnn / 10000, cudnn / 100 % 100, cudnn % 100);
    strlist_printf(facts, "cublas=%d.%d.%d", cublas / 10000, cublas / 100 % 100, cublas % 100);
}

static void *allocate_zeroed(struct gpu *gpu, size_t bytes)
{
    void *block = NULL;
    bytes = (bytes / BLOCK_ALIGNMENT + 1) * BLOCK_ALIGNMENT;
    if (gpu->failed)
        return NULL;
    if (!CUDA(gpu, cudaMalloc(&block, bytes))) {
        error_set(&gpu->error, "%s: asked for %.2f GB with %.2f GB taken, on a card of %.2f GB",
                  gpu->error.message, (double)bytes / 1e9,
                  (double)(gpu->allocated_bytes + gpu->workspace_bytes) / 1e9,
                  (double)gpu->properties.totalGlobalMem / 1e9);
        return NULL;
    }
    (void)CUDA(gpu, cudaMemsetAsync(block, 0, bytes, gpu->stream));
    return block;
}

void *gpu_allocate(struct gpu *gpu, size_t bytes)
{
    void *block = allocate_zeroed(gpu, bytes);
    if (block) {
        *ARRAY_PUSH(gpu->blocks, gpu->block_count) = block;
        gpu->allocated_bytes += bytes;
    }
    return block;
}

void gpu_reserve_workspace(struct gpu *gpu, size_t bytes)
{
    if (bytes <= gpu->workspace_bytes || !CUDA(gpu, cudaStreamSynchronize(gpu->stream)))
        return;
    (void)CUDA(gpu, cudaFree(gpu->workspace));
    gpu->workspace_bytes = 0;
    gpu->workspace = allocate_zeroed(gpu, bytes);
    gpu->workspace_bytes = gpu->workspace ? bytes : 0;
}

size_t gpu_workspace_limit(const struct gpu *gpu)
{
    size_t share = gpu->properties.totalGlobalMem / 16;
    return share < INT32_MAX ? share : INT32_MAX;
}

size_t gpu_value_bytes(const struct gpu *gpu)
{
    return gpu->precision == PRECISION_FP32 ? sizeof(float) : sizeof(uint16_t);
}

double gpu_seconds_between(struct gpu *gpu, cudaEvent_t start, cudaEvent_t end)
{
    float milliseconds = 0;
    (void)CUDA(gpu, cudaEventElapsedTime(&milliseconds, start, end));
    return milliseconds / 1e3;
}

cudaEvent_t gpu_new_event(struct gpu *gpu, bool timed)
{
    cudaEvent_t event = NULL;
    (void)CUDA(gpu, cudaEventCreateWithFlags(&event, timed ? cudaEventDefault : cudaEventDisableTiming));
    return event;
}

void gpu_free_event(cudaEvent_t event)
{
    if (event)
        cudaEventDestroy(event);
}
