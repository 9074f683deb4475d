/* CSV as a source, as scripts write it and as spreadsheets save it: with any of the usual separators and
 * decimal marks, and with titles, empty rows and totals around the table. */
#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/text.h"
#include "parsers/files/decimal_mark.h"
#include "parsers/files/row_draft.h"
#include "parsers/splitter.h"

enum { RECORD_LINE_LIMIT = 1000, HELD_LIMIT = 1000, TITLE_LIMIT = 30 };

struct record {
    struct strlist fields; /* without the empty ones at the end */
    size_t width;          /* with them */
    size_t line;
    bool is_unended;
};

struct table_file {
    struct row_source *rows;
    char *value_name;
    struct splitter splitter;
    size_t lines, titles;
    size_t values, other_fields; /* of the rows; the others have a digit, but are no value */
    size_t new_headers;          /* after the first row, with other names than the header before */
    char last_byte;

    struct csv_parser parser;
    struct record record;
    size_t open_lines; /* of the record so far: more than one while a quote is open */
    struct buf line;

    struct named_column *columns;
    size_t column_count, known_columns;
    bool is_too_wide;
    bool has_rows; /* under this header */
    bool is_wary;  /* other text has come since, which may be the head of another table */

    enum decimal_mark mark;
    struct record *held; /* until a number shows the decimal mark */
    size_t held_count;
    struct row_draft draft;
    struct buf plain;
};

static void add_field(void *text, size_t length, void *context)
{
    struct record *record = context;
    char *field = xstrndup(text ? text : "", length);
    const char *trimmed = text_trim(field);
    if (*trimmed && record->width < KNOWN_COLUMN_LIMIT) {
        while (record->fields.count < record->width)
            strlist_add(&record->fields, "");
        strlist_add(&record->fields, trimmed);
    }
    record->width++;
    free(field);
}

static void record_clear(struct record *record)
{
    strlist_free(&record->fields);
    *record = (struct record){ .width = 0 };
}

static bool starts_like_number(const char *field)
{
    field += strspn(field, "+-.");
    return isdigit((unsigned char)*field);
}

/* As "step 12", "loss=0.5" or "Epoch 3/10:", which a console log has and a header has not. "top 1" is a name.
 */
static bool states_a_figure(const struct table_file *file, const char *field)
{
    struct regex_match match;
    if (!regex_find("([A-Za-z][\\w/]*) *(?:([:=]) *| )\\[? *-?\\d", field, &match))
        return false;
    return match.start[2]
               ? strlen(field) < 24 || strchr(field, '%')
               : role_is_counter(
                     vocabulary_term(file->rows->vocabulary, match.start[1], match.length[1]).role);
}

/* How many of the names the vocabulary knows; -1 if these are no names. A first header may have a few numbers
 * among them, such as those of classes. */
static long known_names(const struct table_file *file, const struct record *record)
{
    size_t names = 0, numbers = 0;
    long known = 0;
    for (size_t i = 0; i < record->fields.count; i++) {
        const char *field = record->fields.items[i];
        if (states_a_figure(file, field) ||
            regex_find("\\d\\d:\\d\\d:\\d\\d", field, NULL)) /* or a logger's stamp */
            return -1;
        numbers += starts_like_number(field);
        names += *field && !starts_like_number(field);
        known += vocabulary_term(file->rows->vocabulary, field, strlen(field)).role != ROLE_NONE;
    }
    return names >= 2 && (!numbers || (!file->known_columns && numbers < names)) ? known : -1;
}

static void deliver(struct table_file *file, const struct record *record)
{
    enum decimal_mark mark = file->mark ? file->mark : DECIMAL_POINT;
    bool is_summary = false;
    for (size_t i = 0; i < record->fields.count && i < file->column_count; i++) {
        const char *field = record->fields.items[i];
        decimal_respell(field, mark, &file->plain);
        struct named_column column = file->columns[i];
        bool is_read = row_draft_take(&file->draft, file->rows, column, file->plain.data, file->plain.length);
        file->values += is_read;
        file->other_fields += !is_read && strpbrk(field, "0123456789");
        /* Such as "Total" or "best", in place of the count or of the row's number. */
        is_summary |= !is_read && (!i || ROLE_BIT(column.term.role) & COUNTER_ROLES) &&
                      regex_find("(?i)\\A(?:(?:grand )?total|sum|mean|av|median|best|final|min|max|std)",
                                 field, NULL) &&
                      column.term.role != ROLE_PHASE;
    }
    struct row row = row_blank();
    row.line = record->line;
    if (is_summary)
        row_draft_clear(&file->draft);
    else
        row_draft_deliver(&file->draft, file->rows, row, file->value_name);
}

/* The first field that leaves the decimal mark open in this way, or NULL. Notes the mark if a field shows it.
 */
static const char *find_doubt(struct table_file *file, const struct record *record, enum decimal_mark doubt)
{
    const char *doubtful = NULL;
    for (size_t i = 0; !file->mark && i < record->fields.count; i++) {
        enum decimal_mark shown = decimal_respell(record->fields.items[i], DECIMAL_POINT, &file->plain);
        if (shown == DECIMAL_POINT || shown == DECIMAL_COMMA)
            file->mark = shown;
        doubtful = !doubtful && shown == doubt ? record->fields.items[i] : doubtful;
    }
    return file->mark ? NULL : doubtful;
}

/* Where no number has shown the mark, a point is one. A comma is one in a file with semicolons, which are
 * used for that reason; beside other separators it might as well group thousands. */
static void release_held(struct table_file *file)
{
    for (size_t i = 0; i < file->held_count && !file->rows->refusal.message[0]; i++) {
        const char *doubtful = find_doubt(file, &file->held[i], DECIMAL_COMMA_OR_NONE);
        if (doubtful && csv_get_delim(&file->parser) == ';')
            file->mark = DECIMAL_COMMA;
        else if (doubtful)
            error_set(
                &file->rows->refusal,
                "%zu: the comma in '%.40s' may be a decimal mark or group thousands, and no other number "
                "tells; save the file without groups, and with decimal points",
                file->held[i].line, doubtful);
    }
    for (size_t i = 0; i < file->held_count; i++) {
        if (!file->rows->refusal.message[0])
            deliver(file, &file->held[i]);
        record_clear(&file->held[i]);
    }
    free(file->held);
    file->held = NULL;
    file->held_count = 0;
}

static void set_header(struct table_file *file, const struct record *record, long known)
{
    release_held(file);
    bool is_same = file->column_count == record->fields.count;
    file->column_count = record->fields.count;
    file->is_too_wide = record->width > KNOWN_COLUMN_LIMIT;
    file->columns = xrealloc(file->columns, file->column_count, sizeof *file->columns);
    for (size_t i = 0; i < file->column_count; i++) {
        const char *name = record->fields.items[i] + strspn(record->fields.items[i], "# ");
        struct named_column column = row_source_column(file->rows, name, strlen(name));
        is_same = is_same && column.id == file->columns[i].id;
        file->columns[i] = column;
    }
    file->new_headers += file->has_rows && !is_same;
    file->known_columns = (size_t)known;
    file->is_wary = false;
}

/* Before the first row, any line may be the header, with any separator. The one that names most of what the
 * vocabulary knows is taken, so that a title above it or a line of units below does no harm. */
static bool try_as_header(struct table_file *file, const char *text, size_t length)
{
    struct record best = { .width = 0 };
    long best_known = -1;
    unsigned char best_separator = 0;
    for (const char *separator = "\t;|,"; *separator; separator++) {
        struct csv_parser parser;
        struct record record = { .width = 0 };
        csv_init(&parser, 0);
        csv_set_delim(&parser, (unsigned char)*separator);
        csv_parse(&parser, text, length, add_field, NULL, &record);
        csv_fini(&parser, add_field, NULL, &record);
        csv_free(&parser);
        long known = known_names(file, &record);
        if (known >= 0 && record.fields.count > best.fields.count) {
            struct record worse = best;
            best = record;
            record = worse;
            best_known = known;
            best_separator = (unsigned char)*separator;
        }
        record_clear(&record);
    }
    if (best_known >= (long)file->known_columns) {
        set_header(file, &best, best_known);
        csv_set_delim(&file->parser, best_separator);
    }
    record_clear(&best);
    return best_known >= 0;
}

static bool is_row(struct table_file *file, const struct record *record)
{
    size_t least = record->is_unended || file->is_wary ? file->column_count : 2;
    if (record->width < least || record->fields.count > file->column_count)
        return false;
    for (size_t i = 0; i < record->fields.count; i++) {
        struct cell cell;
        decimal_respell(record->fields.items[i], DECIMAL_POINT, &file->plain);
        if (file->columns[i].term.role != ROLE_PHASE &&
            cell_of_text(file->rows, file->columns[i].id, file->plain.data, file->plain.length, &cell))
            return true;
    }
    return false;
}

static void take_other_line(struct table_file *file)
{
    if (file->has_rows || ++file->titles > TITLE_LIMIT)
        row_source_add_stray(file->rows, file->lines + 1, buf_text(&file->line), file->line.length);
}

static void take_row(struct table_file *file, struct record *record)
{
    bool may_group_by_points = csv_get_delim(&file->parser) != ',';
    bool is_doubtful = find_doubt(file, record, DECIMAL_COMMA_OR_NONE) ||
                       (may_group_by_points && find_doubt(file, record, DECIMAL_POINT_OR_NONE));
    file->has_rows = true;
    *ARRAY_PUSH(file->held, file->held_count) = *record;
    *record = (struct record){ .width = 0 };
    if (file->mark || (file->held_count == 1 && !is_doubtful) || file->held_count == HELD_LIMIT)
        release_held(file);
}

static void on_field(void *text, size_t length, void *opened)
{
    add_field(text, length, &((struct table_file *)opened)->record);
}

static void on_record(int line_end, void *opened)
{
    struct table_file *file = opened;
    struct record *record = &file->record;
    record->line = file->lines + 1;
    record->is_unended = line_end < 0;
    file->open_lines = 0;
    if (is_row(file, record)) {
        take_row(file, record);
    } else if (record->fields.count) {
        long known = known_names(file, record);
        if (known > 0 && !record->is_unended)
            set_header(file, record, known);
        else
            take_other_line(file);
        file->is_wary |= known == 0 && file->has_rows;
    }
    record_clear(record);
}

static void refuse_open_quote(struct table_file *file)
{
    error_set(&file->rows->refusal, "%zu: a quote is opened here and not closed",
              file->lines + 1 - file->open_lines);
}

/* `length` is without the line end, which `size` includes if there is one. */
static void take_line(struct table_file *file, const char *text, size_t length, size_t size)
{
    buf_truncate(&file->line, 0);
    buf_add(&file->line, text, length);
    if (!file->open_lines && strspn(file->line.data, " \t") >= strlen(file->line.data))
        return;
    if (!file->has_rows && !file->open_lines && try_as_header(file, text, length)) {
        file->titles++;
        return;
    }
    if (!file->column_count) {
        take_other_line(file);
        return;
    }
    file->open_lines++;
    csv_parse(&file->parser, text, size, on_field, on_record, file);
}

static void take_lines(void *opened, const char *text, size_t length)
{
    struct table_file *file = opened;
    for (size_t size; length && !file->rows->refusal.message[0]; text += size, length -= size) {
        size = through_first_line_end(text, length);
        bool is_ended = size > 0, ends_pair = *text == '\n' && file->last_byte == '\r';
        size = is_ended ? size : length;
        if (!ends_pair)
            take_line(file, text, size - is_ended, size);
        file->lines += is_ended && !ends_pair;
        file->last_byte = text[size - 1];
        if (file->open_lines > RECORD_LINE_LIMIT)
            refuse_open_quote(file);
    }
}

static void feed(void *opened, const char *bytes, size_t length)
{
    splitter_feed(&((struct table_file *)opened)->splitter, bytes, length);
}

static void end(void *opened)
{
    struct table_file *file = opened;
    splitter_finish(&file->splitter);
    if (file->open_lines > 1 && file->parser.quoted && is_line_end(file->last_byte))
        refuse_open_quote(file);
    else
        csv_fini(&file->parser, on_field, on_record, file);
    release_held(file);
    if (file->is_too_wide)
        row_source_warn(file->rows,
                        "only the first %d columns were read; move the step and the speed among them",
                        KNOWN_COLUMN_LIMIT);
    if (file->splitter.skipped_lines)
        row_source_warn(file->rows, SKIPPED_LINES_WARNING, LINE_LIMIT >> 20, file->splitter.skipped_lines);
}

static void *open_file(struct row_source *rows, const char *name)
{
    struct table_file *file = xcalloc(1, sizeof *file);
    file->rows = rows;
    file->value_name = value_name_of(name);
    file->splitter = (struct splitter){ .deliver = take_lines, .context = file };
    csv_init(&file->parser, 0);
    return file;
}

static void close_file(void *opened)
{
    struct table_file *file = opened;
    for (size_t i = 0; i < file->held_count; i++)
        record_clear(&file->held[i]);
    record_clear(&file->record);
    csv_free(&file->parser);
    splitter_free(&file->splitter);
    row_draft_free(&file->draft);
    buf_free(&file->line);
    buf_free(&file->plain);
    free(file->held);
    free(file->columns);
    free(file->value_name);
    free(file);
}

static const struct decoder decoder = { "csv", false, open_file, feed, end, close_file };

static void *open_source(const struct source_settings *settings)
{
    return row_source_open(settings, &decoder);
}

static bool recognises(const struct file_start *start, const struct source_settings *settings)
{
    struct row_source *trial = open_source(settings);
    row_source_turn_to(trial, 0, start->name);
    struct table_file *file = trial->files[0];
    /* A log that has had no header in its first lines needs no further look. */
    for (size_t at = 0, size; (file->has_rows || file->titles <= TITLE_LIMIT) &&
                              (size = through_first_line_end(start->text + at, start->text_length - at));
         at += size)
        take_lines(file, start->text + at, size);
    file->mark = DECIMAL_POINT;
    release_held(file);
    bool is_named = regex_find("(?i)\\.[ct]sv(?:\\.[a-z2]+)?\\z", start->name, NULL);
    bool fits = file->has_rows && (is_named ? trial->rows >= trial->strays / 4
                                            : file->known_columns && file->values > file->other_fields &&
                                                  row_source_fits(trial));
    /* Lines such as "Epoch 3, Loss 0.5" pass for headers, but each for another. */
    fits = fits && file->new_headers <= trial->rows / 2;
    /* A table of thousands of columns may have no whole row so early. */
    fits |= is_named && start->length >= FILE_START_SIZE && !file->has_rows && file->titles <= TITLE_LIMIT;
    row_source_close(trial);
    return fits;
}

const struct source_type table_source = { recognises, open_source, ROW_SOURCE_FUNCTIONS,
                                          .decoder = &decoder };
