/* Collects the gradients that the backward pass completes, and sends them off in buckets large enough that
 * the latency of an all-reduce does not matter. */
#pragma once

#include "trainer/backend.h"

enum { BUCKET_FLOATS = 1 << 19 };

struct buckets {
    struct all_reduce *all_reduce; /* must be set before the first step */
    size_t waiting;                /* floats that are complete but not yet sent */
    bool failed;
    struct error error;
};

struct gradient_hook buckets_hook(struct buckets *buckets);

/* The most buckets that a step can send. */
size_t buckets_most(const struct graph *graph);

/* Joins the all-reduce, or reports that a bucket could not be started. Call it between compute_gradients and
 * update. */
bool buckets_join(struct buckets *buckets, struct error *err);
