/* The speed of multiplying two square matrices. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The operands and result of c = a b, in row-major order. */
struct matrices {
    size_t size;
    bool in_double;
    void *a, *b, *c;
};

struct work_done {
    double gflop, seconds;
};

double matrices_bytes(size_t size, bool in_double);

/* Call matrices_free whatever the result. */
bool matrices_init(struct matrices *matrices, size_t size, bool in_double, struct error *err);

/* Gives OpenBLAS its threads and lets it take its buffers. Returns how many products take about `seconds`. */
size_t matrices_warm_up(struct matrices *matrices, int threads, double seconds);
struct work_done multiply_by_blas(struct matrices *matrices, size_t products);

/* Times the textbook's triple loop. A whole product can take minutes, so it computes only as many rows as fit
 * in `seconds`. Fails if they differ from what multiply_by_blas left in c. */
bool multiply_by_loop(const struct matrices *matrices, int threads, double seconds, struct work_done *done,
                      struct error *err);
void matrices_free(struct matrices *matrices);
