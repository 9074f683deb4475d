/* The most arithmetic that the processor can do. */
#pragma once

#include "base/error.h"

/* GFLOP/s of nothing but multiply-adds in the chosen kernels' vectors, on `threads` at once: the best of
 * several trials, about 0.04 s in all. Fails if $REFERENCE_TRAIN_KERNELS cannot be honoured. */
bool cpu_fma_peak(int threads, bool in_double, double *gflops, struct error *err);
