#include "results/counted.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "parsers/probe/probe_source.h"
#include "results/summary.h"

/* With fewer steps the probe may have seen only a helper's, such as a calibration after the training. */
enum { FEW_STEPS = 10 };

/* The log's last readings may arrive this long after the probe's last step, because a launcher buffers
 * them. */
static const double least_lead_seconds = 2;

/* A job's own timer leaves out its logging and saving, so a printed speed may differ by this factor. */
static const double tolerated_ratio = 1.1;

/* Whether the log went on after the probe's last step for longer than the probe had seen steps. */
static bool log_outran_probe(const struct meter *meter)
{
    double from, to;
    probe_source_span(meter->probe, &from, &to);
    return meter->last_reading_at - to > fmax(to - from, least_lead_seconds);
}

struct training_progress counted_progress(const struct meter *meter, struct training_progress log)
{
    struct training_progress counted = probe_source.progress(meter->probe);
    counted.signs += log.signs;
    log.signs = counted.signs;
    if (!counted.timeline || log_outran_probe(meter))
        return log;
    if (log.total_steps >= log.step) {
        counted.step = log.step;
        counted.total_steps = log.total_steps;
    }
    counted.loss = log.loss;
    /* Only the log can announce the last step, after which a job may be quiet for long. */
    counted.interlude |= log.interlude || (log.steps_done > 0 && timeline_at_last_step(log.timeline));
    return counted;
}

/* Why the log's speed is the better one, or NULL. */
static const char *why_log_is_better(const struct meter *meter, const struct timeline *counted,
                                     const struct measurement *log)
{
    if (!log->speed.unit)
        return NULL;
    if (probe_source_is_partial(meter->probe))
        return "it did not reach every rank";
    if (counted->steps < FEW_STEPS && log->laps >= 2 * (size_t)FEW_STEPS)
        return "it saw far fewer steps than the log has";
    if (log_outran_probe(meter))
        return "the log's steps went on long after the last that it saw, as when a CUDA graph replays them";
    return NULL;
}

static bool are_near(double one, double other)
{
    return one < other * tolerated_ratio && other < one * tolerated_ratio;
}

/* A printed speed may be of one card or of all, whatever its format is thought to mean. */
static void check_printed_speed(const struct measurement *log, const struct count *count, double cards,
                                struct strlist *warnings)
{
    const struct readings *readings = &log->evidence.readings;
    if (!log->speed.unit || !readings->unit || readings->unit->work > WORK_TOKENS ||
        readings->kind.coverage == COVERS_COUNT)
        return;
    double work = readings->unit->work == WORK_TOKENS ? count->tokens_per_step : count->samples_per_step;
    bool was_multiplied = readings->kind.scope == SCOPE_PER_CARD && log->speed.scope == SCOPE_GLOBAL;
    double printed = log->speed.interval.value / (was_multiplied ? log->speed.cards : 1);
    double counted = work * count->steps_per_second;
    if (!isnan(counted) && !are_near(printed, counted) && !are_near(printed * cards, counted))
        strlist_printf(warnings,
                       "the job prints %s %s, but the probe counted %s%s, which is used; check what the "
                       "job's own figure counts and times",
                       figure_text(printed).text, log->speed.unit->name, figure_text(counted).text,
                       cards > 1 ? " over all cards" : "");
}

/* Whether a spec's precision agrees with the one that ran. Specs have many names for mixed precision: one
 * with a number of bits must match, "amp" fits all but fp32, and any other, such as O2, fits everything. */
static bool precision_fits(const char *claimed, const char *ran)
{
    bool claims_single = strstr(claimed, "32") != NULL, names_type = claims_single || strstr(claimed, "16");
    if (names_type)
        return claims_single ? text_equal(ran, "fp32") : strcasestr(claimed, ran) != NULL;
    return !strcasestr(claimed, "amp") || !text_equal(ran, "fp32");
}

static void check_spec(const struct meter *meter, const struct run_labels *labels, const struct count *count,
                       double cards, struct strlist *warnings)
{
    double batch = (double)meter->known.batch_size;
    if (meter->known.cards && (double)meter->known.cards != cards)
        strlist_printf(warnings,
                       "%.0f cards trained, not the %ld that were asked for, and the speed is of those; name "
                       "a --launcher, or correct the number of cards",
                       cards, meter->known.cards);
    if (batch && !isnan(count->card_batch) && batch != count->card_batch && batch != count->card_step)
        strlist_printf(warnings,
                       "a card's batch was %g, not the %.0f that was asked for, and the speed is of that "
                       "batch; pass the batch size to the job, or correct it",
                       count->card_batch, batch);
    if (labels->fp_item && count->precision && !precision_fits(labels->fp_item, count->precision))
        strlist_printf(
            warnings,
            "the job trained in %s, although %s was asked for; pass the precision to the job, or correct it",
            count->precision, labels->fp_item);
}

/* Gives each point of the log's step series the counted speed of the same part of the run. The losses stay at
 * the log's own steps, so that runs with and without the probe can be compared there. */
static void time_log_steps(struct step_series *log, const struct laps *laps)
{
    size_t lap = 0;
    for (size_t i = 0; i < log->count; i++) {
        size_t end = (size_t)ceil((double)(i + 1) * (double)laps->count / (double)log->count);
        double work = 0, seconds = 0;
        for (lap = lap < end ? lap : end - 1; lap < end; lap++) {
            work += laps->work[lap];
            seconds += laps->seconds[lap];
        }
        log->points[i].reading = end - 1;
        log->points[i].speed = work / seconds;
    }
}

static bool has_a_loss(const struct step_series *series)
{
    for (size_t i = 0; i < series->count; i++)
        if (!isnan(series->points[i].loss))
            return true;
    return false;
}

/* Takes the probe's device and warnings. The log's warnings about its speed go, since that speed is not
 * used. */
static void take_facts(struct facts *counted, struct facts *facts)
{
    strlist_extend(&facts->warnings, &counted->warnings);
    strlist_free(&facts->speed_warnings);
    strlist_extend(&facts->speed_warnings, &counted->speed_warnings);
    facts->sizes.cards = counted->sizes.cards;
    if (counted->device_type && (counted->device_type != facts->device_type || counted->device_name))
        replace_string(&facts->device_name, copy_optional(counted->device_name));
    facts->device_type = counted->device_type ? counted->device_type : facts->device_type;
}

static void take_speed(struct measurement *counted, const struct timeline *timeline, struct measurement *out)
{
    out->logged = out->speed;
    out->speed = counted->speed;
    out->steady = counted->steady;
    out->laps = counted->laps;
    out->timing = TIMED_BY_PROBE;
    out->data_wait_share = counted->data_wait_share;
    out->last_step = isnan(out->last_step) ? counted->last_step : out->last_step;
    if (has_a_loss(&out->steps)) {
        time_log_steps(&out->steps, timeline_laps(timeline));
    } else {
        step_series_free(&out->steps);
        out->steps = counted->steps;
        counted->steps = (struct step_series){ 0 };
    }
    if (out->evidence.failure.cause == CAUSE_NO_READINGS)
        failure_set(&out->evidence.failure, CAUSE_NONE, 0, NULL);
}

/* The probe counts the batch and the cards itself, so it needs only the user's fixed warm-up. That is given
 * in the log's readings, and is converted to steps here. */
static struct run_knowledge knowledge_for(const struct meter *meter, const struct timeline *timeline,
                                          size_t log_laps)
{
    double steps_a_reading = log_laps ? fmax(round((double)timeline->steps / (double)log_laps), 1) : 1;
    return (struct run_knowledge){ .fixed_warmup = meter->known.fixed_warmup,
                                   .warmup =
                                       (size_t)fmin((double)meter->known.warmup * steps_a_reading, 1e15) };
}

void counted_join(const struct meter *meter, struct run_result *result)
{
    struct measurement *out = &result->measurement;
    struct strlist *warnings = &out->evidence.facts.warnings;
    struct timeline *timeline;
    struct evidence evidence = probe_source.finish(meter->probe, &timeline);
    const char *why_not = timeline ? why_log_is_better(meter, timeline, out) : evidence.why_no_steps;
    if (why_not)
        strlist_printf(warnings, "the probe's count is not used: %s; if the log is enough, add --no-probe",
                       why_not);
    result->probe_was_heard = timeline || why_not;
    if (why_not || !timeline) {
        evidence_free(&evidence);
        return;
    }

    struct run_knowledge known = knowledge_for(meter, timeline, out->laps);
    struct measurement counted = measurement_of(evidence, timeline, &known);
    if (counted.speed.unit) {
        double cards = counted.speed.cards;
        out->count =
            probe_source_count(meter->probe, counted.steady.warmup, meter->started_at, result->wall_seconds);
        take_facts(&counted.evidence.facts, &out->evidence.facts);
        check_printed_speed(out, &out->count, cards, warnings);
        check_spec(meter, result->labels, &out->count, cards, warnings);
        take_speed(&counted, timeline, out);
    } else if (!out->speed.unit && out->evidence.failure.cause == CAUSE_NO_READINGS) {
        failure_set(&out->evidence.failure, CAUSE_NO_READINGS, 0,
                    xformat("the warm-up takes all %zu steps; lower --skip_steps", timeline->steps));
    }
    measurement_free(&counted);
}
