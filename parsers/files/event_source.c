/* TensorBoard event files as a source: each event with scalars is a row, with the event's step and time. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "parsers/files/event_record.h"
#include "parsers/files/row_draft.h"

/* An event of more than this is a picture, a sound or a graph, and is passed over without being held. */
enum { EVENT_SIZE_LIMIT = 16 << 20, FRAME_SIZE = EVENT_HEADER_SIZE + EVENT_FOOTER_SIZE };

struct event_file {
    struct row_source *rows;
    char *name;
    size_t folder_length; /* of the name's part before the last slash, or 0 */
    struct buf pending;   /* the start of a record */
    uint64_t to_skip;
    struct event event;
    struct row_draft draft;
    struct buf column_name;
    enum row_phase phase;
    bool after_launch, is_damaged;
};

/* A folder such as "validation" says whose figures these are. One that add_scalars made, such as
 * "loss_train", is the only place with the whole name: its tag is just "loss". */
static uint32_t column_of(struct event_file *file, const struct scalar *scalar)
{
    struct buf *name = &file->column_name;
    if (!file->folder_length)
        return row_source_column(file->rows, scalar->tag, scalar->tag_length).id;
    buf_truncate(name, 0);
    buf_add(name, file->name, file->folder_length);
    if (!folder_extends_tag(name->data, scalar->tag, scalar->tag_length)) {
        buf_add_char(name, '/');
        buf_add(name, scalar->tag, scalar->tag_length);
    }
    return row_source_column(file->rows, name->data, name->length).id;
}

/* A rate that is always a whole number was rounded before it was logged, as stable-baselines3's is. */
static struct cell cell_of(struct event_file *file, const struct scalar *scalar)
{
    uint32_t column = column_of(file, scalar);
    bool is_rounded =
        scalar->value == floor(scalar->value) && row_source_term(file->rows, column).role == ROLE_RATE;
    return (struct cell){ column, is_rounded, scalar->value };
}

/* Keras gives the validation's loss the same tag as the training's. Only that file has this other tag, which
 * is all that tells once the file has left its folder. */
static bool is_of_keras_validation(const struct scalar *scalar)
{
    static const char tag[] = "evaluation_loss_vs_iterations";
    return scalar->tag_length == strlen(tag) && memcmp(scalar->tag, tag, strlen(tag)) == 0;
}

static void take_event(struct event_file *file)
{
    const struct event *event = &file->event;
    /* A writer that opens while another still writes belongs to the same launch. A live job is one launch. */
    if (event->starts_writing && !file->rows->settings.live && event->time >= file->rows->latest_time)
        file->after_launch = true;
    if (!event->count)
        return;
    for (const struct scalar *scalar = event->scalars; scalar < event->scalars + event->count; scalar++) {
        file->phase = is_of_keras_validation(scalar) ? PHASE_EVALUATION : file->phase;
        row_draft_add(&file->draft, cell_of(file, scalar));
    }
    struct row row = row_blank();
    row.step = event->step;
    row.time = event->time;
    row.phase = file->phase;
    row.after_launch = file->after_launch;
    file->after_launch = false;
    row_draft_deliver(&file->draft, file->rows, row, "");
}

/* Takes the whole records, and returns how many bytes it is done with. After damage it looks for the next
 * header, byte by byte. */
static size_t take_records(struct event_file *file, const char *bytes, size_t length)
{
    size_t at = 0;
    while (length - at >= EVENT_HEADER_SIZE) {
        uint64_t size;
        if (!event_header_read(bytes + at, &size)) {
            file->is_damaged = true;
            at++;
            continue;
        }
        size_t left = length - at;
        if (size + FRAME_SIZE > left) {
            file->to_skip = size > EVENT_SIZE_LIMIT ? size + FRAME_SIZE - left : 0;
            return file->to_skip ? length : at;
        }
        if (size <= EVENT_SIZE_LIMIT && event_read(bytes + at + EVENT_HEADER_SIZE, size, &file->event))
            take_event(file);
        else
            file->is_damaged |= size <= EVENT_SIZE_LIMIT;
        at += size + FRAME_SIZE;
    }
    return at;
}

static void feed(void *opened, const char *bytes, size_t length)
{
    struct event_file *file = opened;
    struct buf *pending = &file->pending;
    size_t skipped = MIN(file->to_skip, length);
    file->to_skip -= skipped;
    buf_add(pending, bytes + skipped, length - skipped);
    size_t done = take_records(file, pending->data, pending->length);
    if (!done)
        return;
    memmove(pending->data, pending->data + done, pending->length - done);
    buf_truncate(pending, pending->length - done);
}

static void end(void *opened)
{
    struct event_file *file = opened;
    if (file->is_damaged)
        row_source_warn(
            file->rows,
            "an event file has damaged records, which were left out; fetch it again if it is a copy");
    if (file->pending.length || file->to_skip)
        row_source_warn(file->rows, "an event file ends inside a record, which was left out; have the job "
                                    "close its writer, or wait until it has");
}

static void *open_file(struct row_source *rows, const char *name)
{
    struct event_file *file = xcalloc(1, sizeof *file);
    const char *slash = strrchr(name, '/');
    file->rows = rows;
    file->name = xstrdup(name);
    file->folder_length = slash ? (size_t)(slash - name) : 0;
    return file;
}

static void close_file(void *opened)
{
    struct event_file *file = opened;
    free(file->name);
    free(file->event.scalars);
    buf_free(&file->pending);
    buf_free(&file->column_name);
    row_draft_free(&file->draft);
    free(file);
}

static const struct decoder decoder = { "tensorboard", true, open_file, feed, end, close_file };

static bool recognises(const struct file_start *start, const struct source_settings *settings)
{
    (void)settings;
    uint64_t size;
    return start->length >= EVENT_HEADER_SIZE && event_header_read(start->bytes, &size);
}

static void *open_source(const struct source_settings *settings)
{
    return row_source_open(settings, &decoder);
}

const struct source_type event_source = { recognises, open_source, ROW_SOURCE_FUNCTIONS,
                                          .decoder = &decoder };
