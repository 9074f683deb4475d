/* A sweep or a night: any number of plans run into one tree, with one summary and one exit code. */
#pragma once

#include "harness/run/resume.h"
#include "harness/run/run_options.h"
#include "harness/run/workers.h"
#include "publish/table.h"
#include "results/history/history.h"

struct session {
    const struct session_options *options;
    const char *suite; /* its name, if this is a night */
    char *root;
    struct history *history;
    struct session_mark mark;
    struct workers workers;
    struct format_set *formats; /* kept from run to run while they name the same format */
    char *formats_key;
    struct table summary;
    size_t runs;
    int exit_code;
    bool prints_records; /* on standard output, unless that would bury a summary on a terminal */
};

/* A plan with what its runs share. */
struct benchmark {
    struct plan plan;
    const struct benchmark_options *options;
    struct provenance provenance;
};

/* Checks what a plan alone cannot: the options and the data sets' manifests. */
bool benchmark_check(const struct benchmark *benchmark, struct error *err);
void benchmark_free(struct benchmark *benchmark);

/* `key` names this sweep for --resume. From here on, Ctrl-C stops the running job and lets the session save.
 * Call session_close whatever the result. */
bool session_open(struct session *session, const struct session_options *options, const char *key,
                  struct error *err);

/* Prepares the data and makes each run; with an `obstacle`, each is stored as failed for that reason. A
 * failed run only changes the exit code; false means that the session cannot go on, because the tree cannot
 * be written (err says why) or a signal came (err is untouched). */
bool session_run_benchmark(struct session *session, struct benchmark *benchmark, const char *obstacle,
                           struct error *err);

/* One more run of `run`, to confirm or refute the run whose id is `suspect`. Returns as above. */
bool session_rerun(struct session *session, struct benchmark *benchmark, const struct planned_run *run,
                   const char *suspect, struct error *err);

/* With --parallel those two may return while runs go on. This waits for them, and returns as above. */
bool session_wait(struct session *session, struct error *err);

/* On standard error, where there was more than one run. */
void session_print_summary(const struct session *session);

/* Returns the exit code. */
int session_close(struct session *session);

/* All of the above for one plan, as the TIPC form and `run` need it. Returns the exit code. */
int session_run_alone(struct benchmark *benchmark, const struct session_options *options, struct error *err);
