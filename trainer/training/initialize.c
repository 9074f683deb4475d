#include "trainer/training/initialize.h"

#include <math.h>

#include "base/random.h"

/* Values pass through a small buffer, so that a large model is never in memory twice. */
enum { PIECE = 16384 };

static bool write_uniform(struct backend *backend, enum vector vector, struct span span, double mean,
                          double std, struct random *random, struct error *err)
{
    float values[PIECE];
    double width = sqrt(12) * std;
    for (size_t done = 0; done < span.count; done += PIECE) {
        struct span piece = { span.offset + done, span.count - done < PIECE ? span.count - done : PIECE };
        for (size_t i = 0; i < piece.count; i++)
            values[i] = (float)(mean + width * (random_uniform(random) - 0.5));
        if (!backend->ops->write(backend, vector, piece, values, err))
            return false;
    }
    return true;
}

bool initialize_parameters(struct backend *backend, const struct graph *graph, uint64_t seed,
                           struct error *err)
{
    struct random random = { seed };
    for (size_t i = 0; i < graph->layer_count; i++) {
        const struct layer *layer = &graph->layers[i];
        double mean = layer->type == LAYER_BATCH_NORM ? 1 : 0;
        if (!write_uniform(backend, VECTOR_PARAMETERS, layer->weights, mean, layer->init_std, &random, err) ||
            !write_uniform(backend, VECTOR_STATISTICS, layer->running_variance, 1, 0, &random, err))
            return false;
    }
    return true;
}
