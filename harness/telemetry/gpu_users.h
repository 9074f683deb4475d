/* Tells a job's processes on one GPU from strangers'. The driver names them by the host's process ids, which
 * are not the job's own in a container, so there a process is presumed to be the job's if it comes to a
 * visible card before the first step, while the job has CUDA or docker loaded. */
#pragma once

#include "harness/telemetry/nvml.h"

/* How sure it is that the run used a card. The run's cards are those with the strongest kind that occurs. */
enum evidence_of_use {
    NO_EVIDENCE,
    PRESUMED, /* work that the job may have started came at the right time */
    OWN_PROCESS,
};

/* The fields are for reading. */
struct gpu_users {
    const struct gpu *gpu;
    bool visible;         /* to the job */
    bool busy_for_others; /* before the start, and the job was not told to use it */
    struct pid_list own, presumed, strangers;
    double own_peak_bytes, presumed_peak_bytes; /* NaN where the driver does not say */
    bool driver_lists;                          /* it has named some process on this card */
    bool saw_stranger;
    bool in_doubt; /* the job may have used the card unseen */
    enum evidence_of_use evidence;
};

/* Call before the job starts. `assigned`: its variables name the GPUs that it may use. */
struct gpu_users gpu_users_start(const struct gpu *gpu, bool visible, bool assigned);

/* `late` says that the job was already training at the look before this one. */
void gpu_users_look(struct gpu_users *users, const struct pid_list *members, bool late);

bool gpu_users_shared(const struct gpu_users *users);

/* The most that the job's processes held together. Where the driver does not say, the card's own peak stands
 * in, unless part of that may be a stranger's. */
double gpu_users_peak_bytes(const struct gpu_users *users, double card_peak_bytes);

void gpu_users_free(struct gpu_users *users);
