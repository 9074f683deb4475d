/* Fully connected layers. A large batch is multiplied by OpenBLAS. With a small batch most of the time goes
 * into reading the weights, which OpenBLAS would first copy, so our own kernel reads them in place. */
#include <cblas.h>
#include <string.h>

#include "trainer/cpu/ops/ops.h"

enum {
    LARGE_BATCH = 64,
    BLOCK = 16,            /* tasks are blocks of this many inputs or outputs */
    BLAS_CALLERS = 64,     /* OpenBLAS has buffers for only so many threads at once */
    STREAMED_DEPTH = 2048, /* backward: inputs taken at once, so that their values stay in the cache */
    STREAMED_ROWS = 16,    /* backward: rows of weights that are read side by side */
};

/* Whole-batch matrices in shared memory. */
struct linear {
    size_t samples, inputs, outputs;
    bool by_blas, backward;
    const float *weights;
    float *weight_gradients;
    struct tile in, out; /* `out` holds values forward and gradients backward */
    float *in_gradients; /* laid out like `in` */
    struct tile in_transposed;
};

static struct linear lay_out(const struct plan *plan, const struct op *op, struct arena *arena)
{
    struct linear linear = { plan->batch_size, shape_size(first_input(op)->shape),
                             op->output.shape.channels };
    linear.by_blas = plan->engine == ENGINE_BLAS || plan->batch_size >= LARGE_BATCH || linear.inputs % BLOCK;
    /* Kernels write whole vectors, so each sample is followed by a spare one that keeps them off the next. */
    linear.in.stride = spread_stride(linear.inputs + MAX_LANES, MAX_LANES);
    linear.out.stride = spread_stride(linear.outputs, MAX_LANES);
    linear.in.values = arena_floats(arena, linear.samples * linear.in.stride);
    linear.out.values = arena_floats(arena, linear.samples * linear.out.stride);
    linear.in_gradients = arena_floats(arena, linear.samples * linear.in.stride);
    linear.in_transposed.stride = round_up(linear.samples, plan->kernels->lanes);
    if (!linear.by_blas)
        linear.in_transposed.values = arena_floats(arena, linear.inputs * linear.in_transposed.stride);
    return linear;
}

/* The offset tables and the tile for our own kernel. `units` is 0, 1, 2 and so on. */
struct workspace {
    size_t *units, *weight_rows, *in_rows, *out_rows, *tile_rows;
    struct tile tile; /* [output][sample] */
};

static struct workspace lay_out_scratch(const struct linear *linear, struct arena *arena)
{
    struct workspace space = { .tile.stride = round_up(linear->samples, MAX_LANES) };
    space.units = arena_steps(arena, max_size(linear->inputs, STREAMED_ROWS), 1);
    space.weight_rows = arena_steps(arena, TILE_ROWS, linear->inputs);
    space.in_rows = arena_steps(arena, linear->samples, linear->in.stride);
    space.out_rows = arena_steps(arena, linear->samples, linear->out.stride);
    space.tile_rows = arena_steps(arena, TILE_ROWS, space.tile.stride);
    space.tile.values = arena_floats(arena, linear->outputs * space.tile.stride);
    return space;
}

/* Moves the worker's samples between an activation and the rows of a matrix, in one call if each is one
 * pixel. */
static void move_samples(struct worker *worker, struct shape shape, struct tile matrix,
                         void (*move)(struct worker *, struct region, struct tile))
{
    size_t pixels = shape.height * shape.width;
    size_t batch = pixels == 1 ? worker->end - worker->first : 1;
    for (size_t sample = worker->first; sample < worker->end; sample += batch)
        move(worker, (struct region){ sample * pixels, batch * pixels, 0, shape.channels },
             (struct tile){ matrix.values + sample * matrix.stride,
                            pixels == 1 ? matrix.stride : shape.channels });
}

static void read_input(struct worker *worker, struct region region, struct tile tile)
{
    read_values(worker, first_input(worker->op), region, tile);
}

static void write_input_gradients(struct worker *worker, struct region region, struct tile tile)
{
    write_gradients(worker, &worker->op->inputs[0], region, tile);
}

static void gather(struct worker *worker)
{
    const struct linear *linear = worker->context;
    move_samples(worker, first_input(worker->op)->shape, linear->in, read_input);
    if (linear->backward)
        move_samples(worker, worker->op->output.shape, linear->out, read_gradients);
}

static void scatter(struct worker *worker)
{
    const struct linear *linear = worker->context;
    if (linear->backward)
        move_samples(worker, first_input(worker->op)->shape,
                     (struct tile){ linear->in_gradients, linear->in.stride }, write_input_gradients);
    else
        move_samples(worker, worker->op->output.shape, linear->out, write_values);
}

static size_t share_count(const struct plan *plan, size_t length)
{
    return min_size(busy_workers(plan, divide_up(length, BLOCK)), BLAS_CALLERS);
}

/* The inputs or outputs that this worker takes, of `length` in all. There is one task for each share. */
static struct span share_of(const struct worker *worker, size_t length)
{
    size_t shares = share_count(worker->step->plan, length);
    size_t first = share_start(divide_up(length, BLOCK), worker->first, shares) * BLOCK;
    size_t end = share_start(divide_up(length, BLOCK), worker->end, shares) * BLOCK;
    return (struct span){ first, min_size(end, length) - first };
}

static void forward_by_blas(struct worker *worker)
{
    const struct linear *l = worker->context;
    struct span outputs = share_of(worker, l->outputs);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)l->samples, (int)outputs.count, (int)l->inputs,
                1, l->in.values, (int)l->in.stride, l->weights + outputs.offset * l->inputs, (int)l->inputs,
                0, l->out.values + outputs.offset, (int)l->out.stride);
}

static void backward_by_blas(struct worker *worker)
{
    const struct linear *l = worker->context;
    struct span inputs = share_of(worker, l->inputs);
    cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)l->outputs, (int)inputs.count, (int)l->samples,
                1, l->out.values, (int)l->out.stride, l->in.values + inputs.offset, (int)l->in.stride, 0,
                l->weight_gradients + inputs.offset, (int)l->inputs);
    if (first_input(worker->op)->needs_gradient)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)l->samples, (int)inputs.count,
                    (int)l->outputs, 1, l->out.values, (int)l->out.stride, l->weights + inputs.offset,
                    (int)l->inputs, 0, l->in_gradients + inputs.offset, (int)l->in.stride);
}

static void transpose_inputs(struct worker *worker)
{
    const struct linear *l = worker->context;
    struct span inputs = share_of(worker, l->inputs);
    struct tile to = l->in_transposed;
    worker->kernels->transpose(l->in.values + inputs.offset, l->in.stride,
                               to.values + inputs.offset * to.stride, to.stride, l->samples, inputs.count);
}

/* The output, transposed, is the weights times the transposed input. */
static void forward_streaming(struct worker *worker)
{
    const struct linear *l = worker->context;
    struct span outputs = share_of(worker, l->outputs);
    struct workspace space = lay_out_scratch(l, &worker->scratch);
    for (size_t i = 0; i < outputs.count; i += TILE_ROWS) {
        const float *weights = l->weights + (outputs.offset + i) * l->inputs;
        lookahead_note(&worker->ahead, l->weights, weights, TILE_ROWS * l->inputs * sizeof(float));
        multiply_matrices(worker, min_size(TILE_ROWS, outputs.count - i), l->samples, l->inputs,
                          (struct left){ weights, space.weight_rows, space.units },
                          (struct right){ l->in_transposed.values, l->in_transposed.stride },
                          (struct result){ space.tile.values + i * space.tile.stride, space.tile_rows });
    }
    worker->kernels->transpose(space.tile.values, space.tile.stride, l->out.values + outputs.offset,
                               l->out.stride, outputs.count, l->samples);
}

static void backward_inputs(struct worker *worker, const struct workspace *space, struct span inputs)
{
    const struct linear *l = worker->context;
    for (size_t i = 0; i < l->outputs; i += TILE_ROWS)
        multiply_matrices(
            worker, min_size(TILE_ROWS, l->outputs - i), inputs.count, l->samples,
            (struct left){ l->out.values + i, space->units, space->out_rows },
            (struct right){ l->in.values + inputs.offset, l->in.stride },
            (struct result){ l->weight_gradients + i * l->inputs + inputs.offset, space->weight_rows });
    for (size_t i = 0; first_input(worker->op)->needs_gradient && i < l->outputs; i += STREAMED_ROWS)
        multiply_matrices(
            worker, l->samples, inputs.count, min_size(STREAMED_ROWS, l->outputs - i),
            (struct left){ l->out.values + i, space->out_rows, space->units },
            (struct right){ l->weights + i * l->inputs + inputs.offset, l->inputs },
            (struct result){ l->in_gradients + inputs.offset, space->in_rows, .accumulate = i > 0 });
}

static void backward_streaming(struct worker *worker)
{
    const struct linear *linear = worker->context;
    struct span inputs = share_of(worker, linear->inputs);
    struct workspace space = lay_out_scratch(linear, &worker->scratch);
    for (size_t k = 0; k < inputs.count; k += STREAMED_DEPTH)
        backward_inputs(worker, &space,
                        (struct span){ inputs.offset + k, min_size(STREAMED_DEPTH, inputs.count - k) });
}

static void run_linear(const struct step *step, const struct op *op, bool backward)
{
    const struct plan *plan = step->plan;
    struct linear linear = lay_out(plan, op, &(struct arena){ plan->shared });
    linear.samples = step->batch->count;
    linear.backward = backward;
    linear.weights = weights_of(plan, op);
    linear.weight_gradients = partial_gradient(plan, op->layer, 0);

    size_t input_shares = share_count(plan, linear.inputs);
    size_t output_shares = share_count(plan, linear.outputs);
    run_tasks(step, op, linear.samples, gather, &linear);
    if (backward) {
        run_tasks(step, op, input_shares, linear.by_blas ? backward_by_blas : backward_streaming, &linear);
    } else if (linear.by_blas) {
        run_tasks(step, op, output_shares, forward_by_blas, &linear);
    } else {
        run_tasks(step, op, input_shares, transpose_inputs, &linear);
        run_tasks(step, op, output_shares, forward_streaming, &linear);
    }
    run_tasks(step, op, linear.samples, scatter, &linear);
}

static struct needs linear_needs(const struct plan *plan, const struct op *op)
{
    struct arena shared = { 0 };
    struct arena scratch = { 0 };
    struct linear linear = lay_out(plan, op, &shared);
    if (!linear.by_blas)
        lay_out_scratch(&linear, &scratch);
    return (struct needs){ scratch.used, shared.used };
}

const struct op_kind linear_op = { linear_needs, run_linear };
