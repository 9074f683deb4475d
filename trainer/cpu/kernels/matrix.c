/* The register-blocked matrix product, after Goto and van de Geijn 2008 but without their packing of A. */
#include "trainer/cpu/kernels/vector.h"

/* A block of B this deep stays in the cache while the rows of A pass by. */
enum { BLOCK_DEPTH = 256 };

/* The inner loop has one prefetch in each pass, so it can fetch at most a cache line a pass. */
enum { FASTEST_PACE = CACHE_LINE };

/* The part of a product that is worked on at once: at most BLOCK_DEPTH of its depth, and one panel of its
 * columns. */
struct block {
    const size_t *a_depths;
    size_t depth;
    const float *b;
    float *c;
    bool accumulate;
    struct lookahead *ahead;
    size_t pace; /* bytes to prefetch in each pass of the inner loop */
};

TEMPLATE void multiply_tile(const struct product *product, const struct block *block, size_t first_row,
                            size_t rows, size_t vectors)
{
    const float *a[TILE_ROWS];
    vec sums[TILE_ROWS][PANEL_VECTORS];
    unrolled_for (size_t i = 0; i < rows; i++) {
        a[i] = product->a + product->a_rows[first_row + i];
        unrolled_for (size_t j = 0; j < vectors; j++)
            sums[i][j] = splat(0);
    }
    const float *b = block->b;
    size_t b_stride = product->b_stride;
    const size_t *end = block->a_depths + block->depth;
    uintptr_t wanted = lookahead_take(block->ahead, block->pace * block->depth);
    size_t pace = wanted ? block->pace : 0;
    /* With nothing to fetch, the loop prefetches what it reads anyway, which spares it a branch. */
    wanted = wanted ? wanted : (uintptr_t)b;
    for (const size_t *offset = block->a_depths; offset < end; offset++, b += b_stride) {
        prefetch(wanted);
        wanted += pace;
        vec b_row[PANEL_VECTORS];
        unrolled_for (size_t j = 0; j < vectors; j++)
            b_row[j] = load(b + j * LANES);
        unrolled_for (size_t i = 0; i < rows; i++)
            unrolled_for (size_t j = 0; j < vectors; j++)
                sums[i][j] += a[i][*offset] * b_row[j];
    }
    unrolled_for (size_t i = 0; i < rows; i++) {
        float *c = block->c + product->c_rows[first_row + i];
        unrolled_for (size_t j = 0; j < vectors; j++)
            store(c + j * LANES, block->accumulate ? sums[i][j] + load(c + j * LANES) : sums[i][j]);
    }
}

TEMPLATE void multiply_rows(const struct product *product, const struct block *block, size_t vectors)
{
    size_t row = 0;
    for (; row + TILE_ROWS <= product->rows; row += TILE_ROWS)
        multiply_tile(product, block, row, TILE_ROWS, vectors);
    /* The rows that are left go in tiles of 4, 2 and 1. */
    unrolled_for (size_t power = 0; power < 3; power++) {
        size_t rows = 4 >> power;
        if (row + rows <= product->rows) {
            multiply_tile(product, block, row, rows, vectors);
            row += rows;
        }
    }
}

static void multiply_block(const struct product *product, const struct block *block, size_t columns)
{
    size_t needed = min_size((columns + LANES - 1) / LANES, PANEL_VECTORS);
    unrolled_for (size_t vectors = 1; vectors <= PANEL_VECTORS; vectors++)
        if (vectors == needed)
            multiply_rows(product, block, vectors);
}

void KERNEL(multiply)(const struct product *product, struct lookahead *ahead)
{
    size_t steps = divide_up(product->rows, TILE_ROWS) * divide_up(product->columns, PANEL) * product->depth;
    size_t pace = min_size(divide_up(ahead->left, max_size(steps, 1)), FASTEST_PACE);
    size_t blocks = (product->depth + BLOCK_DEPTH - 1) / BLOCK_DEPTH;
    size_t block_depth = (product->depth + blocks - 1) / blocks;
    for (size_t k = 0; k < product->depth; k += block_depth) {
        struct block block = { product->a_depths + k,
                               min_size(block_depth, product->depth - k),
                               product->b + k * product->b_stride,
                               product->c,
                               product->accumulate || k,
                               ahead,
                               pace };
        for (size_t column = 0; column < product->columns; column += PANEL) {
            multiply_block(product, &block, product->columns - column);
            block.b += product->b_panel_step;
            block.c += product->c_panel_step;
        }
    }
}

/* Interleaves the lanes of the lower or the upper halves of two vectors. */
TEMPLATE vec interleave(vec even, vec odd, size_t half)
{
#ifdef __clang__
    vec mixed = { 0 };
    unrolled_for (size_t i = 0; i < LANES; i++)
        mixed[i] = (i % 2 ? odd : even)[half * LANES / 2 + i / 2];
    return mixed;
#else /* GCC would move those lanes one by one. */
    ivec sources = { 0 };
    unrolled_for (size_t i = 0; i < LANES; i++)
        sources[i] = (int32_t)(i % 2 * LANES + half * LANES / 2 + i / 2);
    return __builtin_shuffle(even, odd, sources);
#endif
}

/* Transposes LANES vectors in registers. Each round interleaves the first half of the rows with the second,
 * and log2(LANES) such rounds make a transpose. */
TEMPLATE void transpose_square(const float *in, size_t in_stride, float *out, size_t out_stride)
{
    vec rows[LANES];
    unrolled_for (size_t i = 0; i < LANES; i++)
        rows[i] = load(in + i * in_stride);
    enum { ROUNDS = LANES == 16 ? 4 : LANES == 8 ? 3 : 2 };
    unrolled_for (int round = 0; round < ROUNDS; round++) {
        vec mixed[LANES];
        unrolled_for (size_t i = 0; i < LANES; i++)
            mixed[i] = interleave(rows[i / 2], rows[i / 2 + LANES / 2], i % 2);
        unrolled_for (size_t i = 0; i < LANES; i++)
            rows[i] = mixed[i];
    }
    unrolled_for (size_t i = 0; i < LANES; i++)
        store(out + i * out_stride, rows[i]);
}

static void transpose_block(const float *in, size_t in_stride, float *out, size_t out_stride, size_t rows,
                            size_t columns)
{
    size_t whole_rows = rows / LANES * LANES;
    size_t whole_columns = columns / LANES * LANES;
    for (size_t i = 0; i < whole_rows; i += LANES)
        for (size_t j = 0; j < whole_columns; j += LANES)
            transpose_square(in + i * in_stride + j, in_stride, out + j * out_stride + i, out_stride);
    for (size_t i = whole_columns < columns ? 0 : whole_rows; i < rows; i++)
        for (size_t j = i < whole_rows ? whole_columns : 0; j < columns; j++)
            out[j * out_stride + i] = in[i * in_stride + j];
}

void KERNEL(transpose)(const float *in, size_t in_stride, float *out, size_t out_stride, size_t rows,
                       size_t columns)
{
    enum { SIDE = 16 }; /* a cache line each way */
    for (size_t i = 0; i < rows; i += SIDE)
        for (size_t j = 0; j < columns; j += SIDE)
            transpose_block(in + i * in_stride + j, in_stride, out + j * out_stride + i, out_stride,
                            min_size(SIDE, rows - i), min_size(SIDE, columns - j));
}
