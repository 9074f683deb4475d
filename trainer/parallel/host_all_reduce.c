#include "trainer/parallel/host_all_reduce.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

struct host_all_reduce {
    struct all_reduce all_reduce;
    const struct mpi_module *mpi;
    float *gradients;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool closing, failed;
    struct error error;
    double busy_s;
    struct communication_time last;
    size_t started, summed;
    struct span buckets[];
};

static void *communicate(void *untyped)
{
    struct host_all_reduce *self = untyped;
    pthread_mutex_lock(&self->lock);
    while (!self->closing && !self->failed) {
        if (self->summed == self->started) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        struct span bucket = self->buckets[self->summed];
        pthread_mutex_unlock(&self->lock);
        double start = clock_monotonic();
        bool ok = self->mpi->sum(self->gradients + bucket.offset, bucket.count, &self->error);
        pthread_mutex_lock(&self->lock);
        self->busy_s += clock_monotonic() - start;
        self->failed = !ok;
        self->summed++;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static bool start(struct all_reduce *all_reduce, struct span bucket, struct error *err)
{
    (void)err;
    struct host_all_reduce *self = (struct host_all_reduce *)all_reduce;
    pthread_mutex_lock(&self->lock);
    self->buckets[self->started++] = bucket;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    return true;
}

static bool join(struct all_reduce *all_reduce, struct error *err)
{
    struct host_all_reduce *self = (struct host_all_reduce *)all_reduce;
    double backward_end = clock_monotonic();
    pthread_mutex_lock(&self->lock);
    while (self->summed < self->started && !self->failed)
        pthread_cond_wait(&self->changed, &self->lock);
    /* The wait includes the time to wake the thread, which busy_s does not. The total must not be less than
     * its exposed part. */
    double waited_s = clock_monotonic() - backward_end;
    self->last = (struct communication_time){ fmax(self->busy_s, waited_s), waited_s };
    self->started = self->summed = 0;
    self->busy_s = 0;
    bool ok = !self->failed || fail(err, "%s", self->error.message);
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static struct communication_time last_times(struct all_reduce *all_reduce)
{
    return ((struct host_all_reduce *)all_reduce)->last;
}

static void destroy(struct all_reduce *all_reduce)
{
    struct host_all_reduce *self = (struct host_all_reduce *)all_reduce;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    pthread_join(self->thread, NULL);
    free(self);
}

struct all_reduce *host_all_reduce_new(const struct mpi_module *mpi, float *gradients, size_t most_buckets,
                                       struct error *err)
{
    static const struct all_reduce_ops ops = { start, join, last_times, destroy };
    struct host_all_reduce *self = xcalloc(1, sizeof *self + most_buckets * sizeof(struct span));
    *self = (struct host_all_reduce){
        { &ops, mpi->describe() }, mpi, gradients, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER
    };
    int problem = pthread_create(&self->thread, NULL, communicate, self);
    if (!problem)
        return &self->all_reduce;
    error_set(err, "cannot start the thread that communicates: %s", strerror(problem));
    free(self);
    return NULL;
}
