/* The processes of a data-parallel job, one for each card. A lone process is rank 0 of 1, without MPI. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct ranks {
    int rank, count;
    int local_rank; /* among those on this machine */

    /* Every rank calls it with `size` bytes, and gets those of all ranks in their order. It must not be
     * called while an all-reduce is under way. */
    bool (*gather)(const void *mine, size_t size, void *all, struct error *err);
};
