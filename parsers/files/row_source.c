#include "parsers/files/row_source.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "parsers/format_set.h"
#include "parsers/log_bytes.h"

enum { ENDING_LIMIT = 1 << 20, NOTE_LIMIT = 4 * COLUMN_LIMIT, WARNING_LIMIT = 20 };

struct column_note {
    bool is_set;
    struct named_column column;
};

struct row_source *row_source_open(const struct source_settings *settings, const struct decoder *decoder)
{
    struct row_source *rows = xcalloc(1, sizeof *rows);
    rows->settings = *settings;
    rows->vocabulary = format_set_vocabulary(settings->formats);
    rows->reader = row_reader_new(rows->vocabulary, settings->keeps_steps);
    rows->decoder = decoder;
    rows->format = decoder->format;
    rows->latest_time = rows->arrival = NAN;
    return rows;
}

void row_source_turn_to(struct row_source *rows, size_t file, const char *name)
{
    while (rows->file_count <= file)
        *ARRAY_PUSH(rows->files, rows->file_count) = NULL;
    if (!rows->files[file])
        rows->files[file] = rows->decoder->open(rows, name);
    rows->current = file;
}

static void drop_file(struct row_source *rows, size_t file)
{
    if (file < rows->file_count && rows->files[file]) {
        rows->decoder->close(rows->files[file]);
        rows->files[file] = NULL;
    }
}

void row_source_rewind(struct row_source *rows, size_t file)
{
    drop_file(rows, file);
    rows->refusal.message[0] = '\0';
    rows->strays = 0;
    buf_truncate(&rows->ending, 0);
}

static void end_file(struct row_source *rows, size_t file)
{
    if (file < rows->file_count && rows->files[file] && !rows->refusal.message[0] && !rows->cut_off)
        rows->decoder->end(rows->files[file]);
    drop_file(rows, file);
}

static void decode(void *source, const char *bytes, size_t length)
{
    struct row_source *rows = source;
    row_source_turn_to(rows, rows->current, "");
    if (!rows->refusal.message[0])
        rows->decoder->feed(rows->files[rows->current], bytes, length);
}

void row_source_feed(void *source, const char *bytes, size_t length, double arrival)
{
    struct row_source *rows = source;
    rows->arrival = arrival;
    rows->absences += rows->settings.live && isnan(arrival);
    if (length)
        decode(rows, bytes, length);
}

void row_source_feed_earlier(struct row_source *rows, const char *bytes, size_t length)
{
    rows->reads_earlier_run = true;
    decode(rows, bytes, length);
    rows->reads_earlier_run = false;
}

bool row_source_read_file(void *source, struct log_bytes *file, struct error *err)
{
    struct row_source *rows = source;
    if (!log_bytes_pour(file, decode, rows, &rows->refusal, err))
        return false;
    if (log_bytes_damage(file))
        row_source_warn(rows, DAMAGE_WARNING, log_bytes_damage(file));
    rows->cut_off = log_bytes_damage(file) != NULL;
    end_file(rows, rows->current);
    return !rows->refusal.message[0] || fail(err, "%s:%s", log_bytes_name(file), rows->refusal.message);
}

bool row_source_fits(const struct row_source *rows)
{
    size_t ending = rows->ending.length ? rows->ending_strays : 0;
    return rows->strays - ending <= rows->rows / 4 && (!ending || rows->losses > 2 + ending / 16);
}

static enum column_use use_of(const char *name, size_t length)
{
    static const char run[] = "(?i)\\A(?:(?:model|run|experiment)(?:[ "
                              "_]?(?:name|id))?|method|variant|optimi[sz]er|algorithm|seed|fold)\\z";
    if (regex_search("(?i)\\A(?:name|key|tag|metric|metric_name)\\z", name, length, 0, NULL))
        return USE_LABEL;
    if (regex_search(run, name, length, 0, NULL))
        return USE_RUN;
    return regex_search("(?i)\\Avalue\\z", name, length, 0, NULL) ? USE_VALUE : USE_FIGURE;
}

struct named_column row_source_column(struct row_source *rows, const char *name, size_t length)
{
    uint32_t id = row_reader_column(rows->reader, name, length);
    if (id >= NOTE_LIMIT)
        return (struct named_column){ id };
    while (rows->note_count <= id)
        ARRAY_PUSH(rows->notes, rows->note_count)->is_set = false;
    struct column_note *note = &rows->notes[id];
    if (!note->is_set)
        *note = (struct column_note){
            true, { id, vocabulary_term(rows->vocabulary, name, length), use_of(name, length) }
        };
    return note->column;
}

struct term row_source_term(const struct row_source *rows, uint32_t column)
{
    return column < rows->note_count ? rows->notes[column].column.term : (struct term){ ROLE_NONE };
}

static bool has_training_loss(const struct row_source *rows, const struct row *row)
{
    for (size_t i = 0; row->phase <= PHASE_TRAINING && i < row->count; i++) {
        struct term term = row_source_term(rows, row->cells[i].column);
        if (term.role == ROLE_LOSS && term.phase <= PHASE_TRAINING)
            return true;
    }
    return false;
}

static bool has_timing(const struct row_source *rows, const struct row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        enum role role = row_source_term(rows, row->cells[i].column).role;
        if (role == ROLE_RATE || role_is_time(role))
            return true;
    }
    return !isnan(row->time);
}

void row_source_add(struct row_source *rows, struct row row)
{
    if (!row.count)
        return;
    rows->rows++;
    buf_truncate(&rows->ending, 0);
    bool may_come_twice = rows->settings.live && !rows->decoder->only_grows;
    if (may_come_twice &&
        !known_rows_add(&rows->known, &row, rows->reads_earlier_run && !has_timing(rows, &row)))
        return;
    if (rows->reads_earlier_run)
        return;
    rows->losses += has_training_loss(rows, &row);
    rows->latest_time = fmax(rows->latest_time, row.time);
    rows->survey.has_index |= !isnan(row.step);
    for (size_t i = 0; isnan(row.step) && i < row.count; i++)
        row_survey_note_cell(&rows->survey, row_source_term(rows, row.cells[i].column), &row.cells[i]);
    row.arrival = rows->arrival;
    row.absences = rows->absences;
    row_reader_add(rows->reader, &row);
}

void row_source_add_stray(struct row_source *rows, size_t line, const char *text, size_t length)
{
    if (rows->reads_earlier_run)
        return;
    if (!rows->strays++)
        rows->first_stray_line = line;
    if (!rows->ending.length || rows->ending.length > ENDING_LIMIT) {
        buf_truncate(&rows->ending, 0);
        rows->ending_line = line;
        rows->ending_strays = 0;
    }
    rows->ending_strays++;
    buf_add(&rows->ending, text, length);
    buf_add_char(&rows->ending, '\n');
}

void row_source_warn(struct row_source *rows, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    if (rows->warnings.count < WARNING_LIMIT && !strlist_contains(&rows->warnings, text))
        strlist_add(&rows->warnings, text);
    free(text);
}

struct training_progress row_source_progress(const void *source)
{
    return row_reader_progress(((const struct row_source *)source)->reader);
}

double row_source_metric(const void *source, const char *name)
{
    return row_reader_metric(((const struct row_source *)source)->reader, name);
}

/* A job that prints its rows may have printed its traceback after them. */
static void find_failure(const struct row_source *rows, struct evidence *evidence)
{
    void *console = text_source.open(&(struct source_settings){ rows->settings.formats });
    struct timeline *unused;
    text_source.feed(console, rows->ending.data, rows->ending.length, NAN);
    struct evidence ending = text_source.finish(console, &unused);
    if (ending.failure.cause && !ending.failure_is_doubtful && !evidence->failure.cause)
        failure_set(&evidence->failure, ending.failure.cause,
                    ending.failure.line ? rows->ending_line + ending.failure.line - 1 : 0,
                    copy_optional(ending.failure.text));
    evidence_free(&ending);
    text_source.close(console);
}

/* A writer that stores 0.9 in 32 bits meant 0.9, not 0.89999997615814209. */
static double as_written(double value)
{
    char text[32];
    for (int digits = 6; digits <= 8 && fabs(value) < 1e6 && (double)(float)value == value; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtof(text, NULL) == (float)value)
            return strtod(text, NULL);
    }
    return value;
}

struct evidence row_source_finish(void *source, struct timeline **timeline)
{
    struct row_source *rows = source;
    for (size_t i = 0; i < rows->file_count; i++)
        end_file(rows, i);
    struct evidence evidence = row_reader_finish(rows->reader, timeline);
    evidence.format = rows->format;
    evidence.loss = as_written(evidence.loss);
    for (size_t i = 0; i < evidence.facts.metrics.count; i++)
        evidence.facts.metrics.items[i].value = as_written(evidence.facts.metrics.items[i].value);

    const char *field =
        *timeline && evidence.readings.kind.coverage != COVERS_COUNT ? evidence.readings.field : "";
    const char *objection =
        row_survey_objection(&rows->survey, vocabulary_term(rows->vocabulary, field, strlen(field)));
    if (rows->refusal.message[0] || objection) {
        *timeline = NULL;
        strlist_free(&evidence.facts.warnings);
        strlist_free(&evidence.facts.speed_warnings);
        free(evidence.readings.field);
        evidence.readings = (struct readings){ .count = 0 };
        replace_string(&evidence.why_no_steps,
                       objection ? xstrdup(objection) : xformat("line %s", rows->refusal.message));
    }
    strlist_extend(&evidence.facts.warnings, &rows->warnings);
    if (rows->strays)
        strlist_printf(
            &evidence.facts.warnings,
            "lines left out for being no rows: %zu, the first at line %zu; check that they hold no steps",
            rows->strays, rows->first_stray_line);
    if (rows->ending.length)
        find_failure(rows, &evidence);
    return evidence;
}

void row_source_explain(const void *source, struct buf *out)
{
    const struct row_source *rows = source;
    buf_printf(out, "  format %s: %zu rows\n", rows->format, rows->rows);
    row_reader_explain(rows->reader, out);
}

void row_source_close(void *source)
{
    struct row_source *rows = source;
    for (size_t i = 0; i < rows->file_count; i++)
        drop_file(rows, i);
    row_reader_free(rows->reader);
    known_rows_forget(&rows->known, false);
    strlist_free(&rows->warnings);
    row_survey_free(&rows->survey);
    buf_free(&rows->ending);
    free(rows->files);
    free(rows->notes);
    free(rows);
}
