#include "profile/trace/chrome_json.h"

#include <math.h>
#include <string.h>
#include <yajl/yajl_parse.h>

#include "base/memory.h"
#include "base/text.h"

/* YAJL reads a value anew with each piece that it spans, so a long one would take quadratic time. */
enum { LONGEST_VALUE = 8 << 20, DEEPEST = 200 };

/* In microseconds. Within these, no sum or difference of two times overflows in nanoseconds. */
#define LATEST_TIME 4e15
#define LONGEST_SPAN 1e14

/* The first ones are kept as text until the event ends. */
enum field {
    FIELD_TYPE,
    FIELD_CATEGORY,
    FIELD_NAME,
    FIELD_PROCESS,
    FIELD_THREAD,
    FIELD_START,
    FIELD_LENGTH,
    FIELD_CORRELATION,
    FIELD_CALL_STACK,
    FIELD_TEXT_COUNT,
    FIELD_ARGUMENTS = FIELD_TEXT_COUNT,
    FIELD_EVENTS,
    FIELD_DISTRIBUTED,
    FIELD_RANK,
    FIELD_UNUSED,
};

struct key {
    const char *text;
    size_t length;
    enum field field;
};

#define KEY(text, field)                                                                                     \
    {                                                                                                        \
        text, sizeof(text) - 1, field                                                                        \
    }

static const struct key document_keys[] = { KEY("traceEvents", FIELD_EVENTS),
                                            KEY("distributedInfo", FIELD_DISTRIBUTED),
                                            { NULL } };
static const struct key distributed_keys[] = { KEY("rank", FIELD_RANK), { NULL } };
static const struct key event_keys[] = {
    KEY("ph", FIELD_TYPE),     KEY("cat", FIELD_CATEGORY),   KEY("name", FIELD_NAME),
    KEY("pid", FIELD_PROCESS), KEY("tid", FIELD_THREAD),     KEY("ts", FIELD_START),
    KEY("dur", FIELD_LENGTH),  KEY("args", FIELD_ARGUMENTS), { NULL }
};
static const struct key argument_keys[] = { KEY("correlation", FIELD_CORRELATION),
                                            KEY("correlation id", FIELD_CORRELATION),
                                            KEY("Call stack", FIELD_CALL_STACK),
                                            { NULL } };
static const struct key no_keys[] = { { NULL } };

/* An object or array that is open. */
struct level {
    const struct key *keys;
    bool lists_events;
};

struct chrome_json {
    yajl_handle parser;
    struct events *events;
    struct error *err;
    struct level levels[DEEPEST + 1];
    size_t depth;
    enum field field; /* of the next value */
    struct buf texts[FIELD_TEXT_COUNT];
    bool has_events;
    size_t bytes_since_value;
};

/* A double would lose the nanoseconds of a time since 1970. */
static bool read_nanoseconds(const char *text, int64_t *out)
{
    const char *at = text;
    int64_t whole = 0, part = 0;
    for (; *at >= '0' && *at <= '9' && at - text < 17; at++)
        whole = 10 * whole + (*at - '0');
    if (*at == '.' && at > text)
        for (int64_t unit = 100; *++at >= '0' && *at <= '9'; unit /= 10)
            part += unit * (*at - '0');
    if (!*at && at > text && (double)whole <= LATEST_TIME) {
        *out = 1000 * whole + part;
        return true;
    }
    double microseconds = 0;
    if (!parse_double(text, &microseconds) || fabs(microseconds) > LATEST_TIME)
        return false;
    *out = llround(1000 * microseconds);
    return true;
}

static bool end_event(struct chrome_json *json)
{
    struct buf *texts = json->texts;
    json->has_events |= texts[FIELD_TYPE].length > 0;
    if (strcmp(texts[FIELD_TYPE].data, "X") != 0 || !texts[FIELD_LENGTH].length)
        return true;
    struct event event = {
        .category = texts[FIELD_CATEGORY].data,
        .name = texts[FIELD_NAME].data,
        .process = texts[FIELD_PROCESS].data,
        .thread = texts[FIELD_THREAD].data,
        .call_stack = texts[FIELD_CALL_STACK].length ? texts[FIELD_CALL_STACK].data : NULL,
        .correlation = texts[FIELD_CORRELATION].length
                           ? (uint32_t)strtoull(texts[FIELD_CORRELATION].data, NULL, 10)
                           : NO_NAME,
    };
    if (!read_nanoseconds(texts[FIELD_START].data, &event.start) ||
        !read_nanoseconds(texts[FIELD_LENGTH].data, &event.length) ||
        (double)event.length > 1000 * LONGEST_SPAN)
        /* The profiler's own bookkeeping events may have wild times. */
        return (category_find(event.category) < 0 && *event.category) ||
               fail(json->err,
                    "the event '%.80s' has no usable time in microseconds: ts is '%.40s' and dur '%.40s'",
                    event.name, texts[FIELD_START].data, texts[FIELD_LENGTH].data);
    return events_add(json->events, &event, json->err);
}

static int take_value(void *context, const char *text, size_t length)
{
    struct chrome_json *json = context;
    if (json->field < FIELD_TEXT_COUNT) {
        json->texts[json->field].length = 0;
        buf_add(&json->texts[json->field], text, length);
    } else if (json->field == FIELD_RANK) {
        char *copy = xstrndup(text, length);
        long rank = 0;
        if (parse_long(copy, &rank) && rank >= 0 && rank <= INT32_MAX)
            json->events->rank = (int)rank;
        free(copy);
    }
    json->bytes_since_value = 0;
    return true;
}

static int take_string(void *context, const unsigned char *text, size_t length)
{
    return take_value(context, (const char *)text, length);
}

static int take_key(void *context, const unsigned char *text, size_t length)
{
    struct chrome_json *json = context;
    const struct key *key = json->levels[json->depth].keys;
    while (key->text &&
           (key->length != length || key->text[0] != (char)text[0] || memcmp(key->text, text, length) != 0))
        key++;
    json->field = key->text ? key->field : FIELD_UNUSED;
    return true;
}

static int open_level(struct chrome_json *json, struct level level)
{
    if (json->depth == DEEPEST)
        return fail(json->err, "the JSON is nested more than %d deep", DEEPEST);
    json->levels[++json->depth] = level;
    json->field = FIELD_UNUSED;
    return true;
}

static int open_object(void *context)
{
    struct chrome_json *json = context;
    const struct key *keys = !json->depth                             ? document_keys
                             : json->levels[json->depth].lists_events ? event_keys
                             : json->field == FIELD_ARGUMENTS         ? argument_keys
                             : json->field == FIELD_DISTRIBUTED       ? distributed_keys
                                                                      : no_keys;
    for (size_t i = 0; keys == event_keys && i < FIELD_TEXT_COUNT; i++)
        json->texts[i].data[json->texts[i].length = 0] = '\0';
    return open_level(json, (struct level){ keys });
}

static int open_array(void *context)
{
    struct chrome_json *json = context;
    return open_level(json, (struct level){ no_keys, !json->depth || json->field == FIELD_EVENTS });
}

static int close_level(void *context)
{
    struct chrome_json *json = context;
    json->field = FIELD_UNUSED;
    return json->levels[json->depth--].keys != event_keys || end_event(json);
}

struct chrome_json *chrome_json_new(struct events *events)
{
    static const yajl_callbacks callbacks = {
        .yajl_number = take_value,
        .yajl_string = take_string,
        .yajl_start_map = open_object,
        .yajl_map_key = take_key,
        .yajl_end_map = close_level,
        .yajl_start_array = open_array,
        .yajl_end_array = close_level,
    };
    struct chrome_json *json = xcalloc(1, sizeof *json);
    json->events = events;
    json->field = FIELD_UNUSED;
    json->parser = yajl_alloc(&callbacks, NULL, json);
    yajl_config(json->parser, yajl_dont_validate_strings, 1);
    for (size_t i = 0; i < FIELD_TEXT_COUNT; i++)
        buf_add(&json->texts[i], "", 0);
    events->rank = -1;
    return json;
}

bool chrome_json_feed(struct chrome_json *json, const char *bytes, size_t length, size_t *taken,
                      struct error *err)
{
    json->err = err;
    json->bytes_since_value += length;
    yajl_status status = yajl_parse(json->parser, (const unsigned char *)bytes, length);
    *taken = yajl_get_bytes_consumed(json->parser);
    if (status == yajl_status_error) {
        unsigned char *problem = yajl_get_error(json->parser, 0, NULL, 0);
        error_set(err, "not valid JSON (%s)", text_trim((char *)problem));
        yajl_free_error(json->parser, problem);
    }
    return status == yajl_status_ok && (json->bytes_since_value <= LONGEST_VALUE ||
                                        fail(err, "a value of more than %d MB", LONGEST_VALUE >> 20));
}

bool chrome_json_is_whole(struct chrome_json *json)
{
    return !json->depth && yajl_complete_parse(json->parser) == yajl_status_ok;
}

bool chrome_json_has_events(const struct chrome_json *json)
{
    return json->has_events;
}

void chrome_json_free(struct chrome_json *json)
{
    yajl_free(json->parser);
    for (size_t i = 0; i < FIELD_TEXT_COUNT; i++)
        buf_free(&json->texts[i]);
    free(json);
}
