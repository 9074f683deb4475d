/* The bodies of the kernels that slide a window. A backward thread gathers from the windows that cover its
 * value, so no two threads write to one place and a run repeats exactly. */
#pragma once

#include "trainer/cuda/kernels/values.h"

struct place {
    uint32_t sample, row, column, channel;
};

struct interval {
    uint32_t first, end;
};

DEVICE struct place locate(uint32_t i, uint32_t height, uint32_t width, uint32_t channels)
{
    uint32_t pixel = i / channels;
    struct place place = { pixel / width / height, pixel / width % height, pixel % width, i % channels };
    return place;
}

DEVICE uint32_t input_pixel(struct geometry at, uint32_t sample, uint32_t row, uint32_t column)
{
    return (sample * at.height + row) * at.width + column;
}

DEVICE uint32_t output_pixel(struct geometry at, uint32_t sample, uint32_t row, uint32_t column)
{
    return (sample * at.out_height + row) * at.out_width + column;
}

/* Along one axis: the inputs under an output's window. */
DEVICE struct interval inputs_under(struct geometry at, uint32_t output, uint32_t length)
{
    uint32_t start = output * at.stride;
    struct interval inputs = { excess(start, at.pad), lesser(start + at.size - at.pad, length) };
    return inputs;
}

/* Along one axis: the outputs whose windows cover an input. */
DEVICE struct interval outputs_over(struct geometry at, uint32_t input, uint32_t length)
{
    uint32_t padded = input + at.pad;
    struct interval outputs = { padded < at.size ? 0 : (padded - at.size) / at.stride + 1,
                                lesser(padded / at.stride + 1, length) };
    return outputs;
}

/* The divisor of an average pool. It counts the padding, but not what a window reaches beyond that. */
DEVICE float window_area(struct geometry at, uint32_t row, uint32_t column)
{
    return (float)(lesser(at.size, at.height + 2 * at.pad - row * at.stride) *
                   lesser(at.size, at.width + 2 * at.pad - column * at.stride));
}

BODY(unfold)
{
    struct geometry at = args.at;
    uint32_t taps = at.size * at.size;
    struct place to = locate(i, at.out_height, at.out_width, taps * at.channels);
    uint32_t group = to.channel / args.group_channels / taps;
    uint32_t tap = to.channel / args.group_channels % taps;
    uint32_t channel = group * args.group_channels + to.channel % args.group_channels;
    /* Above or left of the image these wrap round, and so are out of range too. */
    uint32_t row = to.row * at.stride + tap / at.size - at.pad;
    uint32_t column = to.column * at.stride + tap % at.size - at.pad;
    float value = 0;
    if (row < at.height && column < at.width)
        value = load(args.x, precision, input_pixel(at, to.sample, row, column) * at.channels + channel);
    store(args.columns, precision, i, value);
}

BODY(unfold_backward)
{
    struct geometry at = args.at;
    uint32_t taps = at.size * at.size;
    struct place to = locate(i, at.height, at.width, at.channels);
    uint32_t within = to.channel % args.group_channels;
    uint32_t first_tap = (to.channel - within) * taps + within;
    struct interval rows = outputs_over(at, to.row, at.out_height);
    struct interval columns = outputs_over(at, to.column, at.out_width);
    float sum = 0;
    for (uint32_t row = rows.first; row < rows.end; row++)
        for (uint32_t column = columns.first; column < columns.end; column++) {
            uint32_t tap =
                (to.row + at.pad - row * at.stride) * at.size + to.column + at.pad - column * at.stride;
            uint32_t start = output_pixel(at, to.sample, row, column) * taps * at.channels;
            sum += load(args.columns, precision, start + first_tap + tap * args.group_channels);
        }
    store(args.dx, precision, i, sum);
}

BODY(pool)
{
    struct geometry at = args.at;
    struct place to = locate(i, at.out_height, at.out_width, at.channels);
    struct interval rows = inputs_under(at, to.row, at.height);
    struct interval columns = inputs_under(at, to.column, at.width);
    uint32_t winner = input_pixel(at, to.sample, rows.first, columns.first) * at.channels + to.channel;
    float highest = -INFINITY;
    float sum = 0;
    for (uint32_t row = rows.first; row < rows.end; row++)
        for (uint32_t column = columns.first; column < columns.end; column++) {
            uint32_t from = input_pixel(at, to.sample, row, column) * at.channels + to.channel;
            float value = load(args.x, precision, from);
            sum += value;
            if (value > highest || isnan(value)) {
                highest = value;
                winner = from;
            }
        }
    if (args.winners)
        args.winners[i] = winner;
    store(args.y, precision, i, args.winners ? highest : sum / window_area(at, to.row, to.column));
}

BODY(pool_backward)
{
    struct geometry at = args.at;
    struct place to = locate(i, at.height, at.width, at.channels);
    struct interval rows = outputs_over(at, to.row, at.out_height);
    struct interval columns = outputs_over(at, to.column, at.out_width);
    float sum = 0;
    for (uint32_t row = rows.first; row < rows.end; row++)
        for (uint32_t column = columns.first; column < columns.end; column++) {
            uint32_t from = output_pixel(at, to.sample, row, column) * at.channels + to.channel;
            if (!args.winners)
                sum += load(args.dy, precision, from) / window_area(at, row, column);
            else if (args.winners[from] == i)
                sum += load(args.dy, precision, from);
        }
    store(args.dx, precision, i, sum);
}

DEVICE struct interval neighbours(struct lrn_window window, uint32_t i)
{
    uint32_t channel = i % window.channels;
    struct interval near = { i - lesser(channel, window.reach),
                             i + lesser(window.channels - channel, window.reach + 1) };
    return near;
}

BODY(lrn)
{
    struct interval near = neighbours(args.window, i);
    float squares = 0;
    for (uint32_t k = near.first; k < near.end; k++) {
        float x = load(args.x, precision, k);
        squares += x * x;
    }
    float base = args.window.k + args.window.alpha * squares;
    args.bases[i] = base;
    store(args.y, precision, i, load(args.x, precision, i) * powf(base, -args.window.beta));
}

BODY(lrn_backward)
{
    struct interval near = neighbours(args.window, i);
    float shared = 0;
    for (uint32_t k = near.first; k < near.end; k++)
        shared += load(args.dy, precision, k) * load(args.y, precision, k) / args.bases[k];
    float own = load(args.dy, precision, i) * powf(args.bases[i], -args.window.beta);
    store(args.dx, precision, i,
          own - 2 * args.window.alpha * args.window.beta * load(args.x, precision, i) * shared);
}
