/* Whole runs take turns, and each is measured from its log, as `run` would measure it. */
#include <math.h>

#include "base/interrupt.h"
#include "harness/ab/trial.h"

/* A run is not cut before it has printed this many step lines, since the first are warm-up. */
enum { LEAST_LINES = 6 };

/* Nor before it has a speed, which lines without one only get with time. It may never come, hence a limit. */
static const double most_wait_for_speed_seconds = 30;

static bool may_cut(const struct watched_job *job, double cut_at)
{
    if (job->last_step_at < cut_at || job->progress.timeline->steps < LEAST_LINES)
        return false;
    return measurement_laps(&job->progress, &job->meter.known).count > job->meter.known.warmup ||
           job->last_step_at > cut_at + most_wait_for_speed_seconds;
}

/* *first is the first speed of the trial, in whose unit the others must be. */
static bool take_turn(struct trial *trial, int side, struct speed *first, struct turn *turn,
                      struct error *err)
{
    struct side_run run;
    if (!side_run_start(&run, trial, side, err))
        return false;
    bool stepped = side_run_await_step(&run, INFINITY);
    double cut_at =
        trial->options.round_time > 0 ? run.job.last_step_at + trial->options.round_time : INFINITY;
    while (stepped && !may_cut(&run.job, cut_at))
        stepped = side_run_await_step(&run, INFINITY);

    struct ab_outcome *outcome = trial->outcome;
    const char *label = run.contender->label;
    const struct speed *speed = &run.result.measurement.speed;
    bool ok =
        side_run_finish(&run, err) && (interrupt_signal() || speed->unit ||
                                       fail(err, "%s gave no speed: %s", label, run.result.failure.text));
    if (!ok)
        outcome->failed_side = side;
    else if (!first->unit)
        *first = *speed;
    else if (speed->unit && speed->unit != first->unit)
        ok = fail(err, "%s gives %s and the other side %s, which cannot be compared", label,
                  speed->unit->name, first->unit->name);
    if (outcome->starts == 1 && contender_has_ranks(run.contender) && speed->unit &&
        speed->scope == SCOPE_PER_CARD)
        strlist_printf(&outcome->warnings,
                       "%s's speed is that of one card, since its log does not say how many ran", label);
    outcome->unit = first->unit;
    *turn = (struct turn){ 1, 1 / speed->interval.value };
    run_result_free(&run.result);
    return ok;
}

enum trial_end rounds_run(struct trial *trial, struct error *err)
{
    struct speed first_speed = { .unit = NULL };
    trial_begin(trial);
    while (!trial_is_over(trial)) {
        int first = (int)random_below(&trial->random, SIDES);
        struct turn turns[SIDES];
        trial->outcome->starts++;
        for (int i = 0; i < SIDES; i++) {
            if (!take_turn(trial, first ^ i, &first_speed, &turns[first ^ i], err))
                return TRIAL_FAILED;
            if (interrupt_signal())
                return TRIAL_DONE;
        }
        trial_add(trial, (struct pair){ turns[SIDE_A], turns[SIDE_B] });
    }
    return TRIAL_DONE;
}
