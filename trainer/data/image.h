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

enum { IMAGE_PIXEL_LIMIT = 1 << 28 };

static inline bool image_check_size(size_t height, size_t width, struct error *err)
{
    return height * width <= IMAGE_PIXEL_LIMIT ||
           fail(err, "%zux%zu is past the limit of %d pixels", width, height, IMAGE_PIXEL_LIMIT);
}

/* The weights are JPEG's own (ITU-R BT.601), so a picture is the same grey in either format. */
static inline uint8_t image_grey(const uint8_t rgb[3])
{
    return (uint8_t)((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
}

/* Each gives three channels where `wanted` has three, else one. */
bool decode_jpeg(const struct buf *file, struct shape wanted, struct pixels *out, struct error *err);
bool decode_png(const struct buf *file, struct shape wanted, struct pixels *out, struct error *err);
