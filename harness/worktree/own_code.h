/* A comparison of two commits proves something only if each side runs its own code. This starts the old side
 * alone, and looks at which files it opens. */
#pragma once

#include "harness/ab/ab.h"
#include "harness/worktree/old_checkout.h"

enum own_code { OWN_CODE_ENSURED, OWN_CODE_REFUTED, OWN_CODE_JOB_FAILED };

/* Redirects the old side, contenders[SIDE_A], into its worktree, also past an editable Python package. Fails
 * if it still takes code from the user's checkout or writes there. Where it merely shows no sign of the
 * changed code, *doubt says why equal speeds would prove nothing; else it is NULL. The caller frees it. */
enum own_code own_code_ensure(const struct old_checkout *old, struct contender contenders[SIDES],
                              const struct ab_options *options, char **doubt, struct error *err);
