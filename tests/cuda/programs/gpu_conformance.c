/* Puts the GPU back end through the conformance suite: `gpu_conformance [VARIANT...]`, by default all of
 * them. Exits with 0 if they pass, 1 if one fails, 2 for an unknown variant, and 77 where there is no GPU. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "tests/trainer/conformance.h"
#include "trainer/devices.h"

enum { SKIPPED = 77 };

enum check {
    AGREES,  /* with the algorithms that a default run may choose */
    REPEATS, /* also exactly, with the deterministic ones */
    BY_CUDNN /* it takes every usual layer; the other checks pass even if it declines them all */
};

struct variant {
    const char *name, *engine;
    enum precision precision;
    enum check check;
    double tolerance; /* of networks with no kink */
    /* Rounding can move a value across the kink of a ReLU or a max pool. 0 leaves those networks out. */
    double kinked_tolerance;
    bool tf32;
};

/* fp32 leaves room for cuDNN's Winograd and FFT algorithms. tf32 is first, because the libraries may read the
 * variable that turns it off only once. */
static const struct variant variants[] = {
    { "tf32", NULL, PRECISION_FP32, AGREES, 1e-2, .tf32 = true },
    { "tf32-cudnn", NULL, PRECISION_FP32, BY_CUDNN, .tf32 = true },
    { "fp32", NULL, PRECISION_FP32, AGREES, 5e-4, 5e-4 },
    { "fp32-deterministic", NULL, PRECISION_FP32, REPEATS, 5e-4, 5e-4 },
    { "fp32-own", "own", PRECISION_FP32, REPEATS, 5e-4, 5e-4 },
    { "fp32-cudnn", NULL, PRECISION_FP32, BY_CUDNN },
    { "fp16", NULL, PRECISION_FP16, AGREES, 1e-2, 0.3 },
    { "fp16-own", "own", PRECISION_FP16, AGREES, 1e-2 },
    { "fp16-cudnn", NULL, PRECISION_FP16, BY_CUDNN },
    { "bf16", NULL, PRECISION_BF16, AGREES, 6e-2 },
    { "bf16-own", "own", PRECISION_BF16, AGREES, 6e-2 },
    { "bf16-cudnn", NULL, PRECISION_BF16, BY_CUDNN },
};

static const struct network_case gpu_cases[] = {
    { "channels that suit tensor cores",
      4,
      { 6, 6, 8 },
      "{type: conv, channels: 16, kernel: 3, pad: 1, bias: false}, {type: batch_norm},"
      "{type: depthwise_conv, kernel: 3, stride: 2, pad: 1}, {type: conv, channels: 32, kernel: 1},"
      "{type: avg_pool, kernel: 2, stride: 1}, {type: linear, channels: 16}," },
    { "a pinned batch and three levels of sums",
      4,
      { 40, 36, 3 },
      "{type: conv, channels: 2, kernel: 1}, {type: batch_norm}, {type: avg_pool, kernel: 6}," },
    { NULL },
};

static bool check_cases(struct subject subject, const struct variant *variant,
                        const struct network_case *network, struct error *err)
{
    for (; network->name; network++) {
        bool kinked = strstr(network->layers, "relu") || strstr(network->layers, "max_pool");
        subject.tolerance = kinked ? variant->kinked_tolerance : variant->tolerance;
        if (subject.tolerance > 0 && !conforms_on_case(&subject, network, err))
            return false;
    }
    return true;
}

/* cuDNN may decline odd shapes, but not those of the first case. */
static bool check_cudnn_accepts(struct subject subject, struct error *err)
{
    struct fixture fixture;
    fixture_open(&fixture, &gpu_cases[0]);
    subject.options.batch_size = gpu_cases[0].batch_size;
    struct backend *backend = subject.ops->create(&fixture.graph, &subject.options, err);
    bool ok = backend;
    if (backend) {
        struct backend_facts facts = { 0 };
        backend->ops->describe(backend, &facts);
        ok = strlist_contains(&facts.settings, "layers_declined_by_cudnn=0") ||
             fail(err, "%s", facts.warnings.items[0]);
        strlist_free(&facts.settings);
        strlist_free(&facts.warnings);
        backend->ops->destroy(backend);
    }
    fixture_close(&fixture);
    return ok;
}

static bool check_variant(const struct backend_ops *ops, const struct variant *variant, struct error *err)
{
    struct subject subject = { ops,
                               { .precision = variant->precision, .threads = 1, .engine = variant->engine },
                               variant->tolerance };
    if (variant->tf32)
        unsetenv("NVIDIA_TF32_OVERRIDE");
    else
        setenv("NVIDIA_TF32_OVERRIDE", "0", 1);
    bool repeats = variant->check == REPEATS;
    setenv("REFERENCE_TRAIN_DETERMINISTIC", repeats ? "1" : "0", 1);
    if (variant->check == BY_CUDNN)
        return check_cudnn_accepts(subject, err);
    return (repeats ? conforms(&subject, err) : check_cases(subject, variant, network_cases, err)) &&
           check_cases(subject, variant, gpu_cases, err);
}

static bool report(const struct backend_ops *ops, const struct variant *variant)
{
    struct error err;
    bool passed = check_variant(ops, variant, &err);
    bool skipped = !passed && strstr(err.message, "bf16 needs");
    printf("%s: %s%s\n", variant->name,
           passed    ? "passed"
           : skipped ? "skipped: "
                     : "FAILED: ",
           passed ? "" : err.message);
    fflush(stdout);
    return passed || skipped;
}

int main(int count, char **words)
{
    bool wanted[COUNT_OF(variants)] = { false };
    for (int i = 1; i < count; i++) {
        size_t k = 0;
        while (k < COUNT_OF(variants) && strcmp(words[i], variants[k].name) != 0)
            k++;
        if (k == COUNT_OF(variants)) {
            fprintf(stderr, "no variant is called '%s'\n", words[i]);
            return 2;
        }
        wanted[k] = true;
    }

    struct strlist facts = { 0 };
    struct gpu_finding found = device_find_gpu(0, &facts);
    strlist_free(&facts);
    if (!found.backend) {
        printf("%s: %s\n", found.state == GPU_ABSENT ? "skipped CUDA" : "FAILED", found.problem.message);
        return found.state == GPU_ABSENT ? SKIPPED : 1;
    }
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (count == 1 || wanted[i])
            ok &= report(found.backend, &variants[i]);
    return ok ? 0 : 1;
}
