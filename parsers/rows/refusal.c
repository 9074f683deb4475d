#include "parsers/rows/refusal.h"

#include "base/memory.h"
#include "base/text.h"
#include "parsers/rows/clock.h"

/* The Transformers Trainer divides all the steps that were planned by the time of its last launch. That is
 * too much after a resume, when its mean loss is too low as well, and after an early stop. */
static char *why_summary_is_wrong(const struct plan *plan, const struct series *loss_rows)
{
    const struct track *losses = loss_rows ? series_loss(loss_rows) : NULL;
    double mean_loss = NAN, seconds = NAN, step_rate = NAN, least = INFINITY, sum = 0;
    for (size_t i = 0; plan->trust == TRUST_SUMMARY && i < plan->series->track_count; i++) {
        const struct track *track = plan->series->tracks[i];
        mean_loss = text_equal(track->name, "train_loss") && track != losses ? track->last.value : mean_loss;
        seconds = text_equal(track->name, "train_runtime") ? track->last.value : seconds;
        step_rate = text_equal(track->name, "train_steps_per_second") ? track->last.value : step_rate;
    }
    for (size_t row = 0; losses && row < losses->length; row++) {
        sum += isnan(losses->values[row]) ? 0 : losses->values[row];
        least = fmin(least, losses->values[row]);
    }
    bool was_resumed = losses && losses->known > 2 && least > 0 &&
                       mean_loss < 0.7 * sum / (double)losses->known && mean_loss < 1.05 * least;
    double steps = plan->counter.work == WORK_STEPS ? plan->counter.count->last.value : NAN;
    if (!isnan(seconds) && (was_resumed || (step_rate - 0.001) * seconds > 1.03 * steps))
        return xformat("the closing %s of %.4g counts steps that did not run in its time, since the run %s; "
                       "log a time stamp with each step",
                       plan->speed->name, plan->speed->last.value,
                       was_resumed ? "was resumed" : "stopped early");
    return NULL;
}

/* Rows that show only an evaluation's results may follow the training. If they take far less time than it
 * did, they test it. Otherwise they may as well be a later launch. */
static char *why_end_is_unclear(const struct ledger *ledger, const struct plan *plan, const struct laps *laps)
{
    enum { MANY_ROWS = 10 };
    double trained = 0;
    for (size_t i = 0; i < laps->count; i++)
        trained += laps->seconds[i];
    for (size_t i = 0; plan->trust > TRUST_SUMMARY && i < ledger->series_count; i++) {
        const struct series *results = ledger->series[i];
        const struct track *stamps = series_track(results, COLUMN_STAMP, false);
        if (!results->only_results || !stamps)
            continue;
        struct counter counter = counter_of(ledger, results);
        double rows = 1, seconds = 0;
        for (struct pair_walk walk = { results, &counter, stamps }; counter.count && pair_walk_next(&walk);) {
            bool is_later = track_at(series_order(results), walk.from) > plan->series->last_order;
            rows += is_later;
            seconds += is_later ? track_at(stamps, walk.to) - track_at(stamps, walk.from) : 0;
        }
        if (rows >= MANY_ROWS && seconds > trained / 4)
            return xformat(
                "the log ends with %.0f rows that show only an evaluation's results, and nothing tells "
                "whether they trained; log the training's loss with them, or cut the log",
                rows);
    }
    return NULL;
}

char *refusal_of_speed(const struct ledger *ledger, const struct replay *replay, const struct series *losses)
{
    const char *doubt = replay->plan.trust ? plan_doubt_of_clock(&replay->plan) : NULL;
    if (doubt)
        return xstrdup(doubt);
    char *why = why_summary_is_wrong(&replay->plan, losses);
    if (why || replay->plan.trust <= TRUST_UNTIMED)
        return why;
    return why_end_is_unclear(ledger, &replay->plan, timeline_laps(&replay->timeline));
}

static char *describe_objection(const struct plan *plan)
{
    const char *name = plan->speed->name, *unit = unit_of_rate(plan->unit->work)->name;
    double rate = plan->printed_rate;
    switch (plan->objection) {
    case OBJECTION_CONTRADICTED:
        return xformat(
            "%s says %.4g %s, but the count and the clock say %.4g, and nothing tells which is right", name,
            rate, unit, plan->counted_rate);
    case OBJECTION_AMBIGUOUS:
        return xformat("%s may be of one %s or of all since the row before, which gives %.4g or %.4g %s; "
                       "name it step_time or elapsed, or add time stamps",
                       name, plan->unit->work == WORK_EPOCHS ? "epoch" : "step", rate,
                       rate * plan->counter.stride, unit);
    case OBJECTION_NO_UNIT:
        return xformat("%s may be in seconds or in milliseconds, which gives %.4g or %.4g %s; "
                       "print its unit, or add time stamps",
                       name, rate, rate * 1000, unit);
    case OBJECTION_REPEATED:
        return xformat("each %s has several values of %s, and nothing tells what they are the times of; "
                       "log one training's steps, each with its number",
                       plan->counter.work == WORK_EPOCHS ? "epoch" : "step", name);
    case OBJECTION_COARSE:
        return xformat("%s has too few digits to give a speed; print more of them, or add time stamps", name);
    default:
        return NULL;
    }
}

char *refusal_of_steps(const struct replay *replay)
{
    const struct plan *plan = &replay->plan;
    bool by_arrival = replay->timeline.watch.lines.by_arrival;
    if (plan->counter.rival_total)
        return xformat("progress bars of %.0f and of %.0f steps take turns, and nothing tells which is the "
                       "training's; call it \"train\", or show the loss on it alone",
                       plan->counter.rival_total, plan->counter.only_total);
    if (plan->takes_turns)
        return xstrdup("slow and quick passes over the steps take turns and look alike, so some may be an "
                       "evaluation's; call them \"train\" and \"val\"");
    bool is_objected = plan->speed && (!by_arrival || plan->objection == OBJECTION_CONTRADICTED);
    char *objection = is_objected ? describe_objection(plan) : NULL;
    if (objection)
        return objection;
    if (plan->trust && by_arrival)
        return xstrdup("the steps have no speed, and came too briefly or all at once to be timed; "
                       "train for longer, flush each line, or print a field such as 123.4 samples/s");
    if (plan->trust && plan->clock)
        return xstrdup(
            "the steps have no speed, and their clock is too coarse for so short a run; train for longer, "
            "or log fractions of a second or a field such as samples_per_second");
    if (plan->trust)
        return xstrdup(
            "the steps have no speed and no time; log a time stamp or a field such as samples_per_second "
            "with each, or start the job with `benchmark_train run`, which times them");
    return xstrdup(
        "no step has a speed or a time; log a step and a loss with a time stamp, or a field such as "
        "samples_per_second");
}
