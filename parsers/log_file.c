/* Reads a saved log on several threads. Each takes the next block and scans the lines that lie wholly in it.
 * The reader needs the lines in order, so whichever thread finds the oldest block scanned delivers it: first
 * the end of the line that began before it, then its hits, then the start of its last line. No thread waits
 * for another until the ring of blocks is full. */

#include <math.h>
#include <pthread.h>

#include "base/memory.h"
#include "base/resources.h"
#include "parsers/log_bytes.h"
#include "parsers/reader.h"

/* Delivery is serial, so more threads than this would only wait for it. */
enum { THREAD_LIMIT = 4 };

struct block {
    char *buffer;
    const char *bytes;
    size_t length;
    size_t start, end; /* of the lines that the scanner has seen */
    struct scanner scanner;
    bool ready, far_from_end;
};

struct file_reading {
    struct reader *reader;
    struct log_bytes *source;

    struct block *ring;
    size_t ring_size;

    pthread_mutex_t taking; /* guards the source and the next four */
    size_t taken;
    bool ended, failed;
    struct error *err;

    pthread_mutex_t delivering; /* guards the next two, and each block's `ready` */
    size_t delivered;
    bool has_deliverer;
    pthread_cond_t room;
};

static void wait_for_room(struct file_reading *job)
{
    pthread_mutex_lock(&job->delivering);
    while (job->taken >= job->delivered + job->ring_size)
        pthread_cond_wait(&job->room, &job->delivering);
    pthread_mutex_unlock(&job->delivering);
}

/* NULL at the end of the log. */
static struct block *take_block(struct file_reading *job)
{
    pthread_mutex_lock(&job->taking);
    if (job->ended) {
        pthread_mutex_unlock(&job->taking);
        return NULL;
    }
    wait_for_room(job);
    struct block *block = &job->ring[job->taken++ % job->ring_size];
    if (!block->buffer)
        block->buffer = xmalloc(BLOCK_SIZE);
    /* Not on delivery, which is the one part that threads cannot share. */
    log_bytes_release(job->source, block->length);
    ssize_t got = log_bytes_next(job->source, block->buffer, BLOCK_SIZE, &block->bytes, job->err);
    job->ended = got < BLOCK_SIZE;
    job->failed = got < 0;
    block->far_from_end = log_bytes_left(job->source) > TAIL_LIMIT;
    pthread_mutex_unlock(&job->taking);

    block->length = got < 0 ? 0 : (size_t)got;
    block->start = block->end = 0;
    return block;
}

static void scan_block(const struct file_reading *job, struct block *block)
{
    if (!block->scanner.known)
        scanner_init(&block->scanner, job->reader->set);
    block->scanner.matcher.skips_rows = &job->reader->recognised;
    block->start = through_first_line_end(block->bytes, block->length);
    block->end = through_last_line_end(block->bytes, block->length);
    scanner_scan(&block->scanner, block->bytes + block->start, block->end - block->start);
}

static void deliver(struct file_reading *job, const struct block *block)
{
    job->reader->far_from_end = block->far_from_end;
    reader_feed(job->reader, block->bytes, block->start, NAN);
    if (block->end > block->start)
        reader_apply(job->reader, &block->scanner, block->bytes + block->start, block->end - block->start);
    reader_feed(job->reader, block->bytes + block->end, block->length - block->end, NAN);
    if (job->reader->settings.copy)
        job->reader->settings.copy(job->reader->settings.copy_context, block->bytes, block->length);
}

static void hand_in(struct file_reading *job, struct block *finished)
{
    pthread_mutex_lock(&job->delivering);
    finished->ready = true;
    for (struct block *next;
         !job->has_deliverer && (next = &job->ring[job->delivered % job->ring_size])->ready;) {
        job->has_deliverer = true;
        pthread_mutex_unlock(&job->delivering);
        deliver(job, next);
        pthread_mutex_lock(&job->delivering);
        next->ready = job->has_deliverer = false;
        job->delivered++;
        pthread_cond_signal(&job->room);
    }
    pthread_mutex_unlock(&job->delivering);
}

static void *work(void *context)
{
    struct file_reading *job = context;
    for (struct block *block; (block = take_block(job));) {
        scan_block(job, block);
        hand_in(job, block);
    }
    return NULL;
}

static void read_blocks(struct file_reading *job, size_t threads)
{
    /* The reader itself scans the first block, which tells it the encoding, and all of a UTF-16 log. */
    for (struct block *block; job->reader->splitter.encoding != ENCODING_BYTES && (block = take_block(job));)
        hand_in(job, block);
    if (!job->ended)
        run_on_threads(work, job, threads);
}

bool reader_read_file(struct reader *reader, struct log_bytes *file, struct error *err)
{
    size_t threads = reader->settings.threads ? reader->settings.threads : (size_t)ceil(cores_available());
    threads = threads < THREAD_LIMIT ? threads : THREAD_LIMIT;
    struct file_reading job = { .reader = reader,
                                .source = file,
                                .ring_size = threads > 1 ? threads + 2 : 1,
                                .taking = PTHREAD_MUTEX_INITIALIZER,
                                .delivering = PTHREAD_MUTEX_INITIALIZER,
                                .room = PTHREAD_COND_INITIALIZER,
                                .err = err };
    job.ring = xcalloc(job.ring_size, sizeof *job.ring);
    read_blocks(&job, threads);
    for (size_t i = 0; i < job.ring_size; i++) {
        if (job.ring[i].scanner.known)
            scanner_free(&job.ring[i].scanner);
        free(job.ring[i].buffer);
    }
    free(job.ring);

    if (log_bytes_damage(job.source))
        strlist_printf(&reader->warnings, DAMAGE_WARNING, log_bytes_damage(job.source));
    return !job.failed;
}
