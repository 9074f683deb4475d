/* What code and what machine a run measured. */
#pragma once

#include "harness/plan/plan.h"
#include "harness/telemetry/revision.h"

/* What the runs of one plan share; it is found out once. Zero-initialise it. */
struct provenance {
    struct revision_query *asked; /* while git is at work */
    bool known;
    struct revision revision;
    char *frame_version, *frame_commit;
    char *frame_trouble; /* why the framework could not be asked */
};

/* Optional: starts git early, so that provenance_find need not wait for it. */
void provenance_begin(struct provenance *provenance, const struct plan *plan);

/* Fills *provenance on the first call, and returns it. */
const struct provenance *provenance_find(struct provenance *provenance, const struct plan *plan);
void provenance_free(struct provenance *provenance);

/* Before the run: its commits, command and environment. The result borrows from the other two. */
void provenance_describe(const struct provenance *provenance, const struct planned_run *run,
                         struct run_result *result);
