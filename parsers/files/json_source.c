/* JSON and JSON Lines as a source. Rows are found by their shape, wherever in the file they are:
 *
 *     {"step": 1, "train": {"loss": 2.3}}               an outermost object; this one has "train/loss"
 *     "log_history": [{"step": 1}, {"step": 2}]         the objects of a list
 *     {"epoch_1": {"loss": 2.3}, "epoch_2": {...}}      objects under keys that count
 *     {"loss": [2.3, 2.1], "time": [9, 8]}              lists side by side, also as {"0": 2.3, "1": 2.1}
 *     "loss": [[1700000000.5, 1, 2.3], ...]             time, step and value, as TensorBoard exports them
 */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "parsers/files/json_columns.h"
#include "parsers/files/json_stream.h"

/* More lists than this in one object are data of some other kind. */
enum { LIST_LIMIT = 512, POINT_SIZE = 3 };

/* What changes from step to step. A document's own figures of these kinds, such as a checkpoint's
 * "global_step" beside its "log_history", are no further row of that history. */
#define RUNNING_ROLES                                                                                        \
    (COUNTER_ROLES | (TIMING_ROLES & ~ROLE_BIT(ROLE_RATE)) | ROLE_BIT(ROLE_LOSS) |                           \
     ROLE_BIT(ROLE_SAMPLES_DONE) | ROLE_BIT(ROLE_TOKENS_DONE) | ROLE_BIT(ROLE_RANK) | ROLE_BIT(ROLE_PHASE))

/* One open container. */
struct level {
    size_t owner;         /* the level that collects its values: a row, or else level 0 */
    enum row_phase phase; /* by the keys that lead to it */
    bool is_row;
    size_t column; /* 1 + its place among the owner's columns, once it is one */

    /* Of a list in a list. */
    double point[POINT_SIZE];
    size_t point_size;

    /* Of an owner. */
    struct row_draft draft;
    struct json_columns columns;
    double index; /* its key, where that is a bare number */
    bool holds_rows, after_launch;
};

struct json_file {
    struct row_source *rows;
    struct json_stream stream;
    struct level levels[JSON_DEPTH_LIMIT];
    struct buf name;
    char *value_name;
    bool has_plain_rows; /* an outermost object was a row with a counter, as in JSON Lines */
};

static struct term term_of(const struct json_file *file, const char *name, size_t length)
{
    return vocabulary_term(file->rows->vocabulary, name, length);
}

/* The keys from the owner down to level `end`, joined. With `only_known`, those before the last that mean
 * nothing, such as a model's name, are left out. */
static struct named_column column_at(struct json_file *file, size_t owner, size_t end, bool only_known)
{
    buf_truncate(&file->name, 0);
    for (size_t i = owner; i < end; i++) {
        const struct buf *key = &file->stream.keys[i];
        if (!key->length)
            continue;
        if (only_known && i + 1 < end) {
            struct term term = term_of(file, key->data, key->length);
            if (!term.role && !term.phase)
                continue;
        }
        buf_add_text(&file->name, file->name.length ? "/" : "");
        buf_add(&file->name, key->data, key->length);
    }
    if (!file->name.length)
        buf_add_text(&file->name, file->value_name);
    return row_source_column(file->rows, file->name.data, file->name.length);
}

/* Where the number starts that a key ends with; the key's length if there is none. */
static size_t number_start(const struct buf *key)
{
    size_t start = key->length;
    while (start && isdigit((unsigned char)key->data[start - 1]))
        start--;
    return start;
}

/* Whether the key is "12", or such as "epoch_12". It then gives the row its index or its counter. */
static bool take_counting_key(struct json_file *file, const struct buf *key, struct level *row)
{
    size_t start = number_start(key), word = start;
    if (start == key->length)
        return false;
    double number = strtod(key->data + start, NULL);
    if (!start) {
        row->index = number;
        return true;
    }
    while (word && !isalpha((unsigned char)key->data[word - 1]))
        word--;
    if (!(ROLE_BIT(term_of(file, key->data, word).role) & COUNTER_ROLES))
        return false;
    row_draft_add(&row->draft, (struct cell){ row_source_column(file->rows, key->data, word).id, 1, number });
    return true;
}

static void open_level(struct json_file *file)
{
    const struct json_stream *stream = &file->stream;
    size_t at = stream->depth - 1;
    struct level *level = &file->levels[at];
    *level = (struct level){ .is_row = !stream->is_array[at], .draft = level->draft, .index = NAN };
    if (!at)
        return;
    const struct level *outer = &file->levels[at - 1];
    const struct buf *key = &stream->keys[at - 1];
    enum row_phase said = key->length ? term_of(file, key->data, key->length).phase : PHASE_UNSAID;
    level->phase = said ? said : outer->phase;
    level->is_row = level->is_row && (stream->is_array[at - 1] || take_counting_key(file, key, level));
    level->owner = level->is_row ? at : outer->owner;
}

static struct row row_at(const struct json_file *file, const struct level *level)
{
    struct row row = row_blank();
    row.phase = level->phase;
    row.line = file->stream.lines + 1;
    return row;
}

static void note_rows_within(struct json_file *file, size_t at)
{
    for (size_t i = 0; i < at; i++)
        file->levels[i].holds_rows = true;
}

/* Lists in a row that has its own counter and figures, such as a loss for each class, are no table. */
static void deliver_columns(struct json_file *file, size_t at)
{
    struct level *owner = &file->levels[at];
    struct row row = row_at(file, owner);
    row.after_launch = owner->after_launch;
    bool is_whole_row = row_draft_has(&owner->draft, file->rows, COUNTER_ROLES) &&
                        row_draft_has(&owner->draft, file->rows, ROLE_BIT(ROLE_LOSS));
    if (!is_whole_row && !file->has_plain_rows && json_columns_deliver(&owner->columns, file->rows, row))
        note_rows_within(file, at + 1);
    json_columns_clear(&owner->columns);
}

/* A list is often named in the plural: "epoch_times", or "epochs", which alone would be their number. */
static struct named_column column_of_list(struct json_file *file, size_t owner, size_t at)
{
    struct named_column column = column_at(file, owner, at, true);
    const struct buf *name = &file->name;
    bool may_be_plural = !role_is_figure(column.term.role) && name->data[name->length - 1] == 's';
    return may_be_plural && role_is_figure(term_of(file, name->data, name->length - 1).role)
               ? row_source_column(file->rows, name->data, name->length - 1)
               : column;
}

static void take_listed(struct json_file *file, const char *text, size_t length)
{
    size_t at = file->stream.depth - 1;
    struct level *list = &file->levels[at], *owner = &file->levels[list->owner];
    if (!list->column && owner->columns.count < LIST_LIMIT) {
        struct named_column column = column_of_list(file, list->owner, at);
        /* The same figure again is that of another run, as in {"resnet": {...}, "vgg": {...}}. */
        if (column.term.role && json_columns_has(&owner->columns, column.id)) {
            deliver_columns(file, list->owner);
            owner->after_launch = true;
        }
        json_columns_start(&owner->columns, column);
        list->column = owner->columns.count;
    }
    if (list->column && list->column == owner->columns.count &&
        !json_columns_add(&owner->columns, file->rows, text, length) && !file->stream.error.message[0])
        error_set(&file->stream.error,
                  "%zu: the lists hold more than the limit of %d figures; write a row a line",
                  file->stream.lines + 1, JSON_CELL_LIMIT);
}

static void take_coordinate(struct level *level, const char *text, size_t length)
{
    char *copy = xstrndup(text, length), *end;
    double value = strtod(copy, &end);
    if (!length || *end)
        level->point_size = POINT_SIZE;
    if (level->point_size++ < POINT_SIZE)
        level->point[level->point_size - 1] = value;
    free(copy);
}

static void take_value(struct json_file *file, const char *text, size_t length)
{
    const struct json_stream *stream = &file->stream;
    size_t at = stream->depth - 1;
    struct level *level = &file->levels[at];
    if (stream->is_array[at] && at && stream->is_array[at - 1])
        take_coordinate(level, text, length);
    else if (stream->is_array[at] || (!level->is_row && !number_start(&stream->keys[at])))
        take_listed(file, text, length);
    else if (length)
        row_draft_take(&file->levels[level->owner].draft, file->rows,
                       column_at(file, level->owner, at + 1, false), text, length);
}

static void close_point(struct json_file *file, size_t at)
{
    const struct level *level = &file->levels[at];
    const double *point = level->point;
    bool is_timed = level->point_size == POINT_SIZE && point[0] > 1e9 && point[0] < 1e10;
    if (file->has_plain_rows || !(is_timed || level->point_size == 2) ||
        point[is_timed] != floor(point[is_timed]) || !isfinite(point[is_timed]))
        return;
    struct named_column column = column_at(file, level->owner, at - 1, true);
    if (!is_timed && column.term.role != ROLE_LOSS)
        return;
    struct row row = row_at(file, &file->levels[level->owner]);
    row.cells = &(struct cell){ column.id, .value = point[is_timed + 1] };
    row.count = 1;
    row.time = is_timed ? point[0] : NAN;
    row.step = point[is_timed];
    row_source_add(file->rows, row);
    note_rows_within(file, at);
}

/* An object inside another counts if it has a counter or a time. One with only a loss may be a part of the
 * outer row, such as one task's, and counts unless that has a counter. JSON Lines that end with their whole
 * history again, as ms-swift's do, have had these rows. */
static bool is_inner_row(const struct json_file *file, const struct level *level, const struct level *outer)
{
    return !file->has_plain_rows && (row_draft_has(&level->draft, file->rows, COUNTER_ROLES | TIMING_ROLES) ||
                                     (row_draft_has(&level->draft, file->rows, ROLE_BIT(ROLE_LOSS)) &&
                                      !row_draft_has(&outer->draft, file->rows, COUNTER_ROLES)));
}

/* The batches that are listed inside an epoch belong to it. */
static void inherit_epoch(struct json_file *file, struct level *level, const struct level *outer)
{
    for (size_t i = 0; i < outer->draft.count; i++)
        if (row_source_term(file->rows, outer->draft.cells[i].column).role == ROLE_EPOCH &&
            !row_draft_has(&level->draft, file->rows, ROLE_BIT(ROLE_EPOCH)))
            row_draft_add(&level->draft, outer->draft.cells[i]);
}

static void close_owner(struct json_file *file, size_t at)
{
    struct level *level = &file->levels[at];
    struct row row = row_at(file, level);
    row.step = row_draft_has(&level->draft, file->rows, COUNTER_ROLES) ? NAN : level->index;
    deliver_columns(file, at);
    if (at) {
        const struct level *outer = &file->levels[file->levels[at - 1].owner];
        if (!is_inner_row(file, level, outer)) {
            row_draft_clear(&level->draft);
            return;
        }
        if (outer != file->levels)
            inherit_epoch(file, level, outer);
        note_rows_within(file, at);
    } else if (level->holds_rows && !file->stream.values) {
        row_draft_remove(&level->draft, file->rows, RUNNING_ROLES);
    } else if (!level->holds_rows && row_draft_has(&level->draft, file->rows, COUNTER_ROLES) &&
               row_draft_has(&level->draft, file->rows, ROLE_BIT(ROLE_LOSS))) {
        file->has_plain_rows = true;
    }
    file->rows->format = file->stream.values ? "jsonl" : "json";
    row_draft_deliver(&level->draft, file->rows, row, file->value_name);
}

static void take_event(void *opened, enum json_event event, const char *text, size_t length)
{
    struct json_file *file = opened;
    size_t depth = file->stream.depth;
    switch (event) {
    case JSON_OPEN:
        open_level(file);
        break;
    case JSON_VALUE:
        take_value(file, text, length);
        break;
    case JSON_CLOSE:
        if (file->levels[depth - 1].owner == depth - 1)
            close_owner(file, depth - 1);
        else if (file->levels[depth - 1].point_size)
            close_point(file, depth - 1);
        break;
    case JSON_BROKEN:
        for (size_t i = 0; i < depth; i++) {
            row_draft_clear(&file->levels[i].draft);
            json_columns_clear(&file->levels[i].columns);
        }
        break;
    case JSON_STRAY:
        row_source_add_stray(file->rows, file->stream.lines + 1, text, length);
        break;
    }
}

static void feed(void *opened, const char *bytes, size_t length)
{
    struct json_file *file = opened;
    json_stream_feed(&file->stream, bytes, length);
    if (file->stream.error.message[0])
        file->rows->refusal = file->stream.error;
}

static void end(void *opened)
{
    struct json_file *file = opened;
    if (!json_stream_end(&file->stream))
        row_source_warn(
            file->rows,
            "the JSON stops inside a value; the rows before that were read, so check that the file is whole");
}

static void *open_file(struct row_source *rows, const char *name)
{
    struct json_file *file = xcalloc(1, sizeof *file);
    file->rows = rows;
    file->stream.take = take_event;
    file->stream.context = file;
    file->value_name = value_name_of(name);
    return file;
}

static void close_file(void *opened)
{
    struct json_file *file = opened;
    for (size_t i = 0; i < JSON_DEPTH_LIMIT; i++) {
        row_draft_free(&file->levels[i].draft);
        json_columns_clear(&file->levels[i].columns);
    }
    json_stream_free(&file->stream);
    buf_free(&file->name);
    free(file->value_name);
    free(file);
}

static const struct decoder decoder = { "json", false, open_file, feed, end, close_file };

static void *open_source(const struct source_settings *settings)
{
    return row_source_open(settings, &decoder);
}

static bool recognises(const struct file_start *start, const struct source_settings *settings)
{
    static const char opening[] = "\\A(?:(?:#|//|```).*\\n){0,5}\\s*(?:\\{\\s*[\"}]|\\[\\s*[\\[{])";
    if (!regex_search(opening, start->text, start->text_length, 0, NULL))
        return false;
    struct row_source *trial = open_source(settings);
    row_source_feed(trial, start->text, start->text_length, NAN);
    bool fits = row_source_fits(trial);
    row_source_close(trial);
    return fits || regex_find("\\.(?:jsonl?|ndjson)(?:\\.[a-z2]+)?\\z", start->name, NULL);
}

const struct source_type json_source = { recognises, open_source, ROW_SOURCE_FUNCTIONS, .decoder = &decoder };
