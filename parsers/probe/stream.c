#include "parsers/probe/stream.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

enum { PROTOCOL = 1 };

/* Far beyond any real count or clock, and far inside what a double holds exactly. */
static const double largest_number = 1e15;

/* NaN unless it is a number from 0 up. */
static double amount(const cJSON *message, const char *key)
{
    const cJSON *value = cJSON_GetObjectItemCaseSensitive(message, key);
    double number = cJSON_IsNumber(value) ? value->valuedouble : NAN;
    return number >= 0 && number <= largest_number ? number : NAN;
}

static double seconds(const cJSON *message, const char *key)
{
    return amount(message, key) / 1e6;
}

static double work(const cJSON *message, const char *key)
{
    double number = amount(message, key);
    return number >= 1 ? number : NAN;
}

static char *text(const cJSON *message, const char *key)
{
    const char *value = json_text(message, key);
    return value ? xstrndup(value, strnlen(value, PROBE_TEXT_LIMIT)) : NULL;
}

static enum probe_message refuse(struct probe_stream *stream, const char *why)
{
    stream->trouble = xformat("line %zu of its stream %s", stream->lines, why);
    return PROBE_NOTHING;
}

static void read_packages(const cJSON *packages, struct strlist *out)
{
    const cJSON *package = cJSON_IsObject(packages) ? packages->child : NULL;
    for (; package && out->count < PROBE_PACKAGE_LIMIT; package = package->next)
        if (cJSON_IsString(package) && *package->string && !strchr(package->string, '='))
            strlist_printf(out, "%.*s=%.*s", PROBE_TEXT_LIMIT, package->string, PROBE_TEXT_LIMIT,
                           package->valuestring);
}

static enum probe_message read_introduction(struct probe_stream *stream, const cJSON *message)
{
    double rank = floor(amount(message, "rank")), ranks = floor(amount(message, "ranks"));
    if (amount(message, "probe") != PROTOCOL || !(rank < ranks))
        return refuse(stream, "does not say which rank speaks");
    if (ranks > PROBE_RANK_LIMIT) {
        stream->trouble = xformat("%.0f ranks are past its limit of %d", ranks, PROBE_RANK_LIMIT);
        return PROBE_NOTHING;
    }
    const char *device = json_text(message, "device");
    stream->rank = (long)rank;
    stream->ranks = (long)ranks;
    stream->cards = fmin(fmax(floor(amount(message, "cards")), 1), PROBE_RANK_LIMIT);
    stream->host = text(message, "host");
    stream->framework = text(message, "framework");
    stream->version = text(message, "version");
    stream->device_name = text(message, "device_name");
    stream->precision = text(message, "precision");
    stream->device_type = text_equal(device, "gpu")   ? DEVICE_GPU
                          : text_equal(device, "cpu") ? DEVICE_CPU
                                                      : DEVICE_UNKNOWN;
    stream->replica = amount(message, "replica");
    stream->batch_digest = amount(message, "batch_digest");
    stream->weights_digest = amount(message, "weights_digest");
    stream->is_later_stage = json_is_true(message, "is_later_stage");
    stream->clock_offset = NAN;
    read_packages(json_get(message, "packages"), &stream->packages);
    return PROBE_INTRODUCTION;
}

static enum probe_message read_step(struct probe_stream *stream, const cJSON *message, double arrival,
                                    struct probe_step *step)
{
    *step = (struct probe_step){
        .began = seconds(message, "began"),
        .time = seconds(message, "time"),
        .arrival = arrival,
        .samples = work(message, "samples"),
        .tokens = work(message, "tokens"),
        .batches = fmax(amount(message, "batches"), 1),
        .wait = seconds(message, "wait"),
        .evaluation = fmax(seconds(message, "evaluation"), 0),
        .other = fmax(seconds(message, "other"), 0),
        .forward = fmax(seconds(message, "forward"), 0),
    };
    if (amount(message, "step") != (double)stream->steps + 1)
        return refuse(stream, "is not of the next step");
    if (!(step->began >= stream->last_step_time && step->time >= step->began))
        return refuse(stream, "goes back in time");
    if (!stream->steps++) {
        /* What was evaluated before the first step lies before its beginning too. */
        stream->first_began = step->began;
        stream->first_evaluation = step->evaluation;
        step->evaluation = 0;
    }
    step->evaluation = fmin(step->evaluation, step->time - step->began);
    stream->last_sign = stream->last_step_time = step->time;
    stream->held = json_is_true(message, "held");
    /* The message that came quickest gives the offset best. */
    stream->clock_offset = fmin(stream->clock_offset, arrival - step->time);
    return PROBE_STEP;
}

static enum probe_message read_message(struct probe_stream *stream, const cJSON *message, double arrival,
                                       struct probe_step *step)
{
    if (!cJSON_IsObject(message))
        return refuse(stream, "is no JSON object");
    if ((stream->trouble = text(message, "error")))
        return PROBE_NOTHING;
    if (!stream->ranks)
        return read_introduction(stream, message);
    if (json_get(message, "step"))
        return read_step(stream, message, arrival, step);
    if (json_get(message, "busy")) {
        stream->last_sign = fmax(stream->last_sign, seconds(message, "busy"));
        return json_is_true(message, "evaluating") ? PROBE_EVALUATING : PROBE_BUSY;
    }
    if (!json_get(message, "end"))
        return refuse(stream, "is of no known kind");
    stream->final_evaluation = fmax(seconds(message, "evaluation"), 0);
    return PROBE_NOTHING;
}

enum probe_message probe_stream_read(struct probe_stream *stream, const char *line, size_t length,
                                     double arrival, struct probe_step *step)
{
    if (stream->trouble)
        return PROBE_NOTHING;
    stream->lines++;
    cJSON *message = cJSON_ParseWithLength(line, length);
    enum probe_message kind = read_message(stream, message, arrival, step);
    cJSON_Delete(message);
    return kind;
}

void probe_stream_free(struct probe_stream *stream)
{
    char *texts[] = { stream->host,        stream->framework, stream->version,
                      stream->device_name, stream->precision, stream->trouble };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    strlist_free(&stream->packages);
}
