#include "trainer/training/memory_need.h"

#include "trainer/cpu/blas.h"
#include "trainer/data/loader.h"
#include "trainer/memory_room.h"

static double bytes_needed(const struct backend_ops *ops, const struct graph *graph,
                           struct backend_options options, size_t batch_size)
{
    options.batch_size = batch_size;
    return (double)ops->host_bytes(graph, &options) + loader_bytes(graph->layers[0].shape, batch_size);
}

/* The largest batch that fits in `room`, given that the one in `options` does not; 0 if none fits. */
static size_t largest_batch(const struct backend_ops *ops, const struct graph *graph,
                            const struct backend_options *options, double room)
{
    size_t fits = 0;
    for (size_t too_large = options->batch_size; fits + 1 < too_large;) {
        size_t middle = (fits + too_large) / 2;
        *(bytes_needed(ops, graph, *options, middle) <= room ? &fits : &too_large) = middle;
    }
    return fits;
}

bool memory_need_check(const struct backend_ops *ops, const struct graph *graph,
                       const struct backend_options *options, int sharers, struct error *err)
{
    blas_reserve(options->threads);
    struct memory_room room = memory_room(sharers);
    double needed = bytes_needed(ops, graph, *options, options->batch_size);
    if (needed <= room.bytes)
        return true;
    error_set(err, "out of memory: a batch of %zu needs %.2f GB, but only %.2f GB %s", options->batch_size,
              needed / 1e9, room.bytes / 1e9, room.limit);
    if (sharers > 1)
        error_set(err, "%s for each of %d ranks", err->message, sharers);
    size_t largest = largest_batch(ops, graph, options, room.bytes);
    return largest ? fail(err, "%s; at most %zu would fit", err->message, largest)
                   : fail(err, "%s; not even a batch of 1 would fit", err->message);
}
