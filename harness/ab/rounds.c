/* Whole runs take turns, and each is measured as `run` would measure it. */
#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "harness/ab/costs.h"
#include "harness/ab/explaining.h"
#include "stats/describe.h"

/* A run is not cut before it has printed this many step lines, since the first are warm-up. */
enum { LEAST_LINES = 6 };

/* Nor is it cut before it has a speed. Lines that print none give one only once they span some time, and may
 * never do so, hence this limit. */
static const double most_wait_for_speed_seconds = 30;

/* A delay counts as a stall if it lasts longer than this many usual step lines and this many seconds. Shorter
 * ones count only if they come at regular distances. */
static const double STALL_LINES = 2, STALL_SECONDS = 0.2;
enum { LEAST_LAPS_FOR_STALLS = 12 };

/* In the first round each job trains for this share of --time. If a job stalls, as for a checkpoint, later
 * rounds are long enough to hold this many stalls. */
static const double FIRST_ROUND_SHARE = 0.25, STALLS_A_ROUND = 8;

struct rounds {
    struct contest *contest;
    struct speed first_speed; /* in whose unit the others must be */
    double seconds;           /* of training in each run of this round; INFINITY: all of it */
    double stall_period;      /* the longest that any run has shown, in seconds; 0 for none */
    struct cost_round cost;
};

/* The stalls after the warm-up: their share of the time, and their number. */
struct stalled {
    double share, count;
};

static struct stalled find_stalls(const struct steady_input *laps, double least_seconds)
{
    if (laps->count < LEAST_LAPS_FOR_STALLS)
        return (struct stalled){ 0 };
    struct steady steady = steady_estimate(laps);
    size_t count = laps->count - steady.warmup;
    const double *seconds = laps->seconds + steady.warmup, *work = laps->work + steady.warmup;
    double *costs = xcalloc(count, sizeof *costs), all_seconds = stats_mean(seconds, count) * (double)count;
    for (size_t i = 0; i < count; i++)
        costs[i] = seconds[i] / work[i];
    double usual = stats_median(costs, count),
           limit = fmax(least_seconds, STALL_LINES * stats_median(seconds, count));
    free(costs);
    struct stalled found = { 0 };
    for (size_t i = 0; i < count; i++)
        if (seconds[i] - usual * work[i] > limit)
            found = (struct stalled){ found.share + (seconds[i] - usual * work[i]) / all_seconds,
                                      found.count + 1 };
    return found.share > steady.stalls.share
               ? found
               : (struct stalled){ steady.stalls.share, (double)steady.stalls.count };
}

/* Many trainers time the step alone, so the speed that they print leaves out their saves. Returns the factor
 * that puts them back. */
static double unprinted_stalls(const struct watched_job *job, struct stalled seen)
{
    if (seen.share == 0 || job->progress.counted.steps ||
        timeline_timing(job->progress.timeline) != TIMED_BY_SPEEDS)
        return 1;
    struct steady_input printed = measurement_laps(&job->progress, &job->meter.known);
    return fmin(1, (1 - seen.share) / (1 - find_stalls(&printed, 0).share));
}

static bool may_cut(const struct watched_job *job, double cut_at)
{
    if (job->last_step_at < cut_at || job->progress.timeline->steps < LEAST_LINES)
        return false;
    return measurement_laps(&job->progress, &job->meter.known).count > job->meter.known.warmup ||
           job->last_step_at > cut_at + most_wait_for_speed_seconds;
}

/* Lets the job train for the round's time. Returns the factor of unprinted_stalls. */
static double train(struct rounds *rounds, struct side_run *run)
{
    const struct watched_job *job = &run->job;
    struct laps arrivals = { 0 };
    bool stepped = side_run_await_step(run, INFINITY);
    double cut_at = job->last_step_at + rounds->seconds;
    while (stepped && !may_cut(job, cut_at)) {
        double steps = job->progress.steps_done, time = job->last_step_at, suspended = job->suspended_seconds;
        stepped = side_run_await_step(run, INFINITY);
        if (job->suspended_seconds == suspended)
            laps_add(&arrivals, (struct lap){ job->progress.steps_done - steps, job->last_step_at - time });
    }
    struct stalled seen =
        find_stalls(&(struct steady_input){ arrivals.seconds, arrivals.work, arrivals.count }, STALL_SECONDS);
    laps_free(&arrivals);
    if (seen.share > rounds->contest->options.margin / 2)
        rounds->stall_period = fmax(rounds->stall_period, side_run_trained_seconds(run) / seen.count);
    return unprinted_stalls(job, seen);
}

static bool take_turn(struct rounds *rounds, int side, struct turn *turn, double *trained_seconds,
                      struct error *err)
{
    struct contest *contest = rounds->contest;
    if (contest->options.metric != AB_SPEED)
        return cost_take_turn(contest, &rounds->cost, side, turn, trained_seconds, err);
    struct speed *first = &rounds->first_speed;
    struct side_run run = { 0 };
    if (!side_run_start(&run, contest, side, err))
        return false;
    double factor = train(rounds, &run);
    contest_note_step_work(contest, side, &run);
    *trained_seconds = fmin(*trained_seconds, side_run_trained_seconds(&run));

    struct ab_outcome *outcome = contest->outcome;
    const char *label = run.contender->label;
    const struct speed *speed = &run.result.measurement.speed;
    bool ok =
        side_run_finish(&run, err) && (interrupt_signal() || speed->unit ||
                                       fail(err, "%s gave no speed: %s", label, run.result.failure.text));
    explaining_note_run(contest, side, &run);
    if (!ok) {
        outcome->failed_side = side;
        outcome->too_slow = side_run_timed_out(&run);
    } else if (!first->unit)
        *first = *speed;
    else if (speed->unit && speed->unit != first->unit)
        ok = fail(err, "%s gives %s and the other side %s, which cannot be compared", label,
                  speed->unit->name, first->unit->name);
    if (outcome->starts == 1 && contender_has_ranks(run.contender) && speed->unit &&
        speed->scope == SCOPE_PER_CARD)
        strlist_printf(&outcome->warnings,
                       "%s's speed is that of one card, since its log does not say how many ran", label);
    outcome->unit = first->unit;
    *turn = (struct turn){ 1, 1 / (factor * speed->interval.value) };
    run_result_free(&run.result);
    return ok;
}

/* The first round is long, so that the jobs reach their first checkpoint or evaluation. Later ones stay long
 * only if stalls were seen. Their length then varies at random, or a stall could always fall just inside one
 * job's runs and just outside the other's. */
static double next_round_seconds(const struct rounds *rounds)
{
    struct contest *contest = rounds->contest;
    double least = contest->options.round_time, most = fmax(least, FIRST_ROUND_SHARE * contest->options.time);
    if (!contest->chooses_round_time || contest->options.metric != AB_SPEED)
        return least > 0 ? least : INFINITY;
    if (contest->test.count == 0)
        return most;
    double seconds = fmin(most, STALLS_A_ROUND * rounds->stall_period);
    return fmax(least, seconds * (1 + 0.2 * random_uniform(&contest->random)));
}

static bool run_round(struct rounds *rounds, struct error *err)
{
    struct contest *contest = rounds->contest;
    struct ab_outcome *outcome = contest->outcome;
    int first = (int)random_below(&contest->random, SIDES);
    struct turn turns[SIDES] = { 0 };
    double trained = INFINITY;
    rounds->seconds = next_round_seconds(rounds);
    rounds->cost = (struct cost_round){ rounds->seconds };
    contest_next_start(contest);
    for (int i = 0; i < SIDES && !interrupt_signal(); i++) {
        if (take_turn(rounds, first ^ i, &turns[first ^ i], &trained, err))
            continue;
        /* B is to blame for running out of time only if A does not. */
        if (outcome->too_slow && i == 0 && first == SIDE_B && outcome->starts == 1)
            take_turn(rounds, SIDE_A, &turns[SIDE_A], &trained, err);
        return false;
    }
    if (interrupt_signal() || isnan(turns[SIDE_A].work + turns[SIDE_B].work))
        return true;
    outcome->trained_seconds = fmax(outcome->trained_seconds, trained);
    contest_add(contest, (struct turn_pair){ turns[SIDE_A], turns[SIDE_B] });
    return true;
}

enum contest_end rounds_run(struct contest *contest, struct error *err)
{
    struct rounds rounds = { contest };
    contest_begin(contest);
    while (!contest_is_over(contest))
        if (!run_round(&rounds, err))
            return CONTEST_FAILED;
    return CONTEST_DONE;
}
