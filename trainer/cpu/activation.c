#include "trainer/cpu/activation.h"

#include <math.h>
#include <string.h>

static void *element(const struct activation *activation, void *tensor, struct region region)
{
    size_t index = region.first_pixel * activation->stride + region.first_channel;
    return tensor && !activation->recomputed_by
               ? (char *)tensor + index * precision_size(activation->precision)
               : NULL;
}

static struct transfer transfer_of(const struct activation *activation, struct region region,
                                   struct tile tile)
{
    const struct tail *tail = &activation->tail;
    size_t c = region.first_channel;
    /* A region that ends at the last channel takes the padding after it along, so that the kernel moves whole
     * vectors. No other worker writes that padding. */
    bool to_the_end = c + region.channels == activation->shape.channels && c % MAX_LANES == 0;
    return (struct transfer){
        .pixels = region.pixels,
        .channels = to_the_end ? activation->stride - c : region.channels,
        .tile = tile.values,
        .tile_stride = tile.stride,
        .raw = element(activation, activation->raw, region),
        .gradient = element(activation, activation->gradient, region),
        .stride = activation->stride,
        .precision = activation->precision,
        .tail = { tail->scale + c, tail->shift + c, tail->mean + c, tail->by_gradient + c, tail->by_raw + c,
                  tail->constant + c, tail->floor, tail->ceiling },
    };
}

/* Notes the region after this one for prefetching. A region with only some of the channels is left out,
 * because most of what follows it in memory is for other workers. */
static void expect_more(struct worker *worker, const struct activation *activation, void *tensor,
                        struct region region)
{
    if (region.channels == activation->shape.channels)
        lookahead_note(&worker->ahead, tensor, element(activation, tensor, region),
                       region.pixels * activation->stride * precision_size(activation->precision));
}

static double *sums_of(const struct activation *activation, size_t worker)
{
    return activation->sums + 2 * worker * sums_stride(activation);
}

static void collect_sums(struct transfer *transfer, const struct worker *worker,
                         const struct activation *activation, struct region region)
{
    transfer->sums = sums_of(activation, worker->index) + region.first_channel;
    transfer->products = transfer->sums + sums_stride(activation);
}

/* The batch's images are copied without a kernel, because a kernel reads whole vectors and could pass the end
 * of the caller's buffer. */
static void read_images(const struct worker *worker, size_t channels, struct region region, struct tile tile)
{
    const float *from = worker->step->batch->images + region.first_pixel * channels + region.first_channel;
    if (region.channels == channels && tile.stride == channels) {
        memcpy(tile.values, from, region.pixels * channels * sizeof(float));
        return;
    }
    for (size_t p = 0; p < region.pixels; p++)
        memcpy(tile.values + p * tile.stride, from + p * channels, region.channels * sizeof(float));
}

void read_values(struct worker *worker, const struct activation *from, struct region region, struct tile tile)
{
    if (!from->raw) {
        read_images(worker, from->shape.channels, region, tile);
        return;
    }
    struct transfer transfer = transfer_of(from, region, tile);
    worker->kernels->read_values(&transfer);
    expect_more(worker, from, from->raw, region);
}

void write_values(struct worker *worker, struct region region, struct tile tile)
{
    const struct activation *output = &worker->op->output;
    struct transfer transfer = transfer_of(output, region, tile);
    if (output->norm && worker->step->training)
        collect_sums(&transfer, worker, output, region);
    worker->kernels->write_values(&transfer);
    expect_more(worker, output, output->raw, region);
}

void read_gradients(struct worker *worker, struct region region, struct tile tile)
{
    const struct activation *output = &worker->op->output;
    struct transfer transfer = transfer_of(output, region, tile);
    transfer.apply_tail = output->norm;
    worker->kernels->read_gradients(&transfer);
    expect_more(worker, output, output->gradient, region);
    if (transfer.apply_tail)
        expect_more(worker, output, output->raw, region);
}

struct transfer gradient_transfer(const struct worker *worker, const struct input *to, struct region region)
{
    const struct activation *activation = to->activation;
    struct transfer transfer = transfer_of(activation, region, (struct tile){ 0 });
    transfer.accumulate = !to->first;
    transfer.apply_tail = to->last && (activation->sums || activation->clamped);
    if (to->last && activation->sums)
        collect_sums(&transfer, worker, activation, region);
    return transfer;
}

void expect_gradients(struct worker *worker, const struct activation *activation, struct region region)
{
    expect_more(worker, activation, activation->raw, region);
    expect_more(worker, activation, activation->gradient, region);
}

void write_gradients(struct worker *worker, const struct input *to, struct region region, struct tile tile)
{
    if (!to->activation->needs_gradient)
        return;
    struct transfer transfer = gradient_transfer(worker, to, region);
    transfer.tile = tile.values;
    transfer.tile_stride = tile.stride;
    worker->kernels->write_gradients(&transfer);
    expect_more(worker, to->activation, to->activation->gradient, region);
}

void apply_tail(struct worker *worker, const struct activation *activation, struct region region,
                struct tile tile)
{
    struct transfer transfer = transfer_of(activation, region, tile);
    transfer.raw = tile.values;
    transfer.stride = tile.stride;
    worker->kernels->read_values(&transfer);
}

struct channel_sums {
    double sum, products;
};

/* Adds up the workers' sums for a channel, and clears them for their next use. */
static struct channel_sums take_sums(const struct plan *plan, const struct activation *activation,
                                     size_t channel)
{
    struct channel_sums total = { 0 };
    size_t stride = sums_stride(activation);
    for (size_t worker = 0; worker < plan->workers; worker++) {
        double *sums = sums_of(activation, worker) + channel;
        total.sum += sums[0];
        total.products += sums[stride];
        sums[0] = sums[stride] = 0;
    }
    return total;
}

/* Sets the tail's scale and shift for one channel of a batch norm.
 *
 * A bias before the batch norm is never added: it would move the values and their mean alike. Only the
 * running mean includes it. tail.by_raw is unused until the backward pass, so it carries 1 / deviation to
 * differentiate_channel. */
static void normalize_channel(const struct step *step, const struct activation *output, size_t c)
{
    const struct layer *norm = output->norm;
    const float *parameters = step->plan->vectors[VECTOR_PARAMETERS];
    float *running_mean = step->plan->vectors[VECTOR_STATISTICS] + norm->running_mean.offset + c;
    float *running_variance = step->plan->vectors[VECTOR_STATISTICS] + norm->running_variance.offset + c;
    double bias = output->bias.count ? parameters[output->bias.offset + c] : 0;
    double mean = *running_mean - bias;
    double variance = *running_variance;
    if (step->training) {
        double count = (double)pixel_count(step, output);
        struct channel_sums total = take_sums(step->plan, output, c);
        mean = total.sum / count;
        variance = total.products / count - mean * mean;
        variance = variance < 0 ? 0 : variance;
        double unbiased = count > 1 ? variance * count / (count - 1) : variance;
        *running_mean += (float)(norm->norm.momentum * (mean + bias - *running_mean));
        *running_variance += (float)(norm->norm.momentum * (unbiased - *running_variance));
    }
    double inverse = 1 / sqrt(variance + norm->norm.epsilon);
    output->tail.mean[c] = (float)mean;
    output->tail.by_raw[c] = (float)inverse;
    output->tail.scale[c] = (float)(parameters[norm->weights.offset + c] * inverse);
    output->tail.shift[c] = (float)(parameters[norm->bias.offset + c] - mean * output->tail.scale[c]);
}

/* Finds one channel's gradients of the bias and of the batch norm's parameters, and the factors with which
 * read_gradients goes back through the batch norm. */
static void differentiate_channel(const struct step *step, const struct activation *output, size_t c)
{
    float *gradients = step->plan->vectors[VECTOR_GRADIENTS];
    struct channel_sums total = take_sums(step->plan, output, c);
    if (output->bias.count)
        gradients[output->bias.offset + c] = output->norm ? 0 : (float)total.sum;
    if (!output->norm)
        return;
    const struct tail *tail = &output->tail;
    double inverse = tail->by_raw[c];
    double share = tail->scale[c] / (double)pixel_count(step, output);
    gradients[output->norm->weights.offset + c] = (float)(total.products * inverse);
    gradients[output->norm->bias.offset + c] = (float)total.sum;
    tail->by_gradient[c] = tail->scale[c];
    tail->by_raw[c] = (float)(-share * total.products * inverse * inverse);
    tail->constant[c] = (float)(-share * total.sum - (double)tail->by_raw[c] * tail->mean[c]);
}

enum { CHANNELS_PER_TASK = 32 };

static void settle_channels(struct worker *worker)
{
    const struct activation *output = &worker->op->output;
    bool backward = *(const bool *)worker->context;
    size_t end = min_size(worker->end * CHANNELS_PER_TASK, output->shape.channels);
    for (size_t c = worker->first * CHANNELS_PER_TASK; c < end; c++)
        (backward ? differentiate_channel : normalize_channel)(worker->step, output, c);
}

static void settle(const struct step *step, const struct op *op, bool backward)
{
    run_tasks(step, op, divide_up(op->output.shape.channels, CHANNELS_PER_TASK), settle_channels, &backward);
}

void tail_forward(const struct step *step, const struct op *op)
{
    struct span bias = op->output.bias;
    if (op->output.norm)
        settle(step, op, false);
    else
        memcpy(op->output.tail.shift, step->plan->vectors[VECTOR_PARAMETERS] + bias.offset,
               bias.count * sizeof(float));
}

void tail_backward(const struct step *step, const struct op *op)
{
    if (op->output.sums)
        settle(step, op, true);
}
