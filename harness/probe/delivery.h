/* Getting the probe's Python, which is compiled into this program, to where a job's Python finds it. */
#pragma once

#include "harness/launch/job.h"

/* Zero-initialise it. */
struct delivery {
    struct strlist variables; /* the job's own, and those that bring the probe in */
    char *temporary_folder;
};

/* `setting` is the channel's, and `profiling` the profiler's or empty. Call delivery_free whatever the
 * result, once the job has ended. */
bool delivery_prepare(struct delivery *delivery, const struct job *job, const char *setting,
                      const char *profiling, struct error *err);
void delivery_free(struct delivery *delivery);
