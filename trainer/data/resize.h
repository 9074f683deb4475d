/* Bilinear resizing of bytes to floats from 0 to 1. Both shapes have the same channels, or the first has one,
 * which is repeated. */
#pragma once

#include <stdint.h>

#include "trainer/graph/graph.h"

struct resize {
    struct shape from, to;
    struct resize_tap *rows, *columns;
};

void resize_init(struct resize *resize, struct shape from, struct shape to);
void resize_image(const struct resize *resize, const uint8_t *pixels, float *out);
void resize_free(struct resize *resize);
