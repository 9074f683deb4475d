/* The batch norm after a widening convolution needs sums over the wide tensor, which is never stored. They
 * follow from sums over the narrow input instead.
 *
 * Let X be that input with a row for each pixel, W the weights, and ' a transpose. The raw output is X W', so
 * the sums of X and of X'X give its mean and variance.
 *
 * Backward, let G be the gradient that the depthwise layer finds, masked by the ReLU. The batch norm turns it
 * into a G + b X W' + c, where a, b and c are each channel's by_gradient, by_raw and constant (struct tail).
 * So:
 *
 *     gradient of W = a G'X + b W X'X + c sum(X)
 *     gradient of X = G a W + X W' b W + c W
 *
 * G exists only a row at a time, and b and c are not known until all of it has been summed. So the terms with
 * G are computed row by row in widening_take_gradients. The others need only X, and run_widening adds them
 * afterwards. */
#include "trainer/cpu/ops/widening.h"

#include <string.h>

#include "base/clock.h"
#include "trainer/cpu/ops/ops.h"

/* With more input channels than MOST_NARROW, computing a value again takes longer than storing it. The output
 * must also have LEAST_FACTOR times as many channels, or too little memory traffic is saved. */
enum { MOST_NARROW = 32, LEAST_FACTOR = 4 };

/* Pixels whose sums are taken in fp32, before they are added up in double. */
enum { BAND_PIXELS = 96 };

bool widening_suits(const struct plan *plan, const struct op *op, const struct op *reader)
{
    if (op->kind != &conv_op || reader->kind != &window_op || reader->layer->type != LAYER_CONV)
        return false;
    struct window window = op->layer->window;
    size_t narrow = first_input(op)->shape.channels;
    bool pointwise = window.size == 1 && window.stride == 1 && !window.pad && op->layer->groups == 1;
    bool only_reader =
        first_input(reader) == &op->output && reader->inputs[0].first && reader->inputs[0].last;
    return pointwise && only_reader && op->output.norm && narrow <= MOST_NARROW &&
           op->output.shape.channels >= LEAST_FACTOR * narrow && plan->engine != ENGINE_DIRECT;
}

static size_t narrow_count(const struct op *op)
{
    return first_input(op)->shape.channels;
}

static size_t narrow_stride(const struct op *op)
{
    return op->output.gradient_stride;
}

static size_t wide_stride(const struct plan *plan, const struct op *op)
{
    return spread_stride(op->output.shape.channels, plan->kernels->lanes);
}

/* Sums over all pixels of the input: sum(X) and X'X. */
struct moments {
    double sums[MOST_NARROW];
    double products[MOST_NARROW][MOST_NARROW];
};

/* What the backward pass of this layer needs. Its forward pass leaves the moments, and the depthwise layer's
 * backward pass the correlations. */
struct saved {
    struct moments moments;
    float correlations[]; /* each worker's X'G, as [narrow][wide_stride] */
};

static float *correlations_of(const struct plan *plan, const struct op *op, size_t worker)
{
    return ((struct saved *)op->saved)->correlations + worker * narrow_count(op) * wide_stride(plan, op);
}

/* This layer's rows are computed inside the depthwise layer's pass. So that each layer is shown with its own
 * time, the first worker times those rows and moves the time from that layer to this one. */
static double start_timing(const struct worker *worker)
{
    return worker->step->times && worker->index == 0 ? clock_monotonic() : 0;
}

static void book_time(const struct worker *worker, const struct op *op, double start, bool backward)
{
    if (!start)
        return;
    double seconds = clock_monotonic() - start;
    *layer_seconds(worker->step, op, backward) += seconds;
    *layer_seconds(worker->step, worker->op, backward) -= seconds;
}

struct widening widening_lay_out(const struct plan *plan, const struct op *op, struct arena *arena)
{
    struct widening w = { op, .narrow.stride = narrow_stride(op), .wide_stride = wide_stride(plan, op) };
    size_t rows = max_size(op->output.shape.width, narrow_count(op));
    w.narrow.values = arena_floats(arena, rows * w.narrow.stride);
    w.widen = arena_floats(arena, narrow_count(op) * w.wide_stride);
    w.narrow_again = arena_floats(arena, op->output.shape.channels * w.narrow.stride);
    w.narrow_rows = arena_steps(arena, rows, w.narrow.stride);
    w.wide_rows = arena_steps(arena, rows, w.wide_stride);
    w.units = arena_steps(arena, op->output.shape.channels, 1);
    return w;
}

void widening_prepare(struct worker *worker, const struct widening *w, bool backward)
{
    const struct plan *plan = worker->step->plan;
    const float *weights = weights_of(plan, w->op);
    size_t narrow = narrow_count(w->op);
    size_t wide = w->op->output.shape.channels;
    worker->kernels->transpose(weights, narrow, w->widen, w->wide_stride, wide, narrow);
    if (!backward)
        return;
    for (size_t n = 0; n < wide; n++)
        for (size_t k = 0; k < narrow; k++)
            w->narrow_again[n * w->narrow.stride + k] = w->op->output.tail.scale[n] * weights[n * narrow + k];
    memset(correlations_of(plan, w->op, worker->index), 0, narrow * w->wide_stride * sizeof(float));
}

void widening_compute(struct worker *worker, const struct widening *w, struct region row, float *raw,
                      bool backward)
{
    double start = start_timing(worker);
    row.channels = narrow_count(w->op);
    read_values(worker, first_input(w->op), row, w->narrow);
    multiply_matrices(worker, row.pixels, w->op->output.shape.channels, row.channels,
                      (struct left){ w->narrow.values, w->narrow_rows, w->units },
                      (struct right){ w->widen, w->wide_stride }, (struct result){ raw, w->wide_rows });
    book_time(worker, w->op, start, backward);
}

/* Where the term G a W is kept until find_input_gradients adds the rest of the input's gradient. */
static float *first_share(const struct op *op, struct region region)
{
    return (float *)op->output.gradient + region.first_pixel * narrow_stride(op);
}

void widening_take_gradients(struct worker *worker, const struct widening *w, struct region row,
                             const float *gradients)
{
    double start = start_timing(worker);
    size_t narrow = narrow_count(w->op);
    float *correlations = correlations_of(worker->step->plan, w->op, worker->index);
    multiply_matrices(worker, narrow, row.channels, row.pixels,
                      (struct left){ w->narrow.values, w->units, w->narrow_rows },
                      (struct right){ gradients, w->wide_stride },
                      (struct result){ correlations, w->wide_rows, .accumulate = true });
    multiply_matrices(worker, row.pixels, narrow, row.channels,
                      (struct left){ gradients, w->wide_rows, w->units },
                      (struct right){ w->narrow_again, w->narrow.stride },
                      (struct result){ first_share(w->op, row), w->narrow_rows });
    book_time(worker, w->op, start, true);
}

/* A worker's scratch memory for the passes over the narrow tensor. */
struct workspace {
    struct tile band;
    float *repeated; /* one pixel, as often as a band has pixels */
    float *square;   /* [narrow + 1][stride] */
    size_t *rows, *units, *zeros;
};

static struct workspace lay_out(const struct op *op, struct arena *arena)
{
    struct workspace space = { .band.stride = narrow_stride(op) };
    space.band.values = arena_floats(arena, BAND_PIXELS * space.band.stride);
    space.repeated = arena_floats(arena, BAND_PIXELS * space.band.stride);
    space.square = arena_floats(arena, (MOST_NARROW + 1) * space.band.stride);
    space.rows = arena_steps(arena, BAND_PIXELS, space.band.stride);
    space.units = arena_steps(arena, MOST_NARROW, 1);
    space.zeros = arena_steps(arena, BAND_PIXELS, 0);
    return space;
}

static void repeat_first_pixel(const struct workspace *space)
{
    for (size_t p = 1; p < BAND_PIXELS; p++)
        memcpy(space->repeated + p * space->band.stride, space->repeated, space->band.stride * sizeof(float));
}

static struct region read_band(struct worker *worker, const struct workspace *space, size_t first)
{
    struct region region = { first, min_size(BAND_PIXELS, worker->end - first), 0, narrow_count(worker->op) };
    read_values(worker, first_input(worker->op), region, space->band);
    return region;
}

/* The worker's first pixel is subtracted before summing, because in fp32 the squares of a large mean would
 * drown the variance. */
static void measure_moments(struct worker *worker)
{
    static const float one = 1;
    struct workspace space = lay_out(worker->op, &worker->scratch);
    size_t narrow = narrow_count(worker->op);
    size_t stride = space.band.stride;
    const float *pivot = space.repeated;
    read_values(worker, first_input(worker->op), (struct region){ worker->first, 1, 0, narrow },
                (struct tile){ space.repeated, stride });
    repeat_first_pixel(&space);

    struct moments total = { 0 };
    struct right band = { space.band.values, stride };
    for (size_t first = worker->first; first < worker->end; first += BAND_PIXELS) {
        size_t pixels = read_band(worker, &space, first).pixels;
        worker->kernels->add_scaled(space.band.values, space.repeated, -1, pixels * stride);
        multiply_matrices(worker, narrow, narrow, pixels,
                          (struct left){ band.values, space.units, space.rows }, band,
                          (struct result){ space.square, space.rows });
        multiply_matrices(worker, 1, narrow, pixels, (struct left){ &one, space.zeros, space.zeros }, band,
                          (struct result){ space.square, space.rows + narrow });
        for (size_t i = 0; i < narrow; i++) {
            total.sums[i] += space.square[narrow * stride + i];
#pragma omp simd
            for (size_t j = 0; j < narrow; j++)
                total.products[i][j] += space.square[i * stride + j];
        }
    }

    struct moments *own = (struct moments *)(void *)worker->step->plan->shared + worker->index;
    for (size_t i = 0; i < narrow; i++) {
        own->sums[i] = total.sums[i] + (double)(worker->end - worker->first) * pivot[i];
        for (size_t j = 0; j < narrow; j++)
            own->products[i][j] = total.products[i][j] + own->sums[i] * pivot[j] + pivot[i] * total.sums[j];
    }
}

static double dot(const float *weights, const double *sums, size_t count)
{
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t k = 0; k < count; k++)
        total += weights[k] * sums[k];
    return total;
}

/* Finds each channel's sums of the raw output and of its square. It puts them where write_values would have,
 * so tail_forward treats this layer like any other. */
static void find_statistics(const struct step *step, const struct op *op)
{
    size_t pixels = pixel_count(step, &op->output);
    size_t narrow = narrow_count(op);
    run_tasks(step, op, pixels, measure_moments, NULL);
    struct moments *total = &((struct saved *)op->saved)->moments;
    const struct moments *parts = (const void *)step->plan->shared;
    *total = (struct moments){ 0 };
    for (size_t part = 0; part < busy_workers(step->plan, pixels); part++)
        for (size_t i = 0; i < narrow; i++) {
            total->sums[i] += parts[part].sums[i];
            for (size_t j = 0; j < narrow; j++)
                total->products[i][j] += parts[part].products[i][j];
        }

    const float *weights = weights_of(step->plan, op);
    double *squares = op->output.sums + sums_stride(&op->output);
    for (size_t n = 0; n < op->output.shape.channels; n++, weights += narrow) {
        op->output.sums[n] = dot(weights, total->sums, narrow);
        for (size_t k = 0; k < narrow; k++)
            squares[n] += weights[k] * dot(weights, total->products[k], narrow);
    }
}

static void find_weight_gradients(struct worker *worker)
{
    const struct plan *plan = worker->step->plan;
    const struct op *op = worker->op;
    const struct moments *moments = &((const struct saved *)op->saved)->moments;
    const struct tail *tail = &op->output.tail;
    size_t narrow = narrow_count(op);
    size_t stride = wide_stride(plan, op);
    size_t parts = busy_workers(plan, worker->step->batch->count * op->output.shape.height);
    const float *correlations = correlations_of(plan, op, 0);
    float *gradients = partial_gradient(plan, op->layer, 0);
    for (size_t n = worker->first; n < worker->end; n++)
        for (size_t k = 0; k < narrow; k++) {
            double correlation = 0;
            for (size_t part = 0; part < parts; part++)
                correlation += correlations[(part * narrow + k) * stride + n];
            double with_raw = dot(weights_of(plan, op) + n * narrow, moments->products[k], narrow);
            gradients[n * narrow + k] =
                (float)(tail->by_gradient[n] * correlation + tail->by_raw[n] * with_raw +
                        tail->constant[n] * moments->sums[k]);
        }
}

static void find_input_gradients(struct worker *worker)
{
    const struct op *op = worker->op;
    struct workspace space = lay_out(op, &worker->scratch);
    size_t narrow = narrow_count(op);
    size_t stride = space.band.stride;
    /* `square` becomes W' b W, and `repeated` becomes c W. */
    memset(space.square, 0, narrow * stride * sizeof(float));
    memset(space.repeated, 0, stride * sizeof(float));
    const float *weights = weights_of(worker->step->plan, op);
    for (size_t n = 0; n < op->output.shape.channels; n++, weights += narrow) {
        for (size_t k = 0; k < narrow; k++)
            worker->kernels->add_scaled(space.square + k * stride, weights,
                                        op->output.tail.by_raw[n] * weights[k], narrow);
        worker->kernels->add_scaled(space.repeated, weights, op->output.tail.constant[n], narrow);
    }
    repeat_first_pixel(&space);

    for (size_t first = worker->first; first < worker->end; first += BAND_PIXELS) {
        struct region region = read_band(worker, &space, first);
        struct tile gradients = { first_share(op, region), stride };
        worker->kernels->add_scaled(gradients.values, space.repeated, 1, region.pixels * stride);
        multiply_matrices(worker, region.pixels, narrow, narrow,
                          (struct left){ space.band.values, space.rows, space.units },
                          (struct right){ space.square, stride },
                          (struct result){ gradients.values, space.rows, .accumulate = true });
        write_gradients(worker, &op->inputs[0], region, gradients);
    }
}

static void run_widening(const struct step *step, const struct op *op, bool backward)
{
    if (!backward) {
        if (step->training)
            find_statistics(step, op);
        return;
    }
    run_tasks(step, op, op->output.shape.channels, find_weight_gradients, NULL);
    if (first_input(op)->needs_gradient)
        run_tasks(step, op, pixel_count(step, &op->output), find_input_gradients, NULL);
}

static struct needs widening_needs(const struct plan *plan, const struct op *op)
{
    struct arena scratch = { 0 };
    lay_out(op, &scratch);
    size_t correlations = plan->workers * narrow_count(op) * wide_stride(plan, op);
    return (struct needs){ scratch.used, plan->workers * sizeof(struct moments),
                           sizeof(struct saved) + correlations * sizeof(float) };
}

const struct op_kind widening_op = { widening_needs, run_widening };
