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
    const void *context; /* what the caller gave to run_tasks */
    size_t index;
    struct arena scratch; /* its own; empty at the start */
    size_t first, end;    /* its tasks */
    struct lookahead ahead;
};

/* Gives each worker a consecutive share of tasks 0 to count - 1, calls `work` once for each worker that has
 * any, and waits for them. */
void run_tasks(const struct step *step, const struct op *op, size_t count, void (*work)(struct worker *),
               const void *context);

/* How many workers run_tasks gives a task to. They are the first ones. */
size_t busy_workers(const struct plan *plan, size_t task_count);

static inline void multiply(struct worker *worker, struct product product)
{
    worker->kernels->multiply(&product, &worker->ahead);
}

/* A, B and C of a struct product, for the common case where B and C are plain rows and not panels. */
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

/* Where share `index` starts, when `total` things are cut into `shares` nearly equal ones. */
static inline size_t share_start(size_t total, size_t index, size_t shares)
{
    return total / shares * index + min_size(index, total % shares);
}

/* Tasks that cover different pixels each find a part of a layer's weight gradient. This is where a part goes:
 * part 0 in the gradient vector itself, and the others in the plan's shared memory. */
float *partial_gradient(const struct plan *plan, const struct layer *layer, size_t part);
size_t partial_gradient_bytes(const struct layer *layer, size_t parts);

/* Adds the other parts to the first. */
void sum_partial_gradients(const struct step *step, const struct op *op, size_t parts);
