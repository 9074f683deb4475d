#include "trainer/cpu/workers.h"

/* The optimiser's moments decay into subnormal numbers, which most x86 processors compute with many times
 * more slowly. So the workers treat them as zero. */
#ifdef __x86_64__
#include <pmmintrin.h>

static void run_without_subnormals(void (*work)(struct worker *), struct worker *worker)
{
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    work(worker);
    _mm_setcsr(mode);
}
#else
static void run_without_subnormals(void (*work)(struct worker *), struct worker *worker)
{
    work(worker);
}
#endif

size_t busy_workers(const struct plan *plan, size_t task_count)
{
    return min_size(plan->workers, task_count);
}

void run_tasks(const struct step *step, const struct op *op, size_t count, void (*work)(struct worker *),
               const void *context)
{
    const struct plan *plan = step->plan;
    size_t busy = busy_workers(plan, count);
    /* The team has all the workers even if some get no task. GNU OpenMP would end the threads that a smaller
     * team leaves out, and have to start them again. */
#pragma omp parallel for num_threads(plan->workers) schedule(static, 1) if (busy > 1)
    for (size_t i = 0; i < busy; i++) {
        struct worker worker = {
            step,
            plan->kernels,
            op,
            context,
            i,
            { plan->scratch + i * plan->scratch_size },
            share_start(count, i, busy),
            share_start(count, i + 1, busy),
        };
        run_without_subnormals(work, &worker);
    }
}

float *partial_gradient(const struct plan *plan, const struct layer *layer, size_t part)
{
    if (part == 0)
        return plan->vectors[VECTOR_GRADIENTS] + layer->weights.offset;
    return (float *)(void *)plan->shared + (part - 1) * layer->weights.count;
}

size_t partial_gradient_bytes(const struct layer *layer, size_t parts)
{
    return (parts - 1) * layer->weights.count * sizeof(float);
}

enum { SUMMED_FLOATS = 2048 };

static void sum_parts(struct worker *worker)
{
    const struct plan *plan = worker->step->plan;
    const struct layer *layer = worker->op->layer;
    size_t parts = *(const size_t *)worker->context;
    for (size_t task = worker->first; task < worker->end; task++) {
        size_t first = task * SUMMED_FLOATS;
        for (size_t part = 1; part < parts; part++)
            worker->kernels->add_scaled(partial_gradient(plan, layer, 0) + first,
                                        partial_gradient(plan, layer, part) + first, 1,
                                        min_size(SUMMED_FLOATS, layer->weights.count - first));
    }
}

void sum_partial_gradients(const struct step *step, const struct op *op, size_t parts)
{
    if (parts > 1)
        run_tasks(step, op, divide_up(op->layer->weights.count, SUMMED_FLOATS), sum_parts, &parts);
}
