/* One rank's stack samples and its framework's trace, joined into a profile. */
#pragma once

#include "profile/known_stacks.h"

/* Borrowed. */
struct sampled_rank {
    const struct sampled_process *trainer;
    const struct sampled_process **workers; /* the processes below it */
    size_t worker_count;
    const struct sampled_steps *steps; /* by the trainer's clock; not empty */
    size_t step_count;
    size_t warmup;     /* how many of those to leave out; fewer than all */
    const char *trace; /* the path of a trace with a mark for each of them, or NULL */
    struct script_alias script;
};

/* Evaluations are left out. Where the trace is of no use the profile has only stacks, and `trouble` says why;
 * otherwise `trouble` stays as it is. */
struct profile *sampled_rank_profile(const struct sampled_rank *rank, struct error *trouble);
