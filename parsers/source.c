#include "parsers/source.h"

#include <math.h>

#include "base/memory.h"
#include "parsers/files/binary.h"
#include "parsers/reader.h"

/* The kinds of text, in the order in which they are tried. What none of them recognises is a console log. */
static const struct source_type *const sources[] = { &notebook_source, &wrapped_source, &json_source,
                                                     &mlflow_source, &table_source };

bool source_wants_console(const struct source_settings *settings)
{
    return settings->named_field || settings->formats->forced;
}

/* A format file knows what the vocabulary cannot, and it may describe lines of JSON or CSV. */
static bool has_a_format(const struct file_start *start, const struct source_settings *settings)
{
    struct reader *reader = reader_new(&(struct source_settings){ settings->formats });
    reader_feed(reader, start->text, start->text_length, NAN);
    bool recognised = reader->recognised;
    reader_free(reader);
    return recognised;
}

static const struct source_type *type_of_text(const struct file_start *start,
                                              const struct source_settings *settings)
{
    for (size_t i = 0; !settings->named_field && i < COUNT_OF(sources); i++) {
        const struct source_type *type = sources[i];
        if (type->recognises(start, settings))
            return type->decoder && (settings->formats->forced || has_a_format(start, settings))
                       ? &text_source
                       : type;
    }
    return &text_source;
}

const struct source_type *source_type_of(const char *name, const char *bytes, size_t length,
                                         const struct source_settings *settings, struct error *err)
{
    struct buf text = { 0 };
    buf_add(&text, bytes, length);
    utf8_apply_mark(&text);
    const struct file_start start = { name, bytes, length, buf_text(&text), text.length };
    bool has_events = event_source.recognises(&start, settings);
    const char *binary = has_events ? NULL : binary_description(&start);
    const struct source_type *type = NULL;
    if (binary)
        error_set(err, "this is a binary file that is not read: %s", binary);
    else if (has_events && source_wants_console(settings))
        error_set(err,
                  "this is a TensorBoard event file, to which no log format, pattern or keyword applies");
    else
        type = has_events ? &event_source : type_of_text(&start, settings);
    buf_free(&text);
    return type;
}
