/* Both jobs stay alive, and one runs at a time. A slice is timed from one step line to a later one, both
 * printed after the thaw. The step that the freeze cut in two is never timed: its caches are cold, and if it
 * was asleep or waiting for a device, the wait went on while it was frozen. */
#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/duel.h"
#include "harness/ab/live_job.h"
#include "stats/describe.h"

/* Lines this early in a slice, as a share of it, may be of steps that fell due during the freeze. */
static const double LEAD_IN = 0.2;

/* One slice in this many takes an extra line, so that no periodic stall can always miss the timed part. */
enum { EXTRA_LINE_ODDS = 6 };

enum { WARMUP_LINES = 3, LEAST_PAIRS_A_START = 5 };
static const double idle_sample_seconds = 0.007;

/* A job that is idle this much when alone, and this much faster in slices, gets work done while frozen. */
static const double IDLE_SHARE = 0.15, FROZEN_GAIN = 1.15;

/* A job's own clock counts the freezes, so its printed speeds can only show a difference as large as this. */
static const double UNEQUAL_STEPS = 1.4;

struct side {
    struct live_job job;
    enum job_event last;
    double step_work;     /* in the outcome's unit */
    double speed_alone;   /* steps a second towards the end of the warm-up */
    double idle_share;    /* during the warm-up */
    double *slice_speeds; /* steps a second */
    size_t slice_count;
};

static double speed_between(struct step_mark from, struct step_mark to)
{
    return (to.steps - from.steps) / (to.time - from.time);
}

static bool step(struct side *side)
{
    side->last = live_job_next(&side->job, INFINITY);
    return side->last == JOB_STEPPED;
}

/* Lets the job run alone, and notes how it behaves when nothing freezes it. */
static bool warm_up(struct side *side, double seconds)
{
    if (!step(side))
        return false;
    struct step_mark first = side->job.mark, previous = first;
    double *speeds = NULL, samples = 0, idle = 0, next_sample = first.time + idle_sample_seconds;
    size_t count = 0;
    while (side->last <= JOB_TIME_UP && (count + 1 < WARMUP_LINES || previous.time < first.time + seconds)) {
        side->last = live_job_next(&side->job, next_sample);
        if (side->last == JOB_STEPPED && side->job.mark.time > previous.time) {
            *ARRAY_PUSH(speeds, count) = speed_between(previous, side->job.mark);
            previous = side->job.mark;
        } else if (side->last == JOB_TIME_UP) {
            samples++;
            idle += live_job_is_idle(&side->job);
            next_sample = clock_monotonic() + idle_sample_seconds;
        }
    }
    side->speed_alone = count ? stats_quantile(speeds + count / 2, count - count / 2, 0.75) : NAN;
    side->idle_share = samples ? idle / samples : 0;
    free(speeds);
    return side->last == JOB_STEPPED;
}

static bool time_steps(struct side *side, double seconds, int least_lines, struct turn *turn)
{
    double timed_from = clock_monotonic() + LEAD_IN * seconds;
    const struct step_mark *mark = &side->job.mark;
    do {
        if (!step(side))
            return false;
    } while (mark->time < timed_from);

    struct step_mark from = *mark;
    for (int lines = 0; lines < least_lines || mark->time < from.time + seconds;) {
        double before = mark->steps;
        if (!step(side))
            return false;
        lines++;
        if (mark->steps < before) { /* the trainer counts from the start again */
            from = *mark;
            lines = 0;
        }
    }
    *turn = (struct turn){ (mark->steps - from.steps) * side->step_work, mark->time - from.time };
    *ARRAY_PUSH(side->slice_speeds, side->slice_count) = speed_between(from, *mark);
    return true;
}

static bool run_pair(struct duel *duel, struct side *sides)
{
    double seconds = duel->options.slice * (0.5 + random_uniform(&duel->random));
    int least_lines = random_below(&duel->random, EXTRA_LINE_ODDS) == 0 ? 2 : 1;
    size_t first = random_below(&duel->random, SIDES);
    struct turn turns[SIDES];
    for (size_t i = 0; i < SIDES; i++) {
        struct side *side = &sides[first ^ i];
        live_job_thaw(&side->job);
        bool timed = time_steps(side, seconds, least_lines, &turns[first ^ i]);
        live_job_freeze(&side->job);
        if (!timed)
            return false;
    }
    duel_add(duel, (struct pair){ turns[SIDE_A], turns[SIDE_B] });
    return true;
}

static bool check_freezing_works(const struct side *sides, struct error *err)
{
    for (const struct side *side = sides; side < sides + SIDES; side++) {
        if (side->slice_count < LEAST_PAIRS_A_START || side->idle_share < IDLE_SHARE)
            continue;
        double gain = stats_median(side->slice_speeds, side->slice_count) / side->speed_alone;
        if (gain > FROZEN_GAIN)
            return fail(
                err,
                "%s is %.0f%% faster in slices than alone, so what it waits for goes on while it is frozen",
                side->job.contender->label, 100 * (gain - 1));
    }
    return true;
}

/* Samples or tokens where both sides tell how many a step has, else steps. */
static void choose_unit(struct duel *duel, struct side *sides)
{
    const char *units[SIDES];
    for (size_t i = 0; i < SIDES; i++)
        sides[i].step_work = live_job_step_work(&sides[i].job, &units[i]);
    bool known = sides[SIDE_A].step_work > 0 && sides[SIDE_B].step_work > 0 &&
                 text_equal(units[SIDE_A], units[SIDE_B]);
    if (!known)
        sides[SIDE_A].step_work = sides[SIDE_B].step_work = 1;
    replace_string(&duel->outcome->unit, xstrdup(known ? units[SIDE_A] : "steps/s"));
}

/* Returns DUEL_DONE also where a job ended: that shows in its `last`. */
static enum duel_end start_sides(struct duel *duel, struct side *sides, struct error *err)
{
    for (int i = 0; i < SIDES; i++) {
        if (!live_job_start(&sides[i].job, &duel->contenders[i], duel->options.stall_timeout, err)) {
            duel->outcome->failed_side = i;
            return DUEL_FAILED;
        }
        if (!warm_up(&sides[i], duel->options.warmup))
            return DUEL_DONE;
        live_job_freeze(&sides[i].job);
        const char *reason = live_job_unfreezable(&sides[i].job);
        if (!duel_allows_slices(&duel->options, &duel->contenders[i], reason, duel->outcome, err))
            return DUEL_NEEDS_ROUNDS;
    }
    return DUEL_DONE;
}

static enum duel_end alternate(struct duel *duel, struct side *sides, struct error *err)
{
    size_t pairs = 0;
    if (sides[SIDE_B].job.started && sides[SIDE_B].last == JOB_STEPPED) {
        choose_unit(duel, sides);
        duel_begin(duel);
        while (!duel_is_over(duel) && run_pair(duel, sides))
            if (++pairs % 32 == 0 && !check_freezing_works(sides, err))
                return DUEL_NEEDS_ROUNDS;
    }
    if (!check_freezing_works(sides, err))
        return DUEL_NEEDS_ROUNDS;
    if (duel_is_over(duel) || duel->test.count >= LEAST_PAIRS_A_START * duel->outcome->starts)
        return DUEL_DONE;
    error_set(err, "%s ends too soon after its warm-up, or holds its output back",
              duel->contenders[sides[SIDE_A].last == JOB_ENDED ? SIDE_A : SIDE_B].label);
    return DUEL_NEEDS_ROUNDS;
}

/* Comparing steps assumes that they are of one size. The printed speeds can show that they are not. */
static void warn_of_unequal_steps(struct duel *duel, const struct side *sides, cJSON *const *records)
{
    const char *unit = json_text(records[SIDE_A], "steady.unit");
    if (!text_equal(duel->outcome->unit, "steps/s") || text_equal(unit, "steps/s") ||
        !text_equal(unit, json_text(records[SIDE_B], "steady.unit")))
        return;
    double work[SIDES];
    for (size_t i = 0; i < SIDES; i++)
        work[i] = json_number(records[i], "steady.value") /
                  stats_median(sides[i].slice_speeds, sides[i].slice_count);
    if (fabs(log(work[SIDE_B] / work[SIDE_A])) > log(UNEQUAL_STEPS))
        strlist_printf(
            &duel->outcome->warnings,
            "steps were compared, since the logs give no batch size, but their speeds suggest that a step "
            "of B does %.2g times the work of one of A; --rounds compares the printed speeds",
            work[SIDE_B] / work[SIDE_A]);
}

/* One start of each job, until the duel is over or one of them ends. */
static enum duel_end run_once(struct duel *duel, struct error *err)
{
    struct side sides[SIDES] = { 0 };
    duel->outcome->starts++;
    enum duel_end end = start_sides(duel, sides, err);
    if (end == DUEL_DONE)
        end = alternate(duel, sides, err);

    cJSON *records[SIDES] = { 0 };
    for (int i = 0; i < SIDES; i++) {
        struct error trouble;
        if (sides[i].job.started && !(records[i] = live_job_finish(&sides[i].job, sides[i].last, &trouble)) &&
            end != DUEL_FAILED) {
            *err = trouble;
            end = DUEL_FAILED;
            duel->outcome->failed_side = i;
        }
    }
    if (end == DUEL_DONE && duel->outcome->starts == 1)
        warn_of_unequal_steps(duel, sides, records);
    for (size_t i = 0; i < SIDES; i++) {
        cJSON_Delete(records[i]);
        free(sides[i].slice_speeds);
    }
    return end;
}

enum duel_end slices_run(struct duel *duel, struct error *err)
{
    enum duel_end end = DUEL_DONE;
    while (end == DUEL_DONE && !duel_is_over(duel))
        end = run_once(duel, err);
    return end;
}
