/* Windows that treat each channel alone: depthwise convolution and pooling. */
#include <math.h>

#include "trainer/cpu/kernels/tail.h"

/* Pixels that are summed at once. Seven sums are enough to hide a multiply-add's latency, and the rows of
 * ImageNet's networks (112, 56, 28, 14 and 7 pixels) divide by it. */
enum { BLOCK_PIXELS = 7 };

/* The most taps whose weights and gradients fit in the registers together. */
enum { MOST_TAPS = 9 };

/* How many cache lines to prefetch for each vector of a block's sums, and for each vector of gradients. It is
 * about what memory can deliver in that time. */
enum { LINES_PER_SUM = 6, LINES_PER_GRADIENT = LANES >= 16 ? 3 : 1 };

TEMPLATE void prefetch_lines(struct lookahead *ahead, size_t lines)
{
    uintptr_t wanted = lookahead_take(ahead, lines * CACHE_LINE);
    for (size_t i = 0; wanted && i < lines; i++)
        prefetch(wanted + i * CACHE_LINE);
}

TEMPLATE void sum_block(const struct stencil *s, size_t first, size_t pixels)
{
    for (size_t c = 0; c < s->channels; c += LANES) {
        prefetch_lines(s->ahead, LINES_PER_SUM);
        vec sums[BLOCK_PIXELS];
        unrolled_for (size_t p = 0; p < pixels; p++)
            sums[p] = splat(0);
        for (const struct tap *tap = s->taps; tap < s->taps + s->tap_count; tap++) {
            vec weight = load(s->weights + tap->index * s->weight_stride + c);
            const float *in = tap->in + first * s->in_step + c;
            unrolled_for (size_t p = 0; p < pixels; p++)
                sums[p] += weight * load(in + p * s->in_step);
        }
        unrolled_for (size_t p = 0; p < pixels; p++)
            store(s->row + (first + p) * s->row_step + c, sums[p]);
    }
}

void KERNEL(stencil_sum)(const struct stencil *stencil)
{
    struct stencil s = *stencil;
    if (s.pixels < BLOCK_PIXELS)
        for (size_t p = 0; p < s.pixels; p++)
            sum_block(&s, p, 1);
    else /* The last block overlaps the one before. */
        for (size_t p = 0; p < s.pixels; p += BLOCK_PIXELS)
            sum_block(&s, min_size(p, s.pixels - BLOCK_PIXELS), BLOCK_PIXELS);
}

/* As many of the taps as fit in the registers, for pixels `first` to `end` - 1. A larger window takes several
 * parts. Each adds to the sums in the stencil's row, and the last stores them as the gradient. */
struct part {
    const struct tap *taps;
    size_t first, end;
    bool is_first, is_last;
};

TEMPLATE void differentiate_vector(const struct stencil *s, const struct transfer *t, struct part part,
                                   size_t c, size_t count, enum precision precision)
{
    vec weights[MOST_TAPS], weight_gradients[MOST_TAPS];
    const float *in[MOST_TAPS];
    unrolled_for (size_t i = 0; i < count; i++) {
        weights[i] = load(s->weights + part.taps[i].index * s->weight_stride + c);
        weight_gradients[i] = splat(0);
        in[i] = part.taps[i].in;
    }
    struct gradient_run run = gradient_run_start(t, c);
    uintptr_t wanted = lookahead_take(s->ahead, (part.end - part.first) * LINES_PER_GRADIENT * CACHE_LINE);
    size_t pace = wanted ? LINES_PER_GRADIENT * CACHE_LINE : 0;
    wanted = wanted ? wanted : (uintptr_t)s->weights;
    for (size_t p = part.first; p < part.end; p++, wanted += pace) {
        unrolled_for (size_t i = 0; i < LINES_PER_GRADIENT; i++)
            prefetch(wanted + i * CACHE_LINE);
        vec raw = load_stored(t->raw, p * t->stride + c, precision);
        vec value = clamp(&t->tail, raw * run.scale + run.shift);
        vec gradient = part.is_first ? splat(0) : load(s->row + p * s->row_step + c);
        unrolled_for (size_t i = 0; i < count; i++) {
            vec out_gradient = load(in[i] + (p * s->in_step + c));
            gradient += weights[i] * out_gradient;
            weight_gradients[i] += value * out_gradient;
        }
        if (part.is_last)
            gradient_run_put(t, &run, p, gradient, raw, precision, LANES);
        else
            store(s->row + p * s->row_step + c, gradient);
    }
    unrolled_for (size_t i = 0; i < count; i++) {
        float *sum = s->weight_gradients + part.taps[i].index * s->weight_stride + c;
        store(sum, load(sum) + weight_gradients[i]);
    }
    gradient_run_finish(t, &run, LANES);
}

TEMPLATE void differentiate(struct stencil s, struct transfer t, enum precision precision)
{
    /* The numbers of taps that get unrolled code. A 3x3 window has 9, or 6 at the image's edge, or 4, 2 or 1
     * at stride 2. Any other number is split into these. The 0 is for pixels that no window covers. */
    static const size_t counts[] = { MOST_TAPS, 6, 4, 2, 1, 0 };
    for (size_t first = 0; first < s.pixels; first += RUN_PIXELS) {
        bool done = false;
        size_t left = s.tap_count;
        unrolled_for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
            for (; !done && counts[i] <= left; left -= counts[i]) {
                done = left == counts[i];
                struct part part = { s.taps + s.tap_count - left, first,
                                     min_size(first + RUN_PIXELS, s.pixels), left == s.tap_count, done };
                for (size_t c = 0; c < s.channels; c += LANES)
                    differentiate_vector(&s, &t, part, c, counts[i], precision);
            }
    }
}

void KERNEL(stencil_differentiate)(const struct stencil *stencil, const struct transfer *input)
{
    WITH_PRECISION(input->precision, differentiate, *stencil, *input);
}

void KERNEL(stencil_max)(const struct stencil *stencil)
{
    struct stencil s = *stencil;
    for (size_t p = 0; p < s.pixels; p++)
        for (size_t c = 0; c < s.channels; c += LANES) {
            vec best = splat(-INFINITY);
            vec poison = splat(0); /* becomes NaN if any value is */
            ivec winner = { 0 };
            for (const struct tap *tap = s.taps; tap < s.taps + s.tap_count; tap++) {
                vec value = load(tap->in + p * s.in_step + c);
                ivec wins = value > best;
                best = choose(wins, value, best);
                winner = (wins & (int32_t)tap->index) | (~wins & winner);
                poison += keep(~(value <= INFINITY), value);
            }
            store(s.row + p * s.row_step + c, best + poison);
            *(unaligned_ivec *)(s.winners + p * s.row_step + c) = winner;
        }
}

void KERNEL(stencil_route)(const struct stencil *stencil)
{
    struct stencil s = *stencil;
    for (size_t p = 0; p < s.pixels; p++)
        for (size_t c = 0; c < s.channels; c += LANES) {
            size_t at = p * s.in_step + c;
            vec sum = splat(0);
            for (const struct tap *tap = s.taps; tap < s.taps + s.tap_count; tap++)
                sum += keep(*(const unaligned_ivec *)(tap->winners + at) == (int32_t)tap->index,
                            load(tap->in + at));
            store(s.row + p * s.row_step + c, sum);
        }
}
