#include "parsers/reader.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

static void scan_and_apply(void *context, const char *text, size_t length)
{
    struct reader *reader = context;
    scanner_scan(&reader->scanner, text, length);
    reader_apply(reader, &reader->scanner, text, length);
}

struct reader *reader_new(const struct source_settings *settings)
{
    struct format_set *formats = settings->formats;
    struct reader *reader = xcalloc(1, sizeof *reader);
    reader->settings = *settings;
    reader->set = formats;
    reader->splitter = (struct splitter){ .deliver = scan_and_apply, .context = reader };
    reader->arrival = NAN;
    scanner_init(&reader->scanner, formats);
    reader->scanner.matcher.skips_rows = &reader->recognised;
    if (formats->row_rule)
        reader->rows.reader = row_reader_new(formats->vocabulary, settings->keeps_steps);
    if (formats->row_rule && formats->row_rule->format->generality == GENERAL_COUNTS)
        row_reader_count_only(reader->rows.reader);
    reader->findings = xcalloc(formats->format_count, sizeof *reader->findings);
    for (size_t i = 0; i < formats->format_count; i++)
        reader->findings[i] = (struct findings){ formats->formats[i], settings->keeps_steps };
    return reader;
}

void reader_feed(struct reader *reader, const char *bytes, size_t length, double arrival)
{
    reader->arrival = arrival;
    reader->blind_feeds += isnan(arrival) != 0;
    splitter_feed(&reader->splitter, bytes, length);
}

void reader_finish(struct reader *reader)
{
    splitter_finish(&reader->splitter);
    if (reader->rows.reader)
        text_rows_finish(&reader->rows);
    for (size_t i = 0; i < reader->set->format_count; i++)
        findings_finish(&reader->findings[i]);
}

void reader_free(struct reader *reader)
{
    for (size_t i = 0; i < reader->set->format_count; i++)
        findings_free(&reader->findings[i]);
    free(reader->findings);
    text_rows_free(&reader->rows);
    splitter_free(&reader->splitter);
    scanner_free(&reader->scanner);
    failure_search_free(&reader->failure);
    buf_free(&reader->opening);
    buf_free(&reader->tail);
    strlist_free(&reader->warnings);
    free(reader);
}

/* From the weakest claim to a log to the strongest. */
enum claim { NO_SIGN, SIGNED, GUESSED, READ };

static enum claim claim_of(const struct findings *findings, const struct training_groups *selection)
{
    bool has_signature = quote_is_set(&findings->signature);
    if (findings->format->guess)
        return selection->count ? GUESSED : NO_SIGN;
    if (findings->format->needs_signature && !has_signature)
        return NO_SIGN;
    return selection->count ? READ : has_signature ? SIGNED : NO_SIGN;
}

struct findings *reader_choice(const struct reader *reader)
{
    if (reader->set->forced)
        return &reader->findings[1];
    struct findings *best = NULL;
    enum claim best_claim = NO_SIGN;
    size_t best_count = 0;
    for (size_t i = 1; i < reader->set->format_count; i++) {
        struct findings *findings = &reader->findings[i];
        if (!findings->hits || (findings->format->guess && reader->recognised))
            continue;
        struct training_groups selection = findings_select(findings);
        enum claim claim = claim_of(findings, &selection);
        size_t count = selection.count ? selection.readings : findings->hits;

        /* The formats are in the order of their priority. */
        bool peer = best && claim == best_claim && findings->format->priority == best->format->priority;
        if (claim > best_claim || (peer && count > best_count)) {
            best = findings;
            best_claim = claim;
            best_count = count;
        }
    }
    return best;
}

bool reader_prefers_rows(const struct reader *reader, const struct findings *chosen)
{
    if (!reader->rows.reader)
        return false;
    const struct reading_group *group = chosen ? findings_select(chosen).current : NULL;
    if (!group)
        return true;
    if (!chosen->format->guess || timeline_laps(&group->timeline)->count)
        return false;
    const struct timeline *timeline = row_reader_progress(reader->rows.reader).timeline;
    return timeline &&
           (timeline->kind->coverage != COVERS_COUNT || timeline->watch.timing == TIMED_BY_ELAPSED);
}

/* Only the training's own progress shows that the run outlived an error; a download's does not. `findings` is
 * NULL for a step of the general reader's. */
static void note_step(struct reader *reader, const struct findings *findings, enum step_order order)
{
    struct failure_search *search = &reader->failure;
    reader->has_steps = search->stepped_since_gradient = true;
    search->finished = false;
    if (!(search->root.cause || search->doubtful.cause || search->in_traceback || search->harmless ||
          search->was_harmless) ||
        (findings && !findings->latest->has_loss && findings != reader_choice(reader)))
        return;
    if (order == ORDER_LAUNCH && findings->latest->timeline.launches > 1)
        failure_search_clear(search);
    else
        failure_search_note_step(search);
}

static void note_bad_gradient(struct reader *reader, const struct event *event)
{
    const struct findings *chosen = reader_choice(reader);
    const struct loss *loss =
        chosen && findings_loss(chosen)->order ? findings_loss(chosen) : &reader->row_loss;
    bool had_loss = loss->order > reader->failure.gradient_order && isfinite(loss->value) && loss->value != 0;
    failure_search_note_bad_gradient(&reader->failure, &event->line, event->order, had_loss,
                                     reader->has_steps);
}

/* Returns whether the row was a new step. */
static bool apply_row(struct reader *reader, const struct matcher *matcher, const struct event *event)
{
    const struct line_row *found = &matcher->rows.items[event->match->row];
    const struct pair *pairs = found->pair_count ? &matcher->rows.pairs[found->first_pair] : NULL;
    if (reader->recognised) {
        text_rows_add_sizes(&reader->rows, &reader->set->size_names, found, pairs, &event->line,
                            (double)event->order);
        return false;
    }
    struct row when = row_blank();
    when.arrival = event->arrival;
    when.absences = event->blind_feeds;
    when.line = 1 + event->line.position.feeds;
    reader->rows.loss = NULL;
    bool is_step = text_rows_add(&reader->rows, found, pairs, &event->line, when);
    if (reader->rows.loss)
        loss_set_value(&reader->row_loss, &event->line, reader->rows.loss->value, event->order);
    if (is_step)
        note_step(reader, NULL, ORDER_NEXT);
    return is_step;
}

/* Returns whether the event was a new step. */
static bool apply_event(struct reader *reader, struct event *event)
{
    const struct rule *rule = event->match->rule;
    struct findings *findings = &reader->findings[rule->format->index];

    /* A guess is of no use beside a format that has readings, and it would double the memory. */
    if (findings->format->guess && reader->recognised)
        return false;
    if (rule->means & MEANS_LAUNCH)
        reader->launch_order = event->order;
    if (rule->means & (MEANS_LAUNCH | MEANS_STARTING) && !rule->is_step) {
        event->starts = ++reader->starts;
        reader->rows.after_start = true;
    }
    if (rule->means & MEANS_EVALUATED && !rule->format->index)
        event->evaluations = ++reader->evaluations;
    if (rule->means & MEANS_SIGNATURE && reader->rows.reader)
        row_reader_refuse_guesses(reader->rows.reader);
    if (rule->means & MEANS_BAD_GRADIENT)
        note_bad_gradient(reader, event);
    if (rule->failure || rule->means)
        failure_search_note(&reader->failure, rule, &event->line, event->match->start);
    enum step_order order = findings_add(findings, event);
    if (order == ORDER_REPEAT)
        return false;
    note_step(reader, findings, order);
    if (!reader->recognised && !findings->format->guess)
        reader->recognised = !findings->format->needs_signature || quote_is_set(&findings->signature);
    return true;
}

static struct position position_after(struct position start, struct position more)
{
    return (struct position){ start.feeds + more.feeds, start.returns + more.returns };
}

static size_t lines_before(struct position position)
{
    return position.feeds + position.returns;
}

/* Keeps the log's first OPENING_LIMIT bytes and at least its last TAIL_LIMIT. */
static void keep_ends(struct reader *reader, const char *text, size_t length)
{
    size_t room = OPENING_LIMIT - reader->opening.length;
    if (room)
        buf_add(&reader->opening, text, length < room ? length : room);
    struct buf *tail = &reader->tail;
    if (tail->length > (size_t)2 * TAIL_LIMIT) {
        memmove(tail->data, tail->data + tail->length - TAIL_LIMIT, TAIL_LIMIT);
        buf_truncate(tail, TAIL_LIMIT);
    }
    if (!reader->far_from_end)
        buf_add(tail, text, length);
}

/* Only the lines after the last step matter. `last_step` is NULL if there is none in the text. */
static void note_activity(struct reader *reader, const struct line *last_step, const char *text,
                          size_t length)
{
    if (last_step)
        activity_note_step(&reader->activity);
    size_t step_at = last_step ? lines_before(last_step->position) : 0;
    struct buf cleaned = { 0 };
    struct line_walk walk = line_walk_start(text, length, &cleaned);
    for (struct line line; line_walk_next(&walk, &line);)
        if (!last_step || lines_before(line.position) > step_at)
            activity_note_line(&reader->activity, &line);
    buf_free(&cleaned);
}

/* A traceback may end with an exception that no rule knows, and such a line makes no hit. So while one is
 * open, the failure search sees every line. `from` and `to` count line ends, and the line at `to` is left
 * out. */
static void follow_traceback(struct reader *reader, struct line_walk *walk, size_t from, size_t to)
{
    struct line line;
    while (reader->failure.lacks_exception && lines_before(walk->position) < to &&
           line_walk_next(walk, &line)) {
        size_t place = lines_before(line.position);
        line.position = position_after(reader->position, line.position);
        if (place >= from && place < to)
            failure_search_note_plain_line(&reader->failure, &line);
    }
}

void reader_apply(struct reader *reader, const struct scanner *scanner, const char *text, size_t length)
{
    keep_ends(reader, text, length);
    struct event event = { .arrival = reader->arrival,
                           .blind_feeds = reader->blind_feeds,
                           .starts = reader->starts,
                           .evaluations = reader->evaluations };
    const struct line *last_step = NULL;
    struct buf cleaned = { 0 };
    struct line_walk walk = line_walk_start(text, length, &cleaned);
    size_t unseen = 0;
    double unknown[STEP_FIELD_COUNT];
    for (size_t field = 0; field < STEP_FIELD_COUNT; field++)
        unknown[field] = NAN;
    for (size_t i = 0; i < scanner->hit_count; i++) {
        const struct hit *hit = &scanner->hits[i];
        if (reader->failure.lacks_exception)
            follow_traceback(reader, &walk, unseen, lines_before(hit->line.position));
        unseen = lines_before(hit->line.position);
        const struct match *match = event.match = hit_match(scanner, hit);
        const struct capture *captures = event.captures = match_captures(scanner, match);
        event.line = hit->line;
        event.line.position = position_after(reader->position, hit->line.position);
        event.order = ++reader->order;
        event.superseded = hit->superseded;
        event.date = hit->date;
        memcpy(event.value, unknown, sizeof unknown);
        const double *values = scanner->values + hit->first_value;
        for (size_t k = 0, count = match->step_field_count; k < count; k++)
            event.value[captures[k].field] = values[k];
        bool is_step =
            match->rule->is_row ? apply_row(reader, &scanner->matcher, &event) : apply_event(reader, &event);
        last_step = is_step ? &hit->line : last_step;
    }
    follow_traceback(reader, &walk, unseen, SIZE_MAX);
    buf_free(&cleaned);
    if (reader->settings.live)
        note_activity(reader, last_step, text, length);
    reader->position = position_after(reader->position, scanner->length);
    reader->gave_up += scanner->matcher.gave_up;
}

size_t reader_line_number(const struct reader *reader, struct position position)
{
    return 1 + (reader->position.feeds ? position.feeds : position.returns);
}
