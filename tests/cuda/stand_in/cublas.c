/* cuBLAS: column-major products. */
#include <cublas_v2.h>

#include "tests/cuda/stand_in/stand_in.h"

struct cublasContext {
    cudaStream_t stream;
    bool has_workspace;
};

struct matrix {
    const void *values;
    enum precision precision;
    size_t lead, stride;
    bool transposed;
};

struct gemm {
    size_t m, n, k, count;
    struct matrix a, b, c;
    float alpha, beta;
    bool tf32;
};

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = handle_new(sizeof **handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    return handle_free(handle);
}

cublasStatus_t cublasGetVersion(cublasHandle_t handle, int *version)
{
    REQUIRE(handle);
    *version = CUBLAS_VERSION;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusName(cublasStatus_t status)
{
    return status ? "CUBLAS_STATUS_NOT_SUPPORTED" : "CUBLAS_STATUS_SUCCESS";
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId)
{
    *handle = (struct cublasContext){ streamId };
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace, size_t workspaceSizeInBytes)
{
    REQUIRE(is_on_device(workspace, workspaceSizeInBytes) && (uintptr_t)workspace % 256 == 0);
    handle->has_workspace = true;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode)
{
    REQUIRE(handle && (mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == CUBLAS_DEFAULT_MATH);
    return CUBLAS_STATUS_SUCCESS;
}

static size_t place(struct matrix matrix, size_t batch, size_t row, size_t column)
{
    return batch * matrix.stride +
           (matrix.transposed ? row * matrix.lead + column : column * matrix.lead + row);
}

/* The rows of a factor, or its columns, one after another. */
static double *unpack(const struct gemm *gemm, struct matrix matrix, size_t batch, size_t count, bool columns)
{
    double *values = calloc(count * gemm->k, sizeof *values);
    REQUIRE(values);
    for (size_t line = 0; line < count; line++)
        for (size_t i = 0; i < gemm->k; i++) {
            size_t at = columns ? place(matrix, batch, i, line) : place(matrix, batch, line, i);
            float value = value_at(matrix.values, matrix.precision, at);
            values[line * gemm->k + i] = gemm->tf32 ? round_to_tf32(value) : value;
        }
    return values;
}

static void run_gemm(const void *arguments)
{
    const struct gemm *gemm = arguments;
    for (size_t batch = 0; batch < gemm->count; batch++) {
        double *rows = unpack(gemm, gemm->a, batch, gemm->m, false);
        double *columns = unpack(gemm, gemm->b, batch, gemm->n, true);
        for (size_t column = 0; column < gemm->n; column++)
            for (size_t row = 0; row < gemm->m; row++) {
                double sum = 0;
                for (size_t i = 0; i < gemm->k; i++)
                    sum += rows[row * gemm->k + i] * columns[column * gemm->k + i];
                blend((void *)gemm->c.values, gemm->c.precision, place(gemm->c, batch, row, column), sum,
                      gemm->alpha, gemm->beta);
            }
        free(rows);
        free(columns);
    }
}

static struct matrix checked(const void *values, cudaDataType type, cublasOperation_t operation, int rows,
                             int columns, int lead, long long stride, int count)
{
    REQUIRE(type == CUDA_R_32F || type == CUDA_R_16F || type == CUDA_R_16BF);
    enum precision precision = type == CUDA_R_32F   ? PRECISION_FP32
                               : type == CUDA_R_16F ? PRECISION_FP16
                                                    : PRECISION_BF16;
    struct matrix matrix = { values, precision, lead, stride, operation == CUBLAS_OP_T };
    REQUIRE(rows > 0 && columns > 0 && count > 0 && lead >= (matrix.transposed ? columns : rows));
    REQUIRE(
        is_on_device(values, (place(matrix, count - 1, rows - 1, columns - 1) + 1) * value_bytes(precision)));
    return matrix;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k, const void *alpha,
                                          const void *A, cudaDataType Atype, int lda, long long strideA,
                                          const void *B, cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount, cublasComputeType_t computeType,
                                          cublasGemmAlgo_t algo)
{
    bool tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32;
    REQUIRE(Atype == Btype && (Ctype == Atype || Ctype == CUDA_R_32F) && algo == CUBLAS_GEMM_DEFAULT);
    REQUIRE(computeType == CUBLAS_COMPUTE_32F || (tf32 && Atype == CUDA_R_32F));
    REQUIRE(C != A && C != B && (handle->has_workspace || !is_capturing()));
    REQUIRE(batchCount == 1 || strideC >= (long long)ldc * n ||
            (strideC >= m && strideC * batchCount <= ldc));
    struct gemm gemm = { m,
                         n,
                         k,
                         batchCount,
                         checked(A, Atype, transa, m, k, lda, strideA, batchCount),
                         checked(B, Btype, transb, k, n, ldb, strideB, batchCount),
                         checked(C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC, batchCount),
                         *(const float *)alpha,
                         *(const float *)beta,
                         tf32 };
    enqueue(handle->stream, run_gemm, &gemm, sizeof gemm);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                            int n, int k, const void *alpha, const void *A, cudaDataType Atype, int lda,
                            const void *B, cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
    return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, A, Atype, lda, 0, B, Btype, ldb,
                                      0, beta, C, Ctype, ldc, 0, 1, computeType, algo);
}
