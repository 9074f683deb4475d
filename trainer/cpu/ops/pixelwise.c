/* Operations that take each pixel alone: sum, concatenation, dropout and local response normalisation. */
#include "trainer/cpu/ops/ops.h"
#include "trainer/dropout.h"

enum { TILE_FLOATS = 4096, FEWEST_PIXELS = 8 };

/* Consecutive pixels, and two tiles for them with as many channels as the output. */
struct chunk {
    struct region region;
    struct tile tile, spare;
    float *work;
};

struct chunk_handler {
    void (*handle)(struct worker *worker, const struct chunk *chunk);
};

static size_t chunk_pixels(const struct op *op)
{
    return max_size(FEWEST_PIXELS, TILE_FLOATS / op->output.stride);
}

static struct chunk lay_out(const struct op *op, struct arena *arena)
{
    struct chunk chunk = { .region.channels = op->output.shape.channels };
    size_t stride = op->output.stride;
    chunk.tile = (struct tile){ arena_floats(arena, chunk_pixels(op) * stride), stride };
    chunk.spare = (struct tile){ arena_floats(arena, chunk_pixels(op) * stride), stride };
    chunk.work = arena_floats(arena, lrn_work_length(op->layer));
    return chunk;
}

static struct needs pixelwise_needs(const struct plan *plan, const struct op *op)
{
    (void)plan;
    struct arena arena = { 0 };
    lay_out(op, &arena);
    return (struct needs){ arena.used };
}

static void handle_chunks(struct worker *worker)
{
    const struct chunk_handler *handler = worker->context;
    struct chunk chunk = lay_out(worker->op, &worker->scratch);
    for (size_t pixel = worker->first; pixel < worker->end; pixel += chunk.region.pixels) {
        chunk.region.first_pixel = pixel;
        chunk.region.pixels = min_size(chunk_pixels(worker->op), worker->end - pixel);
        handler->handle(worker, &chunk);
    }
}

static void run_chunks(const struct step *step, const struct op *op,
                       void (*handle)(struct worker *, const struct chunk *))
{
    run_tasks(step, op, pixel_count(step, &op->output), handle_chunks, &(struct chunk_handler){ handle });
}

static void add_forward(struct worker *worker, const struct chunk *chunk)
{
    const struct op *op = worker->op;
    read_values(worker, first_input(op), chunk->region, chunk->tile);
    for (size_t i = 1; i < op->layer->input_count; i++) {
        read_values(worker, op->inputs[i].activation, chunk->region, chunk->spare);
        worker->kernels->add_scaled(chunk->tile.values, chunk->spare.values, 1,
                                    chunk->region.pixels * chunk->tile.stride);
    }
    write_values(worker, chunk->region, chunk->tile);
}

static void add_backward(struct worker *worker, const struct chunk *chunk)
{
    read_gradients(worker, chunk->region, chunk->tile);
    for (size_t i = 0; i < worker->op->layer->input_count; i++)
        write_gradients(worker, &worker->op->inputs[i], chunk->region, chunk->tile);
}

static void run_add(const struct step *step, const struct op *op, bool backward)
{
    run_chunks(step, op, backward ? add_backward : add_forward);
}

static void concat_chunk(struct worker *worker, const struct chunk *chunk, bool backward)
{
    struct region whole = chunk->region;
    struct region part = chunk->region;
    for (size_t i = 0; i < worker->op->layer->input_count; i++, part.first_channel += part.channels) {
        const struct input *input = &worker->op->inputs[i];
        whole.channels = part.channels = input->activation->shape.channels;
        if (backward) {
            read_gradients(worker, part, chunk->tile);
            write_gradients(worker, input, whole, chunk->tile);
        } else {
            read_values(worker, input->activation, whole, chunk->tile);
            write_values(worker, part, chunk->tile);
        }
    }
}

static void concat_forward(struct worker *worker, const struct chunk *chunk)
{
    concat_chunk(worker, chunk, false);
}

static void concat_backward(struct worker *worker, const struct chunk *chunk)
{
    concat_chunk(worker, chunk, true);
}

static void run_concat(const struct step *step, const struct op *op, bool backward)
{
    run_chunks(step, op, backward ? concat_backward : concat_forward);
}

static void drop_chunk(struct worker *worker, const struct chunk *chunk)
{
    const struct step *step = worker->step;
    const struct layer *layer = worker->op->layer;
    uint32_t key = dropout_key(step->seed, step->number, (uint32_t)(layer - step->plan->graph->layers));
    struct region region = chunk->region;
    for (size_t p = 0; step->training && p < region.pixels; p++)
        worker->kernels->drop(chunk->tile.values + p * chunk->tile.stride, region.channels,
                              (uint32_t)((region.first_pixel + p) * region.channels), key,
                              layer->dropout_rate);
}

static void dropout_forward(struct worker *worker, const struct chunk *chunk)
{
    read_values(worker, first_input(worker->op), chunk->region, chunk->tile);
    drop_chunk(worker, chunk);
    write_values(worker, chunk->region, chunk->tile);
}

static void dropout_backward(struct worker *worker, const struct chunk *chunk)
{
    read_gradients(worker, chunk->region, chunk->tile);
    drop_chunk(worker, chunk);
    write_gradients(worker, &worker->op->inputs[0], chunk->region, chunk->tile);
}

static void run_dropout(const struct step *step, const struct op *op, bool backward)
{
    run_chunks(step, op, backward ? dropout_backward : dropout_forward);
}

static void lrn_forward(struct worker *worker, const struct chunk *chunk)
{
    read_values(worker, first_input(worker->op), chunk->region, chunk->tile);
    for (size_t p = 0; p < chunk->region.pixels; p++)
        worker->kernels->normalize_response(worker->op->layer, chunk->tile.values + p * chunk->tile.stride,
                                            NULL, chunk->work);
    write_values(worker, chunk->region, chunk->tile);
}

static void lrn_backward(struct worker *worker, const struct chunk *chunk)
{
    read_values(worker, first_input(worker->op), chunk->region, chunk->spare);
    read_gradients(worker, chunk->region, chunk->tile);
    for (size_t p = 0; p < chunk->region.pixels; p++)
        worker->kernels->normalize_response(worker->op->layer, chunk->spare.values + p * chunk->spare.stride,
                                            chunk->tile.values + p * chunk->tile.stride, chunk->work);
    write_gradients(worker, &worker->op->inputs[0], chunk->region, chunk->tile);
}

static void run_lrn(const struct step *step, const struct op *op, bool backward)
{
    run_chunks(step, op, backward ? lrn_backward : lrn_forward);
}

const struct op_kind add_op = { pixelwise_needs, run_add };
const struct op_kind concat_op = { pixelwise_needs, run_concat };
const struct op_kind dropout_op = { pixelwise_needs, run_dropout };
const struct op_kind lrn_op = { pixelwise_needs, run_lrn };
