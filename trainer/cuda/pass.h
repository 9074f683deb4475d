/* The forward and backward pass, captured once as CUDA graphs so that a step costs a launch for each of the
 * plan's segments instead of several for each layer. The first graph also holds the forward pass. */
#pragma once

#include "trainer/cuda/network.h"

struct layer_marks {
    cudaEvent_t forward[2], backward[2]; /* start and end */
};

struct pass {
    struct network *network;
    cudaGraphExec_t *graphs;   /* for each segment; NULL if capture failed, so layers are launched singly */
    struct layer_marks *marks; /* for each layer; NULL unless timed */
};

/* Fills a zeroed struct. pass_close takes one that was never opened. */
void pass_open(struct pass *pass, struct network *network, bool timed);
void pass_close(struct pass *pass);

void pass_run(struct pass *pass, struct gradient_hook hook);

/* For a timed pass whose run has finished. */
void pass_add_times(const struct pass *pass, struct layer_time *times);
