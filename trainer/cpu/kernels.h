/* The vector kernels. One source, kernels/, is compiled once for each instruction set, and each build is
 * reached through a struct kernels.
 *
 * Unless it says "exact", a kernel works in whole vectors: it may read and write up to MAX_LANES - 1 floats
 * past the last channel of a row. Whatever is in those lanes never reaches a result. */
#pragma once

#include <stdint.h>

#include "trainer/backend.h"
#include "trainer/cpu/lookahead.h"

enum { MAX_LANES = 16, TILE_ROWS = 6 };

/* C = A B, or C += A B. A's elements and C's rows are found through tables of offsets, so that one kernel
 * serves plain and transposed matrices and the windows of a convolution, with no copy.
 *
 * The columns of B and C come in panels, each kernels.panel floats wide. A panel step is the distance from
 * one panel to the next, so for a plain row-major matrix it is kernels.panel. */
struct product {
    size_t rows, columns, depth;
    const float *a; /* A[i][k] = a[a_rows[i] + a_depths[k]] */
    const size_t *a_rows, *a_depths;
    const float *b;
    size_t b_stride, b_panel_step;
    float *c;
    const size_t *c_rows;
    size_t c_panel_step;
    bool accumulate;
};
typedef void multiply_kernel(const struct product *product, struct lookahead *ahead);

/* out[j][i] = in[i][j]. Exact. */
typedef void transpose_kernel(const float *in, size_t in_stride, float *out, size_t out_stride, size_t rows,
                              size_t columns);

/* The bias, batch norm and ReLU that follow a stored tensor, reduced to a few factors for each channel:
 *
 *   value = clamp(scale * raw + shift)
 *   gradient of raw = by_gradient * gradient + by_raw * raw + constant
 *
 * `gradient` is that of the value. It is stored masked, which means zeroed wherever the value was clamped. */
struct tail {
    float *scale, *shift, *mean;
    float *by_gradient, *by_raw, *constant;
    float floor, ceiling; /* floor is 0 or -INFINITY */
};

/* A block of pixels to move between a stored tensor and an fp32 tile. Writes to the tensor are exact. */
struct transfer {
    size_t pixels, channels;
    float *tile;
    size_t tile_stride;
    void *raw, *gradient;
    size_t stride;
    enum precision precision;
    struct tail tail;
    double *sums, *products; /* for each channel, added to; NULL if not wanted */
    bool accumulate;         /* write_gradients: add to what is stored */
    bool apply_tail;         /* write_gradients: mask and sum; read_gradients: go back through the tail */
};
typedef void read_values_kernel(const struct transfer *transfer);
typedef void write_values_kernel(const struct transfer *transfer); /* adds up raw and raw^2 */
typedef void read_gradients_kernel(const struct transfer *transfer);

/* Adds up gradient and gradient * (raw - mean). */
typedef void write_gradients_kernel(const struct transfer *transfer);

/* One element of a window, such as the top left of a 3x3. It applies to each channel alone. */
struct tap {
    const float *in;        /* what it covers for the first pixel of the row */
    size_t index;           /* in the window, in row order */
    const int32_t *winners; /* stencil_route: laid out like `in` */
};

/* A window that slides along one row of `pixels`, and gives a value for each in `row`. */
struct stencil {
    const struct tap *taps;
    size_t tap_count, pixels, channels;
    size_t in_step; /* floats from a pixel to the next */
    float *row;
    size_t row_step;
    float *weights, *weight_gradients; /* [index][weight_stride] */
    size_t weight_stride;
    int32_t *winners; /* stencil_max: laid out like `row` */
    struct lookahead *ahead;
};
typedef void stencil_sum_kernel(const struct stencil *stencil);   /* row = sum of weight * in */
typedef void stencil_max_kernel(const struct stencil *stencil);   /* row = max of in; winners = its index */
typedef void stencil_route_kernel(const struct stencil *stencil); /* row = sum of in where its index won */

/* A depthwise convolution's backward pass, with the output's gradients as `in`. It reads the input's values
 * and writes their gradients itself, adds to the weights' gradients, and uses `row` as scratch memory. */
typedef void stencil_differentiate_kernel(const struct stencil *stencil, const struct transfer *input);

enum { WINOGRAD_SIDE = 6, WINOGRAD_OUTPUTS = 4 };

/* Spreading makes a 6x6 square of an input tile, a filter or an output tile; gathering goes the other way. */
enum transform_kind { SPREAD_INPUT, SPREAD_FILTER, SPREAD_OUTPUT, GATHER_OUTPUT, GATHER_FILTER };

/* Small squares, `step` floats apart. Each element of a square holds consecutive channels. */
struct squares {
    float *values;
    ptrdiff_t row_step, column_step;
    size_t step;
};

struct transform {
    enum transform_kind kind;
    struct squares from, to;
    size_t count, channels;
};
typedef void transform_kernel(const struct transform *transform);

/* sum += factor * term. Exact. */
typedef void add_scaled_kernel(float *sum, const float *term, float factor, size_t count);

/* Dropout, in place. `position` is the place of the first value in the whole batch. */
typedef void drop_kernel(float *values, size_t count, uint32_t position, uint32_t key, double rate);

/* Local response normalisation of one pixel, in place. If `gradients` is NULL, it turns `values` into the
 * output. Otherwise it turns the output's gradients into the input's. `work` holds lrn_work_length floats.
 * Exact. */
typedef void normalize_response_kernel(const struct layer *layer, float *values, float *gradients,
                                       float *work);

static inline size_t lrn_work_length(const struct layer *layer)
{
    return 3 * (layer->shape.channels + layer->lrn.size);
}

/* An optimiser's step over `count` parameters. Exact. */
struct descent {
    const struct optimizer *rule;
    float rate, gradient_scale;
    float variance_scale; /* Adam: 1 / (1 - beta2^t); `rate` is already divided by 1 - beta1^t */
    float *weights, *moments[2];
    const float *gradients;
    size_t count;
};
typedef void descend_kernel(const struct descent *descent);
typedef bool all_finite_kernel(const float *values, size_t count);

/* Measures the peak: does nothing but independent multiply-adds in registers. Returns how many operations it
 * did. */
typedef double spin_kernel(size_t rounds, bool in_double);

/* clang-format off */
#define FOR_EACH_KERNEL(X) \
    X(multiply) X(transpose) X(read_values) X(write_values) X(read_gradients) X(write_gradients) \
    X(stencil_sum) X(stencil_differentiate) X(stencil_max) X(stencil_route) X(transform) X(add_scaled) X(drop) \
    X(normalize_response) X(descend) X(all_finite) X(spin)
/* clang-format on */

struct kernels {
    const char *name;
    size_t lanes, panel; /* floats in a vector, and in a row of multiply's register tile */
#define KERNEL_MEMBER(name) name##_kernel *name; /* NOLINT(bugprone-macro-parentheses): a declaration */
    FOR_EACH_KERNEL(KERNEL_MEMBER)
};

/* The sets that this processor can run, best first; NULL-terminated. */
const struct kernels *const *kernels_available(void);

/* The set that $REFERENCE_TRAIN_KERNELS names, else the best. NULL if that one cannot run here. */
const struct kernels *kernels_choose(struct error *err);
