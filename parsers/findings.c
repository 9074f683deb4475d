#include "parsers/findings.h"

#include <math.h>

#include "base/memory.h"

/* A step without its backward pass is at least this much quicker. */
static const double evaluation_speed_up = 1.5;

static bool is_known_training(const struct findings *findings, const struct reading_group *group)
{
    if (isnan(group->total) || group->total == findings->announced_total)
        return true;
    for (size_t i = 0; !group->nested && i < findings->closings.count; i++)
        if (closing_has_total(&findings->closings.items[i], group->total))
            return true;
    return !group->nested &&
           (findings->format->means & MEANS_TRAINING_BAR ? group->announced : group->has_loss);
}

static size_t dispensable_group(const struct findings *findings)
{
    size_t worst = 0;
    for (size_t i = 1; i < findings->group_count; i++) {
        const struct reading_group *group = findings->groups[i];
        const struct reading_group *other = findings->groups[worst];
        int worth = is_known_training(findings, group) - is_known_training(findings, other);
        if (worth < 0 || (worth == 0 && group->count < other->count))
            worst = i;
    }
    return worst;
}

static bool takes(const struct reading_group *group, const struct match *match, double total)
{
    return group->rule == match->rule && group->unit->work == match->unit->work &&
           (group->total == total || (isnan(total) && isnan(group->total)));
}

static struct reading_group *group_for(struct findings *findings, const struct event *event)
{
    const struct match *match = event->match;
    double total = match->rule->kind.bar ? event->value[FIELD_TOTAL_STEPS] : NAN;
    if (findings->latest && takes(findings->latest, match, total))
        return findings->latest;
    for (size_t i = 0; i < findings->group_count; i++)
        if (takes(findings->groups[i], match, total))
            return findings->groups[i];

    size_t place =
        findings->group_count < READING_GROUP_LIMIT ? findings->group_count++ : dispensable_group(findings);
    if (findings->groups[place])
        reading_group_free(findings->groups[place]);
    struct reading_group *group = findings->groups[place] = xcalloc(1, sizeof *group);
    group->rule = match->rule;
    group->total = total;
    group->unit = match->unit;
    group->timeline = (struct timeline){ &match->rule->kind, match->unit->work, findings->keeps_steps };
    return group;
}

/* An evaluation's bar starts and ends while the training's waits at one step. */
static void note_bar(struct findings *findings, struct reading_group *group, const struct event *event)
{
    double step = event->value[FIELD_STEP];
    bool goes_on =
        group->count && (step > group->last_step || (step == group->last_step && step < group->total));
    bool is_new = !group->count && findings->latest && !group->rule->kind.per_epoch;
    if (!goes_on && (!group->count || step < group->last_step))
        group->started = event->order;
    for (size_t i = 0; goes_on && group != findings->latest && i < findings->group_count; i++) {
        struct reading_group *other = findings->groups[i];
        other->nested |= other->rule == group->rule && other->started > group->last.order;
    }
    if (goes_on && group != findings->latest) {
        findings->has_evaluated = true;
        findings->evaluated_at = NAN;
    }
    group->last_step = step;
    group->evaluated = false;

    /* An announcement belongs to the next bar, unless that is a new one beside an older bar. Such a bar,
     * as an evaluation's, has only flushed the announcement out of a buffer. */
    group->announced |= findings->announces_bar && !is_new;
    findings->announces_bar = false;
    findings->epoch_ended |=
        group->announced && group->rule->kind.per_epoch && step == group->total && step > 1;
}

static const struct capture *capture_of(const struct event *event, enum field field)
{
    return &event->captures[event->match->place[field]];
}

static bool has_field(const struct event *event, enum field field)
{
    return event->match->step_fields >> field & 1;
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
    if (is_cut(findings, event, capture, loss->layout, loss->had_text_after)) {
        event->value[FIELD_LOSS] = NAN;
    } else if (event->superseded && isfinite(event->value[FIELD_LOSS]) && loss->order &&
               isfinite(loss->value)) {
        /* A later line supersedes this one, so the loss's text need not be copied. */
        loss->order = event->order;
        loss->value = event->value[FIELD_LOSS];
    } else {
        loss_set(loss, &event->line, capture, event->value[FIELD_LOSS], event->order);
    }
}

static double time_of(struct findings *findings, const struct event *event)
{
    struct extent date = event->match->date;
    const char *text = event->date == findings->date ? findings->clock.date : event->line.text + date.start;
    findings->date = date.length && date.length <= DATE_BYTES ? event->date : findings->date;
    return stamp_clock_read(&findings->clock, text, date.length, event->value[FIELD_STAMP]);
}

/* Keras rounds a slow step to whole seconds. The time that it expects for the rest of the epoch, or on the
 * last line the time of all of it, then has more digits. */
static void refine_by_remaining(struct sample *sample, double remaining)
{
    double left = sample->total_steps - sample->step, steps = left > 0 ? left : sample->total_steps;
    double finer = (remaining + (left > 0 ? 0.5 : 0)) / steps / sample->unit->scale;
    double resolution = 1 / steps / sample->unit->scale;
    if (!sample->unit->is_time || !(sample->resolution.speed > sample->speed / 20) ||
        !(resolution < sample->resolution.speed) ||
        !(fabs(finer - sample->speed) <= sample->resolution.speed))
        return;
    sample->speed = finer;
    sample->rate = unit_rate(finer, sample->unit);
    sample->resolution.speed = (float)resolution;
}

/* Makes a sample of the line and of what earlier lines have said, and adds it to the timeline. */
static enum step_order add_sample(struct findings *findings, struct timeline *timeline, struct event *event,
                                  double rate)
{
    const struct match *match = event->match;
    double *value = event->value;
    if (findings->has_epoch && isnan(value[FIELD_EPOCH])) {
        value[FIELD_EPOCH] = findings->epoch;
        value[FIELD_TOTAL_EPOCHS] = findings->total_epochs;
    }
    if (match->unit->work == WORK_EPOCHS) {
        value[FIELD_STEP] = value[FIELD_EPOCH];
        value[FIELD_TOTAL_STEPS] = value[FIELD_TOTAL_EPOCHS];
    }
    struct sample sample = {
        .kind = &match->rule->kind,
        .unit = match->unit,
        .time = has_field(event, FIELD_STAMP) ? time_of(findings, event) : NAN,
        .arrival = event->arrival,
        .elapsed = isnan(value[FIELD_ELAPSED_MS]) || !isnan(value[FIELD_ELAPSED])
                       ? value[FIELD_ELAPSED]
                       : value[FIELD_ELAPSED_MS] / 1000,
        .order = (double)event->order,
        .step = value[FIELD_STEP],
        .total_steps = value[FIELD_TOTAL_STEPS],
        .epoch = value[FIELD_EPOCH],
        .total_epochs = value[FIELD_TOTAL_EPOCHS],
        .rank = value[FIELD_RANK],
        .work = value[FIELD_WORK],
        .loss = value[FIELD_LOSS],
        .speed = value[FIELD_SPEED],
        .mean = value[FIELD_MEAN],
        .rate = rate,
        .step_seconds = value[FIELD_STEP_TIME],
        .data_seconds = value[FIELD_DATA_TIME],
        .evaluated_at = findings->has_evaluated ? findings->evaluated_at : NAN,
        .resolution = match->resolution,
        .absences = event->blind_feeds,
        .after_launch = findings->announces_launch,
        .after_pause = findings->announces_pause,
        .covers_pass = false, /* with every field named, the compiler does not first clear the whole */
        .after_start = event->starts != findings->starts,
        .after_evaluation = event->evaluations != findings->evaluations || findings->has_evaluated,
    };
    if (has_field(event, FIELD_REMAINING))
        refine_by_remaining(&sample, value[FIELD_REMAINING]);
    findings->starts = event->starts;
    findings->evaluations = event->evaluations;
    findings->announces_launch = findings->announces_pause = findings->has_evaluated = false;
    return isnan(rate) && isnan(sample.step) ? ORDER_REPEAT : timeline_add(timeline, &sample);
}

static enum step_order add_count(struct findings *findings, struct reading_group *group, struct event *event)
{
    if (!group->count)
        quote_set(&group->first_line, &event->line, event->match->start, 0);
    enum step_order order = add_sample(findings, &group->timeline, event, NAN);
    reading_group_count(group, event->match, event->value, event->order);
    return order;
}

static enum step_order add_reading(struct findings *findings, struct event *event)
{
    struct reading_group *group = group_for(findings, event);
    if (event->match->rule->kind.bar)
        note_bar(findings, group, event);
    findings->latest = group;
    if (has_field(event, FIELD_LOSS)) {
        note_loss(findings, &group->loss, event);
        group->has_loss = true;
    }
    if (group->rule->kind.coverage == COVERS_COUNT)
        return add_count(findings, group, event);
    if (group->rule->means & MEANS_SUM)
        event->value[FIELD_SPEED] /= facts_steps_in(&findings->facts, group->rule);
    const struct capture *speed = capture_of(event, FIELD_SPEED);
    if (!isfinite(event->value[FIELD_SPEED]) ||
        is_cut(findings, event, speed, group->layout, group->had_text_after))
        return ORDER_REPEAT;

    if (!group->count)
        quote_set(&group->first_line, &event->line, speed->start, speed->length);
    group->layout = speed->layout;
    group->had_text_after = speed->start + speed->length < event->line.length;
    double rate = unit_rate(event->value[FIELD_SPEED], event->match->unit);
    bool usable =
        rate > 0 && isfinite(rate) && !(event->value[FIELD_STEP] < (double)event->match->rule->timed_from);
    enum step_order order = usable ? add_sample(findings, &group->timeline, event, rate) : ORDER_REPEAT;
    reading_group_count(group, event->match, event->value, event->order);
    return order;
}

/* Whether a line with this total belongs to a bar that is known not to be the training's. */
static bool is_other_bar(const struct findings *findings, double total)
{
    bool any = false;
    for (size_t i = 0; !isnan(total) && !findings->announces_bar && i < findings->group_count; i++) {
        const struct reading_group *group = findings->groups[i];
        if (!isnan(group->total) && is_known_training(findings, group)) {
            if (group->total == total)
                return false;
            any = true;
        }
    }
    return any;
}

static void add_line(struct findings *findings, struct event *event)
{
    const double *value = event->value;
    if (has_field(event, FIELD_EPOCH)) {
        findings->has_epoch = true;
        findings->epoch = value[FIELD_EPOCH];
        findings->total_epochs = value[FIELD_TOTAL_EPOCHS];
    }
    if (has_field(event, FIELD_LOSS) && !is_other_bar(findings, value[FIELD_TOTAL_STEPS])) {
        note_loss(findings, &findings->loss, event);

        /* A loss after a closing summary starts a new launch. Not so while the bar is still running: both
         * lines have then come late from a buffer. */
        findings->announces_launch |=
            findings->closed && findings->latest && timeline_at_last_step(&findings->latest->timeline);
        findings->closed = false;
        if (findings->latest && !(findings->announces_launch && findings->closings.count) &&
            !findings->latest->has_loss && !isnan(value[FIELD_LOSS]))
            timeline_set_loss(&findings->latest->timeline, value[FIELD_LOSS]);
    }
}

static void note_training_line(struct findings *findings, const struct event *event)
{
    if (has_field(event, FIELD_TOTAL_STEPS))
        findings->announced_total = event->value[FIELD_TOTAL_STEPS];
    else
        findings->announces_bar = true;
    findings->shows_training = true;
    findings->epoch_ended = findings->evaluating = false;
    if (findings->latest)
        findings->latest->evaluated = false;
}

/* An evaluation's results mark the latest bar as the evaluation's, unless a line has just announced the
 * training: buffered output may bring the two together. */
static void note_evaluation_line(struct findings *findings, const struct event *event)
{
    findings->has_evaluated = true;
    findings->evaluated_at = time_of(findings, event);
    if (findings->latest && !findings->announces_bar)
        findings->latest->evaluated = true;
}

static void note_meanings(struct findings *findings, const struct event *event)
{
    unsigned means = event->match->rule->means;
    if (means & MEANS_SIGNATURE && !quote_is_set(&findings->signature)) {
        quote_set(&findings->signature, &event->line, event->match->start, 0);

        /* Where the framework's first word is that training starts, the bars before it prepared for that. */
        for (size_t i = 0; means & MEANS_LAUNCH && i < findings->group_count; i++)
            findings->groups[i]->evaluated |= findings->groups[i]->rule->kind.bar;
    }
    if (means & MEANS_LAUNCH) {
        findings->announces_launch = true;
        if (!event->match->rule->is_step)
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
static bool is_evaluation(struct findings *findings, const struct event *event)
{
    if (!findings->epoch_ended || isnan(event->value[FIELD_TOTAL_STEPS]))
        return false;
    bool quicker = event->match->rule->is_step && unit_rate(event->value[FIELD_SPEED], event->match->unit) >
                                                      evaluation_speed_up * findings->latest->timeline.rate;
    findings->evaluating |= event->value[FIELD_STEP] == 1 ||
                            (quicker && event->value[FIELD_TOTAL_STEPS] == findings->latest->total);
    return findings->evaluating;
}

/* Returns whether the word before the step calls it an evaluation's. Where every step of its rule has such a
 * word, that is the name of a logger or a job. */
static bool take_called_evaluation(struct findings *findings, const struct match *match)
{
    if (match->rule->is_step && !match->is_called_evaluation)
        findings->plain_rule = match->rule;
    if (!match->is_called_evaluation || findings->plain_rule != match->rule)
        return false;
    findings->evaluated_at = findings->has_evaluated ? findings->evaluated_at : NAN;
    findings->has_evaluated = true;
    return true;
}

static void note_closing(struct findings *findings, const struct event *event)
{
    const struct loss *loss = findings_loss(findings);
    size_t count = findings->closings.count;
    bool is_own = loss->order && (!count || (double)loss->order > findings->closings.items[count - 1].order);
    closings_add(&findings->closings, (double)event->order, is_own ? loss->value : NAN,
                 &findings->facts.stated.metrics);
    findings->closed = true;
}

enum step_order findings_add(struct findings *findings, struct event *event)
{
    const struct match *match = event->match;
    findings->hits++;
    if (match->rule->means)
        note_meanings(findings, event);
    if (take_called_evaluation(findings, match) || is_evaluation(findings, event))
        return ORDER_REPEAT;
    bool has_facts =
        match->capture_count > match->step_field_count || match->rule->sets || match->rule->counts;
    if (has_facts && !(match->rule->kind.bar && is_other_bar(findings, event->value[FIELD_TOTAL_STEPS]))) {
        facts_note_sizes(&findings->facts, match, event->captures, event->line.text, event->value[FIELD_STEP],
                         (double)event->order);
        if (!event->superseded)
            facts_note(&findings->facts, match, event->captures, event->line.text);
    }
    if (match->rule->means & MEANS_CLOSING)
        note_closing(findings, event);
    if (match->rule->is_step)
        return add_reading(findings, event);
    add_line(findings, event);
    return ORDER_REPEAT;
}

static double bar_seconds(const struct reading_group *group)
{
    return group->timeline.steps ? group->timeline.steps_done / group->timeline.rate : 0;
}

/* Where the log does not say which of a rule's bars is the training's, it is the one that ran longest. */
static bool is_training(const struct findings *findings, const struct reading_group *group)
{
    if (is_known_training(findings, group))
        return true;
    if (group->evaluated)
        return false;
    for (size_t i = 0; i < findings->group_count; i++) {
        const struct reading_group *other = findings->groups[i];
        if (other == group || (other->evaluated && !is_known_training(findings, other)) ||
            isnan(other->total))
            continue;
        bool longer = other->rule == group->rule && other->nested <= group->nested &&
                      (other->nested < group->nested || bar_seconds(other) > bar_seconds(group));
        if (longer || is_known_training(findings, other))
            return false;
    }
    return true;
}

static struct training_groups select_like(const struct findings *findings, const struct reading_group *model)
{
    struct training_groups selection = { .count = 0 };
    for (size_t i = 0; i < findings->group_count; i++) {
        struct reading_group *group = findings->groups[i];
        if (!group->count || group->rule != model->rule || group->unit->work != model->unit->work ||
            !is_training(findings, group))
            continue;
        selection.groups[selection.count++] = group;
        selection.readings += group->count;
        if (!selection.current || group->last.order > selection.current->last.order)
            selection.current = group;
    }
    return selection;
}

/* A format lists its speeds from the best down. */
static bool is_better(const struct training_groups *new, const struct training_groups *old)
{
    if (!new->count || !old->count)
        return new->count > 0;
    const struct rule *rule = new->current->rule;
    if (rule == old->current->rule && new->readings != old->readings)
        return new->readings > old->readings;
    return rule->index < old->current->rule->index;
}

struct training_groups findings_select(const struct findings *findings)
{
    struct training_groups best = { .count = 0 };
    for (size_t i = 0; i < findings->group_count; i++) {
        if (!is_training(findings, findings->groups[i]))
            continue;
        struct training_groups selection = select_like(findings, findings->groups[i]);
        if (is_better(&selection, &best))
            best = selection;
    }
    return best;
}

const struct loss *findings_loss(const struct findings *findings)
{
    const struct loss *latest = &findings->loss;
    for (size_t i = 0; i < findings->group_count; i++) {
        const struct reading_group *group = findings->groups[i];
        if (group->loss.order > latest->order && is_training(findings, group))
            latest = &group->loss;
    }
    return latest;
}

void findings_finish(struct findings *findings)
{
    for (size_t i = 0; i < findings->group_count; i++)
        timeline_finish(&findings->groups[i]->timeline);
}

void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->group_count; i++)
        reading_group_free(findings->groups[i]);
    buf_free(&findings->signature.text);
    facts_free(&findings->facts.stated);
    free(findings->facts.sizes.items);
    closings_free(&findings->closings);
    named_numbers_free(&findings->facts.counts);
}
