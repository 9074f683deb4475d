/* What this process has to work with: the processor, its cores and threads, and the limits that containers
 * and batch jobs put on it in control groups of version 1 or 2. */
#pragma once

#include <stddef.h>

/* What the system calls its processor; never NULL. The caller frees it. */
char *processor_name(void);

/* The least that `limit_of` gives for the folders of this process's group and the groups above it, or
 * infinity. `controller` is such as "cpu". */
double cgroup_tightest(const char *controller, double (*limit_of)(const char *folder));

/* Reads up to `count` leading numbers of a small file. A word such as "max" reads as 0, and without the file
 * the numbers stay as they are. */
void cgroup_read_numbers(const char *folder, const char *name, double *numbers, size_t count);

/* The CPUs of the affinity mask, cut down to the cgroup's quota. May be a fraction. */
double cores_available(void);

/* The cgroup's quota alone, or infinity. */
double cores_quota(void);

/* Runs work(context) on `count` threads, the caller's among them, and waits for all. Where the system refuses
 * a thread it makes do with fewer, so `work` must take its tasks from a common pool. */
void run_on_threads(void *(*work)(void *context), void *context, size_t count);
