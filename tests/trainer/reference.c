#include "tests/trainer/reference.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/dropout.h"

/* One layer in one direction. Outputs and gradients start at zero and are added to. */
struct pass {
    struct reference *reference;
    const struct batch *batch;
    bool training, backward;
    size_t index;
    const struct layer *layer;
    struct shape in, out;
    double *x, *dx, *y, *dy;
};

/* Output `to` holds factor * input `from`. */
static void connect(const struct pass *pass, size_t to, size_t from, double factor)
{
    if (pass->backward)
        pass->dx[from] += factor * pass->dy[to];
    else
        pass->y[to] += factor * pass->x[from];
}

/* Output `to` holds factor * a parameter, apart from what connect adds. */
static void depend(const struct pass *pass, size_t to, size_t parameter, double factor)
{
    if (pass->backward)
        pass->reference->vectors[VECTOR_GRADIENTS][parameter] += factor * pass->dy[to];
}

/* Output `to` holds the products of `count` inputs and weights, which begin at `from` and `weight`. */
static void weigh(const struct pass *pass, size_t to, size_t from, size_t weight, size_t count)
{
    size_t parameter = pass->layer->weights.offset + weight;
    const double *x = pass->x + from, *w = pass->reference->vectors[VECTOR_PARAMETERS] + parameter;
    double *dx = pass->dx + from, *dw = pass->reference->vectors[VECTOR_GRADIENTS] + parameter;
    if (pass->backward) {
        double dy = pass->dy[to];
        for (size_t i = 0; i < count; i++) {
            dx[i] += w[i] * dy;
            dw[i] += x[i] * dy;
        }
    } else {
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += w[i] * x[i];
        pass->y[to] += sum;
    }
}

static void add_bias(const struct pass *pass, size_t to)
{
    if (!pass->layer->bias.count)
        return;
    size_t parameter = pass->layer->bias.offset + to % pass->out.channels;
    depend(pass, to, parameter, 1);
    if (!pass->backward)
        pass->y[to] += pass->reference->vectors[VECTOR_PARAMETERS][parameter];
}

enum place { IN_IMAGE, IN_PADDING, BEYOND_PADDING };

/* An output's window: its first row and column in the padded image, and the sample's first pixel. */
struct corner {
    size_t row, column, first_pixel;
};

static struct corner corner_of(const struct pass *pass, size_t to)
{
    size_t pixel = to / pass->out.channels, stride = pass->layer->window.stride;
    return (struct corner){ pixel / pass->out.width % pass->out.height * stride,
                            pixel % pass->out.width * stride,
                            to / shape_size(pass->out) * pass->in.height * pass->in.width };
}

/* Where a tap of the window falls; in the image, *from is that pixel's first channel. */
static enum place locate(const struct pass *pass, struct corner corner, size_t tap, size_t *from)
{
    struct window window = pass->layer->window;
    size_t row = corner.row + tap / window.size, column = corner.column + tap % window.size;
    if (row >= pass->in.height + 2 * window.pad || column >= pass->in.width + 2 * window.pad)
        return BEYOND_PADDING;
    if (row < window.pad || column < window.pad || row >= pass->in.height + window.pad ||
        column >= pass->in.width + window.pad)
        return IN_PADDING;
    *from =
        (corner.first_pixel + (row - window.pad) * pass->in.width + column - window.pad) * pass->in.channels;
    return IN_IMAGE;
}

static size_t tap_count(const struct pass *pass)
{
    return pass->layer->window.size * pass->layer->window.size;
}

static void conv(const struct pass *pass, size_t to)
{
    struct corner corner = corner_of(pass, to);
    size_t channel = to % pass->out.channels;
    size_t depth = pass->in.channels / pass->layer->groups;
    size_t group = channel / (pass->out.channels / pass->layer->groups);
    for (size_t tap = 0, from = 0; tap < tap_count(pass); tap++)
        if (locate(pass, corner, tap, &from) == IN_IMAGE)
            weigh(pass, to, from + group * depth, (channel * tap_count(pass) + tap) * depth, depth);
    add_bias(pass, to);
}

static void linear(const struct pass *pass, size_t to)
{
    size_t depth = shape_size(pass->in);
    weigh(pass, to, to / pass->out.channels * depth, to % pass->out.channels * depth, depth);
    add_bias(pass, to);
}

static void relu(const struct pass *pass, size_t to)
{
    connect(pass, to, to, pass->x[to] > 0);
}

static void relu6(const struct pass *pass, size_t to)
{
    if (pass->x[to] < 6)
        relu(pass, to);
    else
        pass->y[to] = 6;
}

static void max_pool(const struct pass *pass, size_t to)
{
    struct corner corner = corner_of(pass, to);
    size_t channel = to % pass->out.channels;
    size_t best = SIZE_MAX;
    for (size_t tap = 0, from = 0; tap < tap_count(pass); tap++)
        if (locate(pass, corner, tap, &from) == IN_IMAGE &&
            (best == SIZE_MAX || pass->x[from + channel] > pass->x[best]))
            best = from + channel;
    connect(pass, to, best, 1);
}

static void avg_pool(const struct pass *pass, size_t to)
{
    struct corner corner = corner_of(pass, to);
    double divisor = 0;
    for (size_t tap = 0, from = 0; tap < tap_count(pass); tap++)
        divisor += locate(pass, corner, tap, &from) != BEYOND_PADDING;
    for (size_t tap = 0, from = 0; tap < tap_count(pass); tap++)
        if (locate(pass, corner, tap, &from) == IN_IMAGE)
            connect(pass, to, from + to % pass->out.channels, 1 / divisor);
}

static void global_pool(const struct pass *pass, size_t to)
{
    size_t channels = pass->in.channels;
    size_t pixels = pass->in.height * pass->in.width;
    for (size_t pixel = 0; pixel < pixels; pixel++)
        connect(pass, to, (to / channels * pixels + pixel) * channels + to % channels, 1 / (double)pixels);
}

static void lrn(const struct pass *pass, size_t to)
{
    size_t channel = to % pass->in.channels;
    size_t reach = pass->layer->lrn.size / 2;
    size_t first = to - (channel < reach ? channel : reach);
    size_t last = channel + reach < pass->in.channels ? to + reach : to - channel + pass->in.channels - 1;
    double alpha = pass->layer->lrn.alpha / (double)pass->layer->lrn.size;
    double base = pass->layer->lrn.k;
    for (size_t from = first; from <= last; from++)
        base += alpha * pass->x[from] * pass->x[from];
    connect(pass, to, to, pow(base, -pass->layer->lrn.beta));
    for (size_t from = first; pass->backward && from <= last; from++)
        connect(pass, to, from, -2 * alpha * pass->layer->lrn.beta * pass->y[to] * pass->x[from] / base);
}

static void dropout(const struct pass *pass, size_t to)
{
    double rate = pass->training ? pass->layer->dropout_rate : 0;
    uint32_t key = dropout_key(pass->reference->seed, pass->reference->step, (uint32_t)pass->index);
    connect(pass, to, to, dropout_keeps(key, (uint32_t)to, dropout_threshold(rate)) / (1 - rate));
}

static void join(const struct pass *pass, size_t to)
{
    size_t channel = to % pass->out.channels;
    for (size_t i = 0, first = 0; i < pass->layer->input_count; i++) {
        size_t input = pass->layer->inputs[i];
        size_t channels = pass->reference->graph->layers[input].shape.channels;
        struct pass branch = *pass;
        branch.x = pass->reference->values[input];
        branch.dx = pass->reference->gradients[input];
        if (channel >= first && channel < first + channels)
            connect(&branch, to, to / pass->out.channels * channels + channel - first, 1);
        first += pass->layer->type == LAYER_CONCAT ? channels : 0;
    }
}

static void loss(const struct pass *pass, size_t sample)
{
    size_t classes = pass->in.channels;
    size_t label = (size_t)pass->batch->labels[sample];
    const double *scores = pass->x + sample * classes;
    double count = (double)pass->batch->count;
    size_t best = 0;
    double sum = 0;
    for (size_t c = 0; c < classes; c++) {
        best = scores[c] > scores[best] ? c : best;
        sum += exp(scores[c]);
    }
    if (pass->backward) {
        for (size_t c = 0; c < classes; c++)
            pass->dx[sample * classes + c] += (exp(scores[c]) / sum - (c == label)) / count;
        return;
    }
    pass->reference->outcome.loss += (log(sum) - scores[label]) / count;
    pass->reference->outcome.correct += best == label;
}

static void channel_statistics(const struct pass *pass, size_t channel, double *mean, double *variance)
{
    double *running_mean = pass->reference->vectors[VECTOR_STATISTICS] + pass->layer->running_mean.offset;
    double *running_variance =
        pass->reference->vectors[VECTOR_STATISTICS] + pass->layer->running_variance.offset;
    *mean = pass->training ? 0 : running_mean[channel];
    *variance = pass->training ? 0 : running_variance[channel];
    if (!pass->training)
        return;
    size_t total = pass->batch->count * shape_size(pass->in);
    double count = (double)total / (double)pass->in.channels;
    for (size_t i = channel; i < total; i += pass->in.channels)
        *mean += pass->x[i] / count;
    for (size_t i = channel; i < total; i += pass->in.channels)
        *variance += (pass->x[i] - *mean) * (pass->x[i] - *mean) / count;
    double momentum = pass->backward ? 0 : pass->layer->norm.momentum;
    running_mean[channel] += momentum * (*mean - running_mean[channel]);
    running_variance[channel] += momentum * (*variance * count / (count - 1) - running_variance[channel]);
}

static void normalize_channel(const struct pass *pass, size_t channel)
{
    double mean = 0;
    double variance = 0;
    channel_statistics(pass, channel, &mean, &variance);
    double deviation = sqrt(variance + pass->layer->norm.epsilon);
    size_t weight = pass->layer->weights.offset + channel;
    double scale = pass->reference->vectors[VECTOR_PARAMETERS][weight];
    size_t total = pass->batch->count * shape_size(pass->in);
    for (size_t i = channel; i < total; i += pass->in.channels) {
        double normal = (pass->x[i] - mean) / deviation;
        pass->y[i] += pass->backward ? 0 : scale * normal;
        depend(pass, i, weight, normal);
        add_bias(pass, i);
    }
    const double *gradients = pass->reference->vectors[VECTOR_GRADIENTS];
    double count = (double)total / (double)pass->in.channels;
    for (size_t i = channel; pass->backward && i < total; i += pass->in.channels) {
        double normal = (pass->x[i] - mean) / deviation;
        double shared = (gradients[pass->layer->bias.offset + channel] + normal * gradients[weight]) / count;
        pass->dx[i] += scale / deviation * (pass->dy[i] - shared);
    }
}

static void run_layer(struct pass pass)
{
    static void (*const parts[])(const struct pass *, size_t) = {
        [LAYER_CONV] = conv,         [LAYER_LINEAR] = linear,
        [LAYER_RELU] = relu,         [LAYER_RELU6] = relu6,
        [LAYER_MAX_POOL] = max_pool, [LAYER_GLOBAL_POOL] = global_pool,
        [LAYER_AVG_POOL] = avg_pool, [LAYER_BATCH_NORM] = normalize_channel,
        [LAYER_LRN] = lrn,           [LAYER_DROPOUT] = dropout,
        [LAYER_ADD] = join,          [LAYER_CONCAT] = join,
        [LAYER_LOSS] = loss,
    };
    struct reference *reference = pass.reference;
    pass.layer = &reference->graph->layers[pass.index];
    pass.in = graph_input_shape(reference->graph, pass.layer);
    pass.out = pass.layer->shape;
    pass.x = reference->values[pass.layer->inputs[0]];
    pass.dx = reference->gradients[pass.layer->inputs[0]];
    pass.y = reference->values[pass.index];
    pass.dy = reference->gradients[pass.index];
    size_t count =
        pass.layer->type == LAYER_BATCH_NORM ? pass.out.channels : pass.batch->count * shape_size(pass.out);
    for (size_t i = 0; i < count; i++)
        parts[pass.layer->type](&pass, i);
}

double reference_forward(struct reference *reference, const struct batch *batch, bool training)
{
    const struct graph *graph = reference->graph;
    reference->outcome = (struct outcome){ 0 };
    for (size_t i = 0; i < batch->count * shape_size(graph->layers[0].shape); i++)
        reference->values[0][i] = batch->images[i];
    for (size_t i = 1; i < graph->layer_count; i++) {
        size_t bytes = batch->count * shape_size(graph->layers[i].shape) * sizeof(double);
        memset(reference->values[i], 0, bytes);
        memset(reference->gradients[i], 0, bytes);
        run_layer((struct pass){ reference, batch, training, false, i });
    }
    return reference->outcome.loss;
}

void reference_backward(struct reference *reference, const struct batch *batch)
{
    memset(reference->vectors[VECTOR_GRADIENTS], 0, reference->graph->parameter_length * sizeof(double));
    for (size_t i = reference->graph->layer_count - 1; i > 0; i--)
        run_layer((struct pass){ reference, batch, true, true, i });
}

void reference_update(struct reference *reference)
{
    const struct optimizer *rule = &reference->graph->optimizer;
    double t = (double)++reference->updates;
    for (size_t i = 0; i < reference->graph->parameter_length; i++) {
        double *w = &reference->vectors[VECTOR_PARAMETERS][i];
        double *m = &reference->moments[0][i];
        double *v = &reference->moments[1][i];
        double g = reference->vectors[VECTOR_GRADIENTS][i] + rule->weight_decay * *w;
        if (rule->type == OPTIMIZER_SGD) {
            *m = rule->momentum * *m + g;
            *w -= rule->learning_rate * *m;
        } else {
            *m = rule->beta1 * *m + (1 - rule->beta1) * g;
            *v = rule->beta2 * *v + (1 - rule->beta2) * g * g;
            *w -= rule->learning_rate * *m / (1 - pow(rule->beta1, t)) /
                  (sqrt(*v / (1 - pow(rule->beta2, t))) + rule->epsilon);
        }
    }
    reference->step++;
}

void reference_init(struct reference *reference, const struct graph *graph, size_t batch_size, uint64_t seed)
{
    *reference = (struct reference){ graph, seed };
    for (size_t i = 0; i < 2; i++) {
        reference->vectors[i] = xcalloc(graph->parameter_length, sizeof(double));
        reference->moments[i] = xcalloc(graph->parameter_length, sizeof(double));
    }
    reference->vectors[VECTOR_STATISTICS] = xcalloc(graph->statistics_length + 1, sizeof(double));
    reference->values = xcalloc(graph->layer_count, sizeof(double *));
    reference->gradients = xcalloc(graph->layer_count, sizeof(double *));
    for (size_t i = 0; i < graph->layer_count; i++) {
        reference->values[i] = xcalloc(batch_size * shape_size(graph->layers[i].shape), sizeof(double));
        reference->gradients[i] = xcalloc(batch_size * shape_size(graph->layers[i].shape), sizeof(double));
    }
}

void reference_free(struct reference *reference)
{
    for (size_t i = 0; i < reference->graph->layer_count; i++) {
        free(reference->values[i]);
        free(reference->gradients[i]);
    }
    free(reference->values);
    free(reference->gradients);
    for (size_t i = 0; i < COUNT_OF(reference->vectors); i++)
        free(reference->vectors[i]);
    for (size_t i = 0; i < COUNT_OF(reference->moments); i++)
        free(reference->moments[i]);
}
