/* A model file. A small model is also trained for a step, since the kernels trust the shapes that were read.
 */
#include "trainer/graph/model.h"

#include "base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "trainer/cpu/cpu.h"
#include "trainer/training/flops.h"
#include "trainer/training/initialize.h"

enum { BATCH_SIZE = 2, SMALL_BYTES = 4 << 20, SMALL_FLOPS = 2000000, SMALL_WINDOW = 16 };

static bool is_small(const struct graph *graph, const struct backend_options *options)
{
    /* The count of operations leaves these out. */
    for (size_t i = 0; i < graph->layer_count; i++)
        if (graph->layers[i].window.size > SMALL_WINDOW || graph->layers[i].lrn.size > SMALL_WINDOW)
            return false;
    return cpu_backend.host_bytes(graph, options) < SMALL_BYTES && flops_of_sample(graph, NULL) < SMALL_FLOPS;
}

static void train_one_step(const struct graph *graph, const struct backend_options *options)
{
    struct error err = { "" };
    struct backend *backend = cpu_backend.create(graph, options, &err);
    if (!accepted(backend != NULL, &err))
        return;
    int32_t labels[BATCH_SIZE] = { 0 };
    struct batch batch = { xcalloc(BATCH_SIZE * shape_size(graph->layers[0].shape), sizeof(float)), labels,
                           BATCH_SIZE };
    struct outcome outcome;
    bool ok = initialize_parameters(backend, graph, 1, &err) &&
              cpu_backend.compute_gradients(backend, &batch, 1, &err) &&
              cpu_backend.update(backend, &(struct update){ 0.1, 1 }, &err) &&
              cpu_backend.finish(backend, &outcome, &err);
    require_no(ok ? NULL : err.message);
    cpu_backend.destroy(backend);
    free(batch.images);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    struct graph graph = { 0 };
    struct backend_options options = { .batch_size = BATCH_SIZE, .precision = size % 3, .threads = 1 };
    if (accepted(model_load(as_file("model.yaml", data, size), &graph, &err), &err) &&
        is_small(&graph, &options))
        train_one_step(&graph, &options);
    graph_free(&graph);
    return 0;
}
