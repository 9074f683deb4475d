#include "trainer/ceiling/bandwidth.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

/* STREAM asks that each array be four times as large as the last cache. The size is also bounded, because a
 * virtual machine may report too little cache, or all of its host's. */
enum { CACHE_MULTIPLE = 4, SMALLEST_ARRAY = 128 << 20, LARGEST_ARRAY = 1 << 30 };

size_t bandwidth_default_bytes(void)
{
    double bytes = CACHE_MULTIPLE * (double)sysconf(_SC_LEVEL3_CACHE_SIZE);
    return 3 * (size_t)fmin(fmax(bytes, SMALLEST_ARRAY), LARGEST_ARRAY);
}

static double time_triad(double *a, const double *b, const double *c, size_t length, int threads)
{
    double start = clock_monotonic();
#pragma omp parallel for simd num_threads(threads) schedule(static)
    for (size_t i = 0; i < length; i++)
        a[i] = b[i] + 3 * c[i];
    return clock_monotonic() - start;
}

bool bandwidth_measure(size_t bytes, int threads, double seconds, double *gigabytes_per_s, struct error *err)
{
    size_t length = bytes / 3 / sizeof(double);
    double *a = malloc(3 * length * sizeof *a);
    if (!a)
        return fail(err, "out of memory for measuring the bandwidth");
    double *b = a + length;
    double *c = b + length;

    /* Each thread fills the part that it will use, because Linux puts a page near the core that touches it
     * first. */
#pragma omp parallel for num_threads(threads) schedule(static)
    for (size_t i = 0; i < length; i++)
        a[i] = b[i] = c[i] = 1;

    double best = INFINITY;
    double start = clock_monotonic();
    do
        best = fmin(best, time_triad(a, b, c, length, threads));
    while (clock_monotonic() - start < seconds);
    *gigabytes_per_s = (double)bytes / best / 1e9;
    free(a);
    return true;
}
