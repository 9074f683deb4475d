/* Follows the GPUs that one run uses, and no others. */
#pragma once

#include "harness/run/processes.h"
#include "results/run_result.h"

struct gpu_watch;

/* Call before the job starts. `visible` and `order` are its CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, or
 * NULL. Returns NULL on a machine with no NVIDIA GPU; the other functions accept that. */
struct gpu_watch *gpu_watch_start(const char *visible, const char *order);

/* `training` says that the first step is done: the means leave the start-up out. */
void gpu_watch_sample(struct gpu_watch *watch, const struct pid_list *members, bool training);

/* Call when the job ends or is stopped. It adds the energy since the last sample. */
void gpu_watch_finish(struct gpu_watch *watch);

/* Whether it sampled during training and could tell who was on each card, so that finding no GPU in use means
 * something. */
bool gpu_watch_missed_nothing(const struct gpu_watch *watch);

/* `speed` is the run's, for the energy a sample. */
struct gpu_use gpu_watch_result(const struct gpu_watch *watch, const struct speed *speed,
                                struct strlist *warnings);
void gpu_watch_free(struct gpu_watch *watch);
