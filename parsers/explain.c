#include "parsers/explain.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/terminal.h"

enum { SHOWN_BEFORE = 110, SHOWN_AFTER = 40, SHOWN_LINES = 5, SAMPLE_LINES = 3 };

static void add_printable(struct buf *out, const char *text, size_t length)
{
    char *piece = xstrndup(text, length);
    for (char *tab = piece; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    terminal_add_printable(out, piece);
    free(piece);
}

static void show_line(const struct reader *reader, const struct line *line, struct buf *out)
{
    char *text = line_excerpt(line->text, line->length);
    buf_printf(out, "    %6zu | ", reader_line_number(reader, line->position));
    add_printable(out, text, strlen(text));
    buf_add_char(out, '\n');
    free(text);
}

static struct line line_of(const struct quote *quote)
{
    return (struct line){ quote->text.data, quote->text.length, quote->position };
}

static void show_marked(const struct reader *reader, const struct line *line, size_t start, size_t length,
                        struct buf *out)
{
    struct quote masked = { 0 };
    quote_mask(&masked, line, start, length);
    const char *text = masked.text.data;
    start = masked.mark_start;
    length = masked.mark_length;
    size_t from = start > SHOWN_BEFORE ? start - SHOWN_BEFORE : 0;
    size_t rest = masked.text.length - start - length;
    buf_printf(out, "    %6zu | %s", reader_line_number(reader, line->position), from ? "..." : "");
    size_t indent = out->length - (from ? 3 : 0);
    add_printable(out, text + from, start - from);
    int columns = 0;
    for (size_t i = indent; i < out->length; i++)
        columns += (out->data[i] & 0xc0) != 0x80;
    add_printable(out, text + start, length + (rest < SHOWN_AFTER ? rest : SHOWN_AFTER));
    buf_printf(out, "%s\n           | %*s", rest > SHOWN_AFTER ? "..." : "", columns, "");
    for (size_t i = 0; i < length; i++)
        buf_add_char(out, '^');
    buf_add_char(out, '\n');
    buf_free(&masked.text);
}

/* How much a line looks like a step line. */
static int likeness(const struct line *line)
{
    static const struct {
        const char *word;
        int points;
    } signs[] = { { "ips", 2 },        { "/s", 2 },   { "s/it", 2 },  { "speed", 2 },
                  { "throughput", 2 }, { "loss", 2 }, { "time", 1 },  { "cost", 1 },
                  { "step", 1 },       { "iter", 1 }, { "epoch", 1 }, { "batch", 1 } };
    char *text = xstrndup(line->text, line->length < 1000 ? line->length : 1000);
    int points = 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        for (const char *at = text; (at = strcasestr(at, signs[i].word)); at++) {
            const char *after = at + strlen(signs[i].word);
            bool is_unit = strchr(signs[i].word, '/') && (!isalpha((unsigned char)*after) || *after == 'e');
            if (is_unit || isdigit((unsigned char)after[strspn(after, " :='\"[(s")])) {
                points += signs[i].points;
                break;
            }
        }
    }
    free(text);
    return points;
}

struct unread {
    struct line line;
    int likeness;
};

/* What a second look at the log's opening finds. */
struct survey {
    struct unread unread[SHOWN_LINES]; /* the likeliest first */
    size_t unread_count;
    struct buf samples;
    size_t sample_count;
    struct buf cleaned;
};

static bool starts_alike(const struct line *left, const struct line *right)
{
    enum { COMPARED = 24 };
    size_t i = 0;
    size_t k = 0;
    for (int letters = 0; letters < COMPARED; letters++, i++, k++) {
        while (i < left->length && !isalpha((unsigned char)left->text[i]))
            i++;
        while (k < right->length && !isalpha((unsigned char)right->text[k]))
            k++;
        if (i >= left->length || k >= right->length)
            return i >= left->length && k >= right->length;
        if (left->text[i] != right->text[k])
            return false;
    }
    return true;
}

static void consider_unread(struct survey *survey, const struct line *line, int least)
{
    struct unread candidate = { *line, likeness(line) };
    for (size_t i = 0; i < survey->unread_count; i++)
        if (survey->unread[i].likeness >= candidate.likeness && starts_alike(&survey->unread[i].line, line))
            return;
    if (candidate.likeness < least)
        return;
    size_t at = survey->unread_count < SHOWN_LINES ? survey->unread_count++ : SHOWN_LINES;
    for (; at && survey->unread[at - 1].likeness < candidate.likeness; at--)
        if (at < SHOWN_LINES)
            survey->unread[at] = survey->unread[at - 1];
    if (at < SHOWN_LINES)
        survey->unread[at] = candidate;
}

static enum field field_read_by(const struct rule *rule)
{
    if (rule->kind.coverage != COVERS_COUNT)
        return FIELD_SPEED;
    return rule->unit->work == WORK_EPOCHS ? FIELD_EPOCH : FIELD_STEP;
}

/* The speed, or else the count, in a line that the group's rule reads; or NULL. */
static const struct capture *speed_in(const struct scanner *scanner, const struct reading_group *group)
{
    for (size_t i = 0; group && i < scanner->hit_count; i++) {
        const struct match *match = hit_match(scanner, &scanner->hits[i]);
        const struct capture *captures = match_captures(scanner, match);
        const struct capture *speed = NULL;
        bool same_bar = true;
        for (size_t k = 0; match->rule == group->rule && k < match->step_field_count; k++) {
            speed = captures[k].field == field_read_by(group->rule) ? &captures[k] : speed;
            if (captures[k].field == FIELD_TOTAL_STEPS && !isnan(group->total))
                same_bar = scanner->values[scanner->hits[i].first_value + k] == group->total;
        }
        if (speed && same_bar)
            return speed;
    }
    return NULL;
}

/* The value of that name in a line that the general reader gets; its length is 0 if there is none. */
static struct extent value_named(const struct scanner *scanner, const struct line *line, const char *name)
{
    const struct line_rows *rows = &scanner->matcher.rows;
    struct extent value = { 0 };
    struct buf own = { 0 };
    for (size_t i = 0; name && i < scanner->hit_count; i++) {
        const struct match *match = hit_match(scanner, &scanner->hits[i]);
        const struct line_row *row = match->rule->is_row ? &rows->items[match->row] : NULL;
        for (size_t k = 0; row && row->phase <= PHASE_TRAINING && !value.length && k < row->pair_count; k++) {
            pair_name(&rows->pairs[row->first_pair + k], line->text, &own);
            value = strcmp(buf_text(&own), name) == 0 ? rows->pairs[row->first_pair + k].value : value;
        }
    }
    buf_free(&own);
    return value;
}

/* What was read is the group's speed, or else the values of that name. Both may be NULL. */
static void survey_opening(const struct reader *reader, const struct reading_group *group, const char *name,
                           struct survey *survey)
{
    struct scanner scanner;
    scanner_init(&scanner, reader->set);
    size_t length = reader->opening.length;
    if (length == OPENING_LIMIT)
        length = through_last_line_end(reader->opening.data, length);
    struct line_walk walk = line_walk_start(buf_text(&reader->opening), length, &survey->cleaned);
    for (struct line line; line_walk_next(&walk, &line);) {
        scanner_scan(&scanner, line.text, line.length);
        const struct capture *speed = speed_in(&scanner, group);
        struct extent read =
            speed ? (struct extent){ speed->start, speed->length } : value_named(&scanner, &line, name);
        if (!read.length)
            consider_unread(survey, &line, group || name ? 3 : 1);
        else if (survey->sample_count++ < SAMPLE_LINES)
            show_marked(reader, &line, read.start, read.length, &survey->samples);
    }
    scanner_free(&scanner);
}

static void show_unread(const struct reader *reader, struct survey *survey, const char *heading,
                        struct buf *out)
{
    if (survey->unread_count)
        buf_printf(out, "  %s\n", heading);
    for (size_t i = 0; i < survey->unread_count; i++)
        show_line(reader, &survey->unread[i].line, out);
    buf_free(&survey->samples);
    buf_free(&survey->cleaned);
}

static void explain_choice(const struct reader *reader, const struct findings *chosen, size_t readings,
                           struct buf *out)
{
    buf_add_text(out, "  format ");
    terminal_add_printable(out, chosen->format->name);
    if (reader->set->forced)
        buf_add_text(out, ": it was asked for\n");
    else if (chosen->format->guess)
        buf_printf(out, ": no known format has step lines here, but %zu lines look like steps\n", readings);
    else if (readings)
        buf_printf(out, ": its step pattern matches %zu times, and no format ahead of it does\n", readings);
    else
        buf_add_text(out, ": no format has step lines here, but this one's own lines are there\n");
    if (quote_is_set(&chosen->signature)) {
        struct line line = line_of(&chosen->signature);
        buf_add_text(out, "  the first line that only this framework prints:\n");
        show_line(reader, &line, out);
    }
}

static void explain_meaning(const struct rule *rule, struct buf *out)
{
    static const char *const meanings[] = {
        [COVERS_STEP] = "one step",
        [COVERS_WINDOW] = "the mean of the steps since the line before",
        [COVERS_RUNNING] = "a running mean",
        [COVERS_SAMPLE] = "a sample of the steps since the line before",
        [COVERS_SMOOTHED] = "a moving average",
        [COVERS_WINDOW_OR_MORE] = "a window's mean or, in some versions, a running mean",
        [COVERS_COUNT] = "a count, timed by the line's stamp or arrival",
    };
    buf_add_text(out, "  field ");
    terminal_add_printable(out, rule->field);
    buf_printf(out, "\n  each reading is %s, %s:\n", meanings[rule->kind.coverage],
               rule->kind.scope == SCOPE_GLOBAL ? "for all cards together" : "per card");
}

static void explain_other_readings(const struct reader *reader, const struct findings *findings,
                                   const struct training_groups *used, struct buf *out)
{
    for (size_t i = 0; i < findings->group_count; i++) {
        const struct reading_group *group = findings->groups[i];
        bool is_used = false;
        for (size_t k = 0; k < used->count; k++)
            is_used |= used->groups[k] == group;
        if (is_used || !group->count || group->rule->kind.coverage == COVERS_COUNT)
            continue;
        struct line line = line_of(&group->first_line);
        buf_printf(out, "  left out: %zu readings of %s (format ", group->count,
                   isnan(group->total) ? "another speed" : "another progress bar");
        terminal_add_printable(out, findings->format->name);
        buf_add_text(out, "), such as\n");
        show_marked(reader, &line, group->first_line.mark_start, group->first_line.mark_length, out);
    }
}

void reader_show_nearest(const void *finished, struct buf *out)
{
    struct survey survey = { .unread_count = 0 };
    survey_opening(finished, NULL, NULL, &survey);
    show_unread(finished, &survey, "the lines that come nearest to a speed:", out);
}

static void explain_rows(const struct reader *reader, const char *name, struct buf *out)
{
    struct survey survey = { .unread_count = 0 };
    survey_opening(reader, NULL, name, &survey);
    buf_add_text(out, "  no format has step lines here, so the numbers were read by their names:\n");
    buf_add_text(out, buf_text(&survey.samples));
    row_reader_explain(reader->rows.reader, out);
    show_unread(reader, &survey, "left out: lines with similar words that gave no reading, such as", out);
}

void reader_explain(const void *finished_reader, struct buf *out)
{
    const struct reader *finished = finished_reader;
    const struct findings *chosen = reader_choice(finished);
    const char *name =
        reader_prefers_rows(finished, chosen) ? row_reader_name_read(finished->rows.reader) : NULL;
    if (name) {
        explain_rows(finished, name, out);
        return;
    }
    struct training_groups selection = { .count = 0 };
    if (chosen) {
        selection = findings_select(chosen);
        explain_choice(finished, chosen, selection.readings, out);
    } else {
        buf_printf(out, "  format unknown: none of %zu formats has a line here\n",
                   finished->set->format_count - 1);
    }
    const struct reading_group *group = selection.current;
    struct survey survey = { .unread_count = 0 };
    survey_opening(finished, group, NULL, &survey);
    if (group) {
        struct line first = line_of(&group->first_line);
        explain_meaning(group->rule, out);
        buf_add_text(out, buf_text(&survey.samples));
        if (!survey.sample_count)
            show_marked(finished, &first, group->first_line.mark_start, group->first_line.mark_length, out);
        timeline_explain(&group->timeline, out);
    }
    for (size_t i = 1; i < finished->set->format_count; i++)
        if (!(finished->recognised && finished->findings[i].format->guess))
            explain_other_readings(finished, &finished->findings[i], &selection, out);
    show_unread(finished, &survey, "left out: lines with similar words that gave no reading, such as", out);
}
