/* The floating-point operations of a training step: a multiplication and an addition for each product of a
 * convolution or linear layer, and nothing for other layers.
 *
 * With a back end they are the products that it really does, which the processor's peak bounds. With NULL
 * they are those of the direct method, which papers quote. */
#pragma once

#include "trainer/backend.h"

/* For one sample. */
struct flops {
    double forward, backward;
};

/* The backward pass leaves out the gradient of an input that no parameter comes before. */
struct flops flops_of_layer(const struct graph *graph, const struct backend *backend, size_t position);

/* Forward and backward. */
double flops_of_sample(const struct graph *graph, const struct backend *backend);
