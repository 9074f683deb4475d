#include "parsers/findings.h"

#include <math.h>

#include "base/memory.h"

/* A step without its backward pass is at least this much quicker. */
static const double evaluation_speed_up = 1.5;

static bool is_known_training(const struct findings *findings, const struct tally *tally)
{
    if (isnan(tally->total) || tally->total == findings->announced_total)
        return true;
    return !tally->nested &&
           (findings->format->means & MEANS_TRAINING_BAR ? tally->announced : tally->has_loss);
}

static size_t dispensable_tally(const struct findings *findings)
{
    size_t worst = 0;
    for (size_t i = 1; i < findings->tally_count; i++) {
        const struct tally *tally = findings->tallies[i];
        const struct tally *other = findings->tallies[worst];
        int worth = is_known_training(findings, tally) - is_known_training(findings, other);
        if (worth < 0 || (worth == 0 && tally->count < other->count))
            worst = i;
    }
    return worst;
}

static bool takes(const struct tally *tally, const struct match *match, double total)
{
    return tally->rule == match->rule && tally->unit->work == match->unit->work &&
           (tally->total == total || (isnan(total) && isnan(tally->total)));
}

static struct tally *tally_for(struct findings *findings, const struct reading *reading)
{
    const struct match *match = reading->match;
    double total = match->rule->bar ? reading->value[FIELD_TOTAL_STEPS] : NAN;
    if (findings->latest && takes(findings->latest, match, total))
        return findings->latest;
    for (size_t i = 0; i < findings->tally_count; i++)
        if (takes(findings->tallies[i], match, total))
            return findings->tallies[i];

    size_t place =
        findings->tally_count < TALLY_LIMIT ? findings->tally_count++ : dispensable_tally(findings);
    if (findings->tallies[place])
        tally_free(findings->tallies[place]);
    struct tally *tally = findings->tallies[place] = xcalloc(1, sizeof *tally);
    tally->rule = match->rule;
    tally->total = total;
    tally->unit = match->unit;
    return tally;
}

/* An evaluation's bar starts and ends while the training's waits at one step. */
static void note_bar(struct findings *findings, struct tally *tally, const struct event *event)
{
    double step = event->reading.value[FIELD_STEP];
    bool goes_on =
        tally->count && (step > tally->last_step || (step == tally->last_step && step < tally->total));
    bool is_new = !tally->count && findings->latest && !tally->rule->per_epoch;
    if (!goes_on && (!tally->count || step < tally->last_step))
        tally->started = event->order;
    for (size_t i = 0; goes_on && tally != findings->latest && i < findings->tally_count; i++) {
        struct tally *other = findings->tallies[i];
        other->nested |= other->rule == tally->rule && other->started > tally->last.order;
    }
    tally->last_step = step;
    tally->evaluated = false;

    /* What follows an announcement is a redraw. A new bar beside an old one has only flushed buffered
     * announcements. */
    tally->announced |= findings->announces_bar && !is_new;
    findings->announces_bar = false;
    findings->epoch_ended |= tally->announced && tally->rule->per_epoch && step == tally->total && step > 1;
}

static const struct capture *capture_of(const struct event *event, enum field field)
{
    const struct capture *capture = event->captures;
    while (capture->field != field)
        capture++;
    return capture;
}

static bool has_field(const struct event *event, enum field field)
{
    return event->reading.match->step_fields >> field & 1;
}

/* A log that stops inside a number would give 10 for 105.7. The number before shows how it should have ended.
 */
static bool is_cut(struct findings *findings, const struct event *event, const struct capture *capture,
                   struct number_layout before, bool had_text_after)
{
    enum { DECIMALS_THAT_SUFFICE = 6 };
    if (!event->line.unended || capture->start + capture->length < event->line.length)
        return false;
    struct number_layout now = capture->layout;
    bool shorter = now.decimals < before.decimals && now.decimals < DECIMALS_THAT_SUFFICE;
    findings->cut_value |= had_text_after || shorter || now.exponent < before.exponent;
    return findings->cut_value;
}

static void note_loss(struct findings *findings, struct loss *loss, struct event *event)
{
    const struct capture *capture = capture_of(event, FIELD_LOSS);
    if (is_cut(findings, event, capture, loss->layout, loss->had_text_after))
        event->reading.value[FIELD_LOSS] = NAN;
    else if (event->superseded && isfinite(event->reading.value[FIELD_LOSS]) && loss->order &&
             isfinite(loss->value))
        loss->order = event->order; /* the rest will be replaced before anyone looks */
    else
        loss_set(loss, &event->line, capture, event->reading.value[FIELD_LOSS], event->order);
}

static void add_context(struct findings *findings, struct reading *reading)
{
    double *value = reading->value;
    if (findings->has_epoch && isnan(value[FIELD_EPOCH])) {
        value[FIELD_EPOCH] = findings->epoch;
        value[FIELD_TOTAL_EPOCHS] = findings->total_epochs;
    }
    if (reading->match->unit->work == WORK_EPOCHS) {
        value[FIELD_STEP] = value[FIELD_EPOCH];
        value[FIELD_TOTAL_STEPS] = value[FIELD_TOTAL_EPOCHS];
    }
    reading->after_launch = findings->announces_launch;
    reading->after_pause = findings->announces_pause;
    reading->evaluated_at = findings->has_evaluated ? findings->evaluated_at : NAN;
    findings->announces_launch = findings->announces_pause = findings->has_evaluated = false;
}

static enum step_order add_count(struct findings *findings, struct tally *tally, struct event *event)
{
    struct reading *reading = &event->reading;
    if (!tally->count)
        quote_set(&tally->sample, &event->line, reading->match->start, 0);
    reading->rate = NAN;
    add_context(findings, reading);
    tally_count(tally, reading, event->order);
    return isnan(reading->value[FIELD_STEP]) ? ORDER_REPEAT : timeline_add(&tally->timeline, reading);
}

static enum step_order add_reading(struct findings *findings, struct event *event)
{
    struct reading *reading = &event->reading;
    struct tally *tally = tally_for(findings, reading);
    if (reading->match->rule->bar)
        note_bar(findings, tally, event);
    findings->latest = tally;
    if (has_field(event, FIELD_LOSS)) {
        note_loss(findings, &tally->loss, event);
        tally->has_loss = true;
    }
    if (tally->rule->coverage == COVERS_COUNT)
        return add_count(findings, tally, event);
    if (tally->rule->means & MEANS_SUM)
        reading->value[FIELD_SPEED] /= facts_steps_in(&findings->facts, tally->rule);
    const struct capture *speed = capture_of(event, FIELD_SPEED);
    if (!isfinite(reading->value[FIELD_SPEED]) ||
        is_cut(findings, event, speed, tally->layout, tally->had_text_after))
        return ORDER_REPEAT;

    if (!tally->count)
        quote_set(&tally->sample, &event->line, speed->start, speed->length);
    tally->layout = speed->layout;
    tally->had_text_after = speed->start + speed->length < event->line.length;
    reading->rate = unit_rate(reading->value[FIELD_SPEED], reading->match->unit);
    bool usable = reading->rate > 0 && isfinite(reading->rate) &&
                  !(reading->value[FIELD_STEP] < (double)reading->match->rule->timed_from);
    if (usable)
        add_context(findings, reading);
    tally_count(tally, reading, event->order);
    return usable ? timeline_add(&tally->timeline, reading) : ORDER_REPEAT;
}

/* Whether a line with this total belongs to a bar that is known not to be the training's. */
static bool is_other_bar(const struct findings *findings, double total)
{
    bool any = false;
    for (size_t i = 0; !isnan(total) && !findings->announces_bar && i < findings->tally_count; i++) {
        const struct tally *tally = findings->tallies[i];
        if (!isnan(tally->total) && is_known_training(findings, tally)) {
            if (tally->total == total)
                return false;
            any = true;
        }
    }
    return any;
}

static void add_line(struct findings *findings, struct event *event)
{
    const double *value = event->reading.value;
    if (has_field(event, FIELD_EPOCH)) {
        findings->has_epoch = true;
        findings->epoch = value[FIELD_EPOCH];
        findings->total_epochs = value[FIELD_TOTAL_EPOCHS];
    }
    if (has_field(event, FIELD_LOSS) && !is_other_bar(findings, value[FIELD_TOTAL_STEPS])) {
        note_loss(findings, &findings->loss, event);
        if (findings->latest && !findings->latest->has_loss && !isnan(value[FIELD_LOSS]))
            timeline_set_loss(&findings->latest->timeline, value[FIELD_LOSS]);
    }
}

static void note_training_line(struct findings *findings, const struct event *event)
{
    if (has_field(event, FIELD_TOTAL_STEPS))
        findings->announced_total = event->reading.value[FIELD_TOTAL_STEPS];
    else
        findings->announces_bar = true;
    findings->shows_training = true;
    findings->epoch_ended = findings->evaluating = false;
    if (findings->latest)
        findings->latest->evaluated = false;
}

/* Right after a line of the training's, it may have come from a buffer, and says nothing of the latest bar.
 */
static void note_evaluation_line(struct findings *findings, const struct event *event)
{
    findings->has_evaluated = true;
    findings->evaluated_at = event->reading.value[FIELD_STAMP];
    if (findings->latest && !findings->announces_bar)
        findings->latest->evaluated = true;
}

static void note_meanings(struct findings *findings, const struct event *event)
{
    unsigned means = event->reading.match->rule->means;
    if (means & MEANS_SIGNATURE && !quote_is_set(&findings->signature))
        quote_set(&findings->signature, &event->line, event->reading.match->start, 0);
    if (means & MEANS_LAUNCH) {
        findings->announces_launch = true;
        if (!event->reading.match->rule->is_step)
            facts_start_launch(&findings->facts);
    }
    findings->announces_pause |= (means & MEANS_PAUSE) != 0;
    if (means & MEANS_TRAINING_BAR)
        note_training_line(findings, event);
    if (means & MEANS_EVALUATED)
        note_evaluation_line(findings, event);
}

/* An evaluation on the training's data has the same total; only the missing announcement tells it apart.
 * Where just its last line is printed, that is far quicker than any redraw or rank of the epoch would be. */
static bool is_evaluation(struct findings *findings, const struct reading *reading)
{
    if (!findings->epoch_ended || isnan(reading->value[FIELD_TOTAL_STEPS]))
        return false;
    bool quicker =
        reading->match->rule->is_step && unit_rate(reading->value[FIELD_SPEED], reading->match->unit) >
                                             evaluation_speed_up * findings->latest->timeline.rate;
    findings->evaluating |= reading->value[FIELD_STEP] == 1 ||
                            (quicker && reading->value[FIELD_TOTAL_STEPS] == findings->latest->total);
    return findings->evaluating;
}

enum step_order findings_add(struct findings *findings, struct event *event)
{
    const struct match *match = event->reading.match;
    findings->hits++;
    if (match->rule->means)
        note_meanings(findings, event);
    if (is_evaluation(findings, &event->reading))
        return ORDER_REPEAT;
    bool has_facts =
        match->capture_count > match->step_field_count || match->rule->sets || match->rule->counts;
    if (has_facts && !event->superseded &&
        !is_other_bar(findings, match->rule->bar ? event->reading.value[FIELD_TOTAL_STEPS] : NAN))
        facts_note(&findings->facts, match, event->captures, event->line.text,
                   event->reading.value[FIELD_STEP]);
    if (match->rule->is_step)
        return add_reading(findings, event);
    add_line(findings, event);
    return ORDER_REPEAT;
}

static double bar_seconds(const struct tally *tally)
{
    return tally->timeline.steps ? tally->timeline.steps_done / tally->timeline.rate : 0;
}

/* Where the log does not say which of a rule's bars is the training's, it is the one that ran longest. */
static bool is_training(const struct findings *findings, const struct tally *tally)
{
    if (is_known_training(findings, tally))
        return true;
    if (tally->evaluated)
        return false;
    for (size_t i = 0; i < findings->tally_count; i++) {
        const struct tally *other = findings->tallies[i];
        if (other == tally || (other->evaluated && !is_known_training(findings, other)) ||
            isnan(other->total))
            continue;
        bool longer = other->rule == tally->rule && other->nested <= tally->nested &&
                      (other->nested < tally->nested || bar_seconds(other) > bar_seconds(tally));
        if (longer || is_known_training(findings, other))
            return false;
    }
    return true;
}

static struct selection select_like(const struct findings *findings, const struct tally *model)
{
    struct selection selection = { .count = 0 };
    for (size_t i = 0; i < findings->tally_count; i++) {
        struct tally *tally = findings->tallies[i];
        if (!tally->count || tally->rule != model->rule || tally->unit->work != model->unit->work ||
            !is_training(findings, tally))
            continue;
        selection.tallies[selection.count++] = tally;
        selection.readings += tally->count;
        if (!selection.current || tally->last.order > selection.current->last.order)
            selection.current = tally;
    }
    return selection;
}

/* A format lists its speeds from the best down. A guess has no such order to trust. */
static bool is_better(const struct selection *new, const struct selection *old)
{
    if (!new->count || !old->count)
        return new->count > 0;
    const struct rule *rule = new->current->rule;
    if (rule->format->guess && new->current->has_loss != old->current->has_loss)
        return new->current->has_loss;
    if ((rule->format->guess || rule == old->current->rule) && new->readings != old->readings)
        return new->readings > old->readings;
    return rule->index < old->current->rule->index;
}

struct selection findings_select(const struct findings *findings)
{
    struct selection best = { .count = 0 };
    for (size_t i = 0; i < findings->tally_count; i++) {
        if (!is_training(findings, findings->tallies[i]))
            continue;
        struct selection selection = select_like(findings, findings->tallies[i]);
        if (is_better(&selection, &best))
            best = selection;
    }
    return best;
}

const struct loss *findings_loss(const struct findings *findings)
{
    const struct loss *latest = &findings->loss;
    for (size_t i = 0; i < findings->tally_count; i++) {
        const struct tally *tally = findings->tallies[i];
        if (!tally->loss.order || !is_training(findings, tally))
            continue;

        /* In a guess, a loss beside a speed is surer than one on a line of its own. */
        if (tally->loss.order > latest->order || (findings->format->guess && latest == &findings->loss))
            latest = &tally->loss;
    }
    return latest;
}

void findings_finish(struct findings *findings)
{
    for (size_t i = 0; i < findings->tally_count; i++)
        timeline_finish(&findings->tallies[i]->timeline);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->tally_count; i++)
        tally_free(findings->tallies[i]);
    quote_free(&findings->signature);
    facts_free(&findings->facts);
}
