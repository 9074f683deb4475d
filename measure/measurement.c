#include "measure/measurement.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "measure/doubts.h"
#include "measure/mean_check.h"

/* Turns a timeline's work a second into the speed of the run. */
struct conversion {
    double factor;
    enum work work;
    bool per_card; /* the result is, because the number of cards is unknown */
    double cards;  /* 0: unknown */
};

static struct conversion count_in(enum work work, double factor, bool per_card, double cards)
{
    return (struct conversion){ per_card && cards ? factor * cards : factor, work, per_card && !cards,
                                cards };
}

/* Whether a rate that nobody has said to be one card's is that of all, by the clock and a batch size. */
static bool is_total_by_clock(const struct timeline *timeline, double card_batch, double cards)
{
    return timeline->kind->scope_is_guessed && timeline->work == WORK_SAMPLES && cards > 1 &&
           fabs(timeline_implied_work(timeline) / (card_batch * cards) - 1) < 0.25;
}

/* What the job states beats what the caller was told. A batch that the job states for all cards comes first:
 * it includes gradient accumulation. Where a batch tells how long the steps of a printed rate took, this also
 * brings the timeline to real seconds. */
static struct conversion conversion_for(struct timeline *timeline, const struct sizes *stated,
                                        const struct run_knowledge *known)
{
    enum work work = timeline->work;
    double told = (double)(known->cards ? known->cards : known->named_cards);

    /* A rate that may be the total already is multiplied only if the user asks for it. */
    double cards = stated->cards && (told || !timeline->kind->scope_is_guessed) ? stated->cards : told;
    double card_batch = stated->card_batch            ? stated->card_batch
                        : stated->batch && cards <= 1 ? stated->batch
                                                      : (double)known->batch_size;
    bool per_card =
        timeline->kind->scope == SCOPE_PER_CARD && !is_total_by_clock(timeline, card_batch, cards);
    double epoch_samples = known->samples_per_epoch ? known->samples_per_epoch : stated->epoch_samples;

    if (work == WORK_SAMPLES && per_card)
        timeline_set_batch(timeline, card_batch);
    else if (work == WORK_SAMPLES)
        timeline_set_batch(timeline, stated->global_batch ? stated->global_batch : card_batch * cards);
    else if (work == WORK_TOKENS && !per_card)
        timeline_set_batch(timeline, stated->step_tokens);
    else if (work == WORK_EPOCHS && epoch_samples)
        return count_in(WORK_SAMPLES, epoch_samples, false, cards);
    else if (work == WORK_STEPS && stated->global_batch)
        return count_in(WORK_SAMPLES, stated->global_batch, false, cards);
    else if (work == WORK_STEPS && card_batch)
        return count_in(WORK_SAMPLES, card_batch, true, cards);
    else if (work == WORK_STEPS && epoch_samples && timeline->kind->per_epoch && timeline->total_steps > 0)
        return count_in(WORK_SAMPLES, epoch_samples / timeline->total_steps, false, cards);
    else if (work == WORK_STEPS && stated->step_tokens)
        return count_in(WORK_TOKENS, stated->step_tokens, false, cards);
    return count_in(work, 1, per_card && (work == WORK_SAMPLES || work == WORK_TOKENS), cards);
}

static struct steady_input input_of(const struct laps *laps, const struct run_knowledge *known)
{
    return (struct steady_input){ laps->seconds, laps->work, laps->count, known->fixed_warmup,
                                  known->warmup };
}

struct steady_input measurement_laps(const struct training_progress *progress,
                                     const struct run_knowledge *known)
{
    if (!progress->timeline)
        return (struct steady_input){ 0 };
    conversion_for(progress->timeline, &progress->sizes, known);
    return input_of(timeline_laps(progress->timeline), known);
}

double measurement_step_work(const struct training_progress *progress, const struct run_knowledge *known,
                             const struct unit **unit)
{
    if (progress->counted.steps) {
        *unit = progress->unit;
        return progress->counted.work / progress->counted.steps;
    }
    struct conversion to = conversion_for(progress->timeline, &progress->sizes, known);
    *unit = unit_of_rate(to.work);
    /* A batch size that is only implied by two rounded figures would put their rounding into a comparison. */
    double work = progress->timeline->step_work * to.factor;
    return progress->timeline->timed && !progress->timeline->kind->work_is_implied && work > 0.5 &&
                   fabs(work - round(work)) < 0.05
               ? round(work)
               : NAN;
}

/* Twelve digits keep all that was measured, and spare the reader a speed of 45.199999999999996. */
static double tidy(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.12g", value);
    return strtod(text, NULL);
}

/* The warm-up is found by counting laps, which misleads where the first laps hold most of the work, as
 * with a coarse clock in a run that slows down. This merges the later laps to the size of the first. Returns
 * no laps if there is no need. */
static struct laps evened_laps(const struct laps *laps, size_t warmup)
{
    struct laps even = { .keeps_steps = laps->keeps_steps };
    double early = 0, late = 0;
    for (size_t i = 0; i < warmup; i++)
        early += laps->work[i];
    for (size_t i = warmup; i < laps->count && late < early; i++)
        late += laps->work[i];
    if (early <= late || 2 * warmup > laps->count)
        return even;
    for (size_t i = 0; i < laps->count; i++)
        laps_add(&even,
                 (struct lap){ laps->work[i], laps->seconds[i], laps->keeps_steps ? laps->steps[i] : NAN,
                               laps->keeps_steps ? laps->losses[i] : NAN });
    laps_merge_start(&even, even.count, early / (double)warmup);
    return even;
}

/* A quick start is a warm-up only if it is brief, as when a queue of prefetched batches drains. In a log of
 * few lines, a few laps may be a good part of the run: of those only the slow ones at the start are dropped.
 */
static size_t warmup_by_work(const struct laps *laps, const struct steady *steady)
{
    static const double longest_quick_share = 0.2;
    double work = 0, seconds = 0, all_work = 0;
    for (size_t i = 0; i < laps->count; i++) {
        work += i < steady->warmup ? laps->work[i] : 0;
        seconds += i < steady->warmup ? laps->seconds[i] : 0;
        all_work += laps->work[i];
    }
    if (steady->warmup < 2 || work < longest_quick_share * all_work || work < steady->value * seconds)
        return steady->warmup;
    size_t slow = 0;
    while (slow < steady->warmup && laps->work[slow] < steady->value * laps->seconds[slow])
        slow++;
    return slow;
}

static struct steady steady_of(const struct laps *laps, const struct run_knowledge *known)
{
    if (!laps->count)
        return (struct steady){ .value = NAN };
    struct steady_input input = input_of(laps, known);
    struct steady steady = steady_estimate(&input);
    if (input.fixed_warmup || steady.stalls.count)
        return steady;
    input.fixed_warmup = true;
    input.warmup = warmup_by_work(laps, &steady);
    return input.warmup == steady.warmup ? steady : steady_estimate(&input);
}

double measurement_rate(const struct laps *laps)
{
    return steady_of(laps, &(struct run_knowledge){ 0 }).value;
}

static void take_speed(struct measurement *out, const struct timeline *timeline, struct conversion to,
                       const struct laps *laps, struct steady steady)
{
    for (size_t i = 0; laps->keeps_steps && i < laps->count; i++)
        step_series_add(&out->steps, laps->steps[i], to.factor * laps->work[i] / laps->seconds[i],
                        isfinite(laps->losses[i]) ? laps->losses[i] : NAN);

    if (!laps->count || !isfinite(steady.value * to.factor)) {
        out->evidence.why_no_steps =
            laps->count
                ? xformat("the warm-up takes all %zu steps of the log; lower --skip_steps", laps->count)
                : xformat("none of the log's %zu speeds is above zero", out->evidence.readings.count);
        return;
    }
    out->speed = (struct speed){
        .interval = { tidy(steady.value * to.factor), tidy(steady.low * to.factor),
                      tidy(steady.high * to.factor) },
        .unit = unit_of_rate(to.work),
        .scope = to.per_card ? SCOPE_PER_CARD : SCOPE_GLOBAL,
        .cards = to.cards ? to.cards : NAN,
        .method = SPEED_STEADY,
    };
    steady.stalls.seconds = timeline->timed ? steady.stalls.seconds : NAN;
    out->steady = steady;
    out->laps = laps->count;
    out->timing = timeline_timing(timeline);
    out->data_wait_share = tidy(timeline_data_wait(timeline, steady.warmup * timeline->steps / laps->count));
    steady_warnings(&steady, &out->evidence.facts.speed_warnings);
}

static void find_speed(struct measurement *out, const struct timeline *timeline, struct conversion to,
                       const struct run_knowledge *known)
{
    const struct laps *laps = timeline_laps(timeline);
    struct steady steady = steady_of(laps, known);
    struct laps even = evened_laps(laps, known->fixed_warmup ? 0 : steady.warmup);
    if (even.count)
        take_speed(out, timeline, to, &even, steady_of(&even, known));
    else
        take_speed(out, timeline, to, laps, steady);
    laps_free(&even);
}

struct measurement measurement_of(struct evidence evidence, struct timeline *timeline,
                                  const struct run_knowledge *known)
{
    struct measurement out = { .evidence = evidence,
                               .speed = { .interval = { NAN, NAN, NAN }, .cards = NAN },
                               .last_step = timeline && timeline->steps ? timeline->step : NAN,
                               .data_wait_share = NAN };
    char *contradiction = timeline ? mean_check(timeline, evidence.facts.sizes.global_batch) : NULL;
    if (contradiction) {
        free(out.evidence.why_no_steps);
        out.evidence.why_no_steps = contradiction;
    } else if (timeline) {
        struct conversion to = conversion_for(timeline, &evidence.facts.sizes, known);
        doubts_add(&out.evidence, timeline, known, to.cards);
        find_speed(&out, timeline, to, known);
    }
    if (!out.speed.unit && !evidence.failure.cause)
        failure_set(&out.evidence.failure, CAUSE_NO_READINGS, 0, copy_optional(out.evidence.why_no_steps));
    return out;
}

void measurement_free(struct measurement *measurement)
{
    evidence_free(&measurement->evidence);
    step_series_free(&measurement->steps);
    count_free(&measurement->count);
}
