/* Whole runs take turns, and each is measured from its log, as `run` would measure it. */
#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/duel.h"
#include "harness/ab/live_job.h"
#include "harness/run/runner.h"

/* A run is not cut before it has printed this many step lines, since the first are warm-up. */
enum { LEAST_LINES = 6 };

/* Nor before it has a speed, which lines without one only get with time. It may never come, hence a limit. */
static const double most_wait_for_speed_seconds = 30;

static bool may_cut(const struct live_job *job, double cut_at)
{
    if (job->mark.time < cut_at || reader_progress(job->reader).steps < LEAST_LINES)
        return false;
    struct run_knowledge known = runner_knowledge(job->contender->run);
    return measurement_steady_input(job->reader, &known).count > known.warmup ||
           job->mark.time > cut_at + most_wait_for_speed_seconds;
}

static cJSON *run_whole(const struct duel *duel, const struct contender *contender, struct error *err)
{
    struct live_job job;
    if (!live_job_start(&job, contender, duel->options.stall_timeout, err))
        return NULL;
    double time_limit = contender->run->timed.time_limit;
    double deadline = time_limit > 0 ? job.tree.started + time_limit : INFINITY;
    enum job_event last = live_job_next(&job, deadline);
    double cut_at = duel->options.round_time > 0 ? job.mark.time + duel->options.round_time : INFINITY;
    while (last == JOB_STEPPED && !may_cut(&job, cut_at))
        last = live_job_next(&job, deadline);
    return live_job_finish(&job, last, err);
}

static bool take_turn(struct duel *duel, int side, struct turn *turn, struct error *err)
{
    const struct contender *contender = &duel->contenders[side];
    struct ab_outcome *outcome = duel->outcome;
    cJSON *record = run_whole(duel, contender, err);
    double speed = json_number(record, "steady.value");
    const char *unit = json_text(record, "steady.unit"), *why = json_text(record, "failure.text");
    bool ok =
        record && (interrupt_signal() || speed > 0 ||
                   fail(err, "%s gave no speed: %s", contender->label, why ? why : "the log has no step"));
    if (!ok)
        outcome->failed_side = side;
    else if (!outcome->unit)
        outcome->unit = copy_optional(unit);
    else if (unit && !text_equal(unit, outcome->unit))
        ok = fail(err, "%s gives %s and the other side %s, which cannot be compared", contender->label, unit,
                  outcome->unit);
    if (outcome->starts == 1 && contender_has_ranks(contender) &&
        text_equal(json_text(record, "steady.scope"), "per_card"))
        strlist_printf(&outcome->warnings,
                       "%s's speed is that of one card, since its log does not say how many ran",
                       contender->label);
    *turn = (struct turn){ 1, 1 / speed };
    cJSON_Delete(record);
    return ok;
}

enum duel_end rounds_run(struct duel *duel, struct error *err)
{
    replace_string(&duel->outcome->unit, NULL);
    duel_begin(duel);
    while (!duel_is_over(duel)) {
        int first = (int)random_below(&duel->random, SIDES);
        struct turn turns[SIDES];
        duel->outcome->starts++;
        for (int i = 0; i < SIDES; i++) {
            if (!take_turn(duel, first ^ i, &turns[first ^ i], err))
                return DUEL_FAILED;
            if (interrupt_signal())
                return DUEL_DONE;
        }
        duel_add(duel, (struct pair){ turns[SIDE_A], turns[SIDE_B] });
    }
    return DUEL_DONE;
}
