/* Moves pixels between tensors and tiles, and applies the bias, batch norm and ReLU on the way, forward or
 * backward. */
#include "trainer/cpu/kernels/tail.h"

TEMPLATE void read_values(struct transfer t, enum precision precision)
{
    for (size_t p = 0; p < t.pixels; p++)
        for (size_t c = 0; c < t.channels; c += LANES) {
            vec raw = load_stored(t.raw, p * t.stride + c, precision);
            vec value = raw * load(t.tail.scale + c) + load(t.tail.shift + c);
            store(t.tile + p * t.tile_stride + c, clamp(&t.tail, value));
        }
}

void KERNEL(read_values)(const struct transfer *transfer)
{
    WITH_PRECISION(transfer->precision, read_values, *transfer);
}

TEMPLATE void read_gradients(struct transfer t, enum precision precision)
{
    for (size_t p = 0; p < t.pixels; p++)
        for (size_t c = 0; c < t.channels; c += LANES) {
            vec gradient = load_stored(t.gradient, p * t.stride + c, precision);
            if (t.apply_tail) {
                vec raw = load_stored(t.raw, p * t.stride + c, precision);
                vec shared = raw * load(t.tail.by_raw + c) + load(t.tail.constant + c);
                gradient = gradient * load(t.tail.by_gradient + c) + shared;
            }
            store(t.tile + p * t.tile_stride + c, gradient);
        }
}

void KERNEL(read_gradients)(const struct transfer *transfer)
{
    WITH_PRECISION(transfer->precision, read_gradients, *transfer);
}

/* Pixels `first` to `end` - 1, and one or two vectors of their channels. Only the first `lanes` of a vector
 * are stored. */
struct strip {
    size_t first, end, channel;
    size_t vectors, lanes;
};

/* Takes the sums of (x - pivot) and (x - pivot)^2 over `count` pixels, turns them into sums of x and x^2, and
 * adds those to the transfer's. */
static void add_moments(const struct transfer *t, size_t channel, size_t lanes, const float *restrict sum,
                        const float *restrict squares, const float *restrict pivot, double count)
{
    double *sums = t->sums + channel;
    double *products = t->products + channel;
#pragma omp simd
    for (size_t i = 0; i < lanes; i++) {
        double whole = sum[i] + count * pivot[i];
        sums[i] += whole;
        products[i] += squares[i] + pivot[i] * (whole + sum[i]);
    }
}

/* The strip's first pixel is subtracted before summing, because in fp32 the squares of a large mean would
 * drown the variance. */
TEMPLATE void write_value_strip(const struct transfer *t, struct strip s, enum precision precision)
{
    vec pivot[2], sum[2], squares[2];
    unrolled_for (size_t j = 0; j < s.vectors; j++) {
        pivot[j] = load(t->tile + s.first * t->tile_stride + s.channel + j * LANES);
        sum[j] = squares[j] = splat(0);
    }
    for (size_t p = s.first; p < s.end; p++)
        unrolled_for (size_t j = 0; j < s.vectors; j++) {
            size_t c = s.channel + j * LANES;
            vec raw = load(t->tile + p * t->tile_stride + c);
            store_lanes(t->raw, p * t->stride + c, raw, precision, s.lanes);
            sum[j] += raw - pivot[j];
            squares[j] += (raw - pivot[j]) * (raw - pivot[j]);
        }
    if (!t->sums)
        return;
    float totals[3][2 * LANES];
    unrolled_for (size_t j = 0; j < s.vectors; j++) {
        store(totals[0] + j * LANES, sum[j]);
        store(totals[1] + j * LANES, squares[j]);
        store(totals[2] + j * LANES, pivot[j]);
    }
    add_moments(t, s.channel, s.vectors * s.lanes, totals[0], totals[1], totals[2],
                (double)(s.end - s.first));
}

TEMPLATE void write_gradient_strip(const struct transfer *t, struct strip s, enum precision precision)
{
    struct gradient_run runs[2];
    unrolled_for (size_t j = 0; j < s.vectors; j++)
        runs[j] = gradient_run_start(t, s.channel + j * LANES);
    for (size_t p = s.first; p < s.end; p++)
        unrolled_for (size_t j = 0; j < s.vectors; j++) {
            size_t c = s.channel + j * LANES;
            vec raw = t->apply_tail ? load_stored(t->raw, p * t->stride + c, precision) : splat(0);
            gradient_run_put(t, &runs[j], p, load(t->tile + p * t->tile_stride + c), raw, precision, s.lanes);
        }
    unrolled_for (size_t j = 0; j < s.vectors; j++)
        gradient_run_finish(t, &runs[j], s.lanes);
}

TEMPLATE void write_strip(const struct transfer *t, struct strip s, bool gradients, enum precision precision)
{
    if (gradients)
        write_gradient_strip(t, s, precision);
    else
        write_value_strip(t, s, precision);
}

TEMPLATE void write_strips(struct transfer t, bool gradients, enum precision precision)
{
    const size_t pair = 2 * (size_t)LANES;
    for (size_t first = 0; first < t.pixels; first += RUN_PIXELS) {
        size_t end = min_size(first + RUN_PIXELS, t.pixels);
        size_t c = 0;
        for (; c + pair <= t.channels; c += pair)
            write_strip(&t, (struct strip){ first, end, c, 2, LANES }, gradients, precision);
        for (; c < t.channels; c += LANES)
            write_strip(&t, (struct strip){ first, end, c, 1, min_size(LANES, t.channels - c) }, gradients,
                        precision);
    }
}

void KERNEL(write_values)(const struct transfer *transfer)
{
    WITH_PRECISION(transfer->precision, write_strips, *transfer, false);
}

void KERNEL(write_gradients)(const struct transfer *transfer)
{
    WITH_PRECISION(transfer->precision, write_strips, *transfer, true);
}
