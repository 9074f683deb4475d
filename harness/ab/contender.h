/* One side of a comparison: what to run, and where. */
#pragma once

#include "harness/plan/plan.h"

/* Borrowed. Either `command` or `config` is set. */
struct contender_source {
    const struct strlist *command;
    const char *config;
    const char *spec;     /* may be NULL */
    const char *checkout; /* NULL: that of the plan options */
    const char *run_name; /* which one, of a config that stands for several; may be NULL */
};

struct contender {
    const char *label; /* for messages; borrowed */
    struct plan plan;
    struct planned_run *run; /* of that plan */
    struct format_set *formats;
};

/* Splits a command into words, and refuses what would only work in a shell. */
bool command_words(const char *command, struct strlist *words, struct error *err);

/* Starts nothing. Call contender_free whatever the result. */
bool contender_plan(struct contender *contender, const char *label, const struct contender_source *source,
                    const struct plan_options *options, struct error *err);
void contender_free(struct contender *contender);

/* Whether its spec or its launcher says that it has several ranks. */
bool contender_has_ranks(const struct contender *contender);

/* Whether its work is done outside the processes that it starts here. */
bool contender_is_elsewhere(const struct contender *contender);

/* Why freezing this job's processes would not stop its work, such as "runs on a GPU"; NULL if it would. Also
 * NULL for a job with several ranks and the probe, where that shows only once it runs. */
const char *contender_unfreezable(const struct contender *contender);
