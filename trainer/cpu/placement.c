/* Gives every array its place in one block of memory. Tensors that are not needed at the same time share
 * memory: the backward pass is done with the outputs one by one, last first, and gradients take their
 * places. */
#include <string.h>

#include "base/memory.h"
#include "trainer/cpu/ops/ops.h"

struct extent {
    void **owner;
    size_t start, end;
};

/* The tensors that are alive at one moment of a step, in order of address. */
struct heap {
    char *block;
    struct extent *live;
    size_t count, peak;
};

/* Points *owner at the first gap that is large enough. */
static void heap_take(struct heap *heap, void **owner, size_t count, size_t size)
{
    struct arena gap = { heap->block };
    size_t position = 0;
    for (;; gap.used = heap->live[position++].end) {
        size_t start = gap.used;
        *owner = arena_take(&gap, count, size);
        if (position < heap->count && gap.used > heap->live[position].start)
            continue;
        memmove(heap->live + position + 1, heap->live + position,
                (heap->count++ - position) * sizeof *heap->live);
        heap->live[position] = (struct extent){ owner, start, gap.used };
        heap->peak = max_size(heap->peak, gap.used);
        return;
    }
}

static void heap_release(struct heap *heap, void **owner)
{
    for (size_t i = heap->count; i-- > 0;)
        if (heap->live[i].owner == owner) {
            memmove(heap->live + i, heap->live + i + 1, (--heap->count - i) * sizeof *heap->live);
            return;
        }
}

static void take_tensor(struct heap *heap, const struct plan *plan, const struct activation *like,
                        size_t stride, void **owner)
{
    heap_take(heap, owner, plan->batch_size * like->shape.height * like->shape.width,
              stride * precision_size(like->precision));
}

/* Goes through a step without computing, to place each tensor. Returns the most memory that they take at
 * once. With a NULL block it only finds that. */
static size_t place_tensors(struct plan *plan, char *block, const struct needs *needs)
{
    struct heap heap = { block, xcalloc(3 * plan->op_count, sizeof *heap.live) };
    for (size_t i = 1; i < plan->op_count; i++) {
        struct op *op = &plan->ops[i];
        if (!op->output.recomputed_by)
            take_tensor(&heap, plan, &op->output, op->output.stride, &op->output.raw);
        if (needs[i].saved)
            heap_take(&heap, &op->saved, needs[i].saved, 1);
    }
    for (struct op *op = plan->ops + plan->op_count; --op > plan->ops;) {
        for (size_t i = 0; i < op->layer->input_count; i++) {
            struct activation *input = op->inputs[i].activation;
            if (op->inputs[i].first && input->needs_gradient)
                take_tensor(&heap, plan, input, input->gradient_stride, &input->gradient);
        }
        heap_release(&heap, &op->output.raw);
        heap_release(&heap, &op->output.gradient);
        heap_release(&heap, &op->saved);
    }
    free(heap.live);
    return heap.peak;
}

static void place_tail(const struct plan *plan, struct activation *activation, struct arena *arena)
{
    struct tail *tail = &activation->tail;
    float **arrays[] = { &tail->scale,       &tail->shift,  &tail->mean,
                         &tail->by_gradient, &tail->by_raw, &tail->constant };
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        *arrays[i] = arena_floats(arena, activation->stride);
    for (size_t c = 0; tail->scale && c < activation->stride; c++)
        tail->scale[c] = 1;
    if (activation->norm || activation->bias.count)
        activation->sums = arena_take(arena, 2 * plan->workers * sums_stride(activation), sizeof(double));
}

void plan_place(struct plan *plan, struct arena *arena)
{
    const struct graph *graph = plan->graph;
    plan->vectors[VECTOR_PARAMETERS] = arena_floats(arena, graph->parameter_length);
    plan->vectors[VECTOR_GRADIENTS] = arena_floats(arena, graph->parameter_length);
    plan->vectors[VECTOR_STATISTICS] = arena_floats(arena, graph->statistics_length);
    plan->moments[0] = arena_floats(arena, graph->parameter_length);
    plan->moments[1] =
        arena_floats(arena, graph->optimizer.type == OPTIMIZER_ADAM ? graph->parameter_length : 0);

    struct needs *needs = xcalloc(plan->op_count, sizeof *needs);
    size_t shared_size = 0;
    for (size_t i = 1; i < plan->op_count; i++) {
        place_tail(plan, &plan->ops[i].output, arena);
        needs[i] = plan->ops[i].kind->needs(plan, &plan->ops[i]);
        shared_size = max_size(shared_size, needs[i].shared);
        plan->scratch_size = max_size(plan->scratch_size, needs[i].scratch);
    }
    plan->shared = arena_take(arena, shared_size, 1);
    plan->scratch = arena_take(arena, plan->workers, plan->scratch_size);
    char *tensors = arena_take(arena, place_tensors(plan, NULL, needs), 1);
    place_tensors(plan, tensors, needs);
    free(needs);
}
