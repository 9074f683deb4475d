/* The GPUs and machines that runs may take: what the options and the environment supply. */
#pragma once

#include "harness/plan/plan.h"

struct supply {
    const char *pool_source; /* "--gpus" or the variable's name; NULL if any GPU may be taken */
    struct strlist pool;
    const char *machine_source; /* NULL if there is only this machine */
    long machines;
    bool from_slurm;
    bool from_scheduler;         /* which finds machines and GPUs when the job is submitted */
    bool from_cluster_variables; /* which Paddle's launcher reads by itself */
};

/* Fills hosts where they are known by name. Free the pool whatever the result. */
bool supply_read(const struct plan_options *options, struct supply *supply, struct strlist *hosts,
                 struct error *err);

/* As if the harness had been started with this CUDA_VISIBLE_DEVICES. */
void supply_replace_pool(struct supply *supply, const char *gpus);

/* Lets Slurm choose the machines and GPUs when the job is submitted. Inside an allocation it changes nothing.
 */
bool supply_leave_to_scheduler(struct supply *supply, struct error *err);

/* Checks that the run's spec can be met and fills run->gpus, going by run->device_type. */
bool supply_take(const struct supply *supply, struct planned_run *run, struct error *err);

/* Keeps the job to the run's GPUs and machines. Fails if its own variables leave it too few GPUs. */
bool supply_confine(const struct supply *supply, const struct planned_run *run, struct job *job,
                    struct error *err);
