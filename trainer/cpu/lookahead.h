/* The memory that a worker will soon need. Moving a tile mostly waits for memory, while computing on one
 * leaves memory idle. So the arithmetic kernels prefetch the next tiles as they go.
 *
 * The addresses are guesses and may lie outside their tensor, so they are kept as integers. */
#pragma once

#include <stdint.h>

#include "trainer/cpu/arena.h"

enum { LOOKAHEAD_STREAMS = 4 }; /* the values and gradients of an input and of an output */

struct lookahead {
    struct stream {
        const void *tensor;
        uintptr_t next;
        size_t left;
    } streams[LOOKAHEAD_STREAMS];
    size_t left; /* bytes still to prefetch, in all streams */
};

/* Notes that `bytes` from `start` were just moved. Operations walk their tensors in order, so the same amount
 * after them will be wanted next. */
static inline void lookahead_note(struct lookahead *ahead, const void *tensor, const void *start,
                                  size_t bytes)
{
    struct stream *stream = ahead->streams;
    while (stream < ahead->streams + LOOKAHEAD_STREAMS - 1 && stream->tensor && stream->tensor != tensor)
        stream++;
    size_t run = stream->next == (uintptr_t)start ? stream->left + bytes : bytes;
    ahead->left += run - stream->left;
    *stream = (struct stream){ tensor, (uintptr_t)start + bytes, run };
}

/* Takes up to `bytes` off what is wanted, and returns their address; 0 if nothing is wanted. */
static inline uintptr_t lookahead_take(struct lookahead *ahead, size_t bytes)
{
    if (!ahead->left)
        return 0;
    struct stream *stream = ahead->streams;
    while (!stream->left)
        stream++;
    bytes = min_size(bytes, stream->left);
    stream->next += bytes;
    stream->left -= bytes;
    ahead->left -= bytes;
    return stream->next - bytes;
}

/* Into the second-level cache. */
static inline void prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

/* Into the first-level cache. */
static inline void prefetch_soon(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 3); /* NOLINT(performance-no-int-to-ptr) */
}
