/* Which buffer holds each activation and gradient, and where the backward pass pauses for an all-reduce.
 *
 * No layer adds to a gradient: each writes its part to a buffer of its own, and where branches meet the parts
 * are summed afterwards. So cuDNN always gets beta = 0, which its fast kernels need. */
#pragma once

#include "base/error.h"
#include "trainer/graph/graph.h"

/* Buffers are numbered from 1. */
enum { NO_BUFFER = 0 };

/* How a layer's gradient reaches one of its inputs. */
struct planned_edge {
    size_t part;         /* what the layer contributes; NO_BUFFER if nothing needs it */
    size_t earlier, sum; /* if other readers came first: sum = earlier + part */
};

struct planned_layer {
    size_t output;
    size_t gradient; /* of the output */
    bool has_backward;
    struct planned_edge *edges; /* one for each input */
};

/* The backward pass from layer `top` down to layer `bottom`, which completes `gradients`. */
struct segment {
    size_t top, bottom;
    struct span gradients;
};

struct plan {
    struct planned_layer *layers;
    size_t layer_count;
    size_t *buffer_values; /* the size of each buffer */
    size_t buffer_count;
    struct segment *segments;
    size_t segment_count;
};

/* Every segment but the last completes at least `segment_floats` gradients. Call plan_free whatever the
 * result. */
bool plan_make(struct plan *plan, const struct graph *graph, size_t batch_size, size_t segment_floats,
               struct error *err);
void plan_free(struct plan *plan);
