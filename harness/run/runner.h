/* One planned run, from claiming its files to storing its record. */
#pragma once

#include "harness/run/profiling_run.h"
#include "harness/run/provenance.h"
#include "harness/run/run_options.h"
#include "results/history/history.h"

/* What the runs of one --repeat share. Set `profiling` and zero the rest; free that and `speeds`. */
struct repeats {
    struct profiling_run profiling;
    long done;
    double *speeds;
    size_t count;
};

struct run_request {
    const char *root;
    struct history *history;
    const char *session, *suite;
    const char *rerun_of; /* the run_id of a suspect that this run is to confirm, or NULL */
    bool quiet;
    const struct plan *plan;
    const struct planned_run *run;
    const struct provenance *provenance;
    struct format_set *formats;
    const struct run_options *options;
    const char *obstacle; /* where set, nothing is started and the run is stored as failed for this reason */
    struct repeats *repeats;
};

/* Adds the record in index/ to the history if it is not there, as after a disk that filled between the two.
 * Call it before that record is replaced or relied on. */
bool runner_rescue_record(const char *root, struct history *history, const char *name, struct error *err);

struct stored_run {
    cJSON *record; /* NULL if the run never began; the caller deletes it */
    bool failed;
};

/* Returns false if the tree or the checkout could not be written; a training run that fails is a result, and
 * returns true. */
bool runner_execute(const struct run_request *request, struct stored_run *stored, struct error *err);
