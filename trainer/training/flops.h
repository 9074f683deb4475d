/* The floating-point operations of a training step: a multiplication and an addition for each product of a
 * convolution or linear layer, and nothing for other layers.
 *
 * Given a back end, these count the products of the method that it uses, so the result cannot pass the
 * processor's peak. Given NULL, they count those of the direct method, as papers do. */
#pragma once

#include "trainer/backend.h"

/* For one sample. */
struct flops {
    double forward, backward;
};

/* The backward pass counts twice the forward one: once for the weights' gradient and once for the input's.
 * The input's is left out where no earlier layer has parameters, since nothing needs it. */
struct flops flops_of_layer(const struct graph *graph, const struct backend *backend, size_t position);

/* Forward and backward. */
double flops_of_sample(const struct graph *graph, const struct backend *backend);
