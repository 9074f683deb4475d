/* Sets OpenBLAS up: its kernel, its threads, and room for its buffers. */
#pragma once

/* Has OpenBLAS use `threads`. An old OpenBLAS falls back to its SSE3 kernel on a processor that it does not
 * know; that is replaced by one that suits, unless $OPENBLAS_CORETYPE is set. Returns the kernel's name. */
const char *blas_prepare(int threads);

/* Under a ulimit, has OpenBLAS take its buffers for `threads` now, so that memory_room counts them. If they
 * do not fit, this ends the process with a message, as OpenBLAS has no way to fail. */
void blas_reserve(int threads);
