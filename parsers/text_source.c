/* A console log as a source: it chooses among what the formats have found, and says what that shows. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "measure/doubts.h"
#include "parsers/explain.h"

/* A loss that ends as nan explains a later exception or kill, but not a lack of memory or a crash. */
enum { NAN_WEIGHT = 7 };
enum { STATING_FORMATS = 8, LAST_LINE_BYTES = 4096 };

/* A job that gives up may still print this much while it cleans up. One that plainly stopped short is allowed
 * more, such as an experiment tracker's summary. */
enum { LAST_LINES = 10, LAST_LINES_IF_SHORT = 200 };

/* A job prints its arguments and its config at the start. */
enum { SETTINGS_BYTES = 64 << 10 };

/* The formats whose facts count, the surest last. A second framework in the log, such as the trainer that
 * prints Caffe's lines, lends its facts too. Returns how many there are. */
static size_t stating_formats(const struct reader *reader, const struct findings *chosen,
                              const struct format_facts *facts[STATING_FORMATS])
{
    size_t count = 0;
    for (size_t i = 0; i < reader->set->format_count && count + 1 < STATING_FORMATS; i++)
        if (i == 0 || (&reader->findings[i] != chosen && quote_is_set(&reader->findings[i].signature)))
            facts[count++] = &reader->findings[i].facts;
    if (chosen)
        facts[count++] = &chosen->facts;
    return count;
}

static double either(double surer, double other)
{
    return surer ? surer : other;
}

static void overlay_sizes(struct sizes *sizes, const struct sizes *from)
{
    *sizes = (struct sizes){ either(from->cards, sizes->cards),
                             either(from->card_batch, sizes->card_batch),
                             either(from->global_batch, sizes->global_batch),
                             either(from->step_tokens, sizes->step_tokens),
                             either(from->epoch_samples, sizes->epoch_samples),
                             either(from->batch, sizes->batch) };
}

static void take_sizes(struct sizes *sizes, enum device_type *device, const struct facts *surer)
{
    overlay_sizes(sizes, &surer->sizes);
    *device = surer->device_type ? surer->device_type : *device;
}

/* Adds what the general reader found. If a format has stated any size of a step, only the cards are added:
 * sizes from two sources may not belong together. */
static void add_sizes(struct sizes *sizes, struct sizes said)
{
    said.cards = either(sizes->cards, said.cards);
    if (sizes->card_batch || sizes->global_batch || sizes->step_tokens || sizes->epoch_samples)
        sizes->cards = said.cards;
    else
        *sizes = said;
}

/* Bars with other totals have timelines of their own, so the launch before may be in one of those. */
static struct launch_span span_among(const struct training_groups *training, const struct timeline *launch)
{
    struct launch_span span = launch ? launch->span : (struct launch_span){ .before = -INFINITY };
    for (size_t i = 0; i < training->count; i++) {
        const struct timeline *other = &training->groups[i]->timeline;
        if (other->steps && other->span.last < span.first)
            span.before = fmax(span.before, other->span.last);
    }
    return span;
}

static double metric(const void *source, const char *name)
{
    const struct reader *reader = source;
    const struct findings *findings = reader_choice(reader);
    double value = reader_prefers_rows(reader, findings) ? row_reader_metric(reader->rows.reader, name) : NAN;
    if (!findings || !isnan(value))
        return value;
    if (strcmp(name, "loss") != 0)
        return named_numbers_get(&findings->facts.stated.metrics, name);
    const struct loss *loss = findings_loss(findings);
    return loss->order ? loss->value : NAN;
}

static struct training_progress progress(const void *source)
{
    const struct reader *reader = source;
    const struct findings *findings = reader_choice(reader);
    bool by_rows = reader_prefers_rows(reader, findings);
    struct training_progress out = training_progress_blank();
    if (by_rows)
        out = row_reader_progress(reader->rows.reader);
    struct training_groups training =
        findings && !by_rows ? findings_select(findings) : (struct training_groups){ .count = 0 };
    struct reading_group *group = training.current;
    struct launch_span launch =
        span_among(&training, group && group->timeline.steps ? &group->timeline : NULL);
    struct sizes said =
        by_rows || !reader->rows.reader ? out.sizes : row_reader_sizes(reader->rows.reader, launch);
    out.sizes = (struct sizes){ 0 };
    out.loss = metric(reader, "loss");
    out.signs = reader->activity.signs;
    out.interlude = reader->activity.interlude || reader->failure.finished;
    const struct format_facts *facts[STATING_FORMATS];
    for (size_t i = 0, count = stating_formats(reader, findings, facts); i < count; i++)
        take_sizes(&out.sizes, &out.device_type, &facts[i]->stated);
    add_sizes(&out.sizes, said);
    if (!group)
        return out;
    const struct line_clock *clock = &group->timeline.watch.lines;
    out.timeline = &group->timeline;
    out.readings = training.readings;
    out.steps_done = group->timeline.steps_done;
    out.step = group->timeline.steps ? group->timeline.step : NAN;
    out.total_steps = group->total_steps;
    out.speed = group->rule->kind.coverage == COVERS_COUNT ? clock->work / clock->seconds : group->last.value;
    out.unit = group->last.unit;
    return out;
}

static void take_text(char **text, const char *surer)
{
    if (surer)
        replace_string(text, xstrdup(surer));
}

static void take_facts(struct facts *facts, const struct facts *surer)
{
    take_sizes(&facts->sizes, &facts->device_type, surer);
    take_text(&facts->device_name, surer->device_name);
    take_text(&facts->frame_version, surer->frame_version);
    take_text(&facts->frame_commit, surer->frame_commit);
    strlist_extend(&facts->settings, &surer->settings);
    strlist_extend(&facts->warnings, &surer->warnings);
    named_numbers_set_all(&facts->metrics, &surer->metrics);
}

static struct facts gather_facts(struct reader *reader, struct findings *chosen)
{
    struct facts all = { .device_type = DEVICE_UNKNOWN };
    const struct format_facts *facts[STATING_FORMATS];
    for (size_t i = 0, count = stating_formats(reader, chosen, facts); i < count; i++)
        take_facts(&all, &facts[i]->stated);
    for (size_t i = 0; chosen && i < chosen->format->rule_count; i++) {
        const char *name = chosen->format->rules[i].counts;
        if (name)
            named_numbers_set(&all.metrics, name, strlen(name),
                              fmax(named_numbers_get(&chosen->facts.counts, name), 0));
    }
    struct layer_times *layers = &(chosen ? chosen : reader->findings)->facts.stated.layers;
    for (size_t i = 1; !layers->count && i < reader->set->format_count; i++)
        layers = &reader->findings[i].facts.stated.layers;
    layer_times_move(layers, &all.layers);
    return all;
}

static void warn_of_file(const struct reader *reader, const struct findings *chosen, struct strlist *warnings)
{
    strlist_extend(warnings, &reader->warnings);
    if (reader->splitter.skipped_lines)
        strlist_printf(warnings, SKIPPED_LINES_WARNING, LINE_LIMIT >> 20, reader->splitter.skipped_lines);
    if (reader->gave_up)
        strlist_printf(warnings,
                       "lines on which a pattern reached the regex match limit: %zu; simplify the pattern, "
                       "or its lines go unread",
                       reader->gave_up);
    if (chosen && findings_select(chosen).count ? chosen->cut_value : reader->rows.cut_value)
        strlist_add(warnings,
                    "the log ends inside a number, which was left out; check that the file is whole");
}

static void warn_of_guess(const struct reader *reader, const struct readings *readings,
                          struct strlist *warnings)
{
    const char *named = reader->settings.named_field;
    if (named && strncmp(named, readings->field, strcspn(named, ":= ")) == 0)
        return;
    strlist_printf(warnings,
                   "the format is a guess: the speed was read from %s%s; check it with parse --explain, or "
                   "give --pattern",
                   readings->field,
                   readings->kind.scope == SCOPE_PER_CARD ? " and taken to be per card" : "");
}

static void warn_of_choice(const struct findings *chosen, const struct training_groups *training,
                           const struct timeline *measured, struct strlist *warnings)
{
    size_t launches = 0;
    for (size_t i = 0; i < training->count; i++)
        launches += training->groups[i]->timeline.launches;
    bool is_last = measured == &training->current->timeline;
    doubts_of_launches(launches, is_last, warnings);
    if (is_last && launches <= 1 && chosen->announces_launch && training->current->timeline.steps)
        doubts_of_unread_launch(warnings);
    if (chosen->format->means & MEANS_TRAINING_BAR && !chosen->shows_training)
        strlist_add(warnings, "no line shows that the progress bar is a training's; an evaluation's looks "
                              "the same, so check the bar with parse --explain");
}

/* `untimed` is a timeline of counted lines that no clock timed, or NULL. */
static char *explain_no_steps(const struct reader *reader, const struct findings *chosen,
                              const struct timeline *untimed)
{
    if (untimed && untimed->watch.lines.by_arrival)
        return xstrdup("the step lines have no speed, and came too briefly or all at once to be timed; "
                       "train for longer, flush each line, or print a field such as 123.4 samples/s");
    if (untimed)
        return xstrdup(
            "no line has a speed in a known format, and no time stamps time the steps; start the job "
            "with `benchmark_train run`, which times its lines, or describe a speed with --pattern");
    if (!reader->opening.length)
        return xstrdup("the log is empty");
    if (chosen && reader->set->forced)
        return xformat("no line has a speed as format %s describes it", chosen->format->name);
    if (chosen && !chosen->format->guess)
        return xformat("the log is in format %s, but no training step with a speed was printed",
                       chosen->format->name);
    return xstrdup("no line has a speed in a known format; print lines such as 'step 12 loss 2.3' or "
                   "'123.4 samples/s', or describe yours with --pattern");
}

static void blame(const struct reader *reader, const struct logged_error *error, struct failure *failure)
{
    failure_set(failure, error->cause, reader_line_number(reader, error->quote.position),
                line_excerpt(error->quote.text.data, error->quote.text.length));
}

/* A log that stops just after an error, where nothing shows that the training was through. */
static bool ends_early_with(const struct reader *reader, const struct logged_error *error,
                            const struct timeline *last)
{
    bool has_total = last && !isnan(last->total_steps);
    bool through = has_total ? timeline_at_last_step(last) : reader->failure.finished;
    size_t most = has_total && !reader->failure.finished ? LAST_LINES_IF_SHORT : LAST_LINES;
    return error->cause && !through && reader->position.feeds - error->quote.position.feeds <= most;
}

/* `last` is the timeline of the last launch, or NULL. `loss_order` and `bad_line` go with the evidence's
 * loss. */
static void find_failure(const struct reader *reader, size_t loss_order, size_t bad_line,
                         const struct timeline *last, struct evidence *evidence)
{
    const struct failure_search *found = &reader->failure;
    bool may_be_nan = !found->root.cause || found->root.weight <= NAN_WEIGHT;
    /* The last bad gradient's line may still be followed by a real loss, so it counts only if the loss is
     * 0. */
    size_t lines_without_loss = found->bad_gradients - (found->bad_gradients && evidence->loss != 0);
    if (may_be_nan && loss_order && loss_order >= reader->launch_order && !isfinite(evidence->loss)) {
        failure_of_loss(&evidence->failure, evidence->loss, bad_line);
    } else if (may_be_nan && lines_without_loss >= 2) {
        failure_set(
            &evidence->failure, CAUSE_NAN, reader_line_number(reader, found->bad_gradient_since),
            xstrdup(
                "the gradient is nan or infinite from this line to the end, and the loss is 0 or missing"));
    } else if (found->root.cause) {
        blame(reader, &found->root, &evidence->failure);
    } else if (ends_early_with(reader, &found->doubtful, last)) {
        blame(reader, &found->doubtful, &evidence->failure);
        evidence->failure_is_doubtful = true;
    }
}

static bool has_text(const struct line *line)
{
    size_t blank = 0;
    while (blank < line->length && (line->text[blank] == ' ' || line->text[blank] == '\t'))
        blank++;
    return blank < line->length;
}

static struct output_ends take_ends(struct reader *reader)
{
    struct output_ends ends = { .tail = reader->tail };
    reader->tail = (struct buf){ 0 };
    buf_add(&ends.opening, buf_text(&reader->opening), reader->opening.length);

    size_t length = ends.tail.length < LAST_LINE_BYTES ? ends.tail.length : LAST_LINE_BYTES;
    struct buf cleaned = { 0 };
    struct line_walk walk =
        line_walk_start(buf_text(&ends.tail) + ends.tail.length - length, length, &cleaned);
    for (struct line line; line_walk_next(&walk, &line);) {
        if (!has_text(&line))
            continue;
        replace_string(&ends.last_line, line_excerpt(line.text, line.length));
        ends.last_line_number = line.position.feeds + 1;
    }
    ends.last_line_number += ends.last_line ? reader->position.feeds - walk.position.feeds : 0;
    buf_free(&cleaned);
    return ends;
}

/* The Transformers Trainer closes with its rates of samples and of steps, and their ratio is the batch of all
 * cards with any accumulation. A slow run's rate of steps has too few digits for that. */
static void take_batch_of_summary(struct sizes *sizes, const struct named_numbers *summary,
                                  const struct timeline *timeline)
{
    double samples = named_numbers_get(summary, "train_samples_per_second");
    double steps = named_numbers_get(summary, "train_steps_per_second");
    if (steps < 0.1)
        steps = timeline->total_steps / named_numbers_get(summary, "train_runtime");
    double batch = samples / steps;
    if (!sizes->global_batch && samples >= 0.1 && batch >= 0.99 && batch < 1e9)
        sizes->global_batch = fabs(batch - round(batch)) < 0.005 * batch ? round(batch) : batch;
}

static void take_loss(const struct reader *reader, const struct findings *chosen, const struct timeline *last,
                      struct evidence *evidence)
{
    const struct loss *loss = chosen && findings_loss(chosen)->order ? findings_loss(chosen) : NULL;
    evidence->loss = loss ? loss->value : NAN;
    memcpy(evidence->loss_text, loss ? loss->text : (char[sizeof loss->text]){ 0 }, sizeof loss->text);
    find_failure(reader, loss ? loss->order : 0, loss ? reader_line_number(reader, loss->bad_since) : 0, last,
                 evidence);
}

/* Narrows the sizes, the loss and the metrics to the measured launch. In a log of one launch they stay as
 * they are. */
static void take_launch(const struct reader *reader, const struct findings *chosen,
                        const struct training_groups *training, const struct timeline *launch,
                        struct evidence *evidence)
{
    struct facts *facts = &evidence->facts;
    struct launch_span span = span_among(training, launch);
    const struct closings *closings = &chosen->closings;
    const struct closing *closing = closings_find(closings, launch);
    bool is_last = launch == &training->current->timeline;
    bool is_followed = closing && (closing != &closings->items[closings->count - 1] ||
                                   (double)findings_loss(chosen)->order > closing->order);
    bool is_alone = is_last && span.before == -INFINITY && !is_followed && !chosen->announces_launch;
    if (!is_alone) {
        const struct format_facts *stating[STATING_FORMATS];
        facts->sizes = (struct sizes){ 0 };
        for (size_t i = 0, count = stating_formats(reader, chosen, stating); i < count; i++) {
            struct sizes own = facts_sizes_of(stating[i], span);
            overlay_sizes(&facts->sizes, &own);
        }
    }

    /* A launch that broke off has no summary, though the next one may have the same total. */
    if (closing && (is_last || timeline_at_last_step(launch))) {
        take_batch_of_summary(&facts->sizes, &closing->metrics, launch);
        if (is_followed) {
            if (isfinite(evidence->loss)) {
                evidence->loss = NAN;
                *evidence->loss_text = '\0';
            }
            evidence_take_loss_of(evidence, &(struct timeline){ .loss = closing->loss });
            named_numbers_free(&facts->metrics);
            named_numbers_set_all(&facts->metrics, &closing->metrics);
            if (is_last && !chosen->announces_launch)
                doubts_of_unread_launch(&facts->speed_warnings);
        }
    } else if (is_alone && closings->count <= 1) {
        take_batch_of_summary(&facts->sizes, &facts->metrics, launch);
    }
    if (reader->rows.reader)
        add_sizes(&facts->sizes, row_reader_sizes(reader->rows.reader, span));
}

static void finish_format(struct reader *reader, const struct findings *chosen, struct evidence *evidence,
                          struct timeline **timeline)
{
    struct training_groups training =
        chosen ? findings_select(chosen) : (struct training_groups){ .count = 0 };
    struct timeline *last = training.current ? &training.current->timeline : NULL, *steps = last;
    for (size_t i = 0; i < training.count; i++)
        steps = timeline_fuller_launch(steps, &training.groups[i]->timeline);
    /* Counted lines that no clock timed are no readings, and as a guess they are no format either. */
    bool untimed = steps && steps->kind->coverage == COVERS_COUNT && !timeline_laps(steps)->count;
    *timeline = untimed ? NULL : steps;
    evidence->format = chosen && !(untimed && chosen->format->guess) ? chosen->format->name : NULL;
    take_loss(reader, chosen, last, evidence);
    if (!*timeline) {
        evidence->why_no_steps = explain_no_steps(reader, chosen, steps);
        return;
    }
    if (steps != last)
        evidence_take_loss_of(evidence, steps);
    evidence->readings = reading_groups_combine(training.groups, training.count);
    take_launch(reader, chosen, &training, steps, evidence);
    if (chosen->format->guess && evidence->readings.kind.coverage != COVERS_COUNT)
        warn_of_guess(reader, &evidence->readings, &evidence->facts.speed_warnings);
    warn_of_choice(chosen, &training, steps, &evidence->facts.speed_warnings);
}

/* `chosen` is a framework that has shown itself but none of its steps, or NULL. */
static void finish_rows(struct reader *reader, const struct findings *chosen, struct evidence *evidence,
                        struct timeline **timeline)
{
    struct evidence rows = row_reader_finish(reader->rows.reader, timeline);
    bool has_steps = row_reader_trust(reader->rows.reader) != TRUST_NONE;
    bool is_counted = rows.readings.kind.coverage == COVERS_COUNT;
    bool is_signed = chosen && !chosen->format->guess;
    const char *guess =
        is_counted && !reader->set->forced ? "step-count" : reader->set->row_rule->format->name;
    evidence->format = is_signed ? chosen->format->name : *timeline ? guess : NULL;

    bool has_loss = *rows.loss_text && (has_steps || !is_signed);
    if (has_loss && (*timeline || !chosen || !findings_loss(chosen)->order)) {
        evidence->loss = rows.loss;
        memcpy(evidence->loss_text, rows.loss_text, sizeof rows.loss_text);
        size_t bad_line = reader->position.feeds ? rows.failure.line
                                                 : reader_line_number(reader, reader->row_loss.bad_since);
        find_failure(reader, reader->row_loss.order, bad_line,
                     row_reader_progress(reader->rows.reader).timeline, evidence);
    } else {
        take_loss(reader, chosen, *timeline, evidence);
    }

    /* A known framework's readings are the speeds that it prints. */
    if (!is_signed || !is_counted) {
        evidence->readings = rows.readings;
        rows.readings.field = NULL;
    }
    if (*timeline && !is_counted)
        warn_of_guess(reader, &evidence->readings, &evidence->facts.speed_warnings);
    if (!*timeline)
        evidence->why_no_steps =
            has_steps ? xstrdup(rows.why_no_steps) : explain_no_steps(reader, chosen, NULL);
    if (!*timeline && reader->rows.first_past_limit)
        replace_string(
            &evidence->why_no_steps,
            xformat("%s. Line %zu was not read whole, since the limit is %d KiB or %d numbers a line",
                    evidence->why_no_steps, reader->rows.first_past_limit, PAIRS_LINE_LIMIT >> 10,
                    PAIR_LIMIT));
    add_sizes(&evidence->facts.sizes, rows.facts.sizes);
    strlist_extend(&evidence->facts.warnings, &rows.facts.warnings);
    strlist_extend(&evidence->facts.speed_warnings, &rows.facts.speed_warnings);
    for (size_t i = 0; (has_steps || has_loss) && i < rows.facts.metrics.count; i++) {
        const struct named_number *number = &rows.facts.metrics.items[i];
        if (isnan(named_numbers_get(&evidence->facts.metrics, number->name)))
            named_numbers_set(&evidence->facts.metrics, number->name, strlen(number->name), number->value);
    }
    evidence_free(&rows);
}

static struct evidence finish(void *source, struct timeline **timeline)
{
    struct reader *reader = source;
    reader_finish(reader);
    secrets_learn_text(buf_text(&reader->opening), MIN(reader->opening.length, SETTINGS_BYTES));
    struct findings *chosen = reader_choice(reader);
    struct evidence evidence = { .facts = gather_facts(reader, chosen), .output = take_ends(reader) };
    warn_of_file(reader, chosen, &evidence.facts.warnings);
    if (reader_prefers_rows(reader, chosen))
        finish_rows(reader, chosen, &evidence, timeline);
    else
        finish_format(reader, chosen, &evidence, timeline);
    return evidence;
}

static void *open_reader(const struct source_settings *settings)
{
    return reader_new(settings);
}

static bool read_file(void *reader, struct log_bytes *file, struct error *err)
{
    return reader_read_file(reader, file, err);
}

static void feed(void *source, const char *bytes, size_t length, double arrival)
{
    struct reader *reader = source;
    if (reader->settings.copy)
        reader->settings.copy(reader->settings.copy_context, bytes, length);
    reader_feed(reader, bytes, length, arrival);
}

static void close_reader(void *reader)
{
    reader_free(reader);
}

const struct source_type text_source = { NULL,        open_reader,    read_file,
                                         feed,        progress,       metric,
                                         finish,      reader_explain, reader_show_nearest,
                                         close_reader };
