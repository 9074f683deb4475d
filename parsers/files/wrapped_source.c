/* A console log that was saved as JSON, with an object for each line, as Docker, Kaggle and structured
 * loggers do:
 *
 *     {"log": "step 1 loss 2.3\n", "stream": "stdout", "time": "2025-03-04T10:00:00.123Z"}
 *
 * The lines are unwrapped and read as a console log, each with the time at which it came. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "parsers/files/json_stream.h"
#include "parsers/log_bytes.h"
#include "parsers/source.h"

/* The first two hold output as it came, line ends included. The others hold one line. */
static const char *const text_keys[] = { "log", "data", "message", "msg", NULL };
static const char *const time_keys[] = { "time", "timestamp", "ts", "asctime", NULL };
enum { RAW_KEYS = 2, LONGEST_TIME = 64 };

struct wrapped_log {
    void *console;
    struct json_stream stream;
    struct buf text; /* of the object that is being read */
    double time, arrival;
};

/* Whole seconds would pass for exact times of arrival, so they are left out. */
static double time_of(const char *text, size_t length)
{
    char *copy = xstrndup(text, length < LONGEST_TIME ? length : LONGEST_TIME), *mark = strpbrk(copy, ".,");
    double time = NAN;
    if (mark)
        *mark = '.';
    bool is_time = mark && (parse_double(copy, &time) || clock_parse_iso(copy, &time));
    free(copy);
    return !is_time ? NAN : time > 1e11 ? time / 1000 : time;
}

static void take_value(struct wrapped_log *log, const char *key, const char *text, size_t length)
{
    int kind = text_index(key, text_keys);
    if (kind >= 0)
        buf_add(&log->text, text, length);
    if (kind >= RAW_KEYS)
        buf_add_char(&log->text, '\n');
    if (text_index(key, time_keys) >= 0)
        log->time = time_of(text, length);
}

static void take_event(void *source, enum json_event event, const char *text, size_t length)
{
    struct wrapped_log *log = source;
    const struct json_stream *stream = &log->stream;
    bool is_in_entry = stream->depth == 1 + (size_t)stream->is_array[0];
    if (event == JSON_VALUE && is_in_entry)
        take_value(log, buf_text(&stream->keys[stream->depth - 1]), text, length);
    if (event == JSON_BROKEN)
        buf_truncate(&log->text, 0);
    if (event == JSON_STRAY)
        buf_printf(&log->text, "%.*s\n", (int)length, text);
    if (event != JSON_STRAY && !(event == JSON_CLOSE && is_in_entry))
        return;
    if (log->text.length)
        text_source.feed(log->console, log->text.data, log->text.length,
                         isnan(log->time) ? log->arrival : log->time);
    buf_truncate(&log->text, 0);
}

static void *open_source(const struct source_settings *settings)
{
    struct wrapped_log *log = xcalloc(1, sizeof *log);
    log->console = text_source.open(settings);
    log->stream.take = take_event;
    log->stream.context = log;
    log->time = log->arrival = NAN;
    return log;
}

static void decode(void *source, const char *bytes, size_t length)
{
    json_stream_feed(&((struct wrapped_log *)source)->stream, bytes, length);
}

static void feed(void *source, const char *bytes, size_t length, double arrival)
{
    ((struct wrapped_log *)source)->arrival = arrival;
    decode(source, bytes, length);
}

static bool read_file(void *source, struct log_bytes *file, struct error *err)
{
    const struct error *refusal = &((struct wrapped_log *)source)->stream.error;
    return log_bytes_pour(file, decode, source, refusal, err) &&
           (!refusal->message[0] || fail(err, "%s:%s", log_bytes_name(file), refusal->message));
}

static struct training_progress progress(const void *source)
{
    return text_source.progress(((const struct wrapped_log *)source)->console);
}

static double metric(const void *source, const char *name)
{
    return text_source.metric(((const struct wrapped_log *)source)->console, name);
}

static struct evidence finish(void *source, struct timeline **timeline)
{
    struct wrapped_log *log = source;
    bool is_whole = json_stream_end(&log->stream);
    struct evidence evidence = text_source.finish(log->console, timeline);
    evidence.failure.line = 0; /* an object may hold several lines, so the console's are not the file's */
    if (!is_whole)
        strlist_add(&evidence.facts.warnings, "the JSON stops inside a value; the lines before that were "
                                              "read, so check that the file is whole");
    return evidence;
}

static void explain(const void *source, struct buf *out)
{
    buf_add_text(out, "  the lines were unwrapped from JSON, and read as follows\n");
    text_source.explain(((const struct wrapped_log *)source)->console, out);
}

static void show_nearest(const void *source, struct buf *out)
{
    text_source.show_nearest(((const struct wrapped_log *)source)->console, out);
}

static void close_source(void *source)
{
    struct wrapped_log *log = source;
    text_source.close(log->console);
    json_stream_free(&log->stream);
    buf_free(&log->text);
    free(log);
}

/* Where the objects have figures of their own beside a message, those are the rows. */
static bool recognises(const struct file_start *start, const struct source_settings *settings)
{
    static const char opening[] = "\\A\\[?(?:[\\s,]*+\\{(?=.*?\"(?:log|data|message|msg)\": ?\").*\\n){3}";
    static const char figure[] = "(?i)(?:loss|step|iter|epoch)\\w{0,40}\": ?\"?-?\\d";
    return !source_wants_console(settings) &&
           regex_search(opening, start->text, start->text_length, 0, NULL) &&
           !regex_search(figure, start->text, start->text_length, 0, NULL);
}

const struct source_type wrapped_source = { recognises, open_source, read_file, feed,         progress,
                                            metric,     finish,      explain,   show_nearest, close_source };
