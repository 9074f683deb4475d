/* A job on other machines is out of the harness's sight, so its first rank says where it runs, in one line of
 * the log. That line also marks the end of the wait in a queue. */
#pragma once

#include "base/buffer.h"
#include "harness/launch/job.h"
#include "results/run_result.h"

/* Shell commands that each rank of a probed job runs first. Whoever starts the job sets it. */
#define NODE_SETUP_VARIABLE "BENCHMARK_TRAIN_NODE_SETUP"

/* Wraps the job's command so that rank 0, by the variable that the launcher sets, prints the line first. */
void node_announce(struct job *job, const char *rank_variable);

/* Finds that line in a job's output. Zero-initialise it. */
struct node_line {
    struct buf pending;
    bool found; /* then `pending` is the line */
};

void node_line_feed(struct node_line *line, const char *bytes, size_t length);

/* What the line says of that machine. */
struct machine node_line_machine(const struct node_line *line);
void node_line_free(struct node_line *line);
