/* A TIPC config together with its dialect and --set: checked, and ready to be turned into commands. */
#pragma once

#include "harness/plan/common/planner.h"
#include "harness/plan/common/spec.h"
#include "harness/plan/tipc/dialect.h"

struct tipc {
    struct planner *planner;
    struct tipc_config config;
    struct dialect dialect;
    struct strlist facts;     /* those that all runs share */
    struct strlist variables; /* from the flags line */
    struct strlist warnings;
    struct sweep sweep;
    char *dataset;        /* of the section's dataset line, or NULL */
    char *dataset_folder; /* where it is or will be */
};

/* Reads the planner's config. Also settles the checkout's root and working directory in the planner.
 * Call tipc_close whatever the result. */
bool tipc_open(struct tipc *tipc, struct planner *planner, const char *spec, struct error *err);
void tipc_close(struct tipc *tipc);

/* A line of the benchmark section, or NULL. */
const struct tipc_entry *tipc_setting(const struct tipc *tipc, const char *key);

/* Adds the keys that --set may name. */
void tipc_add_keys(const struct tipc *tipc, struct strlist *keys);

/* The dialect's setting of that key for these facts, or NULL in *out. The caller frees it. */
bool tipc_choose(const struct tipc *tipc, const char *key, const struct strlist *facts, char **out,
                 struct error *err);

enum job_kind {
    JOB_TIMED,
    JOB_PROFILING,
    JOB_PORTABLE, /* for comparing and hashing: the timed job with a fixed output folder */
};

/* Builds a job's command and variables (command.c). `facts` are the placeholders' values for this run. */
bool tipc_render_job(const struct tipc *tipc, const struct strlist *facts, enum job_kind kind,
                     struct job *job, struct error *err);
