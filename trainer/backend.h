/* What a device must do to train. A back end gets the whole graph and makes its own plan, so it is free to
 * fuse layers and reuse buffers.
 *
 * A step calls compute_gradients, update and finish; an evaluation calls evaluate and finish. A device may
 * only queue the work until finish waits for it, so the batch must not change before then. Nothing in a step
 * allocates memory. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"
#include "trainer/graph/graph.h"
#include "trainer/parallel/all_reduce.h"

/* How the activations are stored. Parameters, their gradients and the optimiser's state are always fp32. */
enum precision { PRECISION_FP32, PRECISION_FP16, PRECISION_BF16 };

/* Lets an all-reduce start before the backward pass ends. compute_gradients calls `ready`, on its own thread,
 * when a range of the gradients is complete or, on a GPU, queued. The ranges of a step come from the end of
 * the vector down to 0, with no gaps. */
struct gradient_hook {
    void (*ready)(void *context, struct span range); /* may be NULL */
    void *context;
};

/* Lets a device fetch the next step's batch while it computes. peek gives that batch if it is loaded, else
 * NULL; the next compute_gradients gets the same one, unchanged. */
struct upcoming_batch {
    const struct batch *(*peek)(void *context); /* may be NULL */
    void *context;
};

struct backend_options {
    size_t batch_size;
    enum precision precision;
    int threads;               /* at least 1 */
    uint64_t seed;             /* for dropout */
    const char *engine;        /* one of the back end's ways to compute, or NULL for its best */
    struct gradient_hook hook; /* set only where there are several ranks */
    int card;                  /* which of the machine's cards to take: the local rank */
    struct upcoming_batch upcoming;
};

/* Host memory. A device may pin the images, so they must outlive the back end. */
struct batch {
    float *images;   /* channels-last, in the shape of layer 0 */
    int32_t *labels; /* each below the number of classes */
    size_t count;    /* the batch size; evaluate also takes fewer */
};

/* A back end's arrays of floats. The parameters and their gradients have graph.parameter_length each. The
 * statistics, which are the batch norms' running means and variances, have graph.statistics_length. */
enum vector { VECTOR_PARAMETERS, VECTOR_GRADIENTS, VECTOR_STATISTICS };

struct update {
    double learning_rate;
    double gradient_scale; /* multiplies the gradients first: it undoes the loss scale and averages ranks */
    bool skip_overflow;    /* change nothing if any gradient is not finite */
};

struct outcome {
    double loss;    /* the mean over the batch, unscaled */
    size_t correct; /* samples whose label has the highest score, the first of equals */
    bool skipped;   /* the update was left out, because a gradient overflowed */
};

struct layer_time {
    double forward_s, backward_s;
    bool fused; /* it has no time of its own, because its neighbours do its work */
};

struct backend_facts {
    char device_name[256];
    struct strlist settings; /* NAME=VALUE: whatever decides the speed */
    struct strlist warnings;
};

/* A back end's own state starts with this. */
struct backend {
    const struct backend_ops *ops;
};

struct backend_ops {
    const char *device; /* "cpu" or "gpu" */

    /* The host memory that create would take, found without taking it. */
    size_t (*host_bytes)(const struct graph *graph, const struct backend_options *options);

    /* Borrows the graph, and zeroes all vectors. Returns NULL if the device or an option cannot be used. */
    struct backend *(*create)(const struct graph *graph, const struct backend_options *options,
                              struct error *err);
    void (*destroy)(struct backend *backend);

    /* Adds to zeroed facts; the caller frees the lists. */
    void (*describe)(const struct backend *backend, struct backend_facts *facts);

    /* Copy part of a vector from or to values[0 .. range.count), after all queued work. */
    bool (*write)(struct backend *backend, enum vector vector, struct span range, const float *values,
                  struct error *err);
    bool (*read)(struct backend *backend, enum vector vector, struct span range, float *values,
                 struct error *err);

    /* The gradients in the device's own memory, for an all-reduce in place before update. */
    float *(*gradient_memory)(struct backend *backend);

    /* Forward and backward in training mode. Replaces the gradients by those of loss_scale * loss, and
     * advances the running statistics. */
    bool (*compute_gradients)(struct backend *backend, const struct batch *batch, double loss_scale,
                              struct error *err);

    /* One step of the graph's optimiser. */
    bool (*update)(struct backend *backend, const struct update *update, struct error *err);

    /* Forward only, with the running statistics and without dropout. Changes no vector. */
    bool (*evaluate)(struct backend *backend, const struct batch *batch, struct error *err);

    /* Waits for the queued work. */
    bool (*finish)(struct backend *backend, struct outcome *outcome, struct error *err);

    /* Makes each later training step add its layers' times to `times`, which has an entry for each layer. A
     * step's times are there when finish returns. NULL stops the timing. */
    void (*time_layers)(struct backend *backend, struct layer_time *times);

    /* The multiplications that the back end does for the layer at `position`, as a share of the direct
     * method's: about 1/4 for Winograd's method. If this is NULL, the share counts as 1. */
    double (*product_ratio)(const struct backend *backend, size_t position);

    /* Starts the device's own all-reduce; every rank calls it. If this is NULL, the gradients are in host
     * memory and MPI sums them. */
    struct all_reduce *(*connect)(struct backend *backend, const struct ranks *ranks, struct error *err);
};
