#include "trainer/parallel/seats.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"

struct seat seat_of_this_process(void)
{
    /* OpenMP counts the cores, because under OMP_PROC_BIND it has already tied this thread to one. */
    struct seat seat = { .cores = omp_get_num_procs(), .quota = cores_quota() };
    if (sched_getaffinity(0, sizeof seat.allowed, &seat.allowed) != 0)
        CPU_SET(0, &seat.allowed);
    gethostname(seat.host, sizeof seat.host - 1);

    struct buf id = { 0 };
    struct error absent;
    bool known = file_read("/proc/sys/kernel/random/boot_id", sizeof seat.kernel, &id, &absent);
    snprintf(seat.kernel, sizeof seat.kernel, "%.39s", known ? buf_text(&id) : seat.host);
    buf_free(&id);
    return seat;
}

struct share seat_share(const struct seat *seats, int count, int rank)
{
    const struct seat *mine = &seats[rank];
    struct share share = { 0 };
    int rivals = 0;
    for (int i = 0; i < count; i++) {
        if (!text_equal(seats[i].kernel, mine->kernel))
            continue;
        cpu_set_t common;
        CPU_AND(&common, &seats[i].allowed, &mine->allowed);
        rivals += CPU_COUNT(&common) > 0;
        share.neighbours++;
        if (text_equal(seats[i].host, mine->host)) {
            share.local_count++;
            share.local_rank += i < rank;
        }
    }
    share.cores = fmin(mine->cores / rivals, mine->quota / share.local_count);
    return share;
}
