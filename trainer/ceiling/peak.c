#include "trainer/ceiling/peak.h"

#include <math.h>

#include "base/clock.h"
#include "trainer/cpu/kernels.h"

/* Each trial is short, so that some escape a busy neighbour. They are repeated for long enough that the
 * processor's clock rate settles. */
enum { ROUNDS = 1 << 19 };
static const double measuring_s = 0.04;

bool cpu_fma_peak(int threads, bool in_double, double *gflops, struct error *err)
{
    const struct kernels *kernels = kernels_choose(err);
    if (!kernels)
        return false;
    *gflops = 0;
    for (double end = clock_monotonic() + measuring_s; *gflops == 0 || clock_monotonic() < end;) {
        double operations = 0;
        double start = clock_monotonic();
#pragma omp parallel num_threads(threads) reduction(+ : operations)
        operations += kernels->spin(ROUNDS, in_double);
        *gflops = fmax(*gflops, operations / (clock_monotonic() - start) / 1e9);
    }
    return true;
}
