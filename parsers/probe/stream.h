/* The messages of one training process (docs/probe.md), checked and turned into C types. */
#pragma once

#include "measure/evidence.h"

enum { PROBE_RANK_LIMIT = 16384, PROBE_PACKAGE_LIMIT = 2048, PROBE_TEXT_LIMIT = 300 };

/* Seconds, by the clock of the process's machine. Unknown numbers are NaN. */
struct probe_step {
    double began, time;
    double samples, tokens, batches;
    double wait, evaluation, other, forward;
    double arrival;   /* by the harness's clock */
    bool was_delayed; /* by the harness */
};

/* Zero-initialise it. */
struct probe_stream {
    /* What the process says of itself. `ranks` is 0 before it has. */
    long rank, ranks;
    double cards;
    char *host, *framework, *version, *device_name, *precision;
    enum device_type device_type;
    double replica, batch_digest, weights_digest;
    bool is_later_stage;
    struct strlist packages; /* NAME=VERSION */

    size_t lines, steps;
    double first_began, first_evaluation, last_step_time;
    double last_sign;        /* of a step or of other work on a model */
    double final_evaluation; /* after the last step */
    double clock_offset;     /* brings its times to the harness's clock */
    bool held, closed;
    char *trouble; /* why it is of no use, or NULL */
};

enum probe_message { PROBE_NOTHING, PROBE_INTRODUCTION, PROBE_STEP, PROBE_BUSY, PROBE_EVALUATING };

/* Reads one line, without its end. *step is filled for PROBE_STEP. A bad line sets `trouble`, after which
 * the rest is ignored. */
enum probe_message probe_stream_read(struct probe_stream *stream, const char *line, size_t length,
                                     double arrival, struct probe_step *step);
void probe_stream_free(struct probe_stream *stream);
