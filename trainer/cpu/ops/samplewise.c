/* Operations that reduce each sample: global pooling and the loss. A task is a sample. */
#include <math.h>
#include <string.h>

#include "trainer/cpu/ops/ops.h"

/* A row of the input, and one pixel. */
struct workspace {
    struct tile row;
    float *pixel;
};

static struct workspace lay_out(const struct op *op, struct arena *arena)
{
    struct shape in = first_input(op)->shape;
    struct workspace space = { .row.stride = round_up(in.channels, MAX_LANES) };
    space.row.values = arena_floats(arena, in.width * space.row.stride);
    space.pixel = arena_floats(arena, space.row.stride);
    return space;
}

static void pool_forward(struct worker *worker)
{
    const struct activation *input = first_input(worker->op);
    struct shape in = input->shape;
    struct workspace space = lay_out(worker->op, &worker->scratch);
    float share = 1 / (float)(in.height * in.width);
    for (size_t sample = worker->first; sample < worker->end; sample++) {
        memset(space.pixel, 0, in.channels * sizeof(float));
        for (size_t row = sample * in.height; row < (sample + 1) * in.height; row++) {
            read_values(worker, input, (struct region){ row * in.width, in.width, 0, in.channels },
                        space.row);
            for (size_t x = 0; x < in.width; x++)
                worker->kernels->add_scaled(space.pixel, space.row.values + x * space.row.stride, share,
                                            in.channels);
        }
        write_values(worker, (struct region){ sample, 1, 0, in.channels }, (struct tile){ space.pixel, 0 });
    }
}

static void pool_backward(struct worker *worker)
{
    struct shape in = first_input(worker->op)->shape;
    struct workspace space = lay_out(worker->op, &worker->scratch);
    size_t pixels = in.height * in.width;
    /* With a stride of 0, every pixel of the sample gets the same gradient. */
    struct tile repeated = { space.pixel, 0 };
    for (size_t sample = worker->first; sample < worker->end; sample++) {
        read_gradients(worker, (struct region){ sample, 1, 0, in.channels }, repeated);
        for (size_t c = 0; c < in.channels; c++)
            space.pixel[c] /= (float)pixels;
        write_gradients(worker, &worker->op->inputs[0],
                        (struct region){ sample * pixels, pixels, 0, in.channels }, repeated);
    }
}

static void run_global_pool(const struct step *step, const struct op *op, bool backward)
{
    run_tasks(step, op, step->batch->count, backward ? pool_backward : pool_forward, NULL);
}

struct sample_result {
    double loss;
    bool correct;
};

/* Softmax cross-entropy of one sample. Replaces the scores by the gradient of factor * loss. */
static struct sample_result cross_entropy(float *scores, size_t classes, size_t label, double factor)
{
    size_t best = 0;
    for (size_t c = 1; c < classes; c++)
        best = scores[c] > scores[best] ? c : best;
    float top = scores[best];
    double shortfall = (double)top - scores[label];
    double sum = 1; /* the highest score adds exp(0) */
    for (size_t c = 0; c < classes; c++) {
        scores[c] = expf(scores[c] - top);
        sum += c == best ? 0 : scores[c];
    }
    for (size_t c = 0; c < classes; c++)
        scores[c] = (float)((scores[c] / sum - (c == label)) * factor);
    return (struct sample_result){ log(sum) + shortfall, best == label };
}

static void score_samples(struct worker *worker)
{
    const struct step *step = worker->step;
    const struct activation *input = first_input(worker->op);
    struct workspace space = lay_out(worker->op, &worker->scratch);
    struct sample_result *results = (struct sample_result *)step->plan->shared;
    for (size_t sample = worker->first; sample < worker->end; sample++) {
        struct region region = { sample, 1, 0, input->shape.channels };
        read_values(worker, input, region, space.row);
        results[sample] =
            cross_entropy(space.row.values, region.channels, (size_t)step->batch->labels[sample],
                          step->loss_scale / (double)step->batch->count);
        if (*(const bool *)worker->context)
            write_gradients(worker, &worker->op->inputs[0], region, space.row);
    }
}

static void run_loss(const struct step *step, const struct op *op, bool backward)
{
    run_tasks(step, op, step->batch->count, score_samples, &backward);
    const struct sample_result *results = (const struct sample_result *)step->plan->shared;
    for (size_t sample = 0; !backward && sample < step->batch->count; sample++) {
        step->outcome->loss += results[sample].loss / (double)step->batch->count;
        step->outcome->correct += results[sample].correct;
    }
}

static struct needs samplewise_needs(const struct plan *plan, const struct op *op)
{
    struct arena arena = { 0 };
    lay_out(op, &arena);
    return (struct needs){ arena.used, plan->batch_size * sizeof(struct sample_result) };
}

const struct op_kind global_pool_op = { samplewise_needs, run_global_pool };
const struct op_kind loss_op = { samplewise_needs, run_loss };
