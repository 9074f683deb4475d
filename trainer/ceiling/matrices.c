#include "trainer/ceiling/matrices.h"

#include <cblas.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "trainer/cpu/blas.h"

/* Entries are whole numbers from -4 to 4, so every order of summation gives exactly the same product. */
enum { LARGEST_ENTRY = 4, CACHE_LINE = 64, FLOP_BETWEEN_CLOCKS = 1 << 18 };

double matrices_bytes(size_t size, bool in_double)
{
    return 3 * (double)size * (double)size * (double)(in_double ? sizeof(double) : sizeof(float));
}

static void *random_matrix(const struct matrices *matrices, struct random *random)
{
    size_t count = matrices->size * matrices->size;
    void *values = NULL;
    if (posix_memalign(&values, CACHE_LINE,
                       (size_t)matrices_bytes(matrices->size, matrices->in_double) / 3) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        int value = (int)random_below(random, 2 * LARGEST_ENTRY + 1) - LARGEST_ENTRY;
        if (matrices->in_double)
            ((double *)values)[i] = value;
        else
            ((float *)values)[i] = (float)value;
    }
    return values;
}

bool matrices_init(struct matrices *matrices, size_t size, bool in_double, struct error *err)
{
    struct random random = { size };
    *matrices = (struct matrices){ size, in_double };
    matrices->a = random_matrix(matrices, &random);
    matrices->b = random_matrix(matrices, &random);
    matrices->c = random_matrix(matrices, &random);
    return (matrices->a && matrices->b && matrices->c) ||
           fail(err, "out of memory for matrices of %zu", size);
}

static double flop_of_row(const struct matrices *matrices)
{
    return 2 * (double)matrices->size * (double)matrices->size;
}

static void multiply(struct matrices *matrices)
{
    int n = (int)matrices->size;
    if (matrices->in_double)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, matrices->a, n, matrices->b, n, 0,
                    matrices->c, n);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, matrices->a, n, matrices->b, n, 0,
                    matrices->c, n);
}

static double flop_of_product(const struct matrices *matrices)
{
    return flop_of_row(matrices) * (double)matrices->size;
}

struct work_done multiply_by_blas(struct matrices *matrices, size_t products)
{
    double start = clock_monotonic();
    for (size_t i = 0; i < products; i++)
        multiply(matrices);
    return (struct work_done){ flop_of_product(matrices) * (double)products / 1e9,
                               clock_monotonic() - start };
}

size_t matrices_warm_up(struct matrices *matrices, int threads, double seconds)
{
    blas_prepare(threads);
    multiply(matrices);
    for (size_t products = 1;; products *= 2) {
        double taken = multiply_by_blas(matrices, products).seconds;
        if (taken > seconds / 8)
            return (size_t)fmax(1, round((double)products * seconds / taken));
    }
}

/* Defines a function that computes row i and returns how many of its entries differ from c's. */
#define ROW_FUNCTION(name, real)                                                                             \
    static size_t name(const struct matrices *matrices, size_t i)                                            \
    {                                                                                                        \
        const real *a = matrices->a, *b = matrices->b, *c = matrices->c;                                     \
        size_t n = matrices->size, different = 0;                                                            \
        for (size_t j = 0; j < n; j++) {                                                                     \
            real sum = 0;                                                                                    \
            for (size_t k = 0; k < n; k++)                                                                   \
                sum += a[i * n + k] * b[k * n + j];                                                          \
            different += sum != c[i * n + j];                                                                \
        }                                                                                                    \
        return different;                                                                                    \
    }
ROW_FUNCTION(row_of_floats, float)
ROW_FUNCTION(row_of_doubles, double)

bool multiply_by_loop(const struct matrices *matrices, int threads, double seconds, struct work_done *done,
                      struct error *err)
{
    size_t (*row)(const struct matrices *, size_t) = matrices->in_double ? row_of_doubles : row_of_floats;
    size_t band = (size_t)ceil(FLOP_BETWEEN_CLOCKS / flop_of_row(matrices));
    size_t rows = 0;
    size_t different = 0;
    double start = clock_monotonic();
#pragma omp parallel num_threads(threads) reduction(+ : rows, different)
    {
        size_t first = matrices->size * (size_t)omp_get_thread_num() / (size_t)threads;
        do {
            for (size_t i = 0; i < band; i++)
                different += row(matrices, (first + rows++) % matrices->size);
        } while (clock_monotonic() - start < seconds);
    }
    *done = (struct work_done){ flop_of_row(matrices) * (double)rows / 1e9, clock_monotonic() - start };
    return !different || fail(err, "OpenBLAS and the plain loop disagree on %zu entries of a product of %zu",
                              different, matrices->size);
}

void matrices_free(struct matrices *matrices)
{
    free(matrices->a);
    free(matrices->b);
    free(matrices->c);
}
