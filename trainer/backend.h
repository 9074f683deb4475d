/* What a device must do to train. A back end gets the whole graph and makes its own plan, so it is free to
 * fuse layers and reuse buffers.
 *
 * A step is compute_gradients, update, finish; an evaluation is evaluate, finish. All but finish may only
 * queue their work, so the batch must stay as it is until finish returns. Nothing in a step allocates. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"
#include "trainer/graph/graph.h"
#include "trainer/parallel/all_reduce.h"

/* Of the activations. Parameters, their gradients and the optimiser's state are always fp32. */
enum precision { PRECISION_FP32, PRECISION_FP16, PRECISION_BF16 };

/* Told, on the thread that called compute_gradients, that a range of the gradients is complete (on a device:
 * that the work is queued). The ranges of a step adjoin, from the end of the vector down to 0. */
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

/* The first two are graph.parameter_length long, the last graph.statistics_length. */
enum vector { VECTOR_PARAMETERS, VECTOR_GRADIENTS, VECTOR_STATISTICS };

struct update {
    double learning_rate;
    double gradient_scale; /* multiplies the gradients first: it undoes the loss scale and averages ranks */
    bool skip_overflow;    /* change nothing if any gradient is not finite */
};

struct outcome {
    double loss;    /* the mean over the batch, unscaled */
    size_t correct; /* samples whose label has the highest score, the first of equals */
    bool skipped;   /* whether the update was */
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

    /* Borrows the graph. All vectors start as zeros. Returns NULL if the device or an option cannot be had.
     */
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

    /* From here on, each training step adds to times, one a layer, by the end of its finish. NULL stops that.
     */
    void (*time_layers)(struct backend *backend, struct layer_time *times);

    /* The multiplications that it does for the layer at `position`, over those of the direct method: about
     * 1/4 for Winograd's. NULL where that is 1 or unknown for every layer. */
    double (*product_ratio)(const struct backend *backend, size_t position);

    /* The device's own all-reduce; every rank calls it. NULL where gradient_memory is the host's, for MPI. */
    struct all_reduce *(*connect)(struct backend *backend, const struct ranks *ranks, struct error *err);
};
