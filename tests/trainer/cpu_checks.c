#include "tests/trainer/cpu_checks.h"

#include <math.h>
#include <string.h>

#include "trainer/cpu/cpu.h"

/* Big enough for more than one band, slice, panel or block of the depth. */
static const struct network_case larger_cases[] = {
    { "many bands",
      2,
      { 37, 30, 2 },
      "{type: conv, channels: 5, kernel: 1}, {type: conv, channels: 3, kernel: 5, stride: 2, pad: 4},"
      "{type: batch_norm}, {type: conv, channels: 4, kernel: 3, pad: 1}," },
    { "long rows",
      1,
      { 3, 70, 1 },
      "{type: conv, channels: 3, kernel: 1}, {type: depthwise_conv, kernel: 3, pad: 1}, {type: batch_norm},"
      "{type: depthwise_conv, kernel: 3, stride: 2, pad: 1}," },
    { "many slices",
      2,
      { 2, 3, 9 },
      "{type: conv, channels: 290, kernel: 1}, {type: batch_norm}, {type: conv, channels: 150, kernel: 1}, "
      "{type: batch_norm}, {type: relu6}," },
    { "many tiles",
      2,
      { 21, 26, 1 },
      "{type: conv, channels: 16, kernel: 1}, {type: conv, channels: 3, kernel: 3, pad: 1},",
      "{type: sgd, learning_rate: 0.0001}" },
    { "wide filters",
      2,
      { 3, 5, 1 },
      "{type: conv, channels: 160, kernel: 1}, {type: conv, channels: 32, kernel: 3, pad: 1, groups: 2},"
      "{type: relu}, {type: conv, channels: 70, kernel: 3}," },
    { "many chunks",
      1,
      { 2, 2, 3 },
      "{type: conv, channels: 272, kernel: 1}, {type: conv, channels: 67, kernel: 3, pad: 1}," },
    { "flat images",
      3,
      { 5, 3, 3 },
      "{type: dropout, rate: 0.3}, {type: relu}, {type: dropout, rate: 0.1}," },
    { "long samples", 19, { 1, 1, 2 }, "{type: linear, channels: 2096}, {type: linear, channels: 7}," },
    { "large batch", 70, { 1, 2, 8 }, "{type: linear, channels: 40}, {type: batch_norm}, {type: relu}," },
    { "many bands of many chunks",
      90,
      { 1, 2, 1 },
      "{type: conv, channels: 80, kernel: 1}, {type: conv, channels: 272, kernel: 3, pad: 1},"
      "{type: global_avg_pool}," },
    { NULL },
};

/* create has no room for an argument of ours. */
static const struct kernels *kernels_under_test;

static struct backend *create(const struct graph *graph, const struct backend_options *options,
                              struct error *err)
{
    return cpu_create_with(kernels_under_test, graph, options, err);
}

static bool check_cases(const struct subject *subject, const struct network_case *cases, struct error *err)
{
    for (; cases->name; cases++)
        if (!conforms_on_case(subject, cases, err))
            return false;
    return true;
}

/* On the cases that have `text` in their layers. */
static bool check_engine(struct subject subject, const char *engine, const char *text, struct error *err)
{
    const struct network_case *lists[] = { network_cases, larger_cases };
    subject.options.engine = engine;
    for (size_t i = 0; i < 2; i++)
        for (const struct network_case *network = lists[i]; network->name; network++)
            if (strstr(network->layers, text) && !conforms_on_case(&subject, network, err))
                return fail_within(err, "engine %s", engine);
    return true;
}

/* Rounding can move a value across the kink of a ReLU or a max pool, which changes a tiny network's gradients
 * by far more than the rounding itself. */
static bool check_sixteen_bits(struct subject subject, struct error *err)
{
    for (const struct network_case *network = network_cases; network->name; network++) {
        bool smooth = !strstr(network->layers, "relu") && !strstr(network->layers, "max_pool");
        subject.options.precision = PRECISION_FP16;
        subject.tolerance = smooth ? 4e-3 : 0.25;
        if (!conforms_on_case(&subject, network, err))
            return fail_within(err, "fp16");
        subject.options.precision = PRECISION_BF16;
        subject.tolerance = 3e-2;
        if (smooth && !conforms_on_case(&subject, network, err))
            return fail_within(err, "bf16");
    }
    return true;
}

bool check_cpu_networks(const struct kernels *kernels, int threads, struct error *err)
{
    kernels_under_test = kernels;
    struct backend_ops ops = cpu_backend;
    ops.create = create;
    struct subject subject = { &ops, { .threads = threads }, 1e-4 };
    bool ok = conforms(&subject, err) && check_cases(&subject, larger_cases, err) &&
              check_sixteen_bits(subject, err) && check_engine(subject, "winograd", "kernel: 3", err) &&
              check_engine(subject, "blas", "linear", err);
    return ok || fail_within(err, "%s kernels, %d threads", kernels->name, threads);
}

static float through_storage(const struct kernels *kernels, enum precision precision, float value,
                             uint16_t *bits)
{
    float tile[MAX_LANES] = { value };
    float scale[MAX_LANES] = { 1 };
    float shift[MAX_LANES] = { 0 };
    uint16_t stored[MAX_LANES] = { 0 };
    struct transfer transfer = { 1,
                                 kernels->lanes,
                                 tile,
                                 .raw = stored,
                                 .precision = precision,
                                 .tail = { scale, shift, .floor = -INFINITY, .ceiling = INFINITY } };
    kernels->write_values(&transfer);
    kernels->read_values(&transfer);
    *bits = stored[0];
    return tile[0];
}

/* The number that bits without a sign stand for. Infinity's bits give the next power of two. */
static double decode(unsigned bits, int mantissa_bits)
{
    int bias = (1 << (14 - mantissa_bits)) - 1;
    int exponent = (int)(bits >> mantissa_bits);
    double mantissa = ldexp(bits & ((1U << mantissa_bits) - 1), -mantissa_bits);
    return exponent ? ldexp(1 + mantissa, exponent - bias) : ldexp(mantissa, 1 - bias);
}

static bool check_format(const struct kernels *kernels, enum precision precision, int mantissa_bits,
                         struct error *err)
{
    unsigned infinity = 0x7fffU >> mantissa_bits << mantissa_bits;
    uint16_t got = 0;
    for (unsigned bits = 1; bits < infinity; bits++) {
        float exact = (float)decode(bits, mantissa_bits);
        float tie = (float)((exact + decode(bits + 1, mantissa_bits)) / 2);
        float values[] = { nextafterf(tie, 0), tie, nextafterf(tie, INFINITY), -exact };
        unsigned expected[] = { bits, bits + bits % 2, bits + 1, bits | 0x8000 };
        for (size_t i = 0; i < 4; i++) {
            float back = through_storage(kernels, precision, values[i], &got);
            if (got != expected[i] || (values[i] == -exact && back != -exact))
                return fail(err, "%s kernels store %a as %#x, expected %#x, and read %a", kernels->name,
                            values[i], got, expected[i], back);
        }
    }
    return (isnan(through_storage(kernels, precision, NAN, &got)) &&
            through_storage(kernels, precision, -INFINITY, &got) == -INFINITY) ||
           fail(err, "%s kernels lose a NaN or an infinity", kernels->name);
}

bool check_cpu_conversions(const struct kernels *kernels, struct error *err)
{
    return check_format(kernels, PRECISION_FP16, 10, err) && check_format(kernels, PRECISION_BF16, 7, err);
}
