/* The working tree against an earlier commit, for `ab --against` and for a suite's pairs. */
#pragma once

#include "harness/ab/ab.h"
#include "harness/worktree/old_checkout.h"

/* Turns the working tree's source into the old side's: it runs in the worktree, with the old commit's copy of
 * the config if there is one. The caller frees *config, which the result borrows. */
struct contender_source against_source(const struct old_checkout *old, struct contender_source source,
                                       char **config);

/* ab_run, once the old side, contenders[SIDE_A], is known to run its own code. Where that stays in doubt,
 * `same` becomes `inconclusive`, and outcome->doubt says why. */
bool against_run(const struct old_checkout *old, struct contender contenders[SIDES],
                 const struct ab_options *options, struct ab_outcome *outcome, struct error *err);
