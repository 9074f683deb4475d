/* The parameters and running statistics that training starts from. */
#pragma once

#include "trainer/backend.h"

/* For a back end that was just created. The same seed gives the same values on every back end. */
bool initialize_parameters(struct backend *backend, const struct graph *graph, uint64_t seed,
                           struct error *err);
