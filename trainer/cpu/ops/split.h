/* Divides a convolution into tasks. Each group's channels are cut into slices and the lines (band.h) into
 * parts, and a task is one slice of one part. Neither cut is free: every slice reads its part's pixels again,
 * and every part rearranges its slice's weights again. */
#pragma once

#include "trainer/cpu/workers.h"

/* What there is to divide. The costs are only compared with one another, so any unit will do. */
struct workload {
    size_t groups, channels, lines; /* channels in a group */

    double line_cost;         /* of a line, whatever the slice */
    double line_channel_cost; /* of a line, for each channel of the slice */
    double channel_cost;      /* of a channel's weights */
};

struct split {
    size_t groups, channels;
    size_t width; /* the channels in a slice; the last may have fewer */
    size_t slices, parts;
};

struct task {
    size_t group, part;
    size_t first_channel, channels; /* within the group */
    size_t first_line, end_line;
};

/* The division whose busiest worker has the least to do, by the workload's costs. */
struct split split_choose(const struct plan *plan, const struct workload *load);
size_t split_task_count(const struct split *split);

/* A number of lines, at most `wanted`, that cuts each part of `lines` into bands of nearly one size. */
size_t split_band_lines(const struct split *split, size_t lines, size_t wanted);

/* Task number `index`. For a short batch, `lines` is less than the workload's. */
struct task split_task(const struct split *split, size_t index, size_t lines);
