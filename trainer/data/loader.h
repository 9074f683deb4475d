/* Training batches, in a fresh random order each epoch. An epoch's last, partial step is left out.
 * All ranks draw the same order and each takes its piece of a step, so together they see what one process
 * would see with a batch that many times as large. */
#pragma once

#include <stdatomic.h>

#include "base/random.h"
#include "trainer/data/data.h"

struct loader_options {
    struct shape shape;
    size_t batch_size;
    int threads;
    int rank, rank_count;
    uint64_t seed;
    bool prefetch; /* load the next batch while this one is in use */
};

/* A batch and the samples that go into it. */
struct load {
    struct batch batch;
    const struct dataset *dataset;
    uint32_t *indices;
    atomic_bool failed;
    struct error error; /* of the first sample that failed */
};

struct loader {
    struct loader_options options;
    struct samples samples;
    struct random random;
    uint32_t *order;
    size_t position;
    struct load loads[2];
    struct load *current, *ahead;
    struct prefetch *prefetch;
};

/* The most memory that a loader takes for its batches. */
double loader_bytes(struct shape shape, size_t batch_size);

/* Fills a zeroed struct, which must not move afterwards. Call loader_free whatever the result. */
bool loader_init(struct loader *loader, struct samples samples, const struct loader_options *options,
                 struct error *err);
size_t loader_steps_per_epoch(const struct loader *loader);

/* The next training batch, or NULL on failure. It is valid until loader_next or loader_read is called
 * again. */
const struct batch *loader_next(struct loader *loader, struct error *err);

/* A batch of the given samples, in their order; there may be at most a batch size of them. It does not
 * disturb the order of training. */
const struct batch *loader_read(struct loader *loader, struct samples samples, struct error *err);

/* Shows the batch that loader_next will return, once it has been loaded in the background. */
struct upcoming_batch loader_upcoming(struct loader *loader);

void loader_free(struct loader *loader);
