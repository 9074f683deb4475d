#include "parsers/files/event_record.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <math.h>
#include <pb_decode.h>
#include <string.h>

#include "base/memory.h"

/* The fields' numbers. */
enum { EVENT_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5, EVENT_SESSION = 7 };
enum { SESSION_STATUS = 1, SUMMARY_VALUE = 1, VALUE_TAG = 1, VALUE_SIMPLE = 2, VALUE_TENSOR = 8 };
enum { TENSOR_TYPE = 1, TENSOR_SHAPE = 2, TENSOR_CONTENT = 4, TENSOR_FLOATS = 5, TENSOR_DOUBLES = 6 };
enum { TENSOR_INTS = 7, TENSOR_LONGS = 10, SHAPE_DIMENSION = 2, DIMENSION_SIZE = 1 };

enum { STATUS_START = 1 };
enum { TYPE_FLOAT = 1, TYPE_DOUBLE = 2, TYPE_INT = 3, TYPE_LONG = 9 };

static bool checksum_holds(const char *bytes, size_t length)
{
    uint32_t sum = ~crc32_iscsi((unsigned char *)bytes, (int)length, UINT32_MAX), stored;
    memcpy(&stored, bytes + length, sizeof stored);
    return le32toh(stored) == (sum >> 15 | sum << 17) + 0xa282ead8U;
}

bool event_header_read(const char *bytes, uint64_t *event_size)
{
    memcpy(event_size, bytes, sizeof *event_size);
    *event_size = le64toh(*event_size);
    return *event_size <= INT32_MAX && checksum_holds(bytes, sizeof *event_size);
}

/* The part of a message that is still to be read. */
struct message {
    pb_istream_t stream;
    const char *end;
};

struct field {
    uint32_t number;
    pb_wire_type_t type;
    uint64_t integer;  /* PB_WT_VARINT */
    const char *bytes; /* the others */
    size_t length;
};

static struct message message_of(const char *bytes, size_t length)
{
    return (struct message){ pb_istream_from_buffer((const pb_byte_t *)bytes, length), bytes + length };
}

/* Returns false at the message's end, or where it makes no sense. */
static bool next_field(struct message *message, struct field *field)
{
    pb_istream_t *stream = &message->stream;
    bool ended;
    if (!stream->bytes_left || !pb_decode_tag(stream, &field->type, &field->number, &ended))
        return false;
    uint32_t length = field->type == PB_WT_64BIT ? 8 : field->type == PB_WT_32BIT ? 4 : 0;
    field->integer = 0;
    if (field->type == PB_WT_VARINT ? !pb_decode_varint(stream, &field->integer)
                                    : field->type == PB_WT_STRING && !pb_decode_varint32(stream, &length))
        return false;
    if (length > stream->bytes_left)
        return false;
    field->bytes = message->end - stream->bytes_left;
    field->length = length;
    *message = message_of(field->bytes + length, stream->bytes_left - length);
    return true;
}

/* The number in a field's bytes, if they are exactly one of this type. */
static bool read_fixed(const struct field *field, uint64_t type, double *value)
{
    union {
        float single;
        double full;
        int32_t narrow;
        int64_t wide;
    } number;
    struct message bytes = message_of(field->bytes, field->length);
    if ((type == TYPE_FLOAT || type == TYPE_INT) && field->length == 4 &&
        pb_decode_fixed32(&bytes.stream, &number))
        *value = type == TYPE_FLOAT ? (double)number.single : (double)number.narrow;
    else if ((type == TYPE_DOUBLE || type == TYPE_LONG) && field->length == 8 &&
             pb_decode_fixed64(&bytes.stream, &number))
        *value = type == TYPE_DOUBLE ? number.full : (double)number.wide;
    else
        return false;
    return true;
}

static bool read_integer(const struct field *field, double *value)
{
    uint64_t integer = field->integer;
    struct message packed = message_of(field->bytes, field->length);
    if (field->type != PB_WT_VARINT &&
        (!pb_decode_varint(&packed.stream, &integer) || packed.stream.bytes_left))
        return false;
    *value = (double)(int64_t)integer;
    return true;
}

/* The integer in one field of a message; 0 is what an absent field means. */
static uint64_t integer_in(const struct field *outer, uint32_t number)
{
    struct message message = message_of(outer->bytes, outer->length);
    for (struct field field; next_field(&message, &field);)
        if (field.number == number)
            return field.integer;
    return 0;
}

static bool holds_one_number(const struct field *shape)
{
    struct message message = message_of(shape->bytes, shape->length);
    for (struct field field; next_field(&message, &field);)
        if (field.number == SHAPE_DIMENSION && integer_in(&field, DIMENSION_SIZE) != 1)
            return false;
    return true;
}

/* TensorFlow 2 writes a scalar as a tensor of one number, as it writes a histogram as one of many. */
static bool read_tensor(const struct field *tensor, double *value)
{
    struct message message = message_of(tensor->bytes, tensor->length);
    uint64_t type = integer_in(tensor, TENSOR_TYPE);
    bool found = false;
    for (struct field field; next_field(&message, &field);) {
        if (field.number == TENSOR_SHAPE && !holds_one_number(&field))
            return false;
        if (field.number == TENSOR_CONTENT || field.number == TENSOR_FLOATS || field.number == TENSOR_DOUBLES)
            found = read_fixed(&field, type, value);
        if ((field.number == TENSOR_INTS && type == TYPE_INT) || field.number == TENSOR_LONGS)
            found = read_integer(&field, value);
    }
    return found;
}

static void read_value(const struct field *value, struct event *event)
{
    struct message message = message_of(value->bytes, value->length);
    struct scalar scalar = { NULL };
    bool found = false;
    for (struct field field; next_field(&message, &field);) {
        if (field.number == VALUE_TAG) {
            scalar.tag = field.bytes;
            scalar.tag_length = field.length;
        } else if (field.number == VALUE_SIMPLE) {
            found = read_fixed(&field, TYPE_FLOAT, &scalar.value);
        } else if (field.number == VALUE_TENSOR) {
            found = read_tensor(&field, &scalar.value);
        }
    }
    if (found && scalar.tag_length)
        *ARRAY_ROOM(event->scalars, event->count, event->capacity) = scalar;
}

static void read_summary(const struct field *summary, struct event *event)
{
    struct message message = message_of(summary->bytes, summary->length);
    for (struct field field; next_field(&message, &field);)
        if (field.number == SUMMARY_VALUE)
            read_value(&field, event);
}

bool event_read(const char *bytes, size_t size, struct event *event)
{
    *event = (struct event){ .time = NAN, .scalars = event->scalars, .capacity = event->capacity };
    if (!checksum_holds(bytes, size))
        return false;
    struct message message = message_of(bytes, size);
    for (struct field field; next_field(&message, &field);) {
        if (field.number == EVENT_TIME && read_fixed(&field, TYPE_DOUBLE, &event->time))
            event->time = isfinite(event->time) && event->time > 0 ? event->time : NAN;
        else if (field.number == EVENT_STEP)
            event->step = (double)(int64_t)field.integer;
        else if (field.number == EVENT_SUMMARY)
            read_summary(&field, event);
        else if (field.number == EVENT_FILE_VERSION ||
                 (field.number == EVENT_SESSION && integer_in(&field, SESSION_STATUS) == STATUS_START))
            event->starts_writing = true;
    }
    return true;
}

char *event_first_tag(const char *bytes, size_t length)
{
    const size_t frame = EVENT_HEADER_SIZE + EVENT_FOOTER_SIZE;
    struct event event = { .count = 0 };
    for (uint64_t size; !event.count && length >= frame && event_header_read(bytes, &size) &&
                        size <= length - frame && event_read(bytes + EVENT_HEADER_SIZE, size, &event);
         bytes += frame + size)
        length -= frame + size;
    char *tag = event.count ? xstrndup(event.scalars[0].tag, event.scalars[0].tag_length) : NULL;
    free(event.scalars);
    return tag;
}

bool folder_extends_tag(const char *folder, const char *tag, size_t tag_length)
{
    for (size_t i = 0; i < tag_length; i++)
        if (!folder[i] || (folder[i] != tag[i] && !(folder[i] == '_' && strchr("/ ", tag[i]))))
            return false;
    return folder[tag_length] == '_' || folder[tag_length] == '/';
}
