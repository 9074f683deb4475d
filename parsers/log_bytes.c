#include "parsers/log_bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"

enum { PACKED_SIZE = 64 << 10, RELEASE_SIZE = 2 << 20 };

struct log_bytes {
    const char *name;
    int fd;
    char *mapping;
    size_t mapped, given, done, released;
    struct archive *archive;
    char packed[PACKED_SIZE];
    struct buf peeked;
    size_t peeked_given;
    int read_error;
    char *damage;
};

static bool read_failed(const struct log_bytes *log, int cause, struct error *err)
{
    return fail(err, "%s: cannot read the log: %s", log->name, strerror(cause));
}

static la_ssize_t give_packed(struct archive *archive, void *context, const void **buffer)
{
    (void)archive;
    struct log_bytes *log = context;
    *buffer = log->packed;
    ssize_t got = TEMP_FAILURE_RETRY(read(log->fd, log->packed, PACKED_SIZE));
    log->read_error = got < 0 ? errno : log->read_error;
    return got;
}

static const char *archive_problem(const struct log_bytes *log)
{
    const char *reason = archive_error_string(log->archive);
    return reason ? reason : "the data is cut or damaged";
}

/* A mapped file that is cut short raises this signal, and no caller can go on from there. */
static void report_lost_pages(int number)
{
    static const char message[] = "error: a log was cut short or became unreadable while it was being read\n";
    (void)number;
    write_all(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_BAD_INPUT);
}

/* Copying a large log would take a fifth of the time. Where it cannot be mapped, it is read. */
static void map_if_large(struct log_bytes *log, const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_size < (off_t)2 * RELEASE_SIZE)
        return;
    void *mapping = mmap(NULL, (size_t)status->st_size, PROT_READ, MAP_PRIVATE, log->fd, 0);
    if (mapping == MAP_FAILED)
        return;
    sigaction(SIGBUS, &(struct sigaction){ .sa_handler = report_lost_pages }, NULL);
    log->mapping = mapping;
    log->mapped = (size_t)status->st_size;
}

static bool open_log(struct log_bytes *log, bool standard_input, struct error *err)
{
    log->fd =
        standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(log->name, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (log->fd < 0 || fstat(log->fd, &status) != 0)
        return read_failed(log, errno, err);
    bool from_start = lseek(log->fd, 0, SEEK_CUR) == 0;

    enable_decompression(log->archive);
    archive_read_support_format_raw(log->archive);
    archive_read_support_format_empty(log->archive);
    archive_read_support_format_zip_streamable(log->archive);
    struct archive_entry *entry = NULL;
    if (archive_read_open(log->archive, log, NULL, give_packed, NULL) < ARCHIVE_WARN ||
        archive_read_next_header(log->archive, &entry) < ARCHIVE_WARN)
        return log->read_error
                   ? read_failed(log, log->read_error, err)
                   : fail(err, "%s: cannot decompress the log: %s", log->name, archive_problem(log));
    if (archive_format(log->archive) == ARCHIVE_FORMAT_ZIP)
        return fail(err,
                    "%s: a zip archive is not a log. For a log in one, try: unzip -p ARCHIVE LOG | "
                    "benchmark_train parse -. An Excel workbook is one too: save it as CSV",
                    log->name);
    if (from_start && archive_filter_count(log->archive) == 1)
        map_if_large(log, &status);
    return true;
}

struct log_bytes *log_bytes_open(const char *path, struct error *err)
{
    bool standard_input = strcmp(path, "-") == 0;
    struct log_bytes *log = xcalloc(1, sizeof *log);
    log->name = standard_input ? "standard input" : path;
    log->archive = archive_read_new();
    if (open_log(log, standard_input, err))
        return log;
    log_bytes_close(log);
    return NULL;
}

static ssize_t read_stream(struct log_bytes *log, char *buffer, size_t size, struct error *err)
{
    size_t done = 0;
    while (done < size && !log->damage && archive_format(log->archive) == ARCHIVE_FORMAT_RAW) {
        size_t wanted = size - done < PACKED_SIZE ? size - done : PACKED_SIZE;
        la_ssize_t got = archive_read_data(log->archive, buffer + done, wanted);
        if (got < 0)
            log->damage = xstrdup(archive_problem(log));
        if (got <= 0)
            break;
        done += (size_t)got;
    }
    return !log->read_error || read_failed(log, log->read_error, err) ? (ssize_t)done : -1;
}

ssize_t log_bytes_next(struct log_bytes *log, char *buffer, size_t size, const char **bytes,
                       struct error *err)
{
    if (log->mapping) {
        size_t length = log->mapped - log->given < size ? log->mapped - log->given : size;
        *bytes = log->mapping + log->given;
        log->given += length;
        return (ssize_t)length;
    }
    *bytes = buffer;
    size_t ready = MIN(log->peeked.length - log->peeked_given, size);
    memcpy(buffer, buf_text(&log->peeked) + log->peeked_given, ready);
    log->peeked_given += ready;
    ssize_t more = read_stream(log, buffer + ready, size - ready, err);
    return more < 0 ? more : (ssize_t)ready + more;
}

ssize_t log_bytes_peek(struct log_bytes *log, size_t size, const char **bytes, struct error *err)
{
    if (log->mapping) {
        *bytes = log->mapping;
        return (ssize_t)MIN(log->mapped, size);
    }
    buf_reserve(&log->peeked, size);
    ssize_t got = read_stream(log, log->peeked.data, size, err);
    log->peeked.length = got < 0 ? 0 : (size_t)got;
    *bytes = log->peeked.data;
    return got;
}

bool log_bytes_pour(struct log_bytes *log, void (*take)(void *context, const char *bytes, size_t length),
                    void *context, const struct error *refusal, struct error *err)
{
    char *buffer = xmalloc(PACKED_SIZE);
    const char *bytes;
    ssize_t got = 0;
    while (!refusal->message[0] && (got = log_bytes_next(log, buffer, PACKED_SIZE, &bytes, err)) > 0) {
        take(context, bytes, (size_t)got);
        log_bytes_release(log, (size_t)got);
    }
    free(buffer);
    return got >= 0;
}

const char *log_bytes_name(const struct log_bytes *log)
{
    return log->name;
}

size_t log_bytes_left(const struct log_bytes *log)
{
    return log->mapped - log->given;
}

void log_bytes_release(struct log_bytes *log, size_t length)
{
    for (log->done += length; log->mapping && log->done - log->released >= RELEASE_SIZE;
         log->released += RELEASE_SIZE)
        madvise(log->mapping + log->released, RELEASE_SIZE, MADV_DONTNEED);
}

const char *log_bytes_damage(const struct log_bytes *log)
{
    return log->damage;
}

void log_bytes_close(struct log_bytes *log)
{
    if (!log)
        return;
    archive_read_free(log->archive);
    if (log->mapping)
        munmap(log->mapping, log->mapped);
    if (log->fd >= 0)
        close(log->fd);
    buf_free(&log->peeked);
    free(log->damage);
    free(log);
}
