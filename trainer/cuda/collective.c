#include "trainer/cuda/collective.h"

#include <dlfcn.h>
#include <nccl.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/parallel/buckets.h"

/* clang-format off */
#define EACH_CALL(X) \
    X(ncclGetVersion) X(ncclGetUniqueId) X(ncclCommInitRank) X(ncclAllReduce) X(ncclCommDestroy) \
    X(ncclCommAbort) X(ncclGetErrorString) X(ncclGetLastError)
/* clang-format on */

#define DECLARE_CALL(name) __typeof__(&(name)) name; /* NOLINT(bugprone-macro-parentheses): a declarator */
#define NCCL(self, call) (!(self)->gpu->failed && note(self, (self)->call, #call))

struct bucket_marks {
    cudaEvent_t start, end;
};

struct collective {
    struct all_reduce base;
    struct gpu *gpu;
    float *gradients;
    char library[32];
    EACH_CALL(DECLARE_CALL)
    ncclComm_t communicator;
    cudaStream_t stream;
    cudaEvent_t produced, backward_ended, joined;
    struct bucket_marks *marks;
    size_t most_buckets, started, last_count;
};

/* What the ranks tell each other before they connect. */
struct greeting {
    bool ready;
    cudaUUID_t card;
    ncclUniqueId id; /* only rank 0's is used */
};

static bool note(struct collective *self, ncclResult_t status, const char *call)
{
    return status == ncclSuccess ||
           gpu_fail(self->gpu, "NCCL error in %.*s: %s. %s", (int)strcspn(call, "("), call,
                    self->ncclGetErrorString(status), self->ncclGetLastError(self->communicator));
}

static bool start(struct all_reduce *base, struct span bucket, struct error *err)
{
    struct collective *self = (struct collective *)base;
    struct gpu *gpu = self->gpu;
    if (self->started == self->most_buckets)
        return fail(err, "a step has more than %zu buckets of gradients", self->most_buckets);
    struct bucket_marks marks = self->marks[self->started++];
    float *values = self->gradients + bucket.offset;
    (void)CUDA(gpu, cudaEventRecord(self->produced, gpu->stream));
    (void)CUDA(gpu, cudaStreamWaitEvent(self->stream, self->produced, 0));
    (void)CUDA(gpu, cudaEventRecord(marks.start, self->stream));
    (void)NCCL(self, ncclAllReduce(values, values, bucket.count, ncclFloat, ncclSum, self->communicator,
                                   self->stream));
    (void)CUDA(gpu, cudaEventRecord(marks.end, self->stream));
    return gpu_ok(gpu, err);
}

static bool join(struct all_reduce *base, struct error *err)
{
    struct collective *self = (struct collective *)base;
    struct gpu *gpu = self->gpu;
    (void)CUDA(gpu, cudaEventRecord(self->backward_ended, gpu->stream));
    if (self->started)
        (void)CUDA(gpu, cudaStreamWaitEvent(gpu->stream, self->marks[self->started - 1].end, 0));
    (void)CUDA(gpu, cudaEventRecord(self->joined, gpu->stream));
    self->last_count = self->started;
    self->started = 0;
    return gpu_ok(gpu, err);
}

static struct communication_time last_times(struct all_reduce *base)
{
    struct collective *self = (struct collective *)base;
    struct communication_time time = { 0 };
    for (size_t i = 0; i < self->last_count; i++)
        time.total_s += gpu_seconds_between(self->gpu, self->marks[i].start, self->marks[i].end);
    double waited_s = gpu_seconds_between(self->gpu, self->backward_ended, self->joined);
    time.exposed_s = waited_s < time.total_s ? waited_s : time.total_s;
    return time;
}

static void destroy(struct all_reduce *base)
{
    struct collective *self = (struct collective *)base;
    /* After a failure an all-reduce may be waiting for a rank that will never come. */
    if (self->communicator)
        (self->gpu->failed ? self->ncclCommAbort : self->ncclCommDestroy)(self->communicator);
    if (self->stream)
        cudaStreamDestroy(self->stream);
    for (size_t i = 0; i < self->most_buckets; i++) {
        gpu_free_event(self->marks[i].start);
        gpu_free_event(self->marks[i].end);
    }
    gpu_free_event(self->produced);
    gpu_free_event(self->backward_ended);
    gpu_free_event(self->joined);
    free(self->marks);
    free(self);
}

static const struct all_reduce_ops collective_ops = { start, join, last_times, destroy };

static void *find_call(struct collective *self, void *library, const char *name)
{
    void *address = library ? dlsym(library, name) : NULL;
    if (!address && !self->gpu->failed)
        gpu_fail(self->gpu, "several GPUs need NCCL 2.13 or later: %s", dlerror());
    return address;
}

static void load_library(struct collective *self)
{
    void *library = dlopen("libnccl.so.2", RTLD_NOW);
#define FIND_CALL(name) self->name = find_call(self, library, #name);
    EACH_CALL(FIND_CALL)
    int version = 0;
    (void)NCCL(self, ncclGetVersion(&version));
    snprintf(self->library, sizeof self->library, "NCCL %d.%d.%d", version / 10000, version / 100 % 100,
             version % 100);
}

/* The stream has the highest priority, or the backward pass would keep the card to itself. */
static void open_stream(struct collective *self)
{
    struct gpu *gpu = self->gpu;
    int lowest = 0;
    int highest = 0;
    (void)CUDA(gpu, cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    (void)CUDA(gpu, cudaStreamCreateWithPriority(&self->stream, cudaStreamNonBlocking, highest));
    self->produced = gpu_new_event(gpu, false);
    self->backward_ended = gpu_new_event(gpu, true);
    self->joined = gpu_new_event(gpu, true);
    self->marks = xcalloc(self->most_buckets, sizeof *self->marks);
    for (size_t i = 0; i < self->most_buckets; i++) {
        self->marks[i].start = gpu_new_event(gpu, true);
        self->marks[i].end = gpu_new_event(gpu, true);
    }
}

static void check_greetings(struct gpu *gpu, const struct greeting *all, int count)
{
    for (int i = 0; i < count; i++) {
        if (!all[i].ready)
            gpu_fail(gpu, "rank %d cannot use NCCL", i);
        for (int k = 0; k < i; k++)
            if (memcmp(&all[i].card, &all[k].card, sizeof all->card) == 0)
                gpu_fail(gpu,
                         "ranks %d and %d have the same GPU: start no more ranks on a machine than it has "
                         "GPUs, or use --device cpu",
                         k, i);
    }
}

struct all_reduce *nccl_connect(struct network *network, const struct ranks *ranks, struct error *err)
{
    struct gpu *gpu = network->gpu;
    struct collective *self = xcalloc(1, sizeof *self);
    *self = (struct collective){ { &collective_ops, self->library },
                                 gpu,
                                 network->vectors[VECTOR_GRADIENTS],
                                 .most_buckets = buckets_most(network->graph) };
    load_library(self);
    open_stream(self);

    /* A rank that has failed still sends its greeting, so that the others learn of it and do not wait for it
     * in NCCL. */
    struct greeting mine = { .card = gpu->properties.uuid };
    mine.ready = ranks->rank == 0 ? NCCL(self, ncclGetUniqueId(&mine.id)) : !gpu->failed;
    struct greeting *all = xcalloc((size_t)ranks->count, sizeof *all);
    struct error problem;
    if (!ranks->gather(&mine, sizeof mine, all, &problem))
        gpu_fail(gpu, "%s", problem.message);
    check_greetings(gpu, all, ranks->count);
    (void)NCCL(self, ncclCommInitRank(&self->communicator, ranks->count, all[0].id, ranks->rank));
    free(all);
    if (gpu_ok(gpu, err))
        return &self->base;
    destroy(&self->base);
    return NULL;
}
