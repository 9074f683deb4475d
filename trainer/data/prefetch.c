#include "trainer/data/prefetch.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"

/* These are plain threads, because the idle threads of a second OpenMP team would spin on the cores that the
 * training needs. */
struct prefetch {
    void (*pass)(void *context, size_t index);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t started, finished;
    size_t count, begun, done;
    bool closing;
    int thread_count;
    pthread_t threads[];
};

static void *work(void *untyped)
{
    struct prefetch *self = untyped;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (self->begun == self->count) {
            pthread_cond_wait(&self->started, &self->lock);
            continue;
        }
        size_t index = self->begun++;
        pthread_mutex_unlock(&self->lock);
        self->pass(self->context, index);
        pthread_mutex_lock(&self->lock);
        if (++self->done == self->count)
            pthread_cond_signal(&self->finished);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

struct prefetch *prefetch_new(int threads, void (*pass)(void *context, size_t index), void *context,
                              struct error *err)
{
    struct prefetch *self = xcalloc(1, sizeof *self + (size_t)threads * sizeof(pthread_t));
    *self = (struct prefetch){ pass, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                               PTHREAD_COND_INITIALIZER };
    for (; self->thread_count < threads; self->thread_count++) {
        int problem = pthread_create(&self->threads[self->thread_count], NULL, work, self);
        if (problem) {
            error_set(err, "cannot start %d threads to load data: %s", threads, strerror(problem));
            prefetch_free(self);
            return NULL;
        }
    }
    return self;
}

void prefetch_start(struct prefetch *prefetch, size_t count)
{
    pthread_mutex_lock(&prefetch->lock);
    prefetch->count = count;
    prefetch->begun = prefetch->done = 0;
    pthread_mutex_unlock(&prefetch->lock);
    pthread_cond_broadcast(&prefetch->started);
}

void prefetch_wait(struct prefetch *prefetch)
{
    pthread_mutex_lock(&prefetch->lock);
    while (prefetch->done < prefetch->count)
        pthread_cond_wait(&prefetch->finished, &prefetch->lock);
    pthread_mutex_unlock(&prefetch->lock);
}

bool prefetch_is_done(struct prefetch *prefetch)
{
    pthread_mutex_lock(&prefetch->lock);
    bool done = prefetch->done == prefetch->count;
    pthread_mutex_unlock(&prefetch->lock);
    return done;
}

void prefetch_free(struct prefetch *prefetch)
{
    if (!prefetch)
        return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->closing = true;
    pthread_mutex_unlock(&prefetch->lock);
    pthread_cond_broadcast(&prefetch->started);
    for (int i = 0; i < prefetch->thread_count; i++)
        pthread_join(prefetch->threads[i], NULL);
    free(prefetch);
}
