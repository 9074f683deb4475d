/* Refuses a batch that does not fit in the host's memory. Linux would grant the memory, and kill the process
 * later when it is used. A GPU's memory is checked by its back end. */
#pragma once

#include "trainer/backend.h"

/* `sharers` ranks on this machine, this one included, need the same. */
bool memory_need_check(const struct backend_ops *ops, const struct graph *graph,
                       const struct backend_options *options, int sharers, struct error *err);
