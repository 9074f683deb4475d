/* Finding slow readings that come back at regular distances, such as checkpoints. Only one period is found. A
 * second one, or a mere two stalls, counts as noise and widens the interval. */
#pragma once

#include "stats/steady.h"

/* One slow reading, or a few in a row. */
struct stall {
    size_t at;
    double seconds; /* beyond the usual */
};

struct stall_series {
    struct stalls summary; /* without the share; count 0 if nothing is periodic */
    struct stall *items;   /* in order, or NULL where they are too many to list; the caller frees it */
    double irregularity;   /* the error that uneven distances put into their count, in stalls */
};

/* Among the readings from `first` on. */
struct stall_series stalls_find(const struct steady_input *input, size_t first);

/* Forgets the listed stalls before a reading. */
void stalls_drop_before(struct stall_series *series, size_t reading);
