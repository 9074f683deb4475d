/* Linear layers, and convolution as im2col, over cuBLAS. For each group, y = columns * transposed weights,
 * where a row of the columns is all that one output pixel sees. A linear layer or a plain 1x1 convolution has
 * its input as its columns. */
#include "trainer/cuda/methods/method.h"

struct product {
    bool unfolds;
    size_t groups;
    size_t depth, width; /* a group's columns and output channels */
    size_t pixels;       /* of one sample's output */
    size_t samples;      /* how many are unfolded at once, as the workspace allows */
};

/* One row-major matrix for each group. */
struct matrices {
    void *values;
    size_t row_step, group_step;
    bool transposed;
};

/* c (rows by columns) = a * b + beta * c */
struct multiplication {
    size_t rows, columns, depth;
    struct matrices a, b, c;
    enum precision result;
    const float *beta;
};

static cudaDataType matrix_type(enum precision precision)
{
    return precision == PRECISION_FP32 ? CUDA_R_32F : precision == PRECISION_FP16 ? CUDA_R_16F : CUDA_R_16BF;
}

/* cuBLAS is column-major and so sees each matrix transposed: it gets b before a. */
static void multiply(struct gpu *gpu, size_t groups, struct multiplication m)
{
    cublasOperation_t a_op = m.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cublasOperation_t b_op = m.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    cudaDataType type = matrix_type(gpu->precision);
    cublasComputeType_t compute = gpu->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    if (groups == 1)
        (void)CUBLAS(gpu, cublasGemmEx(gpu->cublas, b_op, a_op, (int)m.columns, (int)m.rows, (int)m.depth,
                                       &one, m.b.values, type, (int)m.b.row_step, m.a.values, type,
                                       (int)m.a.row_step, m.beta, m.c.values, matrix_type(m.result),
                                       (int)m.c.row_step, compute, CUBLAS_GEMM_DEFAULT));
    else
        (void)CUBLAS(gpu, cublasGemmStridedBatchedEx(
                              gpu->cublas, b_op, a_op, (int)m.columns, (int)m.rows, (int)m.depth, &one,
                              m.b.values, type, (int)m.b.row_step, (long long)m.b.group_step, m.a.values,
                              type, (int)m.a.row_step, (long long)m.a.group_step, m.beta, m.c.values,
                              matrix_type(m.result), (int)m.c.row_step, (long long)m.c.group_step,
                              (int)groups, compute, CUBLAS_GEMM_DEFAULT));
}

/* The groups lie side by side in each row. */
static struct matrices side_by_side(const struct product *self, void *values, size_t width, bool transposed)
{
    return (struct matrices){ values, self->groups * width, width, transposed };
}

static struct matrices filters(const struct product *self, void *values, bool transposed)
{
    return (struct matrices){ values, self->depth, self->width * self->depth, transposed };
}

static void open_product(struct gpu *gpu, struct stage *stage)
{
    struct product *self = stage->state;
    const struct layer *layer = stage->layer;
    bool is_conv = layer->type == LAYER_CONV;
    self->unfolds = is_conv && (layer->window.size > 1 || layer->window.stride > 1);
    self->groups = is_conv ? layer->groups : 1;
    self->depth = layer->weights.count / layer->shape.channels;
    self->width = layer->shape.channels / self->groups;
    self->pixels = layer->shape.height * layer->shape.width;
    self->samples = stage->batch_size;
    channel_sums_reserve(gpu, stage);
    if (!self->unfolds)
        return;

    size_t sample_values = self->pixels * self->groups * self->depth;
    size_t sample_bytes = sample_values * gpu_value_bytes(gpu);
    size_t fit = gpu_workspace_limit(gpu) / sample_bytes;
    if (fit < self->samples)
        self->samples = fit ? fit : 1;
    if (sample_values > INT32_MAX)
        gpu_fail(gpu, "one sample unfolds into more than 2^31 values");
    gpu_reserve_workspace(gpu, self->samples * sample_bytes);
}

/* The samples that are multiplied at once. */
struct slice {
    size_t samples, rows;
    void *x, *dx, *y, *dy;
};

static void *advance(void *values, size_t bytes)
{
    return values ? (char *)values + bytes : NULL;
}

static struct slice slice_from(const struct gpu *gpu, const struct stage *stage, size_t first)
{
    const struct product *self = stage->state;
    size_t samples = stage->batch_size - first < self->samples ? stage->batch_size - first : self->samples;
    size_t in = first * shape_size(stage->in->shape) * gpu_value_bytes(gpu);
    size_t out = first * shape_size(stage->layer->shape) * gpu_value_bytes(gpu);
    return (struct slice){ samples,
                           samples * self->pixels,
                           advance(stage->in->x, in),
                           advance(stage->in->dx, in),
                           advance(stage->y, out),
                           advance(stage->dy, out) };
}

static struct matrices columns_of(struct gpu *gpu, const struct stage *stage, struct slice slice)
{
    const struct product *self = stage->state;
    if (self->unfolds)
        LAUNCH(gpu, unfold, slice.rows * self->groups * self->depth, slice.x, gpu->workspace,
               stage_geometry(stage), stage->in->shape.channels / self->groups);
    return side_by_side(self, self->unfolds ? gpu->workspace : slice.x, self->depth, false);
}

static void forward(struct gpu *gpu, const struct stage *stage, bool training)
{
    (void)training;
    const struct product *self = stage->state;
    for (size_t first = 0; first < stage->batch_size; first += self->samples) {
        struct slice slice = slice_from(gpu, stage, first);
        multiply(gpu, self->groups,
                 (struct multiplication){ slice.rows, self->width, self->depth, columns_of(gpu, stage, slice),
                                          filters(self, stage->operand, true),
                                          side_by_side(self, slice.y, self->width, false), gpu->precision,
                                          &zero });
    }
    bias_forward(gpu, stage);
}

static void backward_to_input(struct gpu *gpu, const struct stage *stage, struct slice slice)
{
    const struct product *self = stage->state;
    void *columns = self->unfolds ? gpu->workspace : slice.dx;
    multiply(gpu, self->groups,
             (struct multiplication){
                 slice.rows, self->depth, self->width, side_by_side(self, slice.dy, self->width, false),
                 filters(self, stage->operand, false), side_by_side(self, columns, self->depth, false),
                 gpu->precision, &zero });
    if (self->unfolds)
        LAUNCH(gpu, unfold_backward, slice.samples * shape_size(stage->in->shape), columns, slice.dx,
               stage_geometry(stage), stage->in->shape.channels / self->groups);
}

static void backward(struct gpu *gpu, const struct stage *stage)
{
    const struct product *self = stage->state;
    bias_backward(gpu, stage);
    for (size_t first = 0; first < stage->batch_size; first += self->samples) {
        struct slice slice = slice_from(gpu, stage, first);
        multiply(gpu, self->groups,
                 (struct multiplication){
                     self->width, self->depth, slice.rows, side_by_side(self, slice.dy, self->width, true),
                     columns_of(gpu, stage, slice), filters(self, stage->weight_gradient, false),
                     PRECISION_FP32, first ? &one : &zero });
        if (slice.dx)
            backward_to_input(gpu, stage, slice);
    }
}

const struct method product_method = { sizeof(struct product), NULL, open_product, forward, backward };
