/* The kinds of operation. plan.c picks one for each layer. */
#pragma once

#include "trainer/cpu/activation.h"

/* The memory that an operation needs for a whole batch, in bytes. */
struct needs {
    size_t scratch; /* for each worker */
    size_t shared;  /* for all workers, during one pass */
    size_t saved;   /* kept from the forward to the backward pass */
};

struct op_kind {
    struct needs (*needs)(const struct plan *plan, const struct op *op);
    void (*run)(const struct step *step, const struct op *op, bool backward);
};

extern const struct op_kind conv_op, winograd_op, widening_op, linear_op, window_op, global_pool_op;
extern const struct op_kind add_op, concat_op, dropout_op, lrn_op, loss_op;

/* Whether winograd_op can compute a convolution, and the plan's engine wants it to. */
bool winograd_suits(const struct plan *plan, const struct layer *layer);

/* winograd_op's multiplications for a layer, as a share of a direct convolution's. */
double winograd_ratio(const struct layer *layer);

/* Whether widening_op can compute `op`, and would be faster than conv_op. `reader` is the operation after
 * it. */
bool widening_suits(const struct plan *plan, const struct op *op, const struct op *reader);

static inline const struct activation *first_input(const struct op *op)
{
    return op->inputs[0].activation;
}

static inline const float *weights_of(const struct plan *plan, const struct op *op)
{
    return plan->vectors[VECTOR_PARAMETERS] + op->layer->weights.offset;
}
