/* How much the hosts that take turns at a series differ. */
#pragma once

#include <stddef.h>

/* `hosts[i]` is the first night on the host of night i. Sets offsets[i] to how far that host lies above the
 * most used one: 0 where it does not clearly differ, and NaN where too few nights tell. */
void host_offsets_find(const double *values, const size_t *hosts, size_t count, double *offsets);
