/* The CUDA back end. A CUDA graph fixes its kernels' arguments, so the optimiser, whose arguments change with
 * each step, is launched outside the graphs. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/cuda/collective.h"
#include "trainer/cuda/feed.h"
#include "trainer/cuda/module.h"
#include "trainer/cuda/pass.h"

/* Pinned memory that a step's results are copied to. */
struct readout {
    int32_t overflow;
    struct sample_result results[];
};

/* What has been queued since the last finish. */
struct pending {
    size_t samples;
    bool timed, update;
};

struct cuda {
    struct backend base;
    struct backend_options options;
    enum engine engine;
    struct gpu gpu;
    struct network network;
    struct feed feed;
    struct pass pass, timed_pass;
    struct layer_time *times;

    float *first_moments, *second_moments;
    int32_t *overflow;
    struct readout *readout;
    uint64_t steps, updates;
    struct pending pending;
};

static const struct backend_ops cuda_backend;

static size_t readout_bytes(size_t batch_size)
{
    return sizeof(struct readout) + batch_size * sizeof(struct sample_result);
}

static size_t host_bytes(const struct graph *graph, const struct backend_options *options)
{
    (void)graph;
    return readout_bytes(options->batch_size) + options->batch_size * sizeof(int32_t);
}

static void destroy(struct backend *backend)
{
    struct cuda *self = (struct cuda *)backend;
    if (self->gpu.stream)
        cudaStreamSynchronize(self->gpu.stream);
    pass_close(&self->pass);
    pass_close(&self->timed_pass);
    feed_close(&self->feed);
    network_close(&self->network);
    if (self->readout)
        cudaFreeHost(self->readout);
    gpu_close(&self->gpu);
    free(self);
}

static const char *const engines[] = {
    [ENGINE_AUTO] = "auto", [ENGINE_CUDNN] = "cudnn", [ENGINE_GEMM] = "gemm", [ENGINE_OWN] = "own"
};

static bool read_engine(const char *name, enum engine *engine, struct error *err)
{
    for (*engine = 0; *engine < COUNT_OF(engines); ++*engine)
        if (!name || strcmp(name, engines[*engine]) == 0)
            return true;
    return fail(err, "a GPU has the engines auto, cudnn, gemm and own, not '%s'", name);
}

static struct backend *create(const struct graph *graph, const struct backend_options *options,
                              struct error *err)
{
    enum engine engine = ENGINE_AUTO;
    if (!read_engine(options->engine, &engine, err))
        return NULL;
    struct cuda *self = xcalloc(1, sizeof *self);
    *self = (struct cuda){ { &cuda_backend }, *options, engine };
    struct gpu *gpu = &self->gpu;
    if (gpu_open(gpu, options->card, options->precision)) {
        self->first_moments = gpu_allocate(gpu, graph->parameter_length * sizeof(float));
        if (graph->optimizer.type == OPTIMIZER_ADAM)
            self->second_moments = gpu_allocate(gpu, graph->parameter_length * sizeof(float));
        self->overflow = gpu_allocate(gpu, sizeof *self->overflow);
        network_open(&self->network, gpu, graph, options, engine);
        feed_open(&self->feed, &self->network, options->batch_size);
        (void)CUDA(gpu, cudaMallocHost((void **)&self->readout, readout_bytes(options->batch_size)));
        (void)CUDA(gpu, cudaStreamSynchronize(gpu->stream));
        pass_open(&self->pass, &self->network, false);
    }
    if (gpu_ok(gpu, err))
        return &self->base;
    destroy(&self->base);
    return NULL;
}

static const char *on_or_off(bool on)
{
    return on ? "on" : "off";
}

static void describe(const struct backend *backend, struct backend_facts *facts)
{
    const struct cuda *self = (const struct cuda *)backend;
    const struct gpu *gpu = &self->gpu;
    snprintf(facts->device_name, sizeof facts->device_name, "%s", gpu->properties.name);
    strlist_printf(&facts->settings, "engine=%s",
                   engines[self->engine == ENGINE_AUTO ? ENGINE_CUDNN : self->engine]);
    strlist_printf(&facts->settings, "tf32=%s", on_or_off(gpu->tf32));
    strlist_printf(&facts->settings, "cuda_graphs=%s", on_or_off(self->pass.graphs));
    strlist_printf(&facts->settings, "deterministic=%s", on_or_off(gpu->deterministic));
    strlist_printf(&facts->settings, "layers_declined_by_cudnn=%zu", self->network.declined_layers);
    strlist_printf(&facts->settings, "loader_threads=%d", self->options.threads);
    gpu_describe(gpu, &facts->settings);
    strlist_extend(&facts->warnings, &gpu->warnings);
}

static bool copy_and_wait(struct gpu *gpu, void *to, const void *from, size_t floats,
                          enum cudaMemcpyKind kind)
{
    return CUDA(gpu, cudaMemcpyAsync(to, from, floats * sizeof(float), kind, gpu->stream)) &&
           CUDA(gpu, cudaStreamSynchronize(gpu->stream));
}

static bool write_vector(struct backend *backend, enum vector vector, struct span range, const float *values,
                         struct error *err)
{
    struct cuda *self = (struct cuda *)backend;
    float *all = self->network.vectors[vector];
    uint16_t *twin = vector == VECTOR_PARAMETERS ? self->network.narrow_weights : NULL;
    size_t first = range.offset / PACK * PACK;
    if (range.count &&
        copy_and_wait(&self->gpu, all + range.offset, values, range.count, cudaMemcpyHostToDevice) && twin)
        LAUNCH(&self->gpu, narrow, packs_of(range.offset + range.count - first), all + first, twin + first);
    return gpu_ok(&self->gpu, err);
}

static bool read_vector(struct backend *backend, enum vector vector, struct span range, float *values,
                        struct error *err)
{
    struct cuda *self = (struct cuda *)backend;
    if (range.count)
        copy_and_wait(&self->gpu, values, self->network.vectors[vector] + range.offset, range.count,
                      cudaMemcpyDeviceToHost);
    return gpu_ok(&self->gpu, err);
}

static float *gradient_memory(struct backend *backend)
{
    return ((struct cuda *)backend)->network.vectors[VECTOR_GRADIENTS];
}

static bool compute_gradients(struct backend *backend, const struct batch *batch, double loss_scale,
                              struct error *err)
{
    struct cuda *self = (struct cuda *)backend;
    self->pending = (struct pending){ batch->count, .timed = self->times };
    feed_deliver(&self->feed, batch, (struct step_values){ self->steps++, (float)loss_scale });
    pass_run(self->times ? &self->timed_pass : &self->pass, self->options.hook);
    return gpu_ok(&self->gpu, err);
}

static struct optimize_args optimizer_step(const struct cuda *self, const struct update *update)
{
    const struct optimizer *rule = &self->network.graph->optimizer;
    bool adam = rule->type == OPTIMIZER_ADAM;
    double t = (double)self->updates + 1;
    return (struct optimize_args){
        .weights = self->network.vectors[VECTOR_PARAMETERS],
        .first_moments = self->first_moments,
        .second_moments = self->second_moments,
        .gradients = self->network.vectors[VECTOR_GRADIENTS],
        .narrow_weights = self->network.narrow_weights,
        .overflow = update->skip_overflow ? self->overflow : NULL,
        .gradient_scale = (float)update->gradient_scale,
        .weight_decay = (float)rule->weight_decay,
        .rate = (float)(update->learning_rate / (adam ? 1 - pow(rule->beta1, t) : 1)),
        .epsilon = (float)rule->epsilon,
        .first_keep = (float)(adam ? rule->beta1 : rule->momentum),
        .first_take = (float)(adam ? 1 - rule->beta1 : 1),
        .second_keep = (float)rule->beta2,
        .second_take = (float)(1 - rule->beta2),
        .second_correction = (float)(adam ? 1 / (1 - pow(rule->beta2, t)) : 1),
    };
}

static bool apply_update(struct backend *backend, const struct update *update, struct error *err)
{
    struct cuda *self = (struct cuda *)backend;
    struct gpu *gpu = &self->gpu;
    size_t packs = packs_of(self->network.graph->parameter_length);
    self->pending.update = true;
    self->readout->overflow = 0;
    if (!packs)
        return gpu_ok(gpu, err);
    if (update->skip_overflow) {
        (void)CUDA(gpu, cudaMemsetAsync(self->overflow, 0, sizeof *self->overflow, gpu->stream));
        LAUNCH(gpu, find_overflow, packs, gradient_memory(backend), self->overflow);
        (void)CUDA(gpu, cudaMemcpyAsync(&self->readout->overflow, self->overflow, sizeof *self->overflow,
                                        cudaMemcpyDeviceToHost, gpu->stream));
    }
    (void)CUDA(gpu, launch_optimize(optimizer_step(self, update), gpu->precision, packs, gpu->stream));
    return gpu_ok(gpu, err);
}

/* A short batch is computed at the full size. In an evaluation no sample affects another, so the leftovers of
 * the batch before do no harm, and finish does not count them. */
static bool evaluate(struct backend *backend, const struct batch *batch, struct error *err)
{
    struct cuda *self = (struct cuda *)backend;
    self->pending = (struct pending){ batch->count };
    feed_deliver(&self->feed, batch, (struct step_values){ 0 });
    for (size_t i = 1; i < self->network.graph->layer_count; i++)
        network_forward(&self->network, i, false);
    return gpu_ok(&self->gpu, err);
}

static bool finish(struct backend *backend, struct outcome *outcome, struct error *err)
{
    struct cuda *self = (struct cuda *)backend;
    struct gpu *gpu = &self->gpu;
    struct pending pending = self->pending;
    struct sample_result *results = self->readout->results;
    self->pending = (struct pending){ 0 };
    (void)CUDA(gpu, cudaMemcpyAsync(results, self->network.exchange.results,
                                    pending.samples * sizeof *results, cudaMemcpyDeviceToHost, gpu->stream));
    if (pending.update)
        feed_send_ahead(&self->feed, self->options.upcoming);
    if (!CUDA(gpu, cudaStreamSynchronize(gpu->stream)))
        return gpu_ok(gpu, err);

    *outcome = (struct outcome){ .skipped = pending.update && self->readout->overflow };
    for (size_t i = 0; i < pending.samples; i++) {
        outcome->loss += results[i].loss / (double)pending.samples;
        outcome->correct += (size_t)results[i].correct;
    }
    self->updates += pending.update && !outcome->skipped;
    if (pending.timed && self->times)
        pass_add_times(&self->timed_pass, self->times);
    return gpu_ok(gpu, err);
}

static void time_layers(struct backend *backend, struct layer_time *times)
{
    struct cuda *self = (struct cuda *)backend;
    self->times = times;
    if (!times)
        return;
    times[0].fused = true; /* the batch arrives outside the graph */
    if (!self->timed_pass.network)
        pass_open(&self->timed_pass, &self->network, true);
}

static struct all_reduce *connect_cards(struct backend *backend, const struct ranks *ranks, struct error *err)
{
#ifdef WITH_NCCL
    return nccl_connect(&((struct cuda *)backend)->network, ranks, err);
#else
    (void)backend, (void)ranks;
    error_set(err, "several GPUs need NCCL, whose header was not found when this was built");
    return NULL;
#endif
}

static const struct backend_ops cuda_backend = {
    .device = "gpu",
    .host_bytes = host_bytes,
    .create = create,
    .destroy = destroy,
    .describe = describe,
    .write = write_vector,
    .read = read_vector,
    .gradient_memory = gradient_memory,
    .compute_gradients = compute_gradients,
    .update = apply_update,
    .evaluate = evaluate,
    .finish = finish,
    .time_layers = time_layers,
    .connect = connect_cards,
};

static bool try_card(int card, struct strlist *facts, struct error *err)
{
    struct gpu gpu = { 0 };
    gpu_open(&gpu, card, PRECISION_FP32);
    void *pack = gpu_allocate(&gpu, PACK * sizeof(float));
    LAUNCH(&gpu, add, 1, pack, pack, pack);
    if (CUDA(&gpu, cudaStreamSynchronize(gpu.stream))) {
        strlist_assign(facts, "gpu", gpu.properties.name);
        gpu_describe(&gpu, facts);
    }
    bool ok = gpu_ok(&gpu, err);
    gpu_close(&gpu);
    return ok;
}

const struct cuda_module cuda_module = { try_card, &cuda_backend };
