#include "trainer/cpu/cpu.h"

#include <cblas.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/resources.h"
#include "base/text.h"
#include "trainer/cpu/blas.h"
#include "trainer/cpu/ops/ops.h"

static const char *const engines[] = { [ENGINE_AUTO] = "auto",
                                       [ENGINE_DIRECT] = "direct",
                                       [ENGINE_WINOGRAD] = "winograd",
                                       [ENGINE_BLAS] = "blas",
                                       NULL };

struct cpu {
    struct backend backend;
    struct backend_options options;
    struct plan plan;
    struct arena memory;
    const char *blas_kernel;
    struct layer_time *times;
    uint64_t steps, updates;
    struct outcome outcome;
};

/* Makes the plan, and returns the bytes that it needs. Its pointers are NULL until plan_place is called with
 * a block of that size. */
static size_t make_plan(struct plan *plan, const struct kernels *kernels, const struct graph *graph,
                        const struct backend_options *options)
{
    int engine = options->engine ? text_index(options->engine, engines) : -1;
    *plan = (struct plan){ graph, kernels, engine < 0 ? ENGINE_AUTO : engine, options->batch_size,
                           (size_t)options->threads };
    plan_fuse(plan, options->precision);
    struct arena counter = { 0 };
    plan_place(plan, &counter);
    return counter.used;
}

static size_t host_bytes(const struct graph *graph, const struct backend_options *options)
{
    struct error reported_by_create;
    const struct kernels *kernels = kernels_choose(&reported_by_create);
    struct plan plan;
    size_t bytes = make_plan(&plan, kernels ? kernels : kernels_available()[0], graph, options);
    plan_free(&plan);
    return bytes;
}

static void destroy(struct backend *backend)
{
    struct cpu *cpu = (struct cpu *)backend;
    if (cpu->memory.block)
        munmap(cpu->memory.block, cpu->memory.used);
    plan_free(&cpu->plan);
    free(cpu);
}

struct backend *cpu_create_with(const struct kernels *kernels, const struct graph *graph,
                                const struct backend_options *options, struct error *err)
{
    if (options->engine && text_index(options->engine, engines) < 0) {
        error_set(err, "the CPU has no engine '%s'; %s", options->engine,
                  text_hint(options->engine, engines).text);
        return NULL;
    }
    struct cpu *cpu = xcalloc(1, sizeof *cpu);
    *cpu = (struct cpu){ { &cpu_backend }, *options };
    size_t bytes = make_plan(&cpu->plan, kernels, graph, options);
    void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        error_set(err, "a batch of %zu needs %.1f GiB: %s", options->batch_size, (double)bytes / 0x1p30,
                  strerror(errno));
        destroy(&cpu->backend);
        return NULL;
    }
    madvise(block, bytes, MADV_HUGEPAGE);
    cpu->memory.block = block;
    plan_place(&cpu->plan, &cpu->memory);
    /* Our workers call OpenBLAS side by side, so it must start no threads of its own. */
    cpu->blas_kernel = blas_prepare(1);
    return &cpu->backend;
}

static struct backend *create(const struct graph *graph, const struct backend_options *options,
                              struct error *err)
{
    const struct kernels *kernels = kernels_choose(err);
    return kernels ? cpu_create_with(kernels, graph, options, err) : NULL;
}

static void describe(const struct backend *backend, struct backend_facts *facts)
{
    const struct cpu *cpu = (const struct cpu *)backend;
    char *name = processor_name();
    snprintf(facts->device_name, sizeof facts->device_name, "%s", name);
    free(name);
    strlist_printf(&facts->settings, "threads=%d", cpu->options.threads);
    strlist_printf(&facts->settings, "kernels=%s", cpu->plan.kernels->name);
    strlist_printf(&facts->settings, "engine=%s", engines[cpu->plan.engine]);
    strlist_printf(&facts->settings, "blas=%s", openblas_get_config());
    strlist_printf(&facts->settings, "blas_kernel=%s", cpu->blas_kernel);
    if (cpu->options.threads > ceil(cores_available()))
        strlist_printf(&facts->warnings, "%d threads share %g cores", cpu->options.threads,
                       cores_available());
}

static float *vector_of(struct backend *backend, enum vector vector)
{
    return ((struct cpu *)backend)->plan.vectors[vector];
}

static bool write_vector(struct backend *backend, enum vector vector, struct span range, const float *values,
                         struct error *err)
{
    (void)err;
    memcpy(vector_of(backend, vector) + range.offset, values, range.count * sizeof *values);
    return true;
}

static bool read_vector(struct backend *backend, enum vector vector, struct span range, float *values,
                        struct error *err)
{
    (void)err;
    memcpy(values, vector_of(backend, vector) + range.offset, range.count * sizeof *values);
    return true;
}

static float *gradient_memory(struct backend *backend)
{
    return vector_of(backend, VECTOR_GRADIENTS);
}

static void run_op(const struct step *step, const struct op *op, bool backward)
{
    double start = clock_monotonic();
    if (backward)
        tail_backward(step, op);
    op->kind->run(step, op, backward);
    if (!backward)
        tail_forward(step, op);
    if (step->times)
        *layer_seconds(step, op, backward) += clock_monotonic() - start;
}

static void run_forward(struct cpu *cpu, const struct step *step)
{
    cpu->outcome = (struct outcome){ 0 };
    for (size_t i = 1; i < cpu->plan.op_count; i++)
        run_op(step, &cpu->plan.ops[i], false);
}

static void run_backward(const struct cpu *cpu, const struct step *step)
{
    struct gradient_hook hook = cpu->options.hook;
    size_t announced = cpu->plan.graph->parameter_length;
    for (const struct op *op = cpu->plan.ops + cpu->plan.op_count; --op > cpu->plan.ops;) {
        if (op->output.needs_gradient)
            run_op(step, op, true);
        const struct layer *owner = op->layer->weights.count ? op->layer : op->output.norm;
        if (owner && hook.ready) {
            hook.ready(hook.context,
                       (struct span){ owner->weights.offset, announced - owner->weights.offset });
            announced = owner->weights.offset;
        }
    }
}

static bool compute_gradients(struct backend *backend, const struct batch *batch, double loss_scale,
                              struct error *err)
{
    (void)err;
    struct cpu *cpu = (struct cpu *)backend;
    struct step step = { &cpu->plan,        batch,        true,          loss_scale,
                         cpu->options.seed, cpu->steps++, &cpu->outcome, cpu->times };
    run_forward(cpu, &step);
    run_backward(cpu, &step);
    return true;
}

static bool evaluate(struct backend *backend, const struct batch *batch, struct error *err)
{
    (void)err;
    struct cpu *cpu = (struct cpu *)backend;
    run_forward(cpu, &(struct step){ &cpu->plan, batch, .outcome = &cpu->outcome });
    return true;
}

/* In an update, each task is a block of SPAN_ALIGNMENT parameters. */
static struct span parameters_of(const struct worker *worker)
{
    return (struct span){ worker->first * SPAN_ALIGNMENT, (worker->end - worker->first) * SPAN_ALIGNMENT };
}

static void find_overflow(struct worker *worker)
{
    struct span span = parameters_of(worker);
    if (!worker->kernels->all_finite(worker->step->plan->vectors[VECTOR_GRADIENTS] + span.offset, span.count))
        __atomic_store_n(&worker->step->outcome->skipped, true, __ATOMIC_RELAXED);
}

static void descend(struct worker *worker)
{
    const struct plan *plan = worker->step->plan;
    struct span span = parameters_of(worker);
    struct descent descent = *(const struct descent *)worker->context;
    descent.count = span.count;
    descent.weights = plan->vectors[VECTOR_PARAMETERS] + span.offset;
    descent.gradients = plan->vectors[VECTOR_GRADIENTS] + span.offset;
    descent.moments[0] = plan->moments[0] + span.offset;
    descent.moments[1] = descent.rule->type == OPTIMIZER_ADAM ? plan->moments[1] + span.offset : NULL;
    worker->kernels->descend(&descent);
}

static bool update(struct backend *backend, const struct update *update, struct error *err)
{
    (void)err;
    struct cpu *cpu = (struct cpu *)backend;
    struct step step = { &cpu->plan, .outcome = &cpu->outcome };
    size_t blocks = cpu->plan.graph->parameter_length / SPAN_ALIGNMENT;
    cpu->outcome.skipped = false;
    if (update->skip_overflow)
        run_tasks(&step, NULL, blocks, find_overflow, NULL);
    if (cpu->outcome.skipped)
        return true;

    const struct optimizer *rule = &cpu->plan.graph->optimizer;
    double t = (double)++cpu->updates;
    double correction = rule->type == OPTIMIZER_ADAM ? 1 - pow(rule->beta1, t) : 1;
    struct descent descent = { rule, (float)(update->learning_rate / correction),
                               (float)update->gradient_scale, (float)(1 / (1 - pow(rule->beta2, t))) };
    run_tasks(&step, NULL, blocks, descend, &descent);
    return true;
}

static bool finish(struct backend *backend, struct outcome *outcome, struct error *err)
{
    (void)err;
    *outcome = ((struct cpu *)backend)->outcome;
    return true;
}

static void time_layers(struct backend *backend, struct layer_time *times)
{
    struct cpu *cpu = (struct cpu *)backend;
    cpu->times = times;
    for (size_t i = 0; times && i < cpu->plan.graph->layer_count; i++)
        times[i].fused = true;
    for (size_t i = 1; times && i < cpu->plan.op_count; i++)
        times[cpu->plan.ops[i].layer - cpu->plan.graph->layers].fused = false;
}

static double product_ratio(const struct backend *backend, size_t position)
{
    const struct plan *plan = &((const struct cpu *)backend)->plan;
    const struct layer *layer = &plan->graph->layers[position];
    for (size_t i = 0; i < plan->op_count; i++)
        if (plan->ops[i].layer == layer && plan->ops[i].kind == &winograd_op)
            return winograd_ratio(layer);
    return 1;
}

const struct backend_ops cpu_backend = {
    .device = "cpu",
    .host_bytes = host_bytes,
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .write = write_vector,
    .read = read_vector,
    .gradient_memory = gradient_memory,
    .compute_gradients = compute_gradients,
    .update = update,
    .evaluate = evaluate,
    .finish = finish,
    .time_layers = time_layers,
    .product_ratio = product_ratio,
};
