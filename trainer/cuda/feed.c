#include "trainer/cuda/feed.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"

/* A batch smaller than LEAST_PINNED_BYTES is not pinned, because the driver copies it as fast from ordinary
 * memory. */
enum { LEAST_PINNED_BYTES = 64 << 10, POLL_NS = 20000 };

static size_t sample_values(const struct feed *self)
{
    return shape_size(self->network->graph->layers[0].shape);
}

void feed_open(struct feed *feed, struct network *network, size_t batch_size)
{
    struct gpu *gpu = network->gpu;
    *feed = (struct feed){ network, batch_size };
    feed->landing = gpu_allocate(gpu, batch_size * sample_values(feed) * sizeof(float));
    feed->arrived = gpu_new_event(gpu, false);
    feed->taken = gpu_new_event(gpu, false);
    (void)CUDA(gpu, cudaStreamCreateWithFlags(&feed->stream, cudaStreamNonBlocking));
    (void)CUDA(gpu, cudaMallocHost((void **)&feed->values, sizeof *feed->values));
    (void)CUDA(gpu, cudaMallocHost((void **)&feed->labels, batch_size * sizeof *feed->labels));
    /* The first copy must come after the landing buffer has been zeroed. */
    (void)CUDA(gpu, cudaEventRecord(feed->taken, gpu->stream));
}

void feed_close(struct feed *feed)
{
    if (feed->stream) {
        cudaStreamSynchronize(feed->stream);
        cudaStreamDestroy(feed->stream);
    }
    for (size_t i = 0; i < feed->pinned_count; i++)
        cudaHostUnregister(feed->pinned[i]);
    if (feed->values)
        cudaFreeHost(feed->values);
    if (feed->labels)
        cudaFreeHost(feed->labels);
    gpu_free_event(feed->arrived);
    gpu_free_event(feed->taken);
}

/* Pins the loader's buffer in place, which spares a copy. If that fails, the transfer still works, but more
 * slowly. */
static void pin(struct feed *self, float *images, size_t bytes)
{
    for (size_t i = 0; i < self->pinned_count; i++)
        if (self->pinned[i] == images)
            return;
    if (bytes < LEAST_PINNED_BYTES || self->pinning_failed || self->pinned_count == COUNT_OF(self->pinned))
        return;
    self->pinning_failed = cudaHostRegister(images, bytes, cudaHostRegisterDefault) != cudaSuccess;
    /* The log's header, which has the other warnings, was printed before the first batch. */
    if (self->pinning_failed)
        fprintf(stderr, "warning: the batches cannot be pinned, so their copies are slower: %s\n",
                cudaGetErrorString(cudaGetLastError()));
    else
        self->pinned[self->pinned_count++] = images;
}

static void send_images(struct feed *self, const struct batch *batch)
{
    struct gpu *gpu = self->network->gpu;
    size_t bytes = batch->count * sample_values(self) * sizeof(float);
    if (batch->count == self->batch_size)
        pin(self, batch->images, bytes);
    (void)CUDA(gpu, cudaStreamWaitEvent(self->stream, self->taken, 0));
    (void)CUDA(gpu,
               cudaMemcpyAsync(self->landing, batch->images, bytes, cudaMemcpyHostToDevice, self->stream));
    (void)CUDA(gpu, cudaEventRecord(self->arrived, self->stream));
}

void feed_deliver(struct feed *feed, const struct batch *batch, struct step_values values)
{
    struct network *network = feed->network;
    struct gpu *gpu = network->gpu;
    if (feed->ahead != batch)
        send_images(feed, batch);
    feed->ahead = NULL;

    size_t label_bytes = batch->count * sizeof *batch->labels;
    *feed->values = values;
    memcpy(feed->labels, batch->labels, label_bytes);
    (void)CUDA(gpu, cudaMemcpyAsync(network->exchange.values, feed->values, sizeof values,
                                    cudaMemcpyHostToDevice, gpu->stream));
    (void)CUDA(gpu, cudaMemcpyAsync(network->exchange.labels, feed->labels, label_bytes,
                                    cudaMemcpyHostToDevice, gpu->stream));
    (void)CUDA(gpu, cudaStreamWaitEvent(gpu->stream, feed->arrived, 0));
    LAUNCH(gpu, narrow, packs_of(batch->count * sample_values(feed)), feed->landing, network->stages[0].y);
    (void)CUDA(gpu, cudaEventRecord(feed->taken, gpu->stream));
}

/* This stops waiting for the loader when the step's work ends, so that a slow loader still shows in
 * reader_cost. */
void feed_send_ahead(struct feed *feed, struct upcoming_batch upcoming)
{
    struct gpu *gpu = feed->network->gpu;
    while (upcoming.peek && !gpu->failed && cudaStreamQuery(gpu->stream) == cudaErrorNotReady) {
        feed->ahead = upcoming.peek(upcoming.context);
        if (feed->ahead) {
            send_images(feed, feed->ahead);
            return;
        }
        nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
    }
}
