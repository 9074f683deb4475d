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

    /* The widening operation that computes this tensor wherever it is needed, or NULL if it is stored. Then
     * there is no `raw`, and `gradient` is in fp32 and as narrow as that operation's input. */
    const struct op *recomputed_by;
    size_t gradient_stride;

    struct span bias;         /* of the layer that computes raw */
    const struct layer *norm; /* or NULL */
    bool clamped;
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
    void *saved; /* from its forward to its backward pass */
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
    char *shared;  /* for one operation at a time */
    char *scratch; /* [worker][scratch_size] */
    size_t scratch_size;
};

/* Fills in the operations of a plan that has the fields above them. */
void plan_fuse(struct plan *plan, enum precision precision);

/* Gives every array its place in the arena. */
void plan_place(struct plan *plan, struct arena *arena);
void plan_free(struct plan *plan);
