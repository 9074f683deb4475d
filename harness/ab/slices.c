/* Both jobs stay alive, and one runs at a time. A slice is timed from one step line to a later one, both
 * printed after the thaw. The step that the freeze cut in two is not timed: its caches are cold, and if it
 * was asleep or waiting for a device, the wait went on while it was frozen. A stall in it still counts. */
#include <math.h>

#include "base/memory.h"
#include "harness/ab/trial.h"
#include "stats/describe.h"

/* Lines this early in a slice, as a share of it, may be of steps that fell due during the freeze. */
static const double LEAD_IN = 0.2;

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
    struct speed_log speed_log;
    struct step_mark turn_end; /* the last line of its latest turn */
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
            speed_log_add(&side->speed_log, previous.time - first.time, speeds[count - 1]);
            previous = latest_mark(side);
        } else {
            samples++;
            idle += is_idle(&job->tree);
            next_sample = watched_job_seconds(job) + idle_sample_seconds;
        }
    }
    side->speed_alone = count ? stats_quantile(speeds + count / 2, count - count / 2, 0.75) : NAN;
    side->idle_share = samples ? idle / samples : 0;
    side->turn_end = previous;
    free(speeds);
    return !job->stop_reason;
}

/* Waits for the next line, and adds it to the turn. */
static bool take_line(struct side *side, bool in_lead_in, struct turn *turn)
{
    if (!side_run_await_step(&side->run, INFINITY))
        return false;
    struct step_mark from = side->turn_end, to = side->turn_end = latest_mark(side);
    double steps = to.steps - from.steps, work = steps * side->step_work, seconds = to.time - from.time;
    if (steps <= 0) /* the trainer counts from the start again */
        return true;
    *(in_lead_in ? &turn->lead_in.work : &turn->work) += work;
    *(in_lead_in ? &turn->lead_in.seconds : &turn->seconds) += seconds;
    if (seconds > turn->slowest.seconds)
        turn->slowest = (struct slowest_line){ work, seconds, steps, to.steps, in_lead_in };
    return true;
}

/* The length of a slice is fixed in steps before it starts. If the clock ended it, every stall would be the
 * last step of one, and stalls a few steps apart would be timed more often, or less, than they happen. */
static bool take_turn(struct side *side, double seconds, bool extra_line, struct turn *turn)
{
    double speed =
        side->slice_count ? stats_median(side->slice_speeds, side->slice_count) : side->speed_alone;
    struct watched_job *job = &side->run.job;
    *turn = (struct turn){ .lead_in.frozen_seconds = job->request.clock() - job->paused_at };
    watched_job_resume(job);
    double timed_from = watched_job_seconds(job) + LEAD_IN * seconds;
    bool going = take_line(side, true, turn);
    while (going && side->turn_end.time < timed_from)
        going = take_line(side, true, turn);
    while (going && (turn->work == 0 || turn->work < round(seconds * speed) * side->step_work))
        going = take_line(side, false, turn);
    going = going && (!extra_line || take_line(side, false, turn));
    watched_job_pause(job);
    if (!going)
        return false;
    speed = turn->work / side->step_work / turn->seconds;
    *ARRAY_PUSH(side->slice_speeds, side->slice_count) = speed;
    speed_log_add(&side->speed_log, side_run_trained_seconds(&side->run) - turn->seconds, speed);
    return true;
}

static double suspended_seconds(const struct side *sides)
{
    return sides[SIDE_A].run.job.suspended_seconds + sides[SIDE_B].run.job.suspended_seconds;
}

static bool run_pair(struct trial *trial, struct side *sides)
{
    double seconds = trial->options.slice * (0.5 + random_uniform(&trial->random));
    size_t first = random_below(&trial->random, SIDES);
    struct turn turns[SIDES];
    double suspended_before = suspended_seconds(sides);
    for (size_t i = 0; i < SIDES; i++) {
        /* By chance, so that no stall keeps step with the slices, or with the other job's. */
        bool extra_line = random_below(&trial->random, 2);
        if (!take_turn(&sides[first ^ i], seconds, extra_line, &turns[first ^ i]))
            return false;
    }
    double suspended = suspended_seconds(sides) - suspended_before;
    if (suspended > 0) { /* a job ran on, and nobody timed its lines */
        trial->began += suspended;
        return true;
    }
    double trained =
        fmin(side_run_trained_seconds(&sides[SIDE_A].run), side_run_trained_seconds(&sides[SIDE_B].run));
    trial->outcome->trained_seconds = fmax(trial->outcome->trained_seconds, trained);
    trial_add(trial, (struct pair){ turns[SIDE_A], turns[SIDE_B] });
    return true;
}

static bool check_freezing_works(const struct trial *trial, const struct side *sides, struct error *err)
{
    if (trial->start_is_brief) /* its warm-up is too short to tell the speed alone */
        return true;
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
        if (!warm_up(&sides[i], trial_warmup_seconds(trial, i)))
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
        while (!trial_is_over(trial) && !trial->wants_restart && run_pair(trial, sides))
            if (++pairs % 32 == 0 && !check_freezing_works(trial, sides, err))
                return TRIAL_NEEDS_ROUNDS;
    }
    if (!check_freezing_works(trial, sides, err))
        return TRIAL_NEEDS_ROUNDS;
    if (trial_is_over(trial) || trial->start_is_brief ||
        trial->test.count >= LEAST_PAIRS_A_START * trial->outcome->starts)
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

/* A job may refuse to start on what its last start left behind, such as an output folder. What was measured
 * until then still holds. */
static enum trial_end do_without_restarts(struct trial *trial, const struct error *why)
{
    strlist_printf(&trial->outcome->warnings, "a job did not start again, so the interval is wider: %s",
                   why->message);
    trial->outcome->starts--;
    trial->schedule.time = 0;
    return TRIAL_DONE;
}

/* One start of each job, until the trial is over or one of them ends. */
static enum trial_end run_once(struct trial *trial, struct error *err)
{
    struct side sides[SIDES] = { 0 };
    trial_next_start(trial);
    enum trial_end end = start_sides(trial, sides, err);
    if (end == TRIAL_DONE)
        end = alternate(trial, sides, err);

    for (int i = 0; i < SIDES; i++) {
        struct error trouble;
        if (sides[i].run.contender && !side_run_finish(&sides[i].run, &trouble) && end != TRIAL_FAILED) {
            *err = trouble;
            end = TRIAL_FAILED;
            trial->outcome->failed_side = i;
            trial->outcome->too_slow = side_run_timed_out(&sides[i].run);
        }
    }
    if (end == TRIAL_FAILED && trial->start_is_brief &&
        sides[trial->outcome->failed_side].run.first_step_at == 0)
        end = do_without_restarts(trial, err);
    if (end == TRIAL_DONE && trial->outcome->starts == 1)
        warn_of_unequal_steps(trial, sides);
    for (size_t i = 0; i < SIDES; i++) {
        run_result_free(&sides[i].run.result);
        settling_learn(&trial->settling[i], &sides[i].speed_log);
        free(sides[i].speed_log.items);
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
