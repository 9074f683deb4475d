/* Depthwise convolution, average pooling and max pooling. A task makes one row of the output in the forward
 * pass, and one row of the input's gradient in the backward pass. */
#include <math.h>
#include <string.h>

#include "trainer/cpu/ops/ops.h"
#include "trainer/cpu/ops/widening.h"

/* The last few rows that were read. Neighbouring tasks need the same rows, and so read each only once. A row
 * has a margin on both sides, for the windows that reach past its ends. */
struct ring {
    float *rows;
    size_t *held;                /* 1 + the row in each slot, or 0 */
    size_t slots, margin, width; /* in pixels; width includes both margins */
};

struct workspace {
    const struct layer *layer;
    struct shape in, out;
    size_t stride; /* floats from a pixel to the next, in all of these buffers */
    struct ring ring;
    struct tap *taps;
    float *row;                        /* the task's result */
    float *in_row;                     /* backward: a row of an input that is not stored, computed again */
    float *weights, *weight_gradients; /* [tap][stride] */
    struct widening widening;          /* if the input is not stored */
};

static struct ring input_ring(struct window window, struct shape in, struct shape out)
{
    size_t width = max_size(window.pad + in.width, (out.width - 1) * window.stride + window.size);
    return (struct ring){ .slots = window.size, .margin = window.pad, .width = width };
}

/* A max pool saves which tap won each window in rows of this width too, so that one offset finds both a
 * gradient and its winner. */
static struct ring gradient_ring(struct window window, struct shape in, struct shape out)
{
    size_t margin = (window.size - 1) / window.stride;
    size_t width = max_size(out.width, (in.width - 1 + window.pad) / window.stride + 1);
    return (struct ring){ .slots = margin + 1, .margin = margin, .width = margin + width };
}

static struct workspace lay_out(const struct plan *plan, const struct op *op, bool backward,
                                struct arena *arena)
{
    struct workspace space = { op->layer, first_input(op)->shape, op->output.shape };
    size_t taps = op->layer->window.size * op->layer->window.size;
    space.stride = spread_stride(space.in.channels, plan->kernels->lanes);
    space.ring = (backward ? gradient_ring : input_ring)(op->layer->window, space.in, space.out);
    space.ring.rows = arena_floats(arena, space.ring.slots * space.ring.width * space.stride);
    space.ring.held = arena_steps(arena, space.ring.slots, 0);
    space.taps = arena_take(arena, taps, sizeof *space.taps);
    space.row = arena_floats(arena, (backward ? space.in : space.out).width * space.stride);
    space.in_row = arena_floats(arena, backward ? space.in.width * space.stride : 0);
    space.weights = arena_floats(arena, taps * space.stride);
    space.weight_gradients = arena_floats(arena, backward ? taps * space.stride : 0);
    if (first_input(op)->recomputed_by)
        space.widening = widening_lay_out(plan, first_input(op)->recomputed_by, arena);
    return space;
}

static void fill(float *values, size_t count, float value)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        values[i] = value;
}

static struct workspace prepare(struct worker *worker, bool backward)
{
    const struct plan *plan = worker->step->plan;
    struct workspace space = lay_out(plan, worker->op, backward, &worker->scratch);
    size_t taps = space.layer->window.size * space.layer->window.size;
    bool is_max = space.layer->type == LAYER_MAX_POOL;
    fill(space.ring.rows, space.ring.slots * space.ring.width * space.stride,
         is_max && !backward ? -INFINITY : 0);
    if (space.layer->type == LAYER_CONV)
        worker->kernels->transpose(weights_of(plan, worker->op), taps, space.weights, space.stride,
                                   space.in.channels, taps);
    else if (!is_max)
        fill(space.weights, taps * space.stride, 1);
    if (space.widening.op)
        widening_prepare(worker, &space.widening, backward);
    return space;
}

/* How much of the window at `position` lies within the padded input. */
static size_t window_extent(struct window window, size_t position, size_t length)
{
    return min_size(window.size, length + 2 * window.pad - position * window.stride);
}

/* For an average pool, in either direction: divides a row of the output by its windows' sizes. */
static void divide_row(const struct workspace *space, size_t y, float *row)
{
    struct window window = space->layer->window;
    size_t height = window_extent(window, y, space->in.height);
    for (size_t x = 0; x < space->out.width; x++, row += space->stride) {
        float share = 1 / (float)(height * window_extent(window, x, space->in.width));
#pragma omp simd
        for (size_t c = 0; c < space->out.channels; c++)
            row[c] *= share;
    }
}

static struct region row_region(struct shape shape, size_t row)
{
    return (struct region){ row * shape.width, shape.width, 0, shape.channels };
}

static void read_input_row(struct worker *worker, const struct workspace *space, size_t row, struct tile tile)
{
    struct region region = row_region(space->in, row);
    if (!space->widening.op) {
        read_values(worker, first_input(worker->op), region, tile);
        return;
    }
    widening_compute(worker, &space->widening, region, tile.values, false);
    apply_tail(worker, first_input(worker->op), region, tile);
}

/* Finds a row in the ring, reading it if it is not there, and returns the start of its left margin. Rows are
 * counted through the whole batch. */
static const float *ring_row(struct worker *worker, struct workspace *space, size_t row, bool backward)
{
    struct ring *ring = &space->ring;
    float *slot = ring->rows + row % ring->slots * ring->width * space->stride;
    if (ring->held[row % ring->slots] == row + 1)
        return slot;
    ring->held[row % ring->slots] = row + 1;
    struct tile tile = { slot + ring->margin * space->stride, space->stride };
    if (!backward) {
        read_input_row(worker, space, row, tile);
        return slot;
    }
    read_gradients(worker, row_region(space->out, row), tile);
    if (space->layer->type == LAYER_AVG_POOL)
        divide_row(space, row % space->out.height, tile.values);
    return slot;
}

static struct stencil stencil_for(struct worker *worker, const struct workspace *space)
{
    return (struct stencil){ .taps = space->taps,
                             .channels = space->in.channels,
                             .in_step = space->stride,
                             .row = space->row,
                             .row_step = space->stride,
                             .weights = space->weights,
                             .weight_gradients = space->weight_gradients,
                             .weight_stride = space->stride,
                             .ahead = &worker->ahead };
}

static void forward_row(struct worker *worker, struct workspace *space, size_t row)
{
    struct window window = space->layer->window;
    size_t sample = row / space->out.height;
    struct stencil stencil = stencil_for(worker, space);
    stencil.pixels = space->out.width;
    stencil.in_step *= window.stride;
    for (size_t ky = 0; ky < window.size; ky++) {
        size_t y = row % space->out.height * window.stride + ky - window.pad;
        if (y >= space->in.height)
            continue;
        const float *in = ring_row(worker, space, sample * space->in.height + y, false);
        for (size_t kx = 0; kx < window.size; kx++)
            space->taps[stencil.tap_count++] = (struct tap){ in + kx * space->stride, ky * window.size + kx };
    }
    if (space->layer->type == LAYER_MAX_POOL) {
        struct ring layout = gradient_ring(window, space->in, space->out);
        stencil.winners = (int32_t *)worker->op->saved + (row * layout.width + layout.margin) * space->stride;
        worker->kernels->stencil_max(&stencil);
    } else {
        worker->kernels->stencil_sum(&stencil);
    }
    if (space->layer->type == LAYER_AVG_POOL)
        divide_row(space, row % space->out.height, space->row);
    write_values(worker, row_region(space->out, row), (struct tile){ space->row, space->stride });
}

static void forward_rows(struct worker *worker)
{
    struct workspace space = prepare(worker, false);
    for (size_t row = worker->first; row < worker->end; row++)
        forward_row(worker, &space, row);
}

/* Sets a tap for each window that covers pixel x of an input row, pointing at that window's gradient, and
 * returns how many there are. The same taps serve pixels x + stride, x + 2 * stride and so on. */
static size_t find_covering_taps(struct worker *worker, struct workspace *space, size_t row, size_t x)
{
    struct window window = space->layer->window;
    const int32_t *winners = worker->op->saved;
    size_t padded_y = row % space->in.height + window.pad;
    size_t count = 0;
    for (size_t ky = padded_y % window.stride; ky < window.size && ky <= padded_y; ky += window.stride) {
        size_t out_y = (padded_y - ky) / window.stride;
        if (out_y >= space->out.height)
            continue;
        size_t out_row = row / space->in.height * space->out.height + out_y;
        const float *gradients = ring_row(worker, space, out_row, true);
        for (size_t kx = (x + window.pad) % window.stride; kx < window.size; kx += window.stride) {
            size_t column = space->ring.margin + (x + window.pad) / window.stride - kx / window.stride;
            space->taps[count++] = (struct tap){
                gradients + column * space->stride,
                ky * window.size + kx,
                winners ? winners + (out_row * space->ring.width + column) * space->stride : NULL,
            };
        }
    }
    return count;
}

/* The stencil for pixels x, x + stride, x + 2 * stride and so on of an input row. */
static struct stencil backward_stencil(struct worker *worker, struct workspace *space, size_t row, size_t x)
{
    size_t step = space->layer->window.stride;
    struct stencil stencil = stencil_for(worker, space);
    stencil.tap_count = find_covering_taps(worker, space, row, x);
    stencil.pixels = divide_up(space->in.width - x, step);
    stencil.row += x * space->stride;
    stencil.row_step *= step;
    return stencil;
}

static void backward_pool_row(struct worker *worker, struct workspace *space, size_t row)
{
    const struct kernels *kernels = worker->kernels;
    for (size_t x = 0; x < space->layer->window.stride && x < space->in.width; x++) {
        struct stencil stencil = backward_stencil(worker, space, row, x);
        (space->layer->type == LAYER_MAX_POOL ? kernels->stencil_route : kernels->stencil_sum)(&stencil);
    }
    write_gradients(worker, &worker->op->inputs[0], row_region(space->in, row),
                    (struct tile){ space->row, space->stride });
}

static void backward_conv_row(struct worker *worker, struct workspace *space, size_t row)
{
    size_t step = space->layer->window.stride;
    struct region region = row_region(space->in, row);
    if (space->widening.op)
        widening_compute(worker, &space->widening, region, space->in_row, true);
    for (size_t x = 0; x < step && x < space->in.width; x++) {
        struct stencil stencil = backward_stencil(worker, space, row, x);
        struct region from_x = { region.first_pixel + x, stencil.pixels, 0, region.channels };
        struct transfer input = gradient_transfer(worker, &worker->op->inputs[0], from_x);
        if (space->widening.op) { /* The gradients overwrite the values in in_row. */
            input.raw = input.gradient = space->in_row + x * space->stride;
            input.stride = space->stride;
        }
        input.stride *= step;
        worker->kernels->stencil_differentiate(&stencil, &input);
    }
    if (space->widening.op)
        widening_take_gradients(worker, &space->widening, region, space->in_row);
    else
        expect_gradients(worker, first_input(worker->op), region);
}

static void backward_rows(struct worker *worker)
{
    struct workspace space = prepare(worker, true);
    size_t taps = space.layer->window.size * space.layer->window.size;
    fill(space.weight_gradients, taps * space.stride, 0);
    for (size_t row = worker->first; row < worker->end; row++)
        (space.layer->type == LAYER_CONV ? backward_conv_row : backward_pool_row)(worker, &space, row);
    if (space.layer->type == LAYER_CONV)
        worker->kernels->transpose(space.weight_gradients, space.stride,
                                   partial_gradient(worker->step->plan, space.layer, worker->index), taps,
                                   taps, space.in.channels);
}

static void run_window(const struct step *step, const struct op *op, bool backward)
{
    size_t rows = step->batch->count * (backward ? first_input(op) : &op->output)->shape.height;
    run_tasks(step, op, rows, backward ? backward_rows : forward_rows, NULL);
    if (backward)
        sum_partial_gradients(step, op, busy_workers(step->plan, rows));
}

static struct needs window_needs(const struct plan *plan, const struct op *op)
{
    struct arena forward = { 0 };
    struct arena backward = { 0 };
    lay_out(plan, op, false, &forward);
    struct workspace space = lay_out(plan, op, true, &backward);
    size_t winners = plan->batch_size * space.out.height * space.ring.width * space.stride;
    return (struct needs){ max_size(forward.used, backward.used),
                           partial_gradient_bytes(op->layer, plan->workers),
                           op->layer->type == LAYER_MAX_POOL ? winners * sizeof(int32_t) : 0 };
}

const struct op_kind window_op = { window_needs, run_window };
