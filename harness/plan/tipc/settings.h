/* A TIPC config together with its dialect and --set: checked, and ready to be turned into commands. */
#pragma once

#include "harness/plan/common/planner.h"
#include "harness/plan/common/sweep.h"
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

/* Takes the config's text. Also settles the checkout's root and working directory in the planner.
 * Call tipc_close whatever the result. */
bool tipc_open(struct tipc *tipc, struct planner *planner, const char *file, const struct buf *text,
               const char *spec, struct error *err);
void tipc_close(struct tipc *tipc);

/* A line of the benchmark section, or NULL. */
const struct tipc_entry *tipc_setting(const struct tipc *tipc, const char *key);

/* Adds the keys that --set may name. */
void tipc_add_keys(const struct tipc *tipc, struct strlist *keys);

/* The dialect's setting of that key for these facts, or NULL in *out. The caller frees it. */
bool tipc_choose(const struct tipc *tipc, const char *key, const struct strlist *facts, char **out,
                 struct error *err);
