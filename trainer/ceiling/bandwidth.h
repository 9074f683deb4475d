/* Memory bandwidth by McCalpin's STREAM triad, a = b + s c, on arrays too large for the caches. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* How much memory to measure on, for the three arrays together. */
size_t bandwidth_default_bytes(void);

/* Repeats the triad for `seconds` and gives its best pass. As in STREAM, a pass counts as moving each of the
 * three arrays once. */
bool bandwidth_measure(size_t bytes, int threads, double seconds, double *gigabytes_per_s, struct error *err);
