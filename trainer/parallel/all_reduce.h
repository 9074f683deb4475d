/* Sums gradients over the ranks while the backward pass goes on: MPI for host memory, or a back end's own.
 *
 * In a step, the hook of compute_gradients calls `start` for each bucket. `join` comes before the back end's
 * update, and `last_times` after its finish. Every rank starts the same buckets in the same order. */
#pragma once

#include "trainer/graph/graph.h"
#include "trainer/parallel/ranks.h"

struct communication_time {
    double total_s;   /* in all-reduces, which includes waiting for slower ranks */
    double exposed_s; /* the part of it after the backward pass had ended */
};

/* An implementation's own state starts with this. */
struct all_reduce {
    const struct all_reduce_ops *ops;
    const char *library; /* with its version */
};

struct all_reduce_ops {
    /* Sums a range of the gradients in place, once the work queued so far has produced it. Does not wait. */
    bool (*start)(struct all_reduce *self, struct span bucket, struct error *err);

    /* Work queued after this sees every sum. A device need not make the host wait. */
    bool (*join)(struct all_reduce *self, struct error *err);

    /* Of the step that has just finished. */
    struct communication_time (*last_times)(struct all_reduce *self);
    void (*destroy)(struct all_reduce *self);
};
