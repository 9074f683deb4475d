/* Most operators are too short to have a stack sample of their own. But steps repeat: the n-th call of an
 * operator in a phase has a twin in every other step, and a sample may have come close to one of those. */
#pragma once

#include "profile/trace/building.h"

/* For each operator, the position of the one whose stack should stand for its own: itself if it was sampled,
 * or else the twin that a sample came closest to. `building` must have `sites`. The caller frees it. */
size_t *best_sampled_twins(const struct building *building, const struct spans *operators);

static inline int64_t span_middle(const struct span *span)
{
    return span->start + (span->end - span->start) / 2;
}
