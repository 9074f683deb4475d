/* One JPEG file as a model's input. */
#pragma once

#include "base/error.h"
#include "trainer/graph/graph.h"

/* Decodes a grey, colour or CMYK image and resizes it to `shape`: red, green and blue where that has three
 * channels, else grey in each. A file that is cut short or damaged is an error. */
bool jpeg_load(const char *path, struct shape shape, float *image, struct error *err);
