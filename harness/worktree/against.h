/* The working tree against an earlier commit, for `ab --against` and for a suite's pairs. */
#pragma once

#include "harness/ab/ab.h"
#include "harness/worktree/old_checkout.h"

/* The old side's source: the same, but in the worktree and with the old commit's own config. *config gets
 * what the caller must free. */
struct contender_source against_source(const struct old_checkout *old, struct contender_source source,
                                       char **config);

/* ab_run, once the old side, contenders[SIDE_A], is known to run its own code. Where that stays in doubt,
 * `same` becomes `inconclusive`, and outcome->doubt says why. */
bool against_run(const struct old_checkout *old, struct contender contenders[SIDES],
                 const struct ab_options *options, struct ab_outcome *outcome, struct error *err);
