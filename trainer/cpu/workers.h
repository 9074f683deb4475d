/* Sharing an operation among threads. The division of work depends on nothing but the number of workers, and
 * every sum across workers is taken in their order, so that results repeat exactly. */
#pragma once

#include "trainer/cpu/plan.h"

/* One forward and backward pass, or one evaluation. */
struct step {
    const struct plan *plan;
    const struct batch *batch;
    bool training;
    double loss_scale;
    uint64_t seed, number;
    struct outcome *outcome;
    struct layer_time *times; /* by layer; NULL if they are not wanted */
};

static inline double *layer_seconds(const struct step *step, const struct op *op, bool backward)
{
    struct layer_time *time = &step->times[op->layer - step->plan->graph->layers];
    return backward ? &time->backward_s : &time->forward_s;
}

struct worker {
    const struct step *step;
    const struct kernels *kernels;
    const struct op *op;
    const void *context; /* whatever else the caller of run_tasks has to tell */
    size_t index;
    struct arena scratch; /* its own; empty at the start */
    size_t first, end;    /* its tasks */
    struct lookahead ahead;
};

/* Divides tasks 0 to count - 1 into runs, calls `work` for each run, and waits. */
void run_tasks(const struct step *step, const struct op *op, size_t count, void (*work)(struct worker *),
               const void *context);

static inline void multiply(struct worker *worker, struct product product)
{
    worker->kernels->multiply(&product, &worker->ahead);
}

/* The matrices of a product whose right side and result have plain rows, as in struct product. */
struct left {
    const float *values;
    const size_t *rows, *depths;
};

struct right {
    const float *values;
    size_t stride;
};

struct result {
    float *values;
    const size_t *rows;
    bool accumulate;
};

static inline void multiply_matrices(struct worker *worker, size_t rows, size_t columns, size_t depth,
                                     struct left a, struct right b, struct result c)
{
    size_t panel = worker->kernels->panel;
    multiply(worker, (struct product){ rows, columns, depth, a.values, a.rows, a.depths, b.values, b.stride,
                                       panel, c.values, c.rows, panel, c.accumulate });
}

/* How many runs that makes; they go to the first workers. */
size_t busy_workers(const struct plan *plan, size_t task_count);

/* Where share `index` of `shares` starts. */
static inline size_t share_start(size_t total, size_t index, size_t shares)
{
    return total / shares * index + min_size(index, total % shares);
}

/* Where part `part` of a layer's weight gradient goes: the first in its place, the others in shared memory.
 */
float *partial_gradient(const struct plan *plan, const struct layer *layer, size_t part);
size_t partial_gradient_bytes(const struct layer *layer, size_t parts);

/* Adds the other parts to the first. */
void sum_partial_gradients(const struct step *step, const struct op *op, size_t parts);
