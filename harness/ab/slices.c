/* Both jobs stay alive, and one runs at a time. A slice is timed from one step line to a later one, both
 * printed after the thaw. The step that the freeze cut in two is never timed: its caches are cold, and if it
 * was asleep or waiting for a device, the wait went on while it was frozen. */
#include <math.h>

#include "base/memory.h"
#include "harness/ab/trial.h"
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

/* The moment at which a job printed that this many steps were done. */
struct step_mark {
    double time, steps;
};

struct side {
    struct side_run run;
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

static struct step_mark latest_mark(const struct side *side)
{
    return (struct step_mark){ side->run.job.last_step_at, side->run.job.progress.steps_done };
}

/* Whether none of its processes is running or ready to run at this instant. */
static bool is_idle(const struct process_tree *tree)
{
    struct pid_list members = process_tree_members(tree);
    struct process_status status;
    bool running = false;
    for (size_t i = 0; i < members.count && !running; i++)
        running = process_read_status(members.items[i], &status) && status.state == 'R';
    free(members.items);
    return !running;
}

/* Lets the job run alone, and notes how it behaves when nothing freezes it. */
static bool warm_up(struct side *side, double seconds)
{
    if (!side_run_await_step(&side->run, INFINITY))
        return false;
    const struct watched_job *job = &side->run.job;
    struct step_mark first = latest_mark(side), previous = first;
    double *speeds = NULL, samples = 0, idle = 0, next_sample = first.time + idle_sample_seconds;
    size_t count = 0;
    while (!job->stop_reason && (count + 1 < WARMUP_LINES || previous.time < first.time + seconds)) {
        if (side_run_await_step(&side->run, next_sample)) {
            *ARRAY_PUSH(speeds, count) = speed_between(previous, latest_mark(side));
            previous = latest_mark(side);
        } else {
            samples++;
            idle += is_idle(&job->tree);
            next_sample = watched_job_seconds(job) + idle_sample_seconds;
        }
    }
    side->speed_alone = count ? stats_quantile(speeds + count / 2, count - count / 2, 0.75) : NAN;
    side->idle_share = samples ? idle / samples : 0;
    free(speeds);
    return !job->stop_reason;
}

static bool time_steps(struct side *side, double seconds, int least_lines, struct turn *turn)
{
    double timed_from = watched_job_seconds(&side->run.job) + LEAD_IN * seconds;
    do {
        if (!side_run_await_step(&side->run, INFINITY))
            return false;
    } while (latest_mark(side).time < timed_from);

    struct step_mark from = latest_mark(side), to = from;
    for (int lines = 0; lines < least_lines || to.time < from.time + seconds;) {
        double before = to.steps;
        if (!side_run_await_step(&side->run, INFINITY))
            return false;
        to = latest_mark(side);
        lines++;
        if (to.steps < before) { /* the trainer counts from the start again */
            from = to;
            lines = 0;
        }
    }
    *turn = (struct turn){ (to.steps - from.steps) * side->step_work, to.time - from.time };
    *ARRAY_PUSH(side->slice_speeds, side->slice_count) = speed_between(from, to);
    return true;
}

static bool run_pair(struct trial *trial, struct side *sides)
{
    double seconds = trial->options.slice * (0.5 + random_uniform(&trial->random));
    int least_lines = random_below(&trial->random, EXTRA_LINE_ODDS) == 0 ? 2 : 1;
    size_t first = random_below(&trial->random, SIDES);
    struct turn turns[SIDES];
    for (size_t i = 0; i < SIDES; i++) {
        struct side *side = &sides[first ^ i];
        watched_job_resume(&side->run.job);
        bool timed = time_steps(side, seconds, least_lines, &turns[first ^ i]);
        watched_job_pause(&side->run.job);
        if (!timed)
            return false;
    }
    trial_add(trial, (struct pair){ turns[SIDE_A], turns[SIDE_B] });
    return true;
}

static bool check_freezing_works(const struct trial *trial, const struct side *sides, struct error *err)
{
    for (const struct side *side = sides; side < sides + SIDES; side++) {
        if (side->slice_count < LEAST_PAIRS_A_START || side->idle_share < IDLE_SHARE)
            continue;
        double gain = stats_median(side->slice_speeds, side->slice_count) / side->speed_alone;
        if (gain > FROZEN_GAIN)
            return fail(
                err,
                "%s is %.0f%% faster in slices than alone, so what it waits for goes on while it is frozen",
                trial->contenders[side - sides].label, 100 * (gain - 1));
    }
    return true;
}

/* Samples or tokens where both sides tell how many a step has, else steps. */
static void choose_unit(struct trial *trial, struct side *sides)
{
    const struct unit *units[SIDES];
    for (size_t i = 0; i < SIDES; i++)
        sides[i].step_work =
            measurement_step_work(&sides[i].run.job.progress, &sides[i].run.job.meter.known, &units[i]);
    bool known = sides[SIDE_A].step_work > 0 && sides[SIDE_B].step_work > 0 && units[SIDE_A] == units[SIDE_B];
    if (!known)
        sides[SIDE_A].step_work = sides[SIDE_B].step_work = 1;
    trial->outcome->unit = known ? units[SIDE_A] : unit_of_rate(WORK_STEPS);
}

/* Returns TRIAL_DONE also where a job ended: that shows in its stop_reason. */
static enum trial_end start_sides(struct trial *trial, struct side *sides, struct error *err)
{
    for (int i = 0; i < SIDES; i++) {
        if (!side_run_start(&sides[i].run, trial, i, err))
            return TRIAL_FAILED;
        if (!warm_up(&sides[i], trial->options.warmup))
            return TRIAL_DONE;
        struct watched_job *job = &sides[i].run.job;
        watched_job_pause(job);
        const char *reason = watched_job_uses_gpu(job)       ? "runs on a GPU"
                             : job->progress.sizes.cards > 1 ? "has several ranks"
                                                             : NULL;
        if (!trial_allows_slices(&trial->options, &trial->contenders[i], reason, trial->outcome, err))
            return TRIAL_NEEDS_ROUNDS;
    }
    return TRIAL_DONE;
}

static enum trial_end alternate(struct trial *trial, struct side *sides, struct error *err)
{
    size_t pairs = 0;
    if (sides[SIDE_B].run.contender && !sides[SIDE_B].run.job.stop_reason) {
        choose_unit(trial, sides);
        trial_begin(trial);
        while (!trial_is_over(trial) && run_pair(trial, sides))
            if (++pairs % 32 == 0 && !check_freezing_works(trial, sides, err))
                return TRIAL_NEEDS_ROUNDS;
    }
    if (!check_freezing_works(trial, sides, err))
        return TRIAL_NEEDS_ROUNDS;
    if (trial_is_over(trial) || trial->test.count >= LEAST_PAIRS_A_START * trial->outcome->starts)
        return TRIAL_DONE;
    error_set(err, "%s ends too soon after its warm-up, or holds its output back",
              trial->contenders[sides[SIDE_A].run.job.stop_reason ? SIDE_A : SIDE_B].label);
    return TRIAL_NEEDS_ROUNDS;
}

/* Comparing steps assumes that they are of one size. The printed speeds can show that they are not. */
static void warn_of_unequal_steps(struct trial *trial, const struct side *sides)
{
    const struct unit *unit = sides[SIDE_A].run.result.measurement.speed.unit,
                      *steps = unit_of_rate(WORK_STEPS);
    if (trial->outcome->unit != steps || unit == steps ||
        unit != sides[SIDE_B].run.result.measurement.speed.unit)
        return;
    double work[SIDES];
    for (size_t i = 0; i < SIDES; i++)
        work[i] = sides[i].run.result.measurement.speed.interval.value /
                  stats_median(sides[i].slice_speeds, sides[i].slice_count);
    if (fabs(log(work[SIDE_B] / work[SIDE_A])) > log(UNEQUAL_STEPS))
        strlist_printf(
            &trial->outcome->warnings,
            "steps were compared, since the logs give no batch size, but their speeds suggest that a step "
            "of B does %.2g times the work of one of A; --rounds compares the printed speeds",
            work[SIDE_B] / work[SIDE_A]);
}

/* One start of each job, until the trial is over or one of them ends. */
static enum trial_end run_once(struct trial *trial, struct error *err)
{
    struct side sides[SIDES] = { 0 };
    trial->outcome->starts++;
    enum trial_end end = start_sides(trial, sides, err);
    if (end == TRIAL_DONE)
        end = alternate(trial, sides, err);

    for (int i = 0; i < SIDES; i++) {
        struct error trouble;
        if (sides[i].run.contender && !side_run_finish(&sides[i].run, &trouble) && end != TRIAL_FAILED) {
            *err = trouble;
            end = TRIAL_FAILED;
            trial->outcome->failed_side = i;
        }
    }
    if (end == TRIAL_DONE && trial->outcome->starts == 1)
        warn_of_unequal_steps(trial, sides);
    for (size_t i = 0; i < SIDES; i++) {
        run_result_free(&sides[i].run.result);
        free(sides[i].slice_speeds);
    }
    return end;
}

enum trial_end slices_run(struct trial *trial, struct error *err)
{
    enum trial_end end = TRIAL_DONE;
    while (end == TRIAL_DONE && !trial_is_over(trial))
        end = run_once(trial, err);
    return end;
}
