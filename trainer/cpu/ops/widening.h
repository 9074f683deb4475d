/* A 1x1 convolution that widens a few channels to many for a depthwise convolution, as in MobileNetV2. Its
 * output costs less to compute again than to move to memory and back, so neither it nor its gradient is
 * stored. The depthwise layer computes each row when it needs it, through the functions here. */
#pragma once

#include "trainer/cpu/activation.h"

/* A worker's scratch memory for rows of the wide tensor. */
struct widening {
    const struct op *op;
    struct tile narrow;
    size_t wide_stride;
    float *widen;        /* the weights, as [narrow][wide] */
    float *narrow_again; /* backward: the weights times the batch norm's scale, as [wide][narrow] */
    size_t *narrow_rows, *wide_rows, *units; /* offset tables; `units` is 0, 1, 2 and so on */
};

struct widening widening_lay_out(const struct plan *plan, const struct op *op, struct arena *arena);

/* Once in each pass, before the worker's first row. */
void widening_prepare(struct worker *worker, const struct widening *widening, bool backward);

/* Computes a row of the raw output, with pixels wide_stride apart. */
void widening_compute(struct worker *worker, const struct widening *widening, struct region row, float *raw,
                      bool backward);

/* Takes the gradients of the row that widening_compute made last, already masked by the ReLU. */
void widening_take_gradients(struct worker *worker, const struct widening *widening, struct region row,
                             const float *gradients);
