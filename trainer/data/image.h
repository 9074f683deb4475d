/* One image file as a model's input. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "trainer/graph/graph.h"

/* Decodes a JPEG or PNG file, whatever its name, and resizes it to `shape`: red, green and blue where that
 * has three channels, else grey in each. A file that is cut short or damaged is an error. */
bool image_load(const char *path, struct shape shape, float *image, struct error *err);

/* For the decoders' own use. */

/* A byte for each channel of each pixel. The caller of a decoder frees `bytes` whatever the result. */
struct pixels {
    uint8_t *bytes;
    struct shape shape;
};

bool image_check_size(size_t height, size_t width, struct error *err);
uint8_t image_grey(const uint8_t rgb[3]);

/* Each gives three channels where `wanted` has three, else one. */
bool decode_jpeg(const struct buf *file, struct shape wanted, struct pixels *out, struct error *err);
bool decode_png(const struct buf *file, struct shape wanted, struct pixels *out, struct error *err);
