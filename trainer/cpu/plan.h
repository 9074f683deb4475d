/* The CPU back end's view of a graph. Each operation computes one layer and stores its raw output. The bias,
 * batch norm and ReLU after it form that output's tail, which is applied by whoever reads it. */
#pragma once

#include "trainer/cpu/arena.h"
#include "trainer/cpu/kernels.h"

struct activation {
    struct shape shape;
    size_t stride; /* values from a pixel to the next: whole vectors, except in the batch's images */
    enum precision precision;
    void *raw, *gradient;
    bool needs_gradient;

    /* NULL if the tensor is stored. Otherwise this is the operation that computes it wherever it is needed
     * (ops/widening.h). Then there is no `raw`, and `gradient` holds an fp32 term of the gradient of that
     * operation's narrow input. */
    const struct op *recomputed_by;
    size_t gradient_stride; /* the same as `stride`, unless the tensor is recomputed */

    struct span bias;         /* of the layer that computes raw */
    const struct layer *norm; /* or NULL */
    bool clamped;             /* the tail has a ReLU */
    struct tail tail;
    double *sums; /* [worker][2][sums_stride], zero between uses; NULL without bias or norm */
};

/* An operation's use of an activation. In the backward pass the first use sets the gradient, the others add
 * to it, and the last takes it through the tail. */
struct input {
    struct activation *activation;
    bool first, last;
};

struct op {
    const struct op_kind *kind;
    const struct layer *layer;
    struct input *inputs;
    struct activation output;
    void *saved; /* kept from its forward to its backward pass */
};

enum engine { ENGINE_AUTO, ENGINE_DIRECT, ENGINE_WINOGRAD, ENGINE_BLAS };

struct plan {
    const struct graph *graph;
    const struct kernels *kernels;
    enum engine engine;
    size_t batch_size, workers;
    struct op *ops; /* the first stands for the images and does nothing */
    size_t op_count;

    /* Set by plan_place. */
    float *vectors[3]; /* by enum vector */
    float *moments[2];
    char *shared;  /* for all workers; each operation uses it afresh */
    char *scratch; /* [worker][scratch_size] */
    size_t scratch_size;
};

/* Makes the operations. The graph, kernels, engine, batch size and workers must be set. */
void plan_fuse(struct plan *plan, enum precision precision);

/* Gives every array its place in the arena. */
void plan_place(struct plan *plan, struct arena *arena);
void plan_free(struct plan *plan);
