#include "results/history/foreign.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/utf8.h"
#include "results/history/marks.h"
#include "results/record.h"

enum { TIPC_FIELD_COUNT = 15 };

/* Python writes NaN and Infinity, which are not JSON, and TIPC's analyser is Python. */
static void add_with_nulls(struct buf *out, const struct buf *text)
{
    static const char outside_strings[] = "\"(?:[^\"\\\\\n]++|\\\\.)*+\"?(*SKIP)(*FAIL)|NaN|-?Infinity";
    const char *bytes = buf_text(text);
    size_t copied = 0;
    for (struct regex_match match; regex_search(outside_strings, bytes, text->length, copied, &match);) {
        buf_add(out, bytes + copied, (size_t)(match.start[0] - bytes) - copied);
        buf_add_text(out, "null");
        copied = (size_t)(match.start[0] - bytes) + match.length[0];
    }
    buf_add(out, bytes + copied, text->length - copied);
}

void record_stream_open(struct record_stream *stream, struct buf *bytes)
{
    *stream = (struct record_stream){ .line = 1 };
    utf8_apply_mark(bytes);
    /* Now rather than when the record is written, or a run would be filed under another id than it shows. */
    struct buf valid = { 0 };
    utf8_add_repaired(&valid, buf_text(bytes), bytes->length);
    buf_free(bytes);
    add_with_nulls(&stream->text, &valid);
    buf_free(&valid);
}

bool record_stream_next(struct record_stream *stream, cJSON **record, struct error *err)
{
    const char *text = buf_text(&stream->text), *end = NULL;
    *record = NULL;
    stream->offset += strspn(text + stream->offset, " \t\r\n,[]");
    for (; stream->counted < stream->offset; stream->counted++)
        stream->line += text[stream->counted] == '\n';
    const char *start = text + stream->offset;
    size_t left = stream->text.length - stream->offset;
    if (!left)
        return true;

    /* A byte order mark is left between files that were joined, and cJSON passes over it. */
    if (*start == '{' || text_starts_with(start, "\xef\xbb\xbf{"))
        *record = cJSON_ParseWithLengthOpts(start, left, &end, false);
    if (*record) {
        stream->offset = (size_t)(end - text);
        return true;
    }
    const char *newline = memchr(start, '\n', left);
    stream->offset = newline ? (size_t)(newline - text) : stream->text.length;
    if (*start == '{')
        return fail(err, "the record is cut off, or is not valid JSON");
    return fail(err, "expected a record, which is a JSON object; 'parse' makes one from a training log");
}

/* The number rises only when a field changes its meaning. */
static bool check_schema(const cJSON *record, struct error *err)
{
    double schema = json_number(record, "schema");
    return !(schema > RECORD_SCHEMA) ||
           fail(err, "the record has schema %g, and this program knows up to %d; it takes a later version",
                schema, RECORD_SCHEMA);
}

static bool check_texts(const cJSON *record, struct error *err)
{
    static const char *const texts[] = {
        "name",   "model_name", "device_num",  "model_branch", "base_branch", "run_id",   "started_at",
        "status", "speed_unit", "device.name", "session",      "rerun_of",    "accepted", "ignored",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (json_get(record, texts[i]) && !json_text(record, texts[i]))
            return fail(err, "%s must be a string", texts[i]);
    const char *status = json_text(record, "status");
    if (status && !text_equal(status, "ok") && !text_equal(status, "failed"))
        return fail(err, "status is '%s'; expected ok or failed", status);
    if (json_get(record, "device") && !cJSON_IsObject(json_get(record, "device")))
        return fail(err, "device must be an object, such as {\"name\": \"NVIDIA A100\"}");
    return true;
}

/* Scripts and spreadsheets put numbers in quotes. Read as text, they would vanish without a word. */
static void unquote_numbers(cJSON *record)
{
    static const char *const paths[] = {
        "batch_size",
        "steady.value",
        "steady.low",
        "steady.high",
        "steady.cards",
        "repeat.value",
        "repeat.low",
        "repeat.high",
        "last_loss",
        "last_step",
        "device.count",
        "resources.peak_memory_bytes",
        "resources.gpu.peak_memory_bytes",
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *text = json_text(record, paths[i]), *dot = strrchr(paths[i], '.');
        double number = NAN;
        if (!text || !parse_double(text, &number))
            continue;
        char *parent = dot ? xstrndup(paths[i], (size_t)(dot - paths[i])) : NULL;
        json_set_number(dot ? json_get(record, parent) : record, dot ? dot + 1 : paths[i], number);
        free(parent);
    }
}

static bool read_flag(cJSON *record, const char *key)
{
    const cJSON *flag = json_get(record, key);
    const char *text = json_text(record, key);
    if (!flag || cJSON_IsBool(flag))
        return true;
    double number = json_number(record, key);
    bool value = number == 1;
    bool ok = text ? !*text || parse_bool(text, &value) : value || number == 0;
    json_set_bool(record, key, value);
    return ok;
}

/* Spreadsheets also quote flags, and leave "" for a mark that a run lacks. Misread, either changes verdicts.
 */
static bool read_flags_and_marks(cJSON *record, struct error *err)
{
    static const char *const flags[] = { "altered", "to_static" };
    static const char *const marks[] = { "rerun_of", "accepted", "ignored" };
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (text_equal(json_text(record, marks[i]), ""))
            cJSON_DeleteItemFromObjectCaseSensitive(record, marks[i]);
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (!read_flag(record, flags[i]))
            return fail(err, "%s must be true or false", flags[i]);
    return true;
}

/* NaN where the record has no speed. */
static bool read_speed(const cJSON *foreign, const cJSON *record, double *ips, struct error *err)
{
    const cJSON *field = cJSON_GetObjectItemCaseSensitive(foreign, "ips");
    *ips = field ? json_number(foreign, "ips") : json_number(record, "steady.value");
    if (!field && isnan(*ips) && !record_failed(foreign))
        return fail(err, "the record has no ips");
    const char *text = json_text(foreign, "ips");
    if (text ? !parse_double(text, ips) : json_get(foreign, "ips") && !cJSON_IsNumber(field))
        return fail(err, "ips must be a number");
    if (*ips < 0 || isinf(*ips))
        return fail(err, "ips is %g, which no speed can be", *ips);
    return true;
}

cJSON *record_from_foreign(const cJSON *foreign, struct error *err)
{
    if (!check_schema(foreign, err) || !check_texts(foreign, err) || !marks_check(foreign, err))
        return NULL;

    cJSON *record = record_new();
    json_set(record, "run_id", NULL);
    for (const cJSON *field = foreign->child; field; field = field->next)
        if (!cJSON_IsNull(field) || !json_get(record, field->string))
            json_set(record, field->string, cJSON_Duplicate(field, true));
    unquote_numbers(record);

    double ips = NAN;
    if (!read_flags_and_marks(record, err) || !read_speed(foreign, record, &ips, err)) {
        cJSON_Delete(record);
        return NULL;
    }
    json_set_number(record, "ips", ips > 0 && !record_failed(record) ? ips : 0);
    if (!(ips > 0) && !record_failed(record))
        record_fail(record, CAUSE_NO_READINGS, "the imported record has no speed");
    return secrets_mask_json(record);
}

void foreign_write_in_order(struct buf *out, const cJSON *value, const cJSON *record)
{
    bool is_object = cJSON_IsObject(value);
    if (!is_object && !cJSON_IsArray(value)) {
        json_write(out, value);
        return;
    }
    struct strlist members = { 0 };
    for (const cJSON *child = value->child; child; child = child->next) {
        int rank = 0;
        for (const cJSON *field = record ? record->child : NULL;
             field && rank < TIPC_FIELD_COUNT && !text_equal(field->string, child->string);
             field = field->next)
            rank++;
        struct buf member = { 0 };
        buf_add_char(&member, (char)('a' + rank)); /* sorts the member, and is not written */
        if (is_object) {
            json_write_string(&member, child->string);
            buf_add_text(&member, ": ");
        }
        foreign_write_in_order(&member, child, NULL);
        strlist_add_owned(&members, buf_take(&member));
    }
    if (is_object)
        strlist_sort(&members);
    buf_add_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < members.count; i++)
        buf_printf(out, "%s%s", i ? ", " : "", members.items[i] + 1);
    buf_add_char(out, is_object ? '}' : ']');
    strlist_free(&members);
}

void foreign_write_as_version_1(struct buf *out, const cJSON *value)
{
    static const char letters[] = "btfr", codes[] = "\b\t\f\r";
    struct buf text = { 0 };
    json_write(&text, value);
    for (const char *at = text.data; *at; at++) {
        const char *letter = *at == '\\' ? strchr(letters, at[1]) : NULL;
        if (letter)
            buf_printf(out, "\\u%04x", codes[letter - letters]);
        else
            buf_add(out, at, *at == '\\' ? 2 : 1);
        at += *at == '\\';
    }
    buf_free(&text);
}
