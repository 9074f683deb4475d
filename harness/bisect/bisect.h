/* Finds the commit that made a benchmark slower, deciding each step with ab (docs/ab.md). */
#pragma once

#include "harness/ab/ab.h"
#include "harness/worktree/old_checkout.h"

/* Borrowed. */
struct bisect_request {
    struct repository *repository;
    const char *good, *bad; /* hashes; good is an ancestor of bad */
    const struct old_checkout_options *checkouts;
    struct contender_source benchmark; /* without a checkout */
    const struct ab_options *options;
};

enum commit_state { COMMIT_GOOD, COMMIT_BAD, COMMIT_SKIPPED };

struct bisect_step {
    char *commit;
    enum commit_state state;
    struct change change; /* of its metric against the good commit's; NaN if it was not measured */
    char *reason;         /* why it has no change: it was skipped, or too slow to finish */
};

struct bisection {
    struct bisect_step *steps; /* in the order tried; the first is the bad commit's */
    size_t step_count;
    struct strlist suspects; /* the first slow commit is one of these; empty if there is no slowdown */
    bool finished;
    bool has_causes;
    struct causes causes; /* from the good commit to the last bad one that was tried */
};

const char *commit_state_name(enum commit_state state);

/* Fails if the search cannot start or go on; `bisection` keeps what was learnt. Free it whatever the result.
 */
bool bisect_run(const struct bisect_request *request, struct bisection *bisection, struct error *err);
void bisection_free(struct bisection *bisection);
