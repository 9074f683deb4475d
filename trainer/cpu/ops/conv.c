/* Convolution as matrix products whose left side is a band of the input, addressed in place. The backward
 * pass finds both gradients from one reading of each band. */
#include <string.h>

#include "trainer/cpu/ops/band.h"
#include "trainer/cpu/ops/ops.h"
#include "trainer/cpu/ops/split.h"

/* A band should be small enough to stay in the second-level cache. But all the weights are read once for each
 * band, so it must not be too small either. */
enum { BAND_FLOATS = 32768, FEWEST_PIXELS = 96, MOST_PIXELS = 240 };

/* What it costs to copy an input value into a band, and to rearrange a weight into panels, in
 * multiply-adds. */
enum { STAGING_COST = 6, PACKING_COST = 20 };

/* One pass of a convolution. Its tasks divide the output channels in the forward pass, and the input channels
 * in the backward pass. */
struct conv {
    const struct plan *plan;
    const struct op *op;
    bool backward, pointwise;
    struct grid grid;
    size_t total_lines, band_lines;
    size_t taps, in_channels, out_channels; /* of a group */
    struct split split;
};

/* A 1x1 convolution at stride 1 ignores where a pixel lies. Its batch is treated as one column of pixels, so
 * that a band can have any number of them. */
static struct grid grid_for(const struct conv *conv, size_t samples)
{
    struct shape in = first_input(conv->op)->shape;
    struct shape out = conv->op->output.shape;
    size_t pixels = samples * in.height * in.width;
    return conv->pointwise ? grid_make(conv->op->layer->window, pixels, 1, pixels, 1)
                           : grid_make(conv->op->layer->window, in.height, in.width, out.height, out.width);
}

static size_t choose_band_lines(const struct conv *conv)
{
    size_t in = conv->backward ? conv->split.width : conv->in_channels;
    size_t out = conv->backward ? conv->out_channels : conv->split.width;
    size_t pixels = max_size(FEWEST_PIXELS, min_size(BAND_FLOATS * conv->taps / (in + out), MOST_PIXELS));
    size_t lines = split_band_lines(&conv->split, conv->total_lines, divide_up(pixels, conv->grid.columns));
    return round_up(lines, conv->pointwise ? TILE_ROWS : 1);
}

/* A short batch is divided into tasks as a whole one is, because the scratch memory was sized for that. */
static struct conv conv_describe(const struct plan *plan, const struct op *op, size_t samples, bool backward)
{
    const struct layer *layer = op->layer;
    struct conv conv = {
        plan,
        op,
        backward,
        layer->window.size == 1 && layer->window.stride == 1,
        .taps = layer->window.size * layer->window.size,
        .in_channels = first_input(op)->shape.channels / layer->groups,
        .out_channels = layer->shape.channels / layer->groups,
    };
    conv.grid = grid_for(&conv, samples);
    size_t sample_lines = layer->shape.height * layer->shape.width / conv.grid.columns;
    conv.total_lines = plan->batch_size * sample_lines;

    size_t other_side = backward ? conv.out_channels : conv.in_channels;
    double line_values = (double)(conv.grid.columns * other_side);
    struct workload load = {
        layer->groups,
        backward ? conv.in_channels : conv.out_channels,
        conv.total_lines,
        .line_cost = STAGING_COST * line_values,
        .line_channel_cost = line_values * (double)conv.taps,
        .channel_cost = (double)(PACKING_COST * other_side * conv.taps),
    };
    conv.split = split_choose(plan, &load);
    conv.band_lines = choose_band_lines(&conv);
    conv.total_lines = samples * sample_lines;
    return conv;
}

/* A task's scratch memory. `depth` is the length of one window: the band's channels for the first tap, then
 * for the second, and so on. */
struct workspace {
    size_t in_channels, out_channels, depth;
    struct band in;
    struct tile out;
    float *weights;
    size_t *window_offsets, *depth_offsets, *out_rows;
    float *in_gradients, *weight_gradients; /* backward only, like the next two */
    size_t *panel_rows, *channel_offsets;
};

static size_t *take_depth_offsets(const struct conv *conv, const struct workspace *space, struct arena *arena)
{
    size_t *offsets = arena_take(arena, space->depth, sizeof *offsets);
    size_t size = conv->grid.window.size;
    for (size_t tap = 0; offsets && tap < conv->taps; tap++) {
        size_t start = (tap / size * conv->grid.padded_width + tap % size) * space->in.tile.stride;
        for (size_t c = 0; c < space->in_channels; c++)
            offsets[tap * space->in_channels + c] = start + c;
    }
    return offsets;
}

static struct workspace lay_out(const struct conv *conv, struct task task, struct arena *arena)
{
    const struct kernels *kernels = conv->plan->kernels;
    struct workspace space = {
        .in_channels = conv->backward ? task.channels : conv->in_channels,
        .out_channels = conv->backward ? conv->out_channels : task.channels,
    };
    space.depth = conv->taps * space.in_channels;
    bool reads_images = first_input(conv->op) == &conv->plan->ops[0].output;
    size_t in_stride = reads_images ? space.in_channels : spread_stride(space.in_channels, kernels->lanes);
    size_t band_floats =
        grid_band_height(&conv->grid, conv->band_lines) * conv->grid.padded_width * in_stride;
    size_t first_channel = task.group * conv->in_channels + (conv->backward ? task.first_channel : 0);
    space.in = (struct band){
        &conv->grid, 0, 0, first_channel, space.in_channels, { arena_floats(arena, band_floats), in_stride }
    };

    /* The backward pass also needs the output's gradient for lines above the band, whose windows reach into
     * it. */
    size_t pixels =
        (conv->band_lines + (conv->backward ? conv->grid.window.size - 1 : 0)) * conv->grid.columns;
    space.out.stride = spread_stride(space.out_channels, kernels->lanes);
    space.out.values = arena_floats(arena, pixels * space.out.stride);
    space.out_rows = arena_steps(arena, pixels, space.out.stride);
    space.window_offsets = arena_take(arena, pixels, sizeof(size_t));
    space.depth_offsets = take_depth_offsets(conv, &space, arena);

    size_t by_output = space.depth * round_up(space.out_channels, kernels->panel);
    size_t by_input = conv->taps * space.out_channels * round_up(space.in_channels, kernels->panel);
    space.weights = arena_floats(arena, conv->backward ? by_input : by_output);
    if (conv->backward) {
        space.in_gradients = arena_floats(arena, band_floats);
        space.weight_gradients = arena_floats(arena, by_output);
        space.panel_rows = arena_steps(arena, space.depth, kernels->panel);
        space.channel_offsets = arena_steps(arena, space.out_channels, 1);
    }
    return space;
}

static void stage_input(struct worker *worker, struct workspace *space, size_t first_line, size_t end_line)
{
    const struct grid *grid = space->in.grid;
    space->in.first_row = grid_top(grid, first_line);
    space->in.end_row = grid_top(grid, end_line - 1) + grid->window.size;
    band_read(worker, &space->in, first_input(worker->op));
    band_offsets(&space->in, first_line, end_line, 0, space->window_offsets);
}

static void forward_task(struct worker *worker, const struct conv *conv, struct task task)
{
    struct arena arena = worker->scratch;
    struct workspace space = lay_out(conv, task, &arena);
    size_t panel = worker->kernels->panel;
    size_t first_channel = task.group * conv->out_channels + task.first_channel;
    const float *weights = weights_of(conv->plan, conv->op) + first_channel * space.depth;
    for (size_t c = 0; c < task.channels; c += panel)
        worker->kernels->transpose(weights + c * space.depth, space.depth, space.weights + c * space.depth,
                                   panel, min_size(panel, task.channels - c), space.depth);

    for (size_t line = task.first_line; line < task.end_line; line += conv->band_lines) {
        size_t end = min_size(line + conv->band_lines, task.end_line);
        struct region region = { line * conv->grid.columns, (end - line) * conv->grid.columns, first_channel,
                                 task.channels };
        stage_input(worker, &space, line, end);
        multiply(worker, (struct product){
                             .rows = region.pixels,
                             .columns = task.channels,
                             .depth = space.depth,
                             .a = space.in.tile.values,
                             .a_rows = space.window_offsets,
                             .a_depths = space.depth_offsets,
                             .b = space.weights,
                             .b_stride = panel,
                             .b_panel_step = space.depth * panel,
                             .c = space.out.values,
                             .c_rows = space.out_rows,
                             .c_panel_step = panel,
                         });
        write_values(worker, region, space.out);
    }
}

/* Where a task's weights, or their gradients, start among the layer's. */
static size_t backward_weight_offset(const struct conv *conv, struct task task)
{
    return task.group * conv->out_channels * conv->taps * conv->in_channels + task.first_channel;
}

/* Copies the weights into one [output][input] matrix for each tap, in panels, as find_input_gradients
 * multiplies by them. */
static void pack_by_input(const struct conv *conv, const struct workspace *space, struct task task)
{
    size_t panel = conv->plan->kernels->panel;
    size_t padded = round_up(task.channels, panel);
    const float *from = weights_of(conv->plan, conv->op) + backward_weight_offset(conv, task);
    for (size_t out = 0; out < conv->out_channels; out++)
        for (size_t tap = 0; tap < conv->taps; tap++, from += conv->in_channels)
            for (size_t c = 0; c < task.channels; c += panel)
                memcpy(space->weights + (tap * padded + c) * conv->out_channels + out * panel, from + c,
                       min_size(panel, task.channels - c) * sizeof(float));
}

static void unpack_weight_gradients(const struct conv *conv, const struct workspace *space, struct task task)
{
    const struct kernels *kernels = conv->plan->kernels;
    size_t filter = conv->taps * conv->in_channels;
    float *to = partial_gradient(conv->plan, conv->op->layer, task.part) + backward_weight_offset(conv, task);
    for (size_t out = 0; out < conv->out_channels; out += kernels->panel)
        for (size_t tap = 0; tap < conv->taps; tap++)
            kernels->transpose(space->weight_gradients + out * space->depth +
                                   tap * task.channels * kernels->panel,
                               kernels->panel, to + out * filter + tap * conv->in_channels, filter,
                               task.channels, min_size(kernels->panel, conv->out_channels - out));
}

/* The first line whose windows have their row `window_row` at or below the top of `line`. */
static size_t first_line_reaching(const struct grid *grid, size_t line, size_t window_row)
{
    return line - min_size(line % grid->lines, window_row / grid->window.stride);
}

/* Finds the input's gradient for the rows from the top of first_line to the top of end_line. It gathers from
 * every window that covers them, also from lines above, so no two tasks write the same gradient. `space->out`
 * holds the output's gradient from staged_line on. */
static void find_input_gradients(struct worker *worker, const struct conv *conv,
                                 const struct workspace *space, size_t staged_line, size_t first_line,
                                 size_t end_line)
{
    const struct grid *grid = &conv->grid;
    size_t panel = worker->kernels->panel;
    struct band band = space->in;
    band.end_row = grid_top(grid, end_line);
    band.tile.values = space->in_gradients;
    if (!conv->pointwise)
        memset(band.tile.values, 0,
               (band.end_row - band.first_row) * grid->padded_width * band.tile.stride * sizeof(float));

    const float *weights = space->weights;
    for (size_t y = 0; y < grid->window.size; y++) {
        size_t first = first_line_reaching(grid, first_line, y);
        size_t end = first_line_reaching(grid, end_line, y);
        band_offsets(&band, first, end, y, space->window_offsets);
        for (size_t x = 0; x < grid->window.size; x++) {
            multiply(worker, (struct product){
                                 .rows = (end - first) * grid->columns,
                                 .columns = band.channels,
                                 .depth = conv->out_channels,
                                 .a = space->out.values,
                                 .a_rows = space->out_rows + (first - staged_line) * grid->columns,
                                 .a_depths = space->channel_offsets,
                                 .b = weights,
                                 .b_stride = panel,
                                 .b_panel_step = conv->out_channels * panel,
                                 .c = band.tile.values + x * band.tile.stride,
                                 .c_rows = space->window_offsets,
                                 .c_panel_step = panel,
                                 .accumulate = !conv->pointwise,
                             });
            weights += conv->out_channels * round_up(band.channels, panel);
        }
    }
    band_write(worker, &band, &conv->op->inputs[0]);
}

static void backward_task(struct worker *worker, const struct conv *conv, struct task task)
{
    struct arena arena = worker->scratch;
    struct workspace space = lay_out(conv, task, &arena);
    size_t panel = worker->kernels->panel;
    size_t columns = conv->grid.columns;
    bool to_input = first_input(conv->op)->needs_gradient;
    if (to_input)
        pack_by_input(conv, &space, task);

    for (size_t line = task.first_line; line < task.end_line; line += conv->band_lines) {
        size_t end = min_size(line + conv->band_lines, task.end_line);
        size_t staged = to_input ? first_line_reaching(&conv->grid, line, conv->grid.window.size - 1) : line;
        struct region region = { staged * columns, (end - staged) * columns, task.group * conv->out_channels,
                                 conv->out_channels };
        read_gradients(worker, region, space.out);
        stage_input(worker, &space, line, end);
        multiply(worker, (struct product){
                             .rows = space.depth,
                             .columns = conv->out_channels,
                             .depth = (end - line) * columns,
                             .a = space.in.tile.values,
                             .a_rows = space.depth_offsets,
                             .a_depths = space.window_offsets,
                             .b = space.out.values + (line - staged) * columns * space.out.stride,
                             .b_stride = space.out.stride,
                             .b_panel_step = panel,
                             .c = space.weight_gradients,
                             .c_rows = space.panel_rows,
                             .c_panel_step = space.depth * panel,
                             .accumulate = line > task.first_line,
                         });
        if (to_input)
            find_input_gradients(worker, conv, &space, staged, line, end);
    }
    unpack_weight_gradients(conv, &space, task);
}

static void run_conv_tasks(struct worker *worker)
{
    const struct conv *conv = worker->context;
    for (size_t i = worker->first; i < worker->end; i++)
        (conv->backward ? backward_task : forward_task)(worker, conv,
                                                        split_task(&conv->split, i, conv->total_lines));
}

static void run_conv(const struct step *step, const struct op *op, bool backward)
{
    struct conv conv = conv_describe(step->plan, op, step->batch->count, backward);
    run_tasks(step, op, split_task_count(&conv.split), run_conv_tasks, &conv);
    if (backward)
        sum_partial_gradients(step, op, conv.split.parts);
}

static struct needs conv_needs(const struct plan *plan, const struct op *op)
{
    struct needs needs = { 0 };
    for (int backward = 0; backward < 2; backward++) {
        struct conv conv = conv_describe(plan, op, plan->batch_size, backward);
        struct arena arena = { 0 };
        lay_out(&conv, split_task(&conv.split, 0, conv.total_lines), &arena);
        needs.scratch = max_size(needs.scratch, arena.used);
        needs.shared = partial_gradient_bytes(op->layer, conv.split.parts);
    }
    return needs;
}

const struct op_kind conv_op = { conv_needs, run_conv };
