/* Both jobs stay alive, and one runs at a time.
 *
 * A job with the probe is held at a step's edge, on all ranks, before it is frozen, and the probe gives the
 * work and the time of each step. Any other job is frozen after a step line, and timed from one line to a
 * later one. The step that this cuts in two is not timed: its caches are cold, and if it was asleep or
 * waiting for a device, the wait went on while it was frozen. A stall in it still counts. */
#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/explaining.h"
#include "stats/describe.h"

/* This first share of a slice, its lead-in, is not timed. A job that waits for a timer or a device finishes
 * such steps at once, since the wait went on while it was frozen. */
static const double LEAD_IN = 0.2;

/* Cold caches add too little to a step this long to matter, so a held job needs no lead-in then. */
static const double long_step_seconds = 0.25;

/* After a hold a GPU's queue is empty and takes time to fill. Its slices are longer, so that this matters
 * less. */
static const double GPU_SLICE_FACTOR = 5;

/* The shortest warm-up. The probe needs a few steps to be sure what a step's work is. */
enum { WARMUP_LINES = 3, WARMUP_COUNTED_STEPS = 4 };

/* Jobs that end before this many pairs are measured in rounds instead. */
enum { LEAST_PAIRS_A_START = 5 };

/* How often the slices are checked for a job that gains from being frozen. */
enum { PAIRS_BETWEEN_CHECKS = 32 };

/* How often the warm-up looks whether the job is idle. It is no round number, so that it does not keep step
 * with a job's timer. */
static const double idle_sample_seconds = 0.007;

/* A job that is idle this much when alone, and this much faster in slices, gets work done while frozen. */
static const double IDLE_SHARE = 0.15, FROZEN_GAIN = 1.15;

/* So does one whose wait for data is shorter in slices by this share of its time. */
static const double SPARED_WAIT = 0.03;

/* A job's own clock runs on while it is frozen, so its printed speeds are rough. They show that the two
 * sides' steps differ in size only beyond this ratio. */
static const double UNEQUAL_STEPS = 1.4;

/* The moment at which this many steps were known to be done. */
struct step_mark {
    double time, steps;
    struct counted_so_far counted;
};

struct side {
    struct side_run run;
    bool holds; /* it is paused at a step's edge, and timed by the probe */
    bool on_gpu;
    const struct unit *unit; /* of its own count of work */
    double step_work;        /* in the outcome's unit; NaN: as the probe counts it */
    double speed_alone;      /* steps a second towards the end of the warm-up */
    double idle_share;       /* during the warm-up */
    double wait_share;       /* for loader workers, towards the end of the warm-up; NaN without any */
    double warmup_steps;
    double *slice_speeds; /* steps a second */
    size_t slice_count;
    struct speed_log speed_log;
    struct step_mark turn_end; /* the last line of its latest turn */
};

static double speed_between(struct step_mark from, struct step_mark to)
{
    if (from.counted.steps > 0 && to.counted.steps > from.counted.steps)
        return (to.counted.steps - from.counted.steps) / (to.counted.seconds - from.counted.seconds);
    return (to.steps - from.steps) / (to.time - from.time);
}

static struct step_mark latest_mark(const struct side *side)
{
    return (struct step_mark){ side->run.job.last_step_at, side->run.job.progress.steps_done,
                               side->run.job.progress.counted };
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

/* Whether it has more processes than its ranks and their launcher. */
static bool has_workers(const struct side *side)
{
    struct pid_list members = process_tree_members(&side->run.job.tree);
    free(members.items);
    double cards = side->run.job.progress.sizes.cards;
    return (double)members.count > cards + (cards > 1);
}

static double wait_share_after(const struct side *side, double steps)
{
    const struct timeline *timeline = side->run.job.progress.timeline;
    return timeline ? timeline_data_wait(timeline, (size_t)steps) : NAN;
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
    while (!job->stop_reason && (count + 1 < WARMUP_LINES || previous.time < first.time + seconds ||
                                 (previous.counted.steps && previous.steps < WARMUP_COUNTED_STEPS))) {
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
    side->warmup_steps = previous.steps;
    side->wait_share =
        previous.counted.steps && has_workers(side) ? wait_share_after(side, previous.steps / 2) : NAN;
    free(speeds);
    return !job->stop_reason;
}

/* Whether the probe can still hold the job, and counts the same kind of work. If not, the job is probably
 * ending, so this waits for its next step or its exit, which may show a failure. */
static bool still_holds(struct side *side)
{
    const struct watched_job *job = &side->run.job;
    if (watched_job_can_hold(job) && job->progress.unit == side->unit)
        return true;
    side_run_await_step(&side->run, INFINITY);
    return false;
}

static bool hold(struct side *side)
{
    struct watched_job *job = &side->run.job;
    watched_job_hold(job);
    return !job->stop_reason && still_holds(side);
}

/* Adds what the job has done since the last call to the turn, and returns how many steps that was. */
static double add_progress(struct side *side, bool in_lead_in, struct turn *turn)
{
    struct step_mark from = side->turn_end, to = side->turn_end = latest_mark(side);
    double steps = side->holds ? to.counted.steps - from.counted.steps : to.steps - from.steps;
    double seconds = side->holds ? to.counted.seconds - from.counted.seconds : to.time - from.time;
    double work = isnan(side->step_work) ? to.counted.work - from.counted.work : steps * side->step_work;
    if (steps <= 0 || work <= 0 || seconds <= 0) /* the trainer counts from the start again */
        return 0;
    *(in_lead_in ? &turn->lead_in.work : &turn->work) += work;
    *(in_lead_in ? &turn->lead_in.seconds : &turn->seconds) += seconds;
    if (seconds > turn->slowest.seconds)
        turn->slowest = (struct slowest_line){ work, seconds, steps, to.steps, in_lead_in };
    return steps;
}

static bool await_progress(struct side *side)
{
    return side_run_await_step(&side->run, INFINITY) && (!side->holds || still_holds(side));
}

/* Runs the untimed first part of a slice. A held GPU job has none: the GPU lags behind the host, so only the
 * time from one hold to the next is that of whole steps. */
static bool lead_in(struct side *side, double seconds, double speed, struct turn *turn)
{
    if (side->holds && (side->on_gpu || speed < 1 / long_step_seconds))
        return true;
    double timed_from = watched_job_seconds(&side->run.job) + LEAD_IN * seconds;
    do {
        if (!await_progress(side))
            return false;
        add_progress(side, true, turn);
    } while (side->turn_end.time < timed_from);
    return true;
}

/* The length of a slice is fixed in steps before it starts. If the clock ended it, every stall would be the
 * last step of one, and stalls a few steps apart would be timed more often, or less, than they happen. */
static bool time_steps(struct side *side, double least_steps, bool extra_line, struct turn *turn)
{
    /* A hold comes at the end of the step that is under way. */
    double steps = 0, wanted = fmax(1, least_steps) - side->holds;
    while (steps < wanted || extra_line) {
        if (!await_progress(side))
            return false;
        extra_line = extra_line && steps < wanted;
        steps += add_progress(side, false, turn);
    }
    if (side->holds && !hold(side))
        return false;
    steps += add_progress(side, false, turn);
    if (steps > 0) {
        *ARRAY_PUSH(side->slice_speeds, side->slice_count) = steps / turn->seconds;
        speed_log_add(&side->speed_log, side_run_trained_seconds(&side->run) - turn->seconds,
                      steps / turn->seconds);
    }
    return true;
}

/* False if the job cannot go on. A turn has no work if the probe could time none of its steps. */
static bool take_turn(struct side *side, double seconds, bool extra_line, struct turn *turn)
{
    double speed =
        side->slice_count ? stats_median(side->slice_speeds, side->slice_count) : side->speed_alone;
    struct watched_job *job = &side->run.job;
    *turn = (struct turn){ .lead_in.frozen_seconds = job->request.clock() - job->paused_at };
    seconds *= side->holds && side->on_gpu ? GPU_SLICE_FACTOR : 1;
    watched_job_resume(job);
    bool going =
        lead_in(side, seconds, speed, turn) && time_steps(side, round(seconds * speed), extra_line, turn);
    watched_job_pause(job);
    return going;
}

static double suspended_seconds(const struct side *sides)
{
    return sides[SIDE_A].run.job.suspended_seconds + sides[SIDE_B].run.job.suspended_seconds;
}

static bool run_pair(struct contest *contest, struct side *sides)
{
    double seconds = contest->options.slice * (0.5 + random_uniform(&contest->random));
    size_t first = random_below(&contest->random, SIDES);
    struct turn turns[SIDES];
    double suspended_before = suspended_seconds(sides);
    for (size_t i = 0; i < SIDES; i++) {
        /* Half of the slices get one more line, so that a regular stall cannot always fall on the same part
         * of one. */
        bool extra_line = random_below(&contest->random, 2);
        if (!take_turn(&sides[first ^ i], seconds, extra_line, &turns[first ^ i]))
            return false;
    }
    double suspended = suspended_seconds(sides) - suspended_before;
    /* While the harness was suspended a job ran on, and nobody timed its lines. */
    if (suspended > 0 || turns[SIDE_A].work == 0 || turns[SIDE_B].work == 0) {
        contest->began += suspended;
        return true;
    }
    double trained =
        fmin(side_run_trained_seconds(&sides[SIDE_A].run), side_run_trained_seconds(&sides[SIDE_B].run));
    contest->outcome->trained_seconds = fmax(contest->outcome->trained_seconds, trained);
    contest_add(contest, (struct turn_pair){ turns[SIDE_A], turns[SIDE_B] });
    return true;
}

/* Freezing stops a loader's workers, but not the disk or the server that they wait for. Batches would then be
 * ready after each pause, and the job would look too fast. The probe shows this as a shorter wait for data in
 * slices. A job that mostly idles for its data is assumed to gain, since such a wait varies too much to
 * compare. */
static bool loads_while_frozen(const struct side *side)
{
    double idle_wait = side->wait_share > 0 ? fmin(side->wait_share, side->idle_share) : 0;
    if (idle_wait >= IDLE_SHARE)
        return true;
    return idle_wait >= SPARED_WAIT && side->holds && side->slice_count >= LEAST_PAIRS_A_START &&
           wait_share_after(side, side->warmup_steps) <
               fmin(side->wait_share - SPARED_WAIT, side->wait_share / 2);
}

static bool check_loader(const struct side *side, const char *label, struct error *err)
{
    return !loads_while_frozen(side) ||
           fail(err, "%s waits for data that would go on coming while it is frozen", label);
}

static bool check_freezing_works(const struct contest *contest, const struct side *sides, struct error *err)
{
    if (contest->start_is_brief) /* its warm-up is too short to tell the speed alone */
        return true;
    for (const struct side *side = sides; side < sides + SIDES; side++) {
        if (!check_loader(side, contest->contenders[side - sides].label, err))
            return false;
        if (side->slice_count < LEAST_PAIRS_A_START || side->idle_share < IDLE_SHARE)
            continue;
        double gain = stats_median(side->slice_speeds, side->slice_count) / side->speed_alone;
        if (gain > FROZEN_GAIN)
            return fail(
                err,
                "%s is %.0f%% faster in slices than alone, so what it waits for goes on while it is frozen",
                contest->contenders[side - sides].label, 100 * (gain - 1));
    }
    return true;
}

/* Compares samples or tokens if both sides tell how many a step has, else steps. */
static void choose_unit(struct contest *contest, struct side *sides)
{
    const struct unit *units[SIDES];
    for (size_t i = 0; i < SIDES; i++)
        sides[i].step_work =
            measurement_step_work(&sides[i].run.job.progress, &sides[i].run.job.meter.known, &units[i]);
    bool known = sides[SIDE_A].step_work > 0 && sides[SIDE_B].step_work > 0 && units[SIDE_A] == units[SIDE_B];
    if (!known)
        sides[SIDE_A].step_work = sides[SIDE_B].step_work = 1;
    for (size_t i = 0; known && i < SIDES; i++)
        sides[i].step_work = sides[i].holds ? NAN : sides[i].step_work;
    contest->outcome->unit = known ? units[SIDE_A] : unit_of_rate(WORK_STEPS);
}

static bool has_ranks(const struct side *side)
{
    return contender_has_ranks(side->run.contender) || side->run.job.progress.sizes.cards > 1;
}

/* Why slices are not the default for this job, or with --slices why they may be wrong; NULL if all is well.
 */
static const char *doubt_of_slices(const struct contest *contest, const struct side *side)
{
    const struct contender *contender = side->run.contender;
    bool counted = side->run.job.stop_reason ? side->run.job.progress.counted.steps > 0 : side->holds;
    if (contender_is_elsewhere(contender))
        return contender_unfreezable(contender);
    if (side->on_gpu && !(counted && contest->options.slices))
        return "runs on a GPU";
    return has_ranks(side) && !counted ? "has several ranks" : NULL;
}

/* With --slices a doubt is only warned of. */
static bool allows_slices(struct contest *contest, const struct side *side, struct error *err)
{
    const char *label = side->run.contender->label, *doubt = doubt_of_slices(contest, side);
    if (doubt && contest->options.slices)
        contest_warn_once(
            contest, xformat("%s %s, and freezing it does not stop work that it has queued", label, doubt));
    return !doubt || contest->options.slices || fail(err, "%s %s", label, doubt);
}

static bool pause_after_warm_up(struct side *side)
{
    struct watched_job *job = &side->run.job;
    side->holds = watched_job_can_hold(job) && job->progress.counted.steps > 0;
    side->unit = job->progress.unit;
    if (side->holds && !hold(side))
        side->holds = false;
    watched_job_pause(job);
    side->turn_end = latest_mark(side);
    return !job->stop_reason;
}

/* Returns CONTEST_DONE also where a job ended: that shows in its stop_reason. */
static enum contest_end start_sides(struct contest *contest, struct side *sides, struct error *err)
{
    for (int i = 0; i < SIDES; i++) {
        struct side *side = &sides[i];
        if (!side_run_start(&side->run, contest, i, err))
            return CONTEST_FAILED;
        bool going = warm_up(side, contest_warmup_seconds(contest, i)) && pause_after_warm_up(side);
        side->on_gpu = text_equal(contest->contenders[i].run->device_type, "gpu") ||
                       watched_job_uses_gpu(&side->run.job);
        if (!allows_slices(contest, side, err))
            return CONTEST_NEEDS_ROUNDS;
        if (!going)
            return CONTEST_DONE;
        if (!contest->start_is_brief && !check_loader(side, contest->contenders[i].label, err))
            return CONTEST_NEEDS_ROUNDS;
    }
    /* If only one job can be held, both are timed by their lines, so that they are treated alike. But a job
     * on a GPU or with several ranks cannot be frozen safely without holds, and keeps them. */
    bool both_hold = sides[SIDE_A].holds && sides[SIDE_B].holds;
    for (struct side *side = sides; side < sides + SIDES; side++)
        side->holds = side->holds && (both_hold || side->on_gpu || has_ranks(side));
    return CONTEST_DONE;
}

static enum contest_end alternate(struct contest *contest, struct side *sides, struct error *err)
{
    size_t pairs = 0;
    if (sides[SIDE_B].run.contender && !sides[SIDE_B].run.job.stop_reason) {
        choose_unit(contest, sides);
        contest_begin(contest);
        while (!contest_is_over(contest) && !contest->wants_restart && run_pair(contest, sides))
            if (++pairs % PAIRS_BETWEEN_CHECKS == 0 && !check_freezing_works(contest, sides, err))
                return CONTEST_NEEDS_ROUNDS;
    }
    if (!check_freezing_works(contest, sides, err))
        return CONTEST_NEEDS_ROUNDS;
    if (contest_is_over(contest) || contest->start_is_brief ||
        contest->test.count >= LEAST_PAIRS_A_START * contest->outcome->starts)
        return CONTEST_DONE;
    error_set(err, "%s ends too soon after its warm-up, or holds its output back",
              contest->contenders[sides[SIDE_A].run.job.stop_reason ? SIDE_A : SIDE_B].label);
    return CONTEST_NEEDS_ROUNDS;
}

/* Comparing steps assumes that they are of one size. The printed speeds can show that they are not. */
static bool check_steps_are_equal(struct contest *contest, const struct side *sides, struct error *err)
{
    const struct unit *unit = sides[SIDE_A].run.result.measurement.speed.unit,
                      *steps = unit_of_rate(WORK_STEPS);
    if (contest->outcome->unit != steps || unit == steps ||
        unit != sides[SIDE_B].run.result.measurement.speed.unit)
        return true;
    double work[SIDES];
    for (size_t i = 0; i < SIDES; i++)
        work[i] = sides[i].run.result.measurement.speed.interval.value /
                  stats_median(sides[i].slice_speeds, sides[i].slice_count);
    if (!(fabs(log(work[SIDE_B] / work[SIDE_A])) > log(UNEQUAL_STEPS)))
        return true;
    error_set(err,
              "the logs give no batch size, and their speeds suggest that a step of B does %.2g times the "
              "work of one of A",
              work[SIDE_B] / work[SIDE_A]);
    if (contest->options.slices)
        strlist_printf(&contest->outcome->warnings, "steps were compared, but %s", err->message);
    return contest->options.slices;
}

/* A job may refuse to start on what its last start left behind, such as an output folder. What was measured
 * until then still holds. */
static enum contest_end do_without_restarts(struct contest *contest, const struct error *why)
{
    strlist_printf(&contest->outcome->warnings, "a job did not start again, so the interval is wider: %s",
                   why->message);
    contest->outcome->starts--;
    contest_run_out_of_time(contest);
    return CONTEST_DONE;
}

/* The jobs of the last start are profiled before they are ended. */
static enum contest_end finish_sides(struct contest *contest, struct side *sides, enum contest_end end,
                                     struct error *err)
{
    struct side_run *runs[SIDES] = { &sides[SIDE_A].run, &sides[SIDE_B].run };
    for (int i = 0; i < SIDES && runs[i]->contender; i++)
        contest_note_step_work(contest, i, runs[i]);
    bool was_profiled =
        end == CONTEST_DONE && contest_is_over(contest) && explaining_profile_jobs(contest, runs);
    for (int i = 0; i < SIDES && runs[i]->contender; i++) {
        struct error trouble;
        bool ok = side_run_finish(runs[i], &trouble);
        explaining_note_run(contest, i, runs[i]);
        if (!ok && was_profiled) {
            strlist_printf(&contest->outcome->warnings, "while it was profiled: %s", trouble.message);
        } else if (!ok && end != CONTEST_FAILED) {
            *err = trouble;
            end = CONTEST_FAILED;
            contest->outcome->failed_side = i;
            contest->outcome->too_slow = side_run_timed_out(runs[i]);
        }
    }
    return end;
}

/* One start of each job, until the contest is over or one of them ends. */
static enum contest_end run_once(struct contest *contest, struct error *err)
{
    struct side sides[SIDES] = { 0 };
    contest_next_start(contest);
    enum contest_end end = start_sides(contest, sides, err);
    if (end == CONTEST_DONE)
        end = alternate(contest, sides, err);

    bool may_collide = sides[SIDE_B].run.contender && !sides[SIDE_B].run.first_step_at &&
                       has_ranks(&sides[SIDE_A]) && contest->outcome->starts == 1;
    end = finish_sides(contest, sides, end, err);
    if (end == CONTEST_FAILED && contest->start_is_brief &&
        sides[contest->outcome->failed_side].run.first_step_at == 0)
        end = do_without_restarts(contest, err);
    if (end == CONTEST_DONE && contest->outcome->starts == 1 && !interrupt_signal() &&
        !check_steps_are_equal(contest, sides, err))
        end = CONTEST_NEEDS_ROUNDS;
    if (end == CONTEST_FAILED && contest->outcome->failed_side == SIDE_B && may_collide) {
        error_prefix(err, "the two jobs cannot start side by side, as when they take one port");
        end = CONTEST_NEEDS_ROUNDS;
    }
    for (size_t i = 0; i < SIDES; i++) {
        run_result_free(&sides[i].run.result);
        settling_learn(&contest->settling[i], &sides[i].speed_log);
        free(sides[i].speed_log.items);
        free(sides[i].slice_speeds);
    }
    return end;
}

enum contest_end slices_run(struct contest *contest, struct error *err)
{
    enum contest_end end = CONTEST_DONE;
    while (end == CONTEST_DONE && !contest_is_over(contest))
        end = run_once(contest, err);
    return end;
}
