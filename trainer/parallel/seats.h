/* Which machine and cores each rank runs on, and so how many cores it can count on. */
#pragma once

#include <sched.h>
#include <stddef.h>

struct seat {
    char kernel[40]; /* the boot id: containers on one machine have their own names, but share its cores */
    char host[72];
    cpu_set_t allowed;
    double cores, quota; /* how many are allowed, and the cgroup's limit */
};

struct share {
    int local_rank, local_count; /* among the ranks of the same host */
    int neighbours;              /* ranks under the same kernel, this one included */
    double cores;                /* may be a fraction */
};

struct seat seat_of_this_process(void);

/* A rank's cores are divided among the ranks that may also run on them. So ranks that a launcher bound to
 * separate cores keep all of theirs. */
struct share seat_share(const struct seat *seats, int count, int rank);
