/* How much the hosts that take turns at a series differ. */
#pragma once

#include <stddef.h>

/* `hosts[i]` identifies the host of night i, as the number of the first night on that host. Sets offsets[i]
 * to how far that host lies above the most used one: 0 where it does not clearly differ, and NaN where it has
 * too few nights. */
void host_offsets_find(const double *values, const size_t *hosts, size_t count, double *offsets);
