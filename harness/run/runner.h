/* One planned run, from claiming its files to storing its record. */
#pragma once

#include "harness/run/provenance.h"
#include "results/history/history.h"

/* The speeds of the earlier runs of one --repeat. Zero-initialise it, and free `speeds`. */
struct repeats {
    long done;
    double *speeds;
    size_t count;
};

struct run_request {
    const char *root;
    struct history *history;
    const char *session;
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

/* What the plan tells the reader of a run's log. */
struct run_knowledge runner_knowledge(const struct planned_run *run);

/* Adds the record in index/ to the history if it is not there, as after a disk that filled between the two.
 * Call it before that record is replaced or relied on. */
bool runner_rescue_record(const char *root, struct history *history, const char *name, struct error *err);

/* Sets *record, which the caller deletes, to NULL if the run never began. Returns false if the tree or the
 * checkout could not be written; a training run that fails is a result, and returns true. */
bool runner_execute(const struct run_request *request, cJSON **record, struct error *err);
