/* The transforms of Winograd's F(4x4, 3x3) (Lavin and Gray 2016). For a filter g and an input tile d, the
 * output tile is A'[(G g G') * (B' d B)]A, where ' transposes and * multiplies element by element. Each small
 * function below multiplies a column by one of these matrices.
 *
 * The matrices come from interpolating at 0, +-NEAR, +-FAR and infinity. These points give smaller rounding
 * errors than the usual 1 and 2. */
#include "trainer/cpu/kernels/vector.h"

#define NEAR 0.625F
#define FAR 1.5F
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)

/* One over the product of a point's distances to the others. */
#define AT_ZERO (1 / (NEAR2 * FAR2))
#define AT_NEAR (1 / (2 * NEAR2 * (NEAR2 - FAR2)))
#define AT_FAR (1 / (2 * FAR2 * (FAR2 - NEAR2)))

TEMPLATE void set_pair(vec *out, vec even, vec odd, float point)
{
    out[0] = even + point * odd;
    out[1] = even - point * odd;
}

/* B' */
TEMPLATE void spread_input(const vec *d, vec *out)
{
    out[0] = NEAR2 * FAR2 * d[0] + (d[4] - (NEAR2 + FAR2) * d[2]);
    set_pair(out + 1, d[4] - FAR2 * d[2], d[3] - FAR2 * d[1], NEAR);
    set_pair(out + 3, d[4] - NEAR2 * d[2], d[3] - NEAR2 * d[1], FAR);
    out[5] = NEAR2 * FAR2 * d[1] + (d[5] - (NEAR2 + FAR2) * d[3]);
}

/* G */
TEMPLATE void spread_filter(const vec *g, vec *out)
{
    out[0] = AT_ZERO * g[0];
    set_pair(out + 1, AT_NEAR * g[0] + AT_NEAR * NEAR2 * g[2], g[1], AT_NEAR * NEAR);
    set_pair(out + 3, AT_FAR * g[0] + AT_FAR * FAR2 * g[2], g[1], AT_FAR * FAR);
    out[5] = g[2];
}

/* A */
TEMPLATE void spread_output(const vec *y, vec *out)
{
    out[0] = y[0];
    set_pair(out + 1, y[0] + NEAR2 * y[2], y[1] + NEAR2 * y[3], NEAR);
    set_pair(out + 3, y[0] + FAR2 * y[2], y[1] + FAR2 * y[3], FAR);
    out[5] = y[3];
}

/* A' */
TEMPLATE void gather_output(const vec *m, vec *out)
{
    out[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    out[1] = NEAR * (m[1] - m[2]) + FAR * (m[3] - m[4]);
    out[2] = NEAR2 * (m[1] + m[2]) + FAR2 * (m[3] + m[4]);
    out[3] = NEAR2 * NEAR * (m[1] - m[2]) + (FAR2 * FAR * (m[3] - m[4]) + m[5]);
}

/* G' */
TEMPLATE void gather_filter(const vec *u, vec *out)
{
    out[0] = AT_ZERO * u[0] + AT_NEAR * (u[1] + u[2]) + AT_FAR * (u[3] + u[4]);
    out[1] = AT_NEAR * NEAR * (u[1] - u[2]) + AT_FAR * FAR * (u[3] - u[4]);
    out[2] = AT_NEAR * NEAR2 * (u[1] + u[2]) + (AT_FAR * FAR2 * (u[3] + u[4]) + u[5]);
}

/* One vector of channels from each element of a square. `lead` is how many bytes ahead to prefetch. */
struct square {
    float *values;
    ptrdiff_t row_step, column_step;
    size_t lead;
};

/* Finds an element, and prefetches ahead of it. The processor's own prefetcher cannot follow 36 places at
 * once. */
TEMPLATE float *element(struct square square, ptrdiff_t row, ptrdiff_t column)
{
    float *here = square.values + row * square.row_step + column * square.column_step;
    prefetch_soon((uintptr_t)here + square.lead);
    return here;
}

/* Applies `line` down the columns of a square of in_side, then along the rows. */
TEMPLATE void transform_square(struct square from, struct square to, void (*line)(const vec *, vec *),
                               ptrdiff_t in_side, ptrdiff_t out_side)
{
    vec halfway[WINOGRAD_SIDE][WINOGRAD_SIDE];
    vec before[WINOGRAD_SIDE];
    vec after[WINOGRAD_SIDE];
    for (ptrdiff_t x = 0; x < in_side; x++) {
        unrolled_for (ptrdiff_t y = 0; y < in_side; y++)
            before[y] = load(element(from, y, x));
        line(before, after);
        unrolled_for (ptrdiff_t y = 0; y < out_side; y++)
            halfway[y][x] = after[y];
    }
    for (ptrdiff_t y = 0; y < out_side; y++) {
        line(halfway[y], after);
        unrolled_for (ptrdiff_t x = 0; x < out_side; x++)
            store(element(to, y, x), after[x]);
    }
}

/* With few channels, what comes soon is the next square. With many, it is later channels of this one. */
TEMPLATE struct square square_of(struct squares squares, size_t channels, size_t index, size_t channel)
{
    enum { FEW_CHANNELS = 64, LEAD_CHANNELS = 32 };
    return (struct square){ squares.values + index * squares.step + channel, squares.row_step,
                            squares.column_step,
                            (channels <= FEW_CHANNELS ? squares.step : LEAD_CHANNELS) * sizeof(float) };
}

TEMPLATE void transform_squares(struct transform t, void (*line)(const vec *, vec *), ptrdiff_t in_side,
                                ptrdiff_t out_side)
{
    for (size_t i = 0; i < t.count; i++)
        for (size_t c = 0; c < t.channels; c += LANES)
            transform_square(square_of(t.from, t.channels, i, c), square_of(t.to, t.channels, i, c), line,
                             in_side, out_side);
}

void KERNEL(transform)(const struct transform *transform)
{
    switch (transform->kind) {
    case SPREAD_INPUT:
        transform_squares(*transform, spread_input, WINOGRAD_SIDE, WINOGRAD_SIDE);
        break;
    case SPREAD_FILTER:
        transform_squares(*transform, spread_filter, 3, WINOGRAD_SIDE);
        break;
    case SPREAD_OUTPUT:
        transform_squares(*transform, spread_output, WINOGRAD_OUTPUTS, WINOGRAD_SIDE);
        break;
    case GATHER_OUTPUT:
        transform_squares(*transform, gather_output, WINOGRAD_SIDE, WINOGRAD_OUTPUTS);
        break;
    case GATHER_FILTER:
        transform_squares(*transform, gather_filter, WINOGRAD_SIDE, 3);
        break;
    }
}
