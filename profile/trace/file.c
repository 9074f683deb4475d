#include "profile/trace/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/utf8.h"
#include "profile/trace/chrome_json.h"
#include "profile/trace/mending.h"

enum { PIECE_SIZE = 128 << 10 };

#define HOW_TO_GET_ONE "torch.profiler writes one with export_chrome_trace() or tensorboard_trace_handler()"

struct reading {
    const char *name;
    struct archive *archive;
    struct chrome_json *json;
    enum encoding encoding;
    struct buf raw, text; /* what is read but not yet decoded, and decoded but not yet parsed */
    struct buf clean;
    struct mending mending;
    size_t line, bytes;
};

static void drop_start(struct buf *buf, size_t length)
{
    memmove(buf->data, buf->data + length, buf->length - length);
    buf_truncate(buf, buf->length - length);
}

/* Parses the text, except for a tail that may be the start of something to mend. */
static bool parse_text(struct reading *reading, bool is_last, struct error *err)
{
    struct buf *text = &reading->text;
    if (is_last)
        buf_printf(text, "%*s", 2 * MENDING_BLOCK, "");
    size_t blocks = text->length / MENDING_BLOCK;
    if (blocks-- < 2)
        return true;
    size_t length = blocks * MENDING_BLOCK, taken = 0;
    buf_reserve(&reading->clean, length);
    size_t lines = mend_blocks(&reading->mending, text->data, reading->clean.data, blocks);
    if (!chrome_json_feed(reading->json, reading->clean.data, length, &taken, err)) {
        for (size_t i = 0; i + 1 < taken && i < length; i++)
            reading->line += text->data[i] == '\n';
        return false;
    }
    reading->line += lines;
    drop_start(text, length);
    return true;
}

static void decode(struct reading *reading)
{
    struct buf *raw = &reading->raw;
    size_t taken =
        reading->encoding == ENCODING_UNDECIDED ? utf8_read_mark(raw->data, &reading->encoding) : 0;
    taken += utf8_add_converted(&reading->text, reading->encoding, raw->data + taken, raw->length - taken);
    drop_start(raw, taken);
}

static enum trace_outcome unpacking_failed(const struct reading *reading, struct error *err)
{
    const char *reason = archive_error_string(reading->archive);
    error_set(err, "%s: the trace is cut or damaged (%s); was it still being written or copied?",
              reading->name, reason ? reason : "it cannot be decompressed");
    return TRACE_FAILED;
}

static enum trace_outcome parsing_failed(const struct reading *reading, struct error *err)
{
    if (chrome_json_has_events(reading->json)) {
        error_prefix(err, "%s:%zu", reading->name, reading->line);
        return TRACE_FAILED;
    }
    error_set(err, "%s:%zu: not a Chrome-format trace: %s; " HOW_TO_GET_ONE, reading->name, reading->line,
              err->message);
    return TRACE_FOREIGN;
}

static enum trace_outcome parse_all(struct reading *reading, struct error *err)
{
    struct buf *raw = &reading->raw;
    for (la_ssize_t got = 1; got;) {
        buf_reserve(raw, PIECE_SIZE);
        got = archive_read_data(reading->archive, raw->data + raw->length, PIECE_SIZE);
        if (got < 0)
            return unpacking_failed(reading, err);
        raw->data[raw->length += (size_t)got] = '\0';
        reading->bytes += (size_t)got;
        decode(reading);
        if (!parse_text(reading, !got, err))
            return parsing_failed(reading, err);
    }
    if (chrome_json_is_whole(reading->json))
        return TRACE_READ;
    error_set(err,
              "%s:%zu: the trace is cut: it ends after %zu bytes, in the middle of its JSON; was it still "
              "being written or copied?",
              reading->name, reading->line, reading->bytes);
    return TRACE_FAILED;
}

static enum trace_outcome read_descriptor(struct reading *reading, int fd, struct error *err)
{
    struct archive *archive = reading->archive;
    enable_decompression(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip_streamable(archive);
    struct archive_entry *entry = NULL;
    if (archive_read_open_fd(archive, fd, PIECE_SIZE) < ARCHIVE_WARN ||
        archive_read_next_header(archive, &entry) < ARCHIVE_WARN)
        return unpacking_failed(reading, err);
    if (archive_format(archive) == ARCHIVE_FORMAT_RAW)
        return parse_all(reading, err);
    if (archive_format(archive) == ARCHIVE_FORMAT_EMPTY || !entry) {
        error_set(err, "%s: the file is empty", reading->name);
        return TRACE_FAILED;
    }
    error_set(err, "%s: an archive is not a trace; unpack it, and name the trace or its folder",
              reading->name);
    return TRACE_FOREIGN;
}

static enum trace_outcome judge_content(const struct reading *reading, const struct events *events,
                                        struct error *err)
{
    if (events->count)
        return TRACE_READ;
    if (chrome_json_has_events(reading->json))
        error_set(err, "%s: this trace has no step, operator or kernel of the PyTorch or Paddle profiler",
                  reading->name);
    else
        error_set(err, "%s: not a Chrome-format trace: the JSON has no traceEvents; " HOW_TO_GET_ONE,
                  reading->name);
    return TRACE_FOREIGN;
}

enum trace_outcome trace_file_read(const char *path, struct events *events, struct error *err)
{
    bool standard_input = strcmp(path, "-") == 0;
    int fd = standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set(err, "%s: cannot read the trace: %s", path, strerror(errno));
        return TRACE_FAILED;
    }
    struct reading reading = { .name = standard_input ? "standard input" : path,
                               .archive = archive_read_new(),
                               .json = chrome_json_new(events),
                               .line = 1 };
    enum trace_outcome outcome = read_descriptor(&reading, fd, err);
    if (outcome == TRACE_READ)
        outcome = judge_content(&reading, events, err);
    if (outcome == TRACE_READ)
        events_sort(events);
    chrome_json_free(reading.json);
    archive_read_free(reading.archive);
    buf_free(&reading.raw);
    buf_free(&reading.text);
    buf_free(&reading.clean);
    close(fd);
    return outcome;
}
