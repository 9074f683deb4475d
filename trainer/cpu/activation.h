/* How operations reach tensors: through fp32 tiles in their scratch memory. Precision and tails stay in here.
 */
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

/* The value that the next layer sees. */
void read_values(struct worker *worker, const struct activation *from, struct region region,
                 struct tile tile);

/* The raw output of the worker's operation, each value exactly once. */
void write_values(struct worker *worker, struct region region, struct tile tile);

/* The gradient of that raw output. */
void read_gradients(struct worker *worker, struct region region, struct tile tile);

/* The operation's share of the gradient of an input's value, each value exactly once. */
void write_gradients(struct worker *worker, const struct input *to, struct region region, struct tile tile);

/* For a kernel that reads an input's values and writes their gradients itself. Call expect_gradients after
 * it. */
struct transfer gradient_transfer(const struct worker *worker, const struct input *to, struct region region);
void expect_gradients(struct worker *worker, const struct activation *activation, struct region region);

/* Turns raw values in a tile into those that the next layer sees. */
void apply_tail(struct worker *worker, const struct activation *activation, struct region region,
                struct tile tile);

/* After an operation's forward pass: readies its tail, and advances the running statistics. */
void tail_forward(const struct step *step, const struct op *op);

/* Before its backward pass: finds the gradients of the tail's parameters, and the way back through it. */
void tail_backward(const struct step *step, const struct op *op);

static inline size_t precision_size(enum precision precision)
{
    return precision == PRECISION_FP32 ? 4 : 2;
}

static inline size_t sums_stride(const struct activation *activation)
{
    return round_up(activation->stride, CACHE_LINE / sizeof(double));
}

static inline size_t pixel_count(const struct step *step, const struct activation *activation)
{
    return step->batch->count * activation->shape.height * activation->shape.width;
}
