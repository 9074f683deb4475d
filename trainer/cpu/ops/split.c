#include "trainer/cpu/ops/split.h"

#include <math.h>

size_t split_task_count(const struct split *split)
{
    return split->groups * split->slices * split->parts;
}

static double duration(const struct plan *plan, const struct workload *load, const struct split *split)
{
    double width = (double)split->width;
    double lines = (double)divide_up(load->lines, split->parts);
    double task = lines * (load->line_cost + load->line_channel_cost * width) + load->channel_cost * width;
    return (double)divide_up(split_task_count(split), plan->workers) * task;
}

struct split split_choose(const struct plan *plan, const struct workload *load)
{
    size_t granule = max_size(plan->kernels->panel, MAX_LANES);
    struct split best = { 0 };
    double best_duration = INFINITY;
    for (size_t slices = 1; slices <= plan->workers; slices++) {
        size_t width = min_size(round_up(divide_up(load->channels, slices), granule), load->channels);
        struct split split = { load->groups, load->channels, width, divide_up(load->channels, width) };
        /* Two numbers of parts are tried: just enough to keep the workers busy, and one for each worker,
         * which always shares the tasks evenly. */
        size_t choices[] = { max_size(1, plan->workers / (split.groups * split.slices)), plan->workers };
        for (size_t i = 0; i < 2; i++) {
            split.parts = min_size(choices[i], load->lines);
            if (duration(plan, load, &split) < best_duration) {
                best = split;
                best_duration = duration(plan, load, &split);
            }
        }
    }
    return best;
}

size_t split_band_lines(const struct split *split, size_t lines, size_t wanted)
{
    size_t part_lines = divide_up(lines, split->parts);
    return divide_up(part_lines, divide_up(part_lines, wanted));
}

struct task split_task(const struct split *split, size_t index, size_t lines)
{
    size_t first_channel = index % split->slices * split->width;
    size_t part = index / split->slices / split->groups;
    return (struct task){
        index / split->slices % split->groups,
        part,
        first_channel,
        min_size(split->width, split->channels - first_channel),
        share_start(lines, part, split->parts),
        share_start(lines, part + 1, split->parts),
    };
}
