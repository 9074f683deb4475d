/* The project's own kernels: their arguments and how to launch them. A `void *` points to values of the
 * launch's precision. Threads share nothing, so each body is a plain function of its thread's number, and
 * also compiles for the host. */
#pragma once

#include <cuda_runtime_api.h>

#include "trainer/backend.h"

enum {
    PACK = 4,        /* values that an elementwise thread moves at once; buffers end on a whole pack */
    FOLD = 64,       /* rows that one thread of a sum adds up */
    LOSS_LANES = 32, /* threads that share a sample's scores */
};

/* What changes from step to step. Kernels read it from memory, because a CUDA graph freezes arguments. */
struct step_values {
    uint64_t step;
    float loss_scale;
};

struct sample_result {
    float loss;
    int32_t correct;
};

/* In these kernels each thread takes one pack of values. */

struct narrow_args {
    const float *from;
    void *to;
};

struct widen_args {
    const void *from;
    float *to;
};

struct add_args {
    const void *a, *b;
    void *sum;
};

struct add_bias_args {
    void *y;
    const float *bias;
    uint32_t channels;
};

struct clamp_args {
    const void *x;
    void *y;
    float top;
};

struct clamp_backward_args {
    const void *y, *dy;
    void *dx;
    float top;
};

struct drop_args {
    const void *from;
    void *to;
    const struct step_values *values;
    uint64_t seed;
    uint32_t layer, threshold;
    float factor;
};

struct find_overflow_args {
    const float *gradients;
    int32_t *overflow;
};

struct optimize_args {
    float *weights, *first_moments, *second_moments; /* SGD has no second moments */
    const float *gradients;
    void *narrow_weights;    /* a copy to keep up to date, or NULL */
    const int32_t *overflow; /* nothing changes if it is set; may be NULL */
    float gradient_scale, weight_decay, rate, epsilon;
    float first_keep, first_take, second_keep, second_take, second_correction;
};

/* In these kernels each thread writes one value. */

struct geometry {
    uint32_t height, width, channels; /* of the input */
    uint32_t out_height, out_width;
    uint32_t size, stride, pad;
};

/* Columns are [output pixel][group][row][column][channel of the group]. */
struct unfold_args {
    const void *x;
    void *columns;
    struct geometry at;
    uint32_t group_channels;
};

struct unfold_backward_args {
    const void *columns;
    void *dx;
    struct geometry at;
    uint32_t group_channels;
};

struct pool_args {
    const void *x;
    void *y;
    uint32_t *winners; /* where each maximum came from; NULL to average */
    struct geometry at;
};

struct pool_backward_args {
    const void *dy;
    void *dx;
    const uint32_t *winners;
    struct geometry at;
};

struct copy_channels_args {
    const void *from;
    void *to;
    uint32_t from_channels, from_first, to_channels, to_first, count;
};

struct lrn_window {
    uint32_t channels, reach;
    float alpha, beta, k; /* alpha is already divided by the size */
};

struct lrn_args {
    const void *x;
    void *y;
    float *bases;
    struct lrn_window window;
};

struct lrn_backward_args {
    const void *x, *y, *dy;
    const float *bases;
    void *dx;
    struct lrn_window window;
};

/* Sums each FOLD rows of (a - a_centre) * (b - b_centre) into one. All but `a` may be NULL. */
struct fold_args {
    const void *a, *b;
    const float *a_centre, *b_centre; /* for each channel */
    float *sums;
    uint32_t rows, channels;
    float factor;
};

struct norm_values {
    const float *mean, *variance, *scale;
    float epsilon;
    uint32_t channels;
};

struct normalize_args {
    const void *x;
    void *y;
    const float *bias;
    struct norm_values norm;
};

struct normalize_backward_args {
    const void *x, *dy;
    void *dx;
    const float *dy_sum, *centred_sum; /* of dy, and of dy * (x - mean) */
    float *scale_gradient;
    struct norm_values norm;
    float per_row;
};

struct track_statistics_args {
    const float *mean, *variance;
    float *running_mean, *running_variance;
    float momentum, unbias;
};

/* Sums up some of a sample's scores: the highest, its class, and in `others` the sum of exp(score - highest)
 * over all classes but the label. */
struct score_summary {
    float highest, others;
    uint32_t best;
};

struct scores {
    const void *values;
    struct score_summary *lanes; /* LOSS_LANES for each sample */
    const int32_t *labels;
    uint32_t classes;
};

struct summarize_scores_args {
    struct scores scores;
};

struct loss_args {
    struct scores scores;
    struct sample_result *results;
};

struct loss_backward_args {
    struct scores scores;
    const struct step_values *values;
    void *dx;
    float per_sample;
};

/* clang-format off */
#define EACH_KERNEL(X) \
    X(narrow) X(widen) X(add) X(add_bias) X(clamp) X(clamp_backward) X(drop) X(find_overflow) X(optimize) \
    X(unfold) X(unfold_backward) X(pool) X(pool_backward) X(copy_channels) X(lrn) X(lrn_backward) \
    X(fold) X(normalize) X(normalize_backward) X(track_statistics) X(summarize_scores) X(loss) X(loss_backward)
/* clang-format on */

#define LAUNCHER(name)                                                                                       \
    cudaError_t launch_##name(struct name##_args args, enum precision precision, uint32_t threads,           \
                              cudaStream_t stream)
#define DECLARE_LAUNCHER(name) LAUNCHER(name);

#ifdef __cplusplus
extern "C" {
#endif
EACH_KERNEL(DECLARE_LAUNCHER)
#ifdef __cplusplus
}
#endif
