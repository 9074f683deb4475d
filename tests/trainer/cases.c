#include "tests/trainer/cases.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "trainer/graph/model.h"

#define CONV(channels, kernel, more) "{type: conv, channels: " #channels ", kernel: " #kernel ", " more "},"
#define DEPTHWISE(kernel, more) "{type: depthwise_conv, kernel: " #kernel ", " more "},"
#define POOL(kind, kernel, more) "{type: " #kind "_pool, kernel: " #kernel ", " more "},"
#define LINEAR(channels) "{type: linear, channels: " #channels "},"
#define DROPOUT(rate) "{type: dropout, rate: " #rate "},"
#define JOIN(kind, branches) "{type: " #kind ", branches: [" branches "]},"
#define BRANCH(layers) "[" layers "],"
#define NORM "{type: batch_norm},"
#define RELU "{type: relu},"
#define RELU6 "{type: relu6},"
#define GLOBAL_POOL "{type: global_avg_pool},"

/* Back ends need not find the gradient of the images, so a layer under test follows one with parameters. */
#define FIRST(channels) CONV(channels, 1, "")

/* clang-format off */
const struct network_case network_cases[] = {
    { "linear", 7, { 3, 2, 5 }, LINEAR(37) RELU "{type: linear, channels: 19, bias: false}," },
    { "perceptron with Adam", 21, { 1, 1, 50 }, DROPOUT(0.2) LINEAR(48) RELU DROPOUT(0.5) LINEAR(33) RELU DROPOUT(0.5),
      "{type: adam, learning_rate: 0.001, weight_decay: 0.01, epsilon: 0.001}" },
    { "one sample", 1, { 4, 5, 2 }, FIRST(3) NORM RELU },
    { "pointwise", 3, { 5, 7, 3 }, FIRST(17) CONV(40, 1, "bias: false") CONV(9, 1, "stride: 2") },
    { "3x3", 2, { 9, 11, 3 }, CONV(19, 3, "pad: 1") RELU CONV(33, 3, "pad: 1") CONV(7, 3, "") CONV(5, 3, "pad: 2") },
    { "3x3, many channels", 3, { 10, 7, 2 }, FIRST(32) RELU CONV(48, 3, "pad: 1") NORM RELU CONV(35, 3, "pad: 1") },
    { "strided", 2, { 23, 19, 3 }, CONV(8, 7, "stride: 2, pad: 3") CONV(13, 3, "stride: 2, pad: 1") CONV(6, 2, "stride: 3") },
    { "11x11 and 5x5", 2, { 27, 31, 3 }, CONV(10, 11, "stride: 4") RELU CONV(18, 5, "pad: 2") },
    { "groups", 3, { 6, 5, 4 }, FIRST(12) CONV(18, 3, "groups: 2, pad: 1") CONV(9, 1, "groups: 3") CONV(18, 3, "groups: 9") },
    { "depthwise", 3, { 9, 8, 2 }, FIRST(21) DEPTHWISE(3, "pad: 1") DEPTHWISE(3, "stride: 2, pad: 1, bias: false") DEPTHWISE(3, "") },
    { "depthwise 5x5", 2, { 11, 9, 5 }, DEPTHWISE(3, "stride: 2, pad: 2") DEPTHWISE(5, "pad: 2") DEPTHWISE(2, "stride: 3") },
    { "batch norm", 4, { 3, 5, 6 }, NORM FIRST(19) NORM "{type: batch_norm, epsilon: 0.5}," RELU LINEAR(11) "{type: batch_norm, epsilon: 0.01, momentum: 0.3}," },
    { "clamps", 3, { 4, 3, 5 }, CONV(23, 1, "init_std: 2") RELU6 CONV(9, 1, "init_std: 0.1") RELU RELU6 },
    { "max pool", 2, { 12, 10, 2 }, FIRST(19) POOL(max, 3, "stride: 2, ceil_mode: true") RELU POOL(max, 3, "stride: 1, pad: 1") POOL(max, 2, "") },
    { "average pool", 2, { 12, 9, 2 }, FIRST(19) POOL(avg, 3, "stride: 2, pad: 1, ceil_mode: true") POOL(avg, 2, "") },
    { "sparse pools", 2, { 15, 14, 2 }, FIRST(5) NORM RELU POOL(max, 2, "stride: 3") POOL(avg, 1, "stride: 2") },
    { "global pool", 3, { 5, 3, 2 }, FIRST(35) NORM RELU6 GLOBAL_POOL DROPOUT(0.3) },
    { "LRN", 2, { 3, 4, 2 }, FIRST(21) RELU "{type: lrn, alpha: 0.7}," FIRST(2) "{type: lrn, size: 7, alpha: 2, beta: 0.4, k: 2}," },
    { "inverted residuals", 3, { 12, 10, 3 },
      CONV(8, 3, "stride: 2, pad: 1, bias: false") NORM RELU6
      JOIN(add, BRANCH(CONV(48, 1, "bias: false") NORM RELU6 DEPTHWISE(3, "pad: 1, bias: false") NORM RELU6 CONV(8, 1, "bias: false") NORM) BRANCH(""))
      CONV(24, 1, "bias: false") NORM RELU6 DEPTHWISE(3, "stride: 2, pad: 1, bias: false") NORM RELU6 FIRST(6) NORM },
    { "widened blocks", 3, { 9, 37, 3 },
      FIRST(12) NORM RELU6 DEPTHWISE(3, "stride: 2, pad: 1") FIRST(5) RELU
      FIRST(70) NORM DEPTHWISE(5, "pad: 2") CONV(19, 1, "") NORM FIRST(77) NORM RELU DEPTHWISE(2, "stride: 3") },
    { "depthwise beside a shortcut", 2, { 5, 35, 2 }, FIRST(9) NORM RELU JOIN(add, BRANCH(DEPTHWISE(7, "pad: 3")) BRANCH(DEPTHWISE(3, "pad: 1")) BRANCH("")) },
    { "residuals", 2, { 8, 9, 3 },
      FIRST(16) NORM RELU
      JOIN(add, BRANCH(CONV(16, 3, "pad: 1") NORM RELU CONV(16, 3, "pad: 1") NORM) BRANCH("")) RELU
      JOIN(add, BRANCH(CONV(20, 3, "stride: 2, pad: 1") NORM) BRANCH(CONV(20, 1, "stride: 2") NORM)) RELU
      JOIN(add, BRANCH("") BRANCH(RELU6) BRANCH("")) },
    { "inception", 2, { 6, 7, 3 },
      FIRST(10) RELU
      JOIN(concat, BRANCH(FIRST(5) RELU) BRANCH(FIRST(4) RELU CONV(17, 3, "pad: 1") NORM RELU)
                   BRANCH(POOL(max, 3, "stride: 1, pad: 1") FIRST(3) RELU) BRANCH(""))
      JOIN(concat, BRANCH(DEPTHWISE(3, "pad: 1")) BRANCH(DROPOUT(0.4)) BRANCH("{type: lrn, alpha: 1},")) NORM },
    { "branches from the input", 2, { 4, 4, 3 }, JOIN(add, BRANCH("") BRANCH(RELU POOL(avg, 1, "") FIRST(3))) },
    { NULL },
};
/* clang-format on */

static void fill(double *vector, struct span span, double mean, double std, struct random *random)
{
    for (size_t i = 0; i < span.count; i++)
        vector[span.offset + i] = (float)(mean + std * 3.46 * (random_uniform(random) - 0.5));
}

static void randomize(struct fixture *fixture)
{
    struct random random = { CASE_SEED };
    double *const *vectors = fixture->reference.vectors;
    for (size_t i = 0; i < fixture->graph.layer_count; i++) {
        const struct layer *layer = &fixture->graph.layers[i];
        bool is_norm = layer->type == LAYER_BATCH_NORM;
        fill(vectors[VECTOR_PARAMETERS], layer->weights, is_norm, is_norm ? 0.7 : layer->init_std, &random);
        fill(vectors[VECTOR_PARAMETERS], layer->bias, 0, 0.3, &random);
        fill(vectors[VECTOR_STATISTICS], layer->running_mean, 0, 0.3, &random);
        fill(vectors[VECTOR_STATISTICS], layer->running_variance, 2, 0.3, &random);
    }
    struct batch *batch = &fixture->batch;
    for (size_t i = 0; i < batch->count * shape_size(fixture->graph.layers[0].shape); i++)
        batch->images[i] = (float)random_normal(&random);
    for (size_t i = 0; i < batch->count; i++)
        batch->labels[i] = (int32_t)random_below(&random, graph_class_count(&fixture->graph));
}

void fixture_open(struct fixture *fixture, const struct network_case *network)
{
    const char *sgd = "{type: sgd, learning_rate: 0.003, momentum: 0.9, weight_decay: 0.05}";
    char *text = xformat("input: {height: %zu, width: %zu, channels: %zu}\noptimizer: %s\nlayers: [%s%s]",
                         network->input.height, network->input.width, network->input.channels,
                         network->optimizer ? network->optimizer : sgd, network->layers, LINEAR(5));
    *fixture = (struct fixture){ network->name };
    struct error err;
    struct yaml_tree *tree = yaml_tree_parse(network->name, text, strlen(text), &err);
    if (!tree || !model_read(yaml_tree_root(tree), &fixture->graph, &err)) {
        fprintf(stderr, "%s\n", err.message);
        abort();
    }
    yaml_tree_free(tree);
    free(text);

    size_t count = network->batch_size;
    fixture->batch = (struct batch){ xcalloc(count * shape_size(network->input), sizeof(float)),
                                     xcalloc(count, sizeof(int32_t)), count };
    reference_init(&fixture->reference, &fixture->graph, count, CASE_SEED);
    randomize(fixture);
}

void fixture_close(struct fixture *fixture)
{
    reference_free(&fixture->reference);
    free(fixture->batch.images);
    free(fixture->batch.labels);
    graph_free(&fixture->graph);
}
