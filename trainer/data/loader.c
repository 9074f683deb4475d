#include "trainer/data/loader.h"

#include <string.h>

#include "base/memory.h"
#include "trainer/data/prefetch.h"

static size_t step_samples(const struct loader *loader)
{
    return loader->options.batch_size * (size_t)loader->options.rank_count;
}

size_t loader_steps_per_epoch(const struct loader *loader)
{
    return loader->samples.count / step_samples(loader);
}

/* Chooses the next step's samples. The Fisher-Yates shuffle advances a step at a time, so that no step pays
 * for shuffling a whole epoch. */
static void draw(struct loader *loader, struct load *load)
{
    size_t total = loader->samples.count;
    size_t count = step_samples(loader);
    if (loader->position + count > total)
        loader->position = 0;
    uint32_t *drawn = loader->order + loader->position;
    for (size_t i = 0; i < count; i++) {
        size_t other = i + random_below(&loader->random, total - loader->position - i);
        uint32_t chosen = drawn[other];
        drawn[other] = drawn[i];
        drawn[i] = chosen;
    }
    loader->position += count;

    size_t mine = loader->options.batch_size;
    memcpy(load->indices, drawn + (size_t)loader->options.rank * mine, mine * sizeof *drawn);
    load->batch.count = mine;
    load->dataset = loader->samples.dataset;
}

static void load_sample(const struct loader *loader, struct load *load, size_t i)
{
    struct error error;
    float *image = load->batch.images + i * shape_size(loader->options.shape);
    if (!load->dataset->load(load->dataset, load->indices[i], image, &load->batch.labels[i], &error) &&
        !atomic_exchange(&load->failed, true))
        load->error = error;
}

static void load_sample_ahead(void *loader, size_t i)
{
    load_sample(loader, ((struct loader *)loader)->ahead, i);
}

static void start_ahead(struct loader *loader)
{
    draw(loader, loader->ahead);
    prefetch_start(loader->prefetch, loader->ahead->batch.count);
}

static void load_current(struct loader *loader)
{
#pragma omp parallel for num_threads(loader->options.threads)
    for (size_t i = 0; i < loader->current->batch.count; i++)
        load_sample(loader, loader->current, i);
}

static const struct batch *deliver(const struct load *load, struct error *err)
{
    if (!load->failed)
        return &load->batch;
    *err = load->error;
    return NULL;
}

const struct batch *loader_next(struct loader *loader, struct error *err)
{
    if (loader->prefetch) {
        prefetch_wait(loader->prefetch);
        struct load *loaded = loader->ahead;
        loader->ahead = loader->current;
        loader->current = loaded;
        start_ahead(loader);
    } else {
        draw(loader, loader->current);
        load_current(loader);
    }
    return deliver(loader->current, err);
}

static const struct batch *peek(void *context)
{
    struct loader *loader = context;
    bool loaded = loader->prefetch && prefetch_is_done(loader->prefetch) && !loader->ahead->failed;
    return loaded ? &loader->ahead->batch : NULL;
}

struct upcoming_batch loader_upcoming(struct loader *loader)
{
    return (struct upcoming_batch){ peek, loader };
}

const struct batch *loader_read(struct loader *loader, struct samples samples, struct error *err)
{
    struct load *load = loader->current;
    load->dataset = samples.dataset;
    load->batch.count = samples.count;
    for (size_t i = 0; i < samples.count; i++)
        load->indices[i] = (uint32_t)(samples.first + i);
    load_current(loader);
    return deliver(load, err);
}

double loader_bytes(struct shape shape, size_t batch_size)
{
    return 2 * (double)batch_size * (double)(shape_size(shape) + 2) * sizeof(float);
}

static bool allocate(struct load *load, const struct loader_options *options, struct error *err)
{
    size_t count = options->batch_size;
    load->indices = xcalloc(count, sizeof *load->indices);
    load->batch.labels = xcalloc(count, sizeof *load->batch.labels);
    load->batch.images = calloc(count * shape_size(options->shape), sizeof(float));
    return load->batch.images || fail(err, "out of memory for a batch of %zu images", count);
}

bool loader_init(struct loader *loader, struct samples samples, const struct loader_options *options,
                 struct error *err)
{
    *loader = (struct loader){
        *options, samples, { options->seed + 1 }, .current = &loader->loads[0], .ahead = &loader->loads[1]
    };
    if (step_samples(loader) > samples.count)
        return fail(err, "a step of %zu is more than the %zu samples to train on", step_samples(loader),
                    samples.count);
    loader->order = xcalloc(samples.count, sizeof *loader->order);
    for (size_t i = 0; i < samples.count; i++)
        loader->order[i] = (uint32_t)(samples.first + i);
    if (!allocate(loader->current, options, err))
        return false;
    if (!options->prefetch)
        return true;
    if (allocate(loader->ahead, options, err))
        loader->prefetch = prefetch_new(options->threads, load_sample_ahead, loader, err);
    if (loader->prefetch)
        start_ahead(loader);
    return loader->prefetch;
}

void loader_free(struct loader *loader)
{
    prefetch_free(loader->prefetch);
    free(loader->order);
    for (size_t i = 0; i < COUNT_OF(loader->loads); i++) {
        free(loader->loads[i].indices);
        free(loader->loads[i].batch.images);
        free(loader->loads[i].batch.labels);
    }
}
