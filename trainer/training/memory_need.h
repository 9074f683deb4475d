/* Refuses a batch that would get the process killed part way, since memory is promised more freely than it is
 * given. A device's own memory is its back end's to check. */
#pragma once

#include "trainer/backend.h"

/* `sharers` ranks on this machine, this one included, need the same. */
bool memory_need_check(const struct backend_ops *ops, const struct graph *graph,
                       const struct backend_options *options, int sharers, struct error *err);
