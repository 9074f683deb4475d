/* The bodies of the kernels that sum over many values, and of those that use the sums. */
#pragma once

#include "trainer/cuda/kernels/values.h"

BODY(fold)
{
    uint32_t channel = i % args.channels;
    uint32_t first = i / args.channels * FOLD;
    uint32_t end = lesser(first + FOLD, args.rows);
    float a_centre = args.a_centre ? args.a_centre[channel] : 0;
    float b_centre = args.b_centre ? args.b_centre[channel] : 0;
    float sum = 0;
    for (uint32_t row = first; row < end; row++) {
        uint32_t from = row * args.channels + channel;
        float a = load(args.a, precision, from) - a_centre;
        sum += args.b ? a * (load(args.b, precision, from) - b_centre) : a;
    }
    args.sums[i] = sum * args.factor;
}

DEVICE float inverse_deviation(struct norm_values norm, uint32_t channel)
{
    return 1 / sqrtf(norm.variance[channel] + norm.epsilon);
}

BODY(normalize)
{
    uint32_t channel = i % args.norm.channels;
    float normal =
        (load(args.x, precision, i) - args.norm.mean[channel]) * inverse_deviation(args.norm, channel);
    store(args.y, precision, i, normal * args.norm.scale[channel] + args.bias[channel]);
}

BODY(normalize_backward)
{
    uint32_t channel = i % args.norm.channels;
    float inverse = inverse_deviation(args.norm, channel);
    float normal = (load(args.x, precision, i) - args.norm.mean[channel]) * inverse;
    float scale_gradient = args.centred_sum[channel] * inverse;
    float shared = (args.dy_sum[channel] + normal * scale_gradient) * args.per_row;
    store(args.dx, precision, i, args.norm.scale[channel] * inverse * (load(args.dy, precision, i) - shared));
    if (i == channel)
        args.scale_gradient[channel] = scale_gradient;
}

BODY(track_statistics)
{
    (void)precision;
    args.running_mean[i] += args.momentum * (args.mean[i] - args.running_mean[i]);
    args.running_variance[i] += args.momentum * (args.variance[i] * args.unbias - args.running_variance[i]);
}

/* A lane takes every LOSS_LANES-th class. One that has none keeps a sum of 0. */
BODY(summarize_scores)
{
    struct scores scores = args.scores;
    uint32_t start = i / LOSS_LANES * scores.classes;
    struct score_summary lane = { -INFINITY, 0, i % LOSS_LANES };
    for (uint32_t c = i % LOSS_LANES; c < scores.classes; c += LOSS_LANES) {
        float score = load(scores.values, precision, start + c);
        if (score > lane.highest) {
            lane.highest = score;
            lane.best = c;
        }
    }
    for (uint32_t c = i % LOSS_LANES; c < scores.classes; c += LOSS_LANES)
        if (c != (uint32_t)scores.labels[i / LOSS_LANES])
            lane.others += expf(load(scores.values, precision, start + c) - lane.highest);
    scores.lanes[i] = lane;
}

DEVICE struct score_summary merge_lanes(struct scores scores, uint32_t sample)
{
    const struct score_summary *lanes = scores.lanes + (size_t)sample * LOSS_LANES;
    struct score_summary all = lanes[0];
    for (int k = 1; k < LOSS_LANES; k++)
        if (lanes[k].highest > all.highest || (lanes[k].highest == all.highest && lanes[k].best < all.best))
            all = lanes[k];
    all.others = 0;
    for (int k = 0; k < LOSS_LANES; k++)
        all.others += lanes[k].others * expf(lanes[k].highest - all.highest);
    return all;
}

DEVICE float label_score(struct scores scores, enum precision precision, uint32_t sample)
{
    return load(scores.values, precision, sample * scores.classes + (uint32_t)scores.labels[sample]);
}

BODY(loss)
{
    struct score_summary all = merge_lanes(args.scores, i);
    float behind = all.highest - label_score(args.scores, precision, i);
    args.results[i].loss = logf(all.others + expf(-behind)) + behind;
    args.results[i].correct = all.best == (uint32_t)args.scores.labels[i];
}

/* The gradient of the label's score is its probability - 1. It is computed as minus the other classes'
 * probability, which keeps its digits when the label's is close to 1. */
BODY(loss_backward)
{
    uint32_t sample = i / args.scores.classes;
    struct score_summary all = merge_lanes(args.scores, sample);
    float total = all.others + expf(label_score(args.scores, precision, sample) - all.highest);
    bool is_label = i % args.scores.classes == (uint32_t)args.scores.labels[sample];
    float share = is_label ? -all.others : expf(load(args.scores.values, precision, i) - all.highest);
    store(args.dx, precision, i, share / total * args.per_sample * args.values->loss_scale);
}
