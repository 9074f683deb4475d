/* 3x3 convolution by Winograd's method: 36 multiplications for a 4x4 tile of outputs, instead of 144. Input
 * tiles and filters are transformed ("spread") into 6x6 squares. The same element of all squares makes a
 * plane, and each of the 36 planes is one matrix product. The results are transformed back ("gathered").
 *
 * The backward pass spreads the output's gradient once and uses it twice. Convolving it with the filters,
 * turned by 180 degrees, gives the input's gradient. Multiplying it by the spread input gives the gradient of
 * those turned filters. */
#include "trainer/cpu/ops/band.h"
#include "trainer/cpu/ops/ops.h"
#include "trainer/cpu/ops/split.h"

enum { PLANES = WINOGRAD_SIDE * WINOGRAD_SIDE, TAPS = 9 };

/* Below these, the transforms cost more than they save. */
enum { FEWEST_CHANNELS = 16, FEWEST_BATCH_TILES = 16 };

/* All the weights are read once for each band, so a layer with more weights gets bands of more tiles. A
 * task's channels are taken in chunks, whose spread filters have about CHUNK_WEIGHTS values in each plane. */
enum { FEWEST_TILES = 24, MOST_TILES = 128, WEIGHTS_PER_TILE = 256, CHUNK_WEIGHTS = 16384 };

/* What it costs to transform one value of a tile and of a filter, in multiply-adds. */
enum { TILE_COST = 10, FILTER_COST = 16 };

/* Planes of more floats than this do not stay in the second-level cache, so each plane's product prefetches
 * the next plane. */
enum { CACHED_PLANE = 10240 };

/* One pass of a layer. In the forward pass the large (6x6) tiles cover the input and the small (4x4) ones the
 * output. In the backward pass the large ones cover the output's gradient and the small ones the input. Every
 * task reads all `depth` channels of its group's large tiles, and has a slice of the small tiles'
 * channels. */
struct winograd {
    const struct plan *plan;
    const struct op *op;
    bool backward;
    struct grid large, small;
    size_t depth, total_lines, band_lines, chunk;
    struct split split;
};

static size_t tile_count(size_t length)
{
    return divide_up(length, WINOGRAD_OUTPUTS);
}

double winograd_ratio(const struct layer *layer)
{
    struct shape out = layer->shape;
    return (double)(PLANES * tile_count(out.height) * tile_count(out.width)) /
           (double)(TAPS * out.height * out.width);
}

bool winograd_suits(const struct plan *plan, const struct layer *layer)
{
    size_t in_channels = graph_input_shape(plan->graph, layer).channels / layer->groups;
    if (layer->window.size != 3 || layer->window.stride != 1 || in_channels % plan->kernels->lanes)
        return false;
    size_t tiles = tile_count(layer->shape.height) * tile_count(layer->shape.width);
    bool pays = min_size(in_channels, layer->shape.channels / layer->groups) >= FEWEST_CHANNELS &&
                plan->batch_size * tiles >= FEWEST_BATCH_TILES && winograd_ratio(layer) <= 0.5;
    return plan->engine == ENGINE_WINOGRAD || (pays && plan->engine != ENGINE_DIRECT);
}

static struct winograd describe(const struct plan *plan, const struct op *op, size_t samples, bool backward)
{
    struct shape from = backward ? op->output.shape : first_input(op)->shape;
    struct shape to = backward ? first_input(op)->shape : op->output.shape;
    size_t pad = backward ? 2 - op->layer->window.pad : op->layer->window.pad;
    size_t lines = tile_count(to.height);
    size_t columns = tile_count(to.width);
    size_t groups = op->layer->groups;
    struct winograd w = {
        plan,
        op,
        backward,
        grid_make((struct window){ WINOGRAD_SIDE, WINOGRAD_OUTPUTS, pad }, from.height, from.width, lines,
                  columns),
        grid_make((struct window){ WINOGRAD_OUTPUTS, WINOGRAD_OUTPUTS }, to.height, to.width, lines, columns),
        .depth = from.channels / groups,
        .total_lines = samples * lines,
    };
    struct workload load = {
        groups,
        to.channels / groups,
        plan->batch_size * lines,
        .line_cost = (double)(TILE_COST * columns * w.depth),
        .line_channel_cost = (double)(columns * (w.depth + TILE_COST)),
        .channel_cost = (double)(FILTER_COST * w.depth),
    };
    w.split = split_choose(plan, &load);
    size_t tiles = max_size(FEWEST_TILES, min_size(w.depth * w.split.width / WEIGHTS_PER_TILE, MOST_TILES));
    w.band_lines = split_band_lines(&w.split, load.lines, divide_up(tiles, columns));
    w.chunk = min_size(round_up(divide_up(CHUNK_WEIGHTS, w.depth), plan->kernels->panel), w.split.width);
    return w;
}

/* One matrix for each element of a 6x6 square, plane_step floats apart. */
struct planes {
    float *values;
    size_t stride, plane_step;
};

static struct planes take_planes(struct arena *arena, size_t rows, size_t stride)
{
    size_t plane_step = spread_stride(rows * stride, MAX_LANES);
    return (struct planes){ arena_floats(arena, PLANES * plane_step), stride, plane_step };
}

static struct squares squares_in(struct planes planes, size_t offset)
{
    ptrdiff_t step = (ptrdiff_t)planes.plane_step;
    return (struct squares){ planes.values + offset, WINOGRAD_SIDE * step, step, planes.stride };
}

struct workspace {
    struct band large_band, small_band;
    struct planes large, small; /* [tile][channel]; the small ones are a chunk's */
    struct planes filters;      /* a chunk's, as [depth][channel] in panels */
    struct planes filter_gradients;
    size_t filter_chunks; /* chunks kept: all of a slice's if several bands need them, else one */
    float *transposed;    /* a panel of filters */
    size_t *large_rows, *small_rows, *panel_rows, *units;
};

static struct band take_band(const struct winograd *w, const struct grid *grid, size_t channels,
                             struct arena *arena)
{
    size_t stride = spread_stride(channels, w->plan->kernels->lanes);
    size_t pixels = grid_band_height(grid, w->band_lines) * grid->padded_width;
    return (struct band){ grid, .channels = channels,
                          .tile = { arena_floats(arena, pixels * stride), stride } };
}

static struct workspace lay_out(const struct winograd *w, struct arena *arena)
{
    size_t panel = w->plan->kernels->panel;
    size_t tiles = w->band_lines * w->large.columns;
    struct workspace space = { 0 };
    space.large_band = take_band(w, &w->large, w->depth, arena);
    space.small_band = take_band(w, &w->small, w->chunk, arena);
    space.large = take_planes(arena, tiles, space.large_band.tile.stride);
    space.small = take_planes(arena, tiles, space.small_band.tile.stride);
    space.large_rows = arena_steps(arena, tiles, space.large.stride);
    space.small_rows = arena_steps(arena, tiles, space.small.stride);
    space.panel_rows = arena_steps(arena, w->depth, panel);
    space.units = arena_steps(arena, w->depth, 1);
    space.transposed = arena_floats(arena, TAPS * w->depth * panel);

    bool one_band = w->band_lines * w->split.parts >= w->plan->batch_size * w->large.lines;
    space.filter_chunks = one_band ? 1 : divide_up(w->split.width, w->chunk);
    space.filters = take_planes(&(struct arena){ 0 }, divide_up(w->chunk, panel) * w->depth, panel);
    size_t filter_floats = space.filter_chunks * PLANES * space.filters.plane_step;
    space.filters.values = arena_floats(arena, filter_floats);
    /* With one band, the gradients are gathered before the filters are spread, so they can share memory. */
    space.filter_gradients = space.filters;
    if (w->backward && !one_band)
        space.filter_gradients.values = arena_floats(arena, filter_floats);
    return space;
}

/* One chunk of a task's channels, over one band. */
struct piece {
    struct task task;
    size_t first_line, end_line, tiles;
    size_t first_channel, channels; /* within the group */
    struct planes filters, filter_gradients;
};

static void aim_band(struct band *band, const struct piece *piece)
{
    band->first_row = grid_top(band->grid, piece->first_line);
    band->end_row = grid_top(band->grid, piece->end_line - 1) + band->grid->window.size;
}

static void transform_band(const struct winograd *w, const struct piece *piece, enum transform_kind kind,
                           const struct band *band, struct planes planes)
{
    const struct grid *grid = band->grid;
    size_t row_floats = grid->padded_width * band->tile.stride;
    for (size_t line = piece->first_line; line < piece->end_line; line++) {
        struct squares pixels = { band->tile.values + (grid_top(grid, line) - band->first_row) * row_floats,
                                  (ptrdiff_t)row_floats, (ptrdiff_t)band->tile.stride,
                                  WINOGRAD_OUTPUTS * band->tile.stride };
        struct squares spread =
            squares_in(planes, (line - piece->first_line) * grid->columns * planes.stride);
        bool gathers = kind == GATHER_OUTPUT;
        w->plan->kernels->transform(&(struct transform){
            kind, gathers ? spread : pixels, gathers ? pixels : spread, grid->columns, band->channels });
    }
}

/* For the backward pass: a piece's filters from `channel` on, in place among the layer's
 * [output][tap][input]. The negative steps turn them by 180 degrees. */
static struct squares turned_filters(const struct winograd *w, float *weights, const struct piece *piece,
                                     size_t channel)
{
    size_t inputs = w->split.channels;
    size_t last_tap = (piece->task.group * w->depth * TAPS + TAPS - 1) * inputs;
    return (struct squares){ weights + last_tap + piece->first_channel + channel, -3 * (ptrdiff_t)inputs,
                             -(ptrdiff_t)inputs, TAPS * inputs };
}

/* For the forward pass: a panel of a piece's filters, copied so that the output channels lie side by side. */
static struct squares transposed_filters(const struct winograd *w, const struct workspace *space,
                                         const struct piece *piece, size_t channel)
{
    size_t panel = w->plan->kernels->panel;
    size_t output = piece->task.group * w->split.channels + piece->first_channel + channel;
    size_t filter = TAPS * w->depth;
    w->plan->kernels->transpose(weights_of(w->plan, w->op) + output * filter, filter, space->transposed,
                                panel, min_size(panel, piece->channels - channel), filter);
    ptrdiff_t tap_step = (ptrdiff_t)(w->depth * panel);
    return (struct squares){ space->transposed, 3 * tap_step, tap_step, panel };
}

static void spread_filters(const struct winograd *w, const struct workspace *space, const struct piece *piece)
{
    const struct kernels *kernels = w->plan->kernels;
    float *weights = w->plan->vectors[VECTOR_PARAMETERS] + w->op->layer->weights.offset;
    for (size_t c = 0; c < piece->channels; c += kernels->panel) {
        struct squares from =
            w->backward ? turned_filters(w, weights, piece, c) : transposed_filters(w, space, piece, c);
        kernels->transform(&(struct transform){ SPREAD_FILTER, from, squares_in(piece->filters, c * w->depth),
                                                w->depth, min_size(kernels->panel, piece->channels - c) });
    }
}

static void gather_filter_gradients(const struct winograd *w, const struct piece *piece)
{
    const struct kernels *kernels = w->plan->kernels;
    float *gradients = partial_gradient(w->plan, w->op->layer, piece->task.part);
    for (size_t c = 0; c < piece->channels; c += kernels->panel)
        kernels->transform(&(struct transform){ GATHER_FILTER,
                                                squares_in(piece->filter_gradients, c * w->depth),
                                                turned_filters(w, gradients, piece, c), w->depth,
                                                min_size(kernels->panel, piece->channels - c) });
}

/* Does `product` once for each plane of a, b and c. */
static void multiply_planes(struct worker *worker, struct product product, struct planes a, struct planes b,
                            struct planes c)
{
    const struct planes all[] = { a, b, c };
    for (size_t plane = 0; plane < PLANES; plane++) {
        struct lookahead next = { 0 };
        for (size_t i = 0; i < 3 && plane + 1 < PLANES; i++)
            if (all[i].plane_step > CACHED_PLANE)
                lookahead_note(&next, all[i].values, all[i].values + plane * all[i].plane_step,
                               all[i].plane_step * sizeof(float));
        product.a = a.values + plane * a.plane_step;
        product.b = b.values + plane * b.plane_step;
        product.c = c.values + plane * c.plane_step;
        worker->kernels->multiply(&product, next.left ? &next : &worker->ahead);
    }
}

/* Finds a piece of the output in the forward pass, or of the input's gradient in the backward pass. */
static void convolve_piece(struct worker *worker, const struct workspace *space, const struct piece *piece)
{
    const struct winograd *w = worker->context;
    size_t panel = worker->kernels->panel;
    if (piece->first_line == piece->task.first_line)
        spread_filters(w, space, piece);
    struct product product = {
        .rows = piece->tiles,
        .columns = piece->channels,
        .depth = w->depth,
        .a_rows = space->large_rows,
        .a_depths = space->units,
        .b_stride = panel,
        .b_panel_step = w->depth * panel,
        .c_rows = space->small_rows,
        .c_panel_step = panel,
    };
    multiply_planes(worker, product, space->large, piece->filters, space->small);
    transform_band(w, piece, GATHER_OUTPUT, &space->small_band, space->small);
    band_write(worker, &space->small_band, w->backward ? &w->op->inputs[0] : NULL);
}

/* Adds a piece's share to the filters' gradients. */
static void correlate_piece(struct worker *worker, const struct workspace *space, const struct piece *piece)
{
    const struct winograd *w = worker->context;
    size_t panel = worker->kernels->panel;
    band_read(worker, &space->small_band, first_input(w->op));
    transform_band(w, piece, SPREAD_OUTPUT, &space->small_band, space->small);
    struct product product = {
        .rows = w->depth,
        .columns = piece->channels,
        .depth = piece->tiles,
        .a_rows = space->units,
        .a_depths = space->large_rows,
        .b_stride = space->small.stride,
        .b_panel_step = panel,
        .c_rows = space->panel_rows,
        .c_panel_step = w->depth * panel,
        .accumulate = piece->first_line > piece->task.first_line,
    };
    multiply_planes(worker, product, space->large, space->small, piece->filter_gradients);
    if (piece->end_line == piece->task.end_line)
        gather_filter_gradients(w, piece);
}

static struct planes filter_chunk(struct planes filters, size_t chunk)
{
    filters.values += chunk * PLANES * filters.plane_step;
    return filters;
}

static void run_band(struct worker *worker, struct workspace *space, struct piece piece)
{
    const struct winograd *w = worker->context;
    space->large_band.first_channel = piece.task.group * w->depth;
    aim_band(&space->large_band, &piece);
    aim_band(&space->small_band, &piece);
    band_read(worker, &space->large_band, w->backward ? NULL : first_input(w->op));
    transform_band(w, &piece, SPREAD_INPUT, &space->large_band, space->large);
    for (size_t c = 0; c < piece.task.channels; c += w->chunk) {
        piece.first_channel = piece.task.first_channel + c;
        piece.channels = min_size(w->chunk, piece.task.channels - c);
        piece.filters = filter_chunk(space->filters, c / w->chunk % space->filter_chunks);
        piece.filter_gradients = filter_chunk(space->filter_gradients, c / w->chunk % space->filter_chunks);
        space->small_band.first_channel = piece.task.group * w->split.channels + piece.first_channel;
        space->small_band.channels = piece.channels;
        if (w->backward)
            correlate_piece(worker, space, &piece);
        if (!w->backward || first_input(w->op)->needs_gradient)
            convolve_piece(worker, space, &piece);
    }
}

static void run_winograd_tasks(struct worker *worker)
{
    const struct winograd *w = worker->context;
    struct workspace space = lay_out(w, &worker->scratch);
    for (size_t i = worker->first; i < worker->end; i++) {
        struct task task = split_task(&w->split, i, w->total_lines);
        for (size_t line = task.first_line; line < task.end_line; line += w->band_lines) {
            size_t end = min_size(line + w->band_lines, task.end_line);
            run_band(worker, &space, (struct piece){ task, line, end, (end - line) * w->large.columns });
        }
    }
}

static void run_winograd(const struct step *step, const struct op *op, bool backward)
{
    struct winograd w = describe(step->plan, op, step->batch->count, backward);
    run_tasks(step, op, split_task_count(&w.split), run_winograd_tasks, &w);
    if (backward)
        sum_partial_gradients(step, op, w.split.parts);
}

static struct needs winograd_needs(const struct plan *plan, const struct op *op)
{
    struct needs needs = { 0 };
    for (int backward = 0; backward < 2; backward++) {
        struct winograd w = describe(plan, op, plan->batch_size, backward);
        struct arena arena = { 0 };
        lay_out(&w, &arena);
        needs.scratch = max_size(needs.scratch, arena.used);
        needs.shared = partial_gradient_bytes(op->layer, w.split.parts);
    }
    return needs;
}

const struct op_kind winograd_op = { winograd_needs, run_winograd };
