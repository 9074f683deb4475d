/* Applies a tail (kernels.h) to one vector, for the kernels that read values or write gradients. */
#pragma once

#include "trainer/cpu/kernels/storage.h"

/* Sums are kept in fp32 registers for at most this many pixels, and in double from there on. */
enum { RUN_PIXELS = 32 };

/* Calls template(..., precision) with the precision as a constant. */
#define WITH_PRECISION(precision, template, ...)                                                             \
    ((precision) == PRECISION_FP32   ? template(__VA_ARGS__, PRECISION_FP32)                                 \
     : (precision) == PRECISION_FP16 ? template(__VA_ARGS__, PRECISION_FP16)                                 \
                                     : template(__VA_ARGS__, PRECISION_BF16))

/* A NaN fails both comparisons, so it passes unchanged and shows in the loss. */
TEMPLATE vec clamp(const struct tail *tail, vec value)
{
    return choose(value > tail->ceiling, splat(tail->ceiling), keep(~(value < tail->floor), value));
}

/* The tail's factors and the sums so far for one vector of channels, kept in registers while the gradients of
 * up to RUN_PIXELS pixels are written. */
struct gradient_run {
    size_t channel;
    vec scale, shift, mean;
    vec sum, products;
};

TEMPLATE struct gradient_run gradient_run_start(const struct transfer *t, size_t channel)
{
    return (struct gradient_run){ channel, load(t->tail.scale + channel), load(t->tail.shift + channel),
                                  load(t->tail.mean + channel) };
}

/* Stores the first `lanes` of a pixel's gradient. `raw` matters only if the tail is applied. */
TEMPLATE void gradient_run_put(const struct transfer *t, struct gradient_run *run, size_t pixel, vec gradient,
                               vec raw, enum precision precision, size_t lanes)
{
    size_t index = pixel * t->stride + run->channel;
    if (t->accumulate)
        gradient += load_stored(t->gradient, index, precision);
    if (t->apply_tail) {
        vec value = raw * run->scale + run->shift;
        gradient = keep((value > t->tail.floor) & (value < t->tail.ceiling), gradient);
        run->sum += gradient;
        run->products += gradient * (raw - run->mean);
    }
    store_lanes(t->gradient, index, gradient, precision, lanes);
}

TEMPLATE void add_widened(double *sums, vec terms, size_t lanes)
{
    float values[LANES];
    store(values, terms);
#pragma omp simd
    for (size_t i = 0; i < lanes; i++)
        sums[i] += values[i];
}

TEMPLATE void gradient_run_finish(const struct transfer *t, const struct gradient_run *run, size_t lanes)
{
    if (!t->sums)
        return;
    add_widened(t->sums + run->channel, run->sum, lanes);
    add_widened(t->products + run->channel, run->products, lanes);
}
