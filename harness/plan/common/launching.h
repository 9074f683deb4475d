/* Which launcher a run gets, and the last step of planning: wrapping its jobs in it. */
#pragma once

#include "harness/plan/common/supply.h"

struct launching {
    const struct launcher *named; /* by --launcher or the config; NULL if neither names one */
    bool by_flag;                 /* --launcher names one that the config does not */
    struct strlist arguments;
};

/* Reads --launcher and --launcher-args. The config's `name` and `arguments`, or NULL, are their defaults. */
bool launching_read(struct launching *launching, const struct plan_options *options, const char *name,
                    const char *arguments, struct supply *supply, struct error *err);
void launching_free(struct launching *launching);

/* Sets run->launcher, once run->timed has its command. `own_ranks`: that command has a launcher inside. */
void launching_choose(const struct launching *launching, const struct supply *supply, bool own_ranks,
                      struct planned_run *run);

/* The launcher's name, if --launcher wraps a one-card run; else NULL. It becomes part of the benchmark's
 * name, so that the run is not compared with unwrapped ones. */
const char *launching_mark(const struct launching *launching, const struct spec *spec);

bool launching_wrap(const struct launching *launching, const struct supply *supply,
                    const struct strlist *hosts, const struct planned_run *run, struct job *job,
                    struct error *err);
