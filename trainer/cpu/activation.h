/* How operations read and write tensors. An operation computes on fp32 tiles in its scratch memory, and these
 * functions move the tiles. They convert the precision and apply the tail (plan.h) on the way, so an
 * operation need not know of either. */
#pragma once

#include "trainer/cpu/workers.h"

/* Consecutive pixels of the batch, and a range of their channels. */
struct region {
    size_t first_pixel, pixels;
    size_t first_channel, channels;
};

struct tile {
    float *values;
    size_t stride;
};

/* Reads an input's values, with its tail applied. */
void read_values(struct worker *worker, const struct activation *from, struct region region,
                 struct tile tile);

/* Stores raw output of the worker's operation. Write each value exactly once: it is added to the batch norm's
 * sums. */
void write_values(struct worker *worker, struct region region, struct tile tile);

/* Reads the gradient of the raw output of the worker's operation. */
void read_gradients(struct worker *worker, struct region region, struct tile tile);

/* Stores this operation's share of an input's gradient. Write each value exactly once: it is added to the
 * shares of the input's other readers. */
void write_gradients(struct worker *worker, const struct input *to, struct region region, struct tile tile);

/* These two replace read_values and write_gradients for a kernel that does both itself. Give the kernel the
 * transfer, and call expect_gradients afterwards so that the next region is prefetched. */
struct transfer gradient_transfer(const struct worker *worker, const struct input *to, struct region region);
void expect_gradients(struct worker *worker, const struct activation *activation, struct region region);

/* Turns raw values in a tile into those that the next layer sees. */
void apply_tail(struct worker *worker, const struct activation *activation, struct region region,
                struct tile tile);

/* Call after an operation's forward pass. Sets the tail's scale and shift, and advances the running
 * statistics. */
void tail_forward(const struct step *step, const struct op *op);

/* Call before an operation's backward pass. Finds the gradients of the tail's parameters, and what
 * read_gradients needs to go back through the tail. */
void tail_backward(const struct step *step, const struct op *op);

static inline size_t precision_size(enum precision precision)
{
    return precision == PRECISION_FP32 ? 4 : 2;
}

/* Whole cache lines, so that no two workers add to the same line. */
static inline size_t sums_stride(const struct activation *activation)
{
    return round_up(activation->stride, CACHE_LINE / sizeof(double));
}

static inline size_t pixel_count(const struct step *step, const struct activation *activation)
{
    return step->batch->count * activation->shape.height * activation->shape.width;
}
