/* Follows the memory and processor use of one job's process tree, and what else the machine does meanwhile.
 */
#pragma once

#include "harness/run/process_tree.h"
#include "results/run_result.h"

/* Seconds that the CPUs which we may use have spent. */
struct cpu_times {
    double busy, stolen;
    int cpus;
};

enum { MOST_MEMORY_MARKS = 64 };

struct usage_watch {
    double started;
    struct cpu_times machine_before;
    double harness_cpu_before;
    double oom_kills_before;
    double cpu_seconds_at_stop; /* NaN for a job that ended by itself */
    double peak_bytes;
    double resident_before;       /* the sum of the resident sizes at the sample before */
    double resident_at_last_walk; /* the sum that led to the last costly measurement */
    double most_resident_walked;  /* the greatest sum that led to one */
    double seconds_walking;
    double running_sum; /* of processes that wanted a core, over the samples */
    size_t samples;

    /* The resident size at some of the steps. When the array is full, every second mark is dropped. */
    struct memory_mark {
        double steps, bytes;
    } marks[MOST_MEMORY_MARKS];
    size_t mark_count;
    double steps_between_marks;
};

/* Call before the job starts. */
void usage_watch_start(struct usage_watch *watch);
void usage_watch_sample(struct usage_watch *watch, const struct pid_list *members, double steps_done);

/* Call before stopping the job: its wall time ends there, so what it computes during the grace must not
 * count. */
void usage_watch_note_stop(struct usage_watch *watch, const struct process_tree *tree);

/* Whether the kernel has killed any process for lack of memory since the start. */
bool usage_watch_saw_oom_kill(const struct usage_watch *watch);

/* Call as soon as the tree has ended, after `seconds`. Warns of other load, steal time and crowding. */
struct cpu_use usage_watch_result(const struct usage_watch *watch, const struct process_tree *tree,
                                  double seconds, struct strlist *warnings);
