#include "parsers/rows/row_reader.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/regex.h"
#include "base/terminal.h"
#include "measure/doubts.h"
#include "parsers/number.h"
#include "parsers/rows/evaluation_loops.h"
#include "parsers/rows/passes.h"
#include "parsers/rows/refusal.h"
#include "parsers/rows/sizes.h"

/* In a live run a series is planned anew with each of its first rows, and then whenever it has grown by a
 * quarter. That keeps the total cost linear in the rows. */
enum { EARLY_ROWS = 16 };

struct row_reader {
    struct ledger ledger;
    bool keeps_steps, counts_only, refuses_guesses;
    struct look {
        struct plan plan;
        size_t rows;
    } * looks; /* one for each series */
    size_t look_count;
    size_t settled_rows;
    struct replay replay;
    const struct series *losses;
    double passes_ratio; /* from passes_disagreement */
};

struct row_reader *row_reader_new(const struct vocabulary *vocabulary, bool keeps_steps)
{
    struct row_reader *reader = xcalloc(1, sizeof *reader);
    reader->ledger.vocabulary = vocabulary;
    reader->keeps_steps = keeps_steps;
    ledger_open(&reader->ledger);
    return reader;
}

void row_reader_free(struct row_reader *reader)
{
    if (!reader)
        return;
    timeline_free(&reader->replay.timeline);
    ledger_free(&reader->ledger);
    free(reader->looks);
    free(reader);
}

void row_reader_count_only(struct row_reader *reader)
{
    reader->counts_only = true;
}

void row_reader_refuse_guesses(struct row_reader *reader)
{
    reader->refuses_guesses = true;
}

uint32_t row_reader_column(struct row_reader *reader, const char *name, size_t length)
{
    return ledger_column(&reader->ledger, name, length);
}

/* A date and a time of day, with any offset from UTC. A spreadsheet leaves out the seconds. */
static bool read_date(struct column *column, const char *text, size_t length, struct cell *cell)
{
    struct regex_match match;
    if (!regex_search("(?<![\\d:+])(\\d\\d?:\\d\\d)(:\\d\\d(?:[.,]\\d+)?)?(?: ?([-+]\\d\\d):?(\\d\\d)| "
                      "?[A-Z]{1,4}| \\d{4})?\\z",
                      text, length, 0, &match))
        return false;
    size_t date_start = 0,
           date_length = stamp_date_before(text, (size_t)(match.start[1] - text), &date_start);
    if (!date_length)
        return false;
    size_t time_length = match.length[1] + (match.start[2] ? match.length[2] : 0);
    struct number_layout layout = number_layout(match.start[1], time_length);
    double unit = match.start[2] ? 1 : 60;
    double offset = 0;
    if (match.start[3]) {
        const char *zone = match.start[3], *minutes = match.start[4];
        offset = (*zone == '-' ? -60 : 60) *
                 (600 * (zone[1] - '0') + 60 * (zone[2] - '0') + 10 * (minutes[0] - '0') + minutes[1] - '0');
    }
    column->dates = column->dates ? column->dates : xcalloc(1, sizeof *column->dates);
    double time = stamp_clock_read(column->dates, text + date_start, date_length,
                                   unit * number_read(match.start[1], time_length, layout));
    *cell = (struct cell){ cell->column, (float)(unit * number_resolution(layout)), time - offset, .scale = 1,
                           .is_date = true };
    return true;
}

bool row_reader_cell(struct row_reader *reader, uint32_t column, const char *text, size_t length,
                     struct cell *cell)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    struct column *known = &reader->ledger.columns[column];
    cell->column = column;
    size_t read = length ? cell_read(text, text + length, true, cell) : 0;
    if (read && read == length)
        return true;
    if (known->term.role == ROLE_PHASE) {
        *cell =
            (struct cell){ column, .value = vocabulary_term(reader->ledger.vocabulary, text, length).phase,
                           .is_phase = true };
        return cell->value != PHASE_UNSAID;
    }

    /* A value with its unit, as "2.5 s/it", goes into the column of its name with that unit. */
    if (read && !cell->scale && memchr(text + read, '/', length - read) && length - read < 40) {
        char *name = xformat("%s (%.*s)", known->name, (int)(length - read), text + read);
        struct term term = vocabulary_term(reader->ledger.vocabulary, name, strlen(name));
        cell->column = term.role ? ledger_column(&reader->ledger, name, strlen(name)) : column;
        free(name);
        if (term.role)
            return true;
    }
    return memchr(text, ':', length) && length < 64 && read_date(known, text, length, cell);
}

bool row_reader_add(struct row_reader *reader, const struct row *row)
{
    return ledger_add(&reader->ledger, row);
}

struct sizes row_reader_sizes(const struct row_reader *reader, struct launch_span launch)
{
    return sizes_before(&reader->ledger, launch);
}

void row_reader_add_size(struct row_reader *reader, const struct cell *cell, double order)
{
    ledger_note_size(&reader->ledger, cell, order, false);
}

/* The loss of the steps beats an epoch's, and a total beats a part. */
static double worth_of_loss(const struct series *series, const struct plan *chosen)
{
    const struct track *loss = series_loss(series);
    if (!loss || (series->count < 2 && series != chosen->series && chosen->trust > TRUST_SUMMARY))
        return 0;
    double sureness =
        loss->term.doubt >= DOUBT_PART ? 1e-9 : 1 - 0.1 * (loss->term.doubt + loss->term.averaged);
    return (double)loss->known * sureness * (series == chosen->series && !series->indexed ? 4 : 1);
}

/* `after` is where the last launch began. */
static const struct series *choose_losses(const struct ledger *ledger, const struct plan *chosen,
                                          double after)
{
    const struct series *best = NULL;
    size_t parts = 0;
    for (size_t i = 0; i < ledger->series_count; i++) {
        const struct series *series = ledger->series[i];
        double worth = series->last_order > after ? worth_of_loss(series, chosen) : 0;
        parts += series->has_loss && series->count > 1 &&
                 (series->indexed || series_track(series, COLUMN_EARLIER_STEP, false));
        if (worth > (best ? worth_of_loss(best, chosen) : 0))
            best = series;
    }
    return best && parts > 1 && series_loss(best)->term.doubt >= DOUBT_PART ? NULL : best;
}

/* Returns whether any series was looked at again. */
static bool look_again(struct row_reader *reader, bool at_all)
{
    struct ledger *ledger = &reader->ledger;
    bool any = false;
    for (size_t i = 0; i < ledger->series_count; i++) {
        struct look *look =
            i < reader->look_count ? &reader->looks[i] : ARRAY_PUSH(reader->looks, reader->look_count);
        size_t rows = ledger->series[i]->count;
        if (!at_all && (rows == look->rows || (rows > EARLY_ROWS && rows < look->rows + look->rows / 4)))
            continue;
        ledger_sort_marks(ledger);
        evaluation_loops_set_aside(ledger, ledger->series[i]);
        *look = (struct look){
            plan_of(ledger, ledger->series[i], reader->counts_only ? ONLY_CLOCK : LEANS_TO_CLOCK), rows
        };
        if (look->plan.trust == TRUST_GUESS && reader->refuses_guesses)
            look->plan.trust = TRUST_NONE;
        any = true;
    }
    return any;
}

/* Once evaluations and earlier launches are left out, too little of the clock may remain. */
static void fall_back_on_speed(struct row_reader *reader)
{
    struct replay *replay = &reader->replay;
    struct plan plan = plan_of(&reader->ledger, replay->plan.series, LEANS_TO_SPEED);
    if (plan.kind.coverage == COVERS_COUNT || plan.trust < replay->plan.trust)
        return;
    replay_start(replay, &plan, replay->losses, reader->keeps_steps);
    replay_catch_up(replay, &reader->ledger);
}

/* Brings the samples up to date. A new look at the chosen series, or another choice, starts them again. */
static void update(struct row_reader *reader, bool finally)
{
    struct replay *replay = &reader->replay;
    size_t looked_at = 0;
    for (size_t i = 0; i < reader->look_count; i++)
        looked_at = reader->looks[i].plan.series == replay->plan.series ? reader->looks[i].rows : looked_at;
    bool changed = look_again(reader, finally);
    const struct look *best = reader->looks;
    for (size_t i = 1; changed && i < reader->look_count; i++)
        best = plan_is_better(&reader->looks[i].plan, &best->plan) ? &reader->looks[i] : best;
    if (changed)
        reader->losses = choose_losses(&reader->ledger, &best->plan, -INFINITY);
    if (changed && (finally || best->plan.series != replay->plan.series || best->rows != looked_at))
        replay_start(replay, &best->plan, reader->losses == best->plan.series ? NULL : reader->losses,
                     reader->keeps_steps);
    replay_catch_up(replay, &reader->ledger);
    if (finally && !reader->counts_only && replay->plan.trust && !timeline_laps(&replay->timeline)->count)
        fall_back_on_speed(reader);
    if (changed && replay->plan.trust > TRUST_SUMMARY)
        reader->losses =
            choose_losses(&reader->ledger, &replay->plan,
                          fmax(replay->launch_order, nextafter(replay->plan.series->first_order, -INFINITY)));
}

static bool has_speed(const struct replay *replay)
{
    return replay->plan.trust > TRUST_UNTIMED && replay->timeline.steps;
}

void row_reader_settle(struct row_reader *reader)
{
    if (reader->settled_rows != reader->ledger.rows)
        update(reader, true);
    reader->settled_rows = reader->ledger.rows;
}

enum trust row_reader_trust(struct row_reader *reader)
{
    update(reader, false);
    return reader->replay.plan.trust;
}

/* A last row may lack some of the counters, which puts it into another series. It is the training's if it has
 * the same loss, and a count of steps that goes on. */
static const struct track *continued_loss(const struct ledger *ledger, const struct series *series,
                                          const struct track *loss)
{
    for (size_t i = 0; loss->term.phase == PHASE_TRAINING && i < ledger->series_count; i++) {
        const struct series *other = ledger->series[i];
        const struct track *same = series_track(other, loss->column, false);
        if (!same || other == series ||
            !(track_at(series_order(other), same->length - 1) >
              track_at(series_order(series), loss->length - 1)))
            continue;
        for (size_t k = 0; k < other->track_count; k++) {
            const struct track *count = other->tracks[k];
            if (count->term.role == ROLE_STEP && !count->is_total && count->column >= FIRST_NAMED_COLUMN &&
                track_at(count, same->length - 1) >
                    track_at(series_track(series, count->column, false), loss->length - 1))
                return same;
        }
    }
    return NULL;
}

/* The last loss of the training's own rows; `cell` gets it as it was printed. */
static bool last_loss(const struct row_reader *reader, struct cell *cell)
{
    const struct track *loss = reader->losses ? series_loss(reader->losses) : NULL;
    if (!loss)
        return false;
    const struct track *continued = continued_loss(&reader->ledger, reader->losses, loss);
    *cell = (continued ? continued : loss)->last;
    if (continued)
        return true;
    const struct plan *plan = &reader->replay.plan;
    size_t row = loss->length - 1;
    while (reader->losses == plan->series && row &&
           (isnan(track_at(loss, row)) || !counter_takes(&plan->counter, row)))
        row--;
    if (row + 1 < loss->length && !isnan(track_at(loss, row)))
        cell->value = track_at(loss, row);
    return true;
}

double row_reader_metric(struct row_reader *reader, const char *name)
{
    if (strcmp(name, "loss") != 0)
        return named_numbers_get(&reader->ledger.metrics, name);
    update(reader, false);
    struct cell loss;
    return last_loss(reader, &loss) ? loss.value : NAN;
}

struct training_progress row_reader_progress(struct row_reader *reader)
{
    struct training_progress out = training_progress_blank();
    out.loss = row_reader_metric(reader, "loss");
    out.signs = reader->ledger.rows;
    struct replay *replay = &reader->replay;
    if (!replay->plan.trust || !replay->timeline.steps)
        return out;
    const struct line_clock *clock = &replay->timeline.watch.lines;
    bool is_counted = replay->plan.kind.coverage == COVERS_COUNT;
    out.timeline = &replay->timeline;
    out.readings = replay->readings.count;
    out.steps_done = replay->timeline.steps_done;
    out.first_arrival = track_at(series_track(replay->plan.series, COLUMN_ARRIVAL, false), 0);
    out.step = replay->timeline.step;
    out.total_steps = replay->timeline.total_steps;
    out.speed = is_counted ? clock->work / clock->seconds : replay->readings.last;
    out.unit = is_counted ? unit_of_rate(replay->timeline.work) : replay->plan.unit;
    out.sizes = replay->plan.sizes;
    return out;
}

static struct readings readings_of(const struct row_reader *reader)
{
    const struct plan *plan = &reader->replay.plan;
    struct readings readings = reader->replay.readings;
    readings.mean /= (double)readings.count;
    readings.kind = plan->kind;
    readings.unit = plan->speed ? plan->unit : unit_of_rate(plan->counter.work);
    if (plan->speed) {
        readings.resolution = plan->kind.coverage == COVERS_COUNT
                                  ? 0
                                  : plan->speed->resolution / plan->speed->last.value /
                                        (plan->speed->term.scale > 0 ? plan->speed->term.scale : 1);
        if (plan->kind.coverage == COVERS_COUNT)
            readings.kind.coverage = plan->spans_rows ? COVERS_WINDOW : COVERS_SAMPLE;
        if (plan->objection && plan->unit->work <= WORK_TOKENS && plan->speed->term.scope != SCOPE_GLOBAL)
            readings.kind.scope = SCOPE_PER_CARD;
    }
    static const char *const counted[] = { "samples", "tokens", "steps", "epochs" };
    bool is_of_bar = plan->speed && plan->series->bar && plan->speed->term.role == ROLE_RATE;
    readings.field = !plan->speed ? xformat("the count of %s", counted[plan->counter.work])
                                  : xstrdup(is_of_bar ? "the rate of a progress bar" : plan->speed->name);
    return readings;
}

static void warn(const struct row_reader *reader, const struct timeline *measured, struct strlist *warnings)
{
    const struct plan *plan = &reader->replay.plan;
    const struct timeline *last = &reader->replay.timeline;
    const char *rate_unit = plan->speed ? unit_of_rate(plan->unit->work)->name : "";
    if (plan->objection == OBJECTION_OVERRULED && plan->speed &&
        !(plan->speed->term.scope == SCOPE_PER_CARD && plan->counted_rate > plan->printed_rate))
        strlist_printf(warnings,
                       "%s says %.4g %s, but the count and the clock say %.4g; steady is what was counted, "
                       "so check how the job works out its own figure",
                       plan->speed->name, plan->printed_rate, rate_unit, plan->counted_rate);
    if (!plan->speed && plan->kind.marks_evaluations && !plan->drops_evaluations &&
        !(reader->replay.left_out > 0))
        strlist_add(warnings, "steady includes the evaluations, since the log does not show how long they "
                              "took; log several steps between two of them, or the training's own time");
    if (plan->speed && (plan->closing_epochs || (plan->kind.coverage != COVERS_COUNT &&
                                                 plan->speed->known == 1 && plan->trust == TRUST_SUMMARY)))
        strlist_printf(
            warnings,
            "the only speed is the one %s, so steady includes any warm-up%s; log a time stamp with each step",
            plan->speed->name, reader->ledger.runtimes.evaluated_share > 0 ? "" : " and evaluation");
    if (reader->passes_ratio)
        strlist_printf(
            warnings,
            "the count starts again with no epoch's number beside it, so the log was read as %zu launches; "
            "steady describes %s, which is %.2f times as fast as all together; if they are epochs, print "
            "their numbers",
            last->launches, measured == last ? "the last" : "an earlier one", reader->passes_ratio);
    else
        doubts_of_launches(last->launches, measured == last, warnings);
}

static void take_loss(const struct row_reader *reader, struct evidence *evidence)
{
    struct cell loss;
    if (!last_loss(reader, &loss))
        return;
    evidence->loss = loss.value;
    if (loss.resolution > 0 && loss.resolution <= 1 && fabs(loss.value) < 1e9)
        snprintf(evidence->loss_text, sizeof evidence->loss_text, "%.*f",
                 (int)round(-log10((double)loss.resolution)), loss.value);
    else
        snprintf(evidence->loss_text, sizeof evidence->loss_text, "%.7g", loss.value);
    if (!isfinite(loss.value))
        failure_of_loss(&evidence->failure, loss.value, series_loss(reader->losses)->bad_since);
}

/* The mean of launches that differ would be the speed of none of them. */
static void split_unlike_passes(struct row_reader *reader)
{
    if (has_speed(&reader->replay))
        reader->passes_ratio = passes_disagreement(&reader->ledger, &reader->replay.plan, reader->losses);
    reader->ledger.passes_are_launches = reader->passes_ratio > 0;
    if (reader->ledger.passes_are_launches)
        update(reader, true);
}

/* Which launch is measured shows only once all are known. If its sizes are not those of the whole log, the
 * rows are read again with them. */
static void narrow_to_launch(struct row_reader *reader)
{
    struct timeline *last = &reader->replay.timeline;
    if (!has_speed(&reader->replay))
        return;
    const struct timeline *measured = timeline_fuller_launch(last, last);
    reader->ledger.measured_after = fmax(measured->span.before, 0);
    reader->ledger.measured_until = measured == last ? 0 : measured->span.last;
    if (sizes_narrow(&reader->ledger, measured->span) || last->launches > 1)
        update(reader, true);
}

/* A launch that follows the last closing summary has losses, but no speed. */
static void keep_to_closed_launch(const struct row_reader *reader, const struct timeline *measured,
                                  struct evidence *evidence)
{
    if (!reader->losses || !isfinite(evidence->loss) || !reader->ledger.runtimes.closing ||
        reader->replay.plan.trust != TRUST_SUMMARY ||
        !ledger_mark_between(&reader->ledger, MARK_LAUNCH, measured->span.last, INFINITY))
        return;
    const struct track *loss = series_loss(reader->losses), *order = series_order(reader->losses);
    struct timeline closed = { .loss = NAN };
    for (size_t row = 0; row < loss->length && track_at(order, row) <= measured->span.last; row++)
        closed.loss = isnan(track_at(loss, row)) ? closed.loss : track_at(loss, row);
    evidence->loss = NAN;
    *evidence->loss_text = '\0';
    evidence_take_loss_of(evidence, &closed);
    doubts_of_unread_launch(&evidence->facts.speed_warnings);
}

struct evidence row_reader_finish(struct row_reader *reader, struct timeline **timeline)
{
    row_reader_settle(reader);
    split_unlike_passes(reader);
    narrow_to_launch(reader);
    struct replay *replay = &reader->replay;
    struct evidence evidence = { .loss = NAN,
                                 .why_no_steps = refusal_of_speed(&reader->ledger, replay, reader->losses) };
    take_loss(reader, &evidence);
    named_numbers_set_all(&evidence.facts.metrics, &reader->ledger.metrics);
    if (reader->ledger.is_full)
        strlist_printf(&evidence.facts.warnings,
                       "only the first %d kinds of rows were read; filter the log down to the training's",
                       SERIES_LIMIT);

    *timeline = NULL;
    if (has_speed(replay) && !evidence.why_no_steps) {
        timeline_finish(&replay->timeline);
        *timeline = timeline_fuller_launch(&replay->timeline, &replay->timeline);
    }
    if (!*timeline || !timeline_laps(*timeline)->count) {
        *timeline = NULL;
        evidence.why_no_steps = evidence.why_no_steps ? evidence.why_no_steps : refusal_of_steps(replay);
        return evidence;
    }
    if (*timeline != &replay->timeline)
        evidence_take_loss_of(&evidence, *timeline);
    keep_to_closed_launch(reader, *timeline, &evidence);
    evidence.readings = readings_of(reader);
    evidence.facts.sizes = replay->plan.sizes;
    warn(reader, *timeline, &evidence.facts.speed_warnings);
    return evidence;
}

const char *row_reader_name_read(const struct row_reader *reader)
{
    const struct plan *plan = &reader->replay.plan;
    return !plan->trust ? NULL : plan->speed ? plan->speed->name : plan->counter.count->name;
}

static void explain_track(struct buf *out, const char *label, const struct track *track, const char *meaning)
{
    if (!track)
        return;
    buf_printf(out, "  %-6s ", label);
    terminal_add_printable(out, track->name);
    buf_printf(out, "%s%s\n", track->is_total ? ", the number after the slash" : "", meaning);
}

void row_reader_explain(const struct row_reader *reader, struct buf *out)
{
    static const char *const counts[] = { ": it counts samples", ": it counts tokens", ": it counts steps",
                                          ": it counts epochs" };
    const struct plan *plan = &reader->replay.plan;
    if (plan->trust) {
        explain_track(out, "count", plan->counter.count,
                      plan->counter.count ? counts[plan->counter.work] : "");
        explain_track(out, "epoch", plan->counter.epoch, "");
        explain_track(out, "clock", plan->clock, plan->clock_is_elapsed ? ": the time so far" : "");
        explain_track(out, "speed", plan->speed,
                      plan->objection    ? ": not used"
                      : plan->spans_rows ? ": the time since the row before"
                                         : "");
    }
    explain_track(out, "loss", reader->losses ? series_loss(reader->losses) : NULL, "");
    timeline_explain(&reader->replay.timeline, out);
}
