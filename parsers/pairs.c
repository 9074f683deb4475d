#include "parsers/pairs.h"

#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "parsers/phrases.h"
#include "parsers/rows/name_index.h"

enum { TABLE_LINE_BYTES = 1024, TABLE_COLUMNS = 64 };

static struct line_row *start_row(struct line_rows *rows, enum row_form form)
{
    struct line_row *row = ARRAY_ROOM(rows->items, rows->count, rows->capacity);
    *row = (struct line_row){ (uint32_t)rows->pair_count, .form = form };
    return row;
}

static void drop_row(struct line_rows *rows)
{
    rows->pair_count = rows->items[--rows->count].first_pair;
}

static struct extent group_of(const struct regex_match *match, size_t group, const char *shape)
{
    return match->start[group]
               ? (struct extent){ (uint32_t)(match->start[group] - shape), (uint32_t)match->length[group] }
               : (struct extent){ 0 };
}

struct bar {
    struct extent whole, count, elapsed, rate, unit;
};

/* tqdm's, with or without a drawn bar or a rate; Rich's; and Ultralytics', whose rate comes before its time.
 * In a notebook the end of a longer redraw may remain behind that.
 */
static bool find_bar(const char *shape, size_t from, size_t length, struct bar *bar)
{
    static const char pattern[] =
        "(?<![0./])(0[0.]*+[kMG]?(?:/0[0.]*+[kMG]?)?)(?:/\\?|[a-z]+)? ++(?|"
        "\\[(0++(?::00)++)(?:<[0:?]++)?(?:, *+(?:(0[0.]*+[kMG]?)|\\?) ?([A-Za-z]*+/[A-Za-z]++)|(?=[],]))()|"
        "(0++:00:00) \xe2\x80\xa2 ++(?:[0:-]++ ++)?(0[0.]*+) ?([a-z]++/[a-z]++)()|"
        "()(0[0.]*+)([a-z]++/[a-z]++) ++(0++(?::00){1,2}|0++\\.0s)(?:<[0:.]++s?)?)";
    struct regex_match match;
    if (!memchr(shape + from, '/', length - from) || !regex_search(pattern, shape, length, from, &match))
        return false;
    *bar = (struct bar){ group_of(&match, 0, shape), group_of(&match, 1, shape),
                         group_of(&match, match.length[2] ? 2 : 5, shape), group_of(&match, 3, shape),
                         group_of(&match, 4, shape) };
    return true;
}

/* Where tqdm's bracket closes. What follows was printed by something else. */
static size_t end_of_bar(const char *shape, const struct bar *bar, size_t length)
{
    if (shape[bar->elapsed.start - 1] != '[')
        return length;
    size_t depth = 1, at = bar->whole.start + bar->whole.length;
    for (; at < length && depth; at++)
        depth += (size_t)((shape[at] == '[') - (shape[at] == ']'));
    return at;
}

static size_t add_bar(const struct vocabulary *vocabulary, const char *shape, size_t from, size_t length,
                      const struct bar *bar, struct line_rows *rows)
{
    struct line_row *row = start_row(rows, FORM_BAR);
    line_rows_add_pair(rows, (struct pair){ .value = bar->count, .given_name = "step", .role = ROLE_STEP });
    line_rows_add_pair(rows,
                       (struct pair){ .value = bar->elapsed, .given_name = "elapsed", .role = ROLE_ELAPSED });
    struct term unit = vocabulary_term(vocabulary, shape + bar->unit.start, bar->unit.length);
    size_t rate_at = rows->pair_count;
    if (bar->rate.length)
        line_rows_add_pair(rows, (struct pair){ .unit = bar->unit,
                                                .value = bar->rate,
                                                .role = ROLE_RATE,
                                                .inverted = memcmp(shape + bar->unit.start, "s/", 2) == 0 });

    struct phrase_walk walk = { vocabulary, shape, rows };
    phrases_walk(&walk, from, bar->whole.start);
    bool counts_inside = false;
    for (size_t i = rate_at; i < rows->pair_count; i++) {
        const struct pair *pair = &rows->pairs[i];
        counts_inside |=
            role_is_counter(pair->role) && shape[pair->value.start + pair->value.length - 1] != '%';
    }
    bool is_described = walk.has_unknown_word, counts_epochs = walk.has_epoch_word && !counts_inside;
    enum row_phase phase = walk.phase;
    size_t end = end_of_bar(shape, bar, length);
    walk.has_known = true;
    phrases_walk(&walk, bar->whole.start + bar->whole.length, end);

    /* A bar is of some chore if it counts files or bytes, or has a label and no sign of a training. */
    bool has_loss = false;
    for (size_t i = rate_at; i < rows->pair_count; i++)
        has_loss |= rows->pairs[i].role == ROLE_LOSS;
    bool is_foreign = bar->unit.length && !unit.role && !(rows->pairs[rate_at].inverted && has_loss);
    if (!phase && !has_loss && !counts_inside && !counts_epochs && is_described)
        phase = PHASE_CHORE;
    row->phase = is_foreign && phase != PHASE_EVALUATION ? PHASE_CHORE : phase;
    if (counts_epochs && bar->rate.length && (unit.role == ROLE_STEP_TIME || unit.work == WORK_STEPS))
        rows->pairs[rate_at].given_name = "epochs/s";
    if (!bar->rate.length && bar->unit.length) /* "?it/s": nothing is done yet */
        row->pair_count = 0;
    row->prefix_end =
        row->prefix_end && row->prefix_end < bar->whole.start ? row->prefix_end : bar->whole.start;
    return end;
}

static size_t rule_length(const char *shape, size_t at, size_t length)
{
    if (shape[at] == '|' || shape[at] == '\t' || shape[at] == ',' || shape[at] == ';')
        return 1;
    return length - at >= 3 &&
                   (!memcmp(shape + at, "\xe2\x94\x82", 3) || !memcmp(shape + at, "\xe2\x94\x83", 3))
               ? 3
               : 0;
}

/* Splits at bars, tabs and commas, and at so many spaces. Returns 0 if there are too many fields. */
static size_t split_fields(const char *shape, size_t length, size_t spaces,
                           struct extent fields[TABLE_COLUMNS])
{
    size_t count = 0;
    for (size_t at = 0; at < length;) {
        size_t skipped = shape[at] == ' ' ? 1 : rule_length(shape, at, length), stop = at, last = at;
        for (; !skipped && stop < length && !rule_length(shape, stop, length) && stop - last < spaces; stop++)
            last = shape[stop] == ' ' ? last : stop + 1;
        if (!skipped && count == TABLE_COLUMNS)
            return 0;
        if (!skipped)
            fields[count++] = (struct extent){ (uint32_t)at, (uint32_t)(last - at) };
        at = stop + skipped;
    }
    return count;
}

static bool is_value(const char *shape, struct extent field)
{
    struct cell cell = { 0 };
    return cell_read(shape + field.start, shape + field.start + field.length, true, &cell) == field.length;
}

static bool add_values(const char *shape, size_t length, struct line_rows *rows)
{
    struct extent fields[TABLE_COLUMNS];
    size_t count = split_fields(shape, length, 1, fields);
    for (size_t i = 0; i < count; i++)
        if (!is_value(shape, fields[i]))
            return false;
    if (count < 2)
        return false;
    start_row(rows, FORM_VALUES);
    for (size_t i = 0; i < count; i++)
        line_rows_add_pair(rows, (struct pair){ .value = fields[i] });
    return true;
}

/* A heading has a counter and a loss or a speed among its names, and no number. */
static bool add_heading(const struct vocabulary *vocabulary, const char *shape, const struct extent *fields,
                        size_t count, struct line_rows *rows)
{
    for (size_t i = 0; i < count; i++)
        if (shape[fields[i].start] == '0' || memchr(shape + fields[i].start, ':', fields[i].length) ||
            memmem(shape + fields[i].start, fields[i].length, " 0", 2) ||
            memchr(shape + fields[i].start, '=', fields[i].length))
            return false;
    bool has_counter = false, has_figure = false;
    start_row(rows, FORM_HEADING);
    for (size_t i = 0; i < count; i++) {
        enum role role = vocabulary_term(vocabulary, shape + fields[i].start, fields[i].length).role;
        has_counter |= role_is_counter(role);
        has_figure |= role_is_figure(role) && !role_is_counter(role);
        line_rows_add_pair(rows, (struct pair){ fields[i], .role = role });
    }
    if (!has_counter || !has_figure)
        drop_row(rows);
    return has_counter && has_figure;
}

static bool add_table_line(const struct vocabulary *vocabulary, const char *shape, size_t length,
                           struct line_rows *rows)
{
    if (length > TABLE_LINE_BYTES)
        return false;
    if (add_values(shape, length, rows))
        return true;
    struct extent fields[TABLE_COLUMNS];
    size_t count = split_fields(shape, length, 2, fields);
    if (rule_length(shape, 0, length) && *shape != '\t' && count <= 2 && count &&
        !is_value(shape, fields[0]) &&
        (count == 1 ? shape[fields[0].start + fields[0].length - 1] == '/' : is_value(shape, fields[1]))) {
        start_row(rows, FORM_BOXED);
        line_rows_add_pair(
            rows, (struct pair){ fields[0], .value = count == 2 ? fields[1] : (struct extent){ 0 } });
        return true;
    }
    if (count == 1 && length < TABLE_COLUMNS)
        count = split_fields(shape, length, 1, fields);
    return count > 1 && add_heading(vocabulary, shape, fields, count, rows);
}

/* A layer of a printed model, or a line of source that a warning or a traceback quotes. Their numbers are no
 * figures of the run, and a batch size there may be an example's. */
static bool is_code(const char *shape, size_t length)
{
    struct regex_match match;
    return memchr(shape, '(', length) && regex_search("\\A *+(?:\\([\\w.-]++\\): (?:0++ x )?[A-Z][\\w.]*+\\(|"
                                                      "[\\w.]++ = [\\w.]++\\([a-z_][\\w.]*+, )",
                                                      shape, length, 0, &match);
}

/* "[==== 7/10 ==>...]", with its count first and a time so far among its figures. */
static bool is_home_made_bar(const struct line_rows *rows, const struct line_row *row, const char *shape,
                             size_t length)
{
    bool has_elapsed = false;
    for (size_t i = row->first_pair; i < rows->pair_count; i++)
        has_elapsed |= rows->pairs[i].role == ROLE_ELAPSED;
    return has_elapsed && rows->pairs[row->first_pair].role == ROLE_STEP &&
           regex_search("\\A *+(?:0++/0++ ++\\[[=>.]{10}|\\[[=>.]++ 0++/0++ [=>.]++\\])", shape, length, 0,
                        NULL);
}

void pairs_find(const struct vocabulary *vocabulary, const char *shape, size_t length, struct line_rows *rows)
{
    if (length > PAIRS_LINE_LIMIT) {
        start_row(rows, FORM_TOO_LONG);
        return;
    }
    if (!length || is_code(shape, length) || add_table_line(vocabulary, shape, length, rows))
        return;
    size_t from = 0;
    for (struct bar bar; from < length && find_bar(shape, from, length, &bar);)
        from = add_bar(vocabulary, shape, from, length, &bar, rows);
    if (from == length)
        return;
    struct line_row *row = start_row(rows, FORM_PAIRS);
    struct phrase_walk walk = { vocabulary, shape, rows };
    phrases_walk(&walk, from, length);
    row->phase = walk.has_figure ? row->phase : walk.phase;
    row->form = is_home_made_bar(rows, row, shape, length) ? FORM_BAR : row->form;
    if (!row->pair_count && row->phase != PHASE_EVALUATION)
        drop_row(rows);
}

void pair_name(const struct pair *pair, const char *line, struct buf *out)
{
    buf_truncate(out, 0);
    if (pair->evaluated)
        buf_add_text(out, "val ");
    if (pair->is_mean)
        buf_add_text(out, "avg ");
    if (pair->given_name) {
        buf_add_text(out, pair->given_name);
    } else if (pair->inverted) {
        buf_add(out, line + pair->unit.start + 2, pair->unit.length - 2);
        buf_add_text(out, "/s");
    } else {
        bool has_both = pair->name.length && pair->unit.length;
        buf_add(out, line + pair->name.start, pair->name.length);
        buf_add(out, " (", has_both ? 2 : 0);
        buf_add(out, line + pair->unit.start, pair->unit.length);
        buf_add(out, ")", has_both);
    }
}

void line_rows_prepare(struct line_rows *rows, const struct line_row *row, const char *shape)
{
    for (size_t i = 0; i < row->pair_count; i++) {
        struct pair *pair = &rows->pairs[row->first_pair + i];
        pair->layout = number_layout(shape + pair->value.start, pair->value.length);
        pair_name(pair, shape, &rows->name);
        const char *name = buf_text(&rows->name);
        pair->name_hash = strchr(name, '0') ? 0 : name_hash(name, rows->name.length);
    }
}

void line_rows_free(struct line_rows *rows)
{
    free(rows->items);
    free(rows->pairs);
    buf_free(&rows->name);
}
