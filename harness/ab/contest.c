#include "harness/ab/contest.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "harness/run/profiling.h"
#include "harness/run/setup.h"
#include "harness/telemetry/machine.h"

/* Rounds need longer, since each turn starts a job anew. */
static const double default_seconds[] = { [AB_SLICES] = SCHEDULE_DEFAULT_SECONDS, [AB_ROUNDS] = 300 };

/* Between SIGTERM and SIGKILL. It is short because jobs are ended often, and their output is not kept. */
static const double grace_seconds = 5;

/* Later starts warm up this many times as long as the job has been seen to need. */
static const double WARMUP_RESERVE = 1.5;

/* However brief the test is, a framework may take this long to start. */
static const double least_stall_timeout = 120;

/* Fewer pairs give no interval, so these are made even if the time is up. */
enum { LEAST_PAIRS = 3 };

static void derive_times(struct ab_options *options, enum ab_method method)
{
    if (options->time < 0)
        options->time = default_seconds[method];
    if (options->warmup < 0)
        options->warmup = fmin(1, options->time / 5);
    if (options->round_time < 0)
        options->round_time = fmax(2, options->time / 20);
    if (options->stall_timeout < 0)
        options->stall_timeout = fmax(least_stall_timeout, 4 * options->time);
}

struct contest contest_new(const struct contender contenders[SIDES], const struct ab_options *options,
                           enum ab_method method, double pivot, struct ab_outcome *outcome)
{
    struct contest contest = {
        .contenders = contenders,
        .options = *options,
        .test = { .margin = options->margin, .pivot = pivot },
        .random = { options->seed < 0 ? random_entropy() : (uint64_t)options->seed },
        .outcome = outcome,
        .began = NAN,
        .overtime_end = clock_monotonic() + options->extend_to,
    };
    derive_times(&contest.options, method);
    contest.schedule = schedule_new(contest.options.time, options->time < 0);
    contest.least_warmup = fmax(0, options->warmup);
    contest.chooses_round_time = options->round_time < 0;
    outcome->trained_seconds = 0;
    outcome->failed_side = SIDES;
    outcome->too_slow = false;
    outcome->method = method;
    outcome->starts = 0;
    outcome->stopped_early = false;
    return contest;
}

void contest_next_start(struct contest *contest)
{
    contest->outcome->starts++;
    contest->start_is_brief = contest->test.long_count > 0;
    contest->wants_restart = false;
    contest_draw_hash_seed(contest);
}

void contest_draw_hash_seed(struct contest *contest)
{
    contest->hash_seed = (uint32_t)random_below(&contest->random, UINT32_MAX) + 1;
}

double contest_warmup_seconds(const struct contest *contest, int side)
{
    if (!contest->start_is_brief)
        return contest->options.warmup;
    /* If the test had to drop the first pairs as a warm-up, the usual warm-up was too short by that much. */
    double dropped = paired_warmup_seconds(&contest->test);
    double needed =
        fmax(contest->settling[side].seconds, dropped > 0 ? contest->options.warmup + dropped : 0);
    return fmax(contest->least_warmup, WARMUP_RESERVE * needed);
}

static double elapsed(const struct contest *contest)
{
    return isnan(contest->began) ? 0 : clock_monotonic() - contest->began;
}

void contest_begin(struct contest *contest)
{
    if (isnan(contest->began))
        contest->began = clock_monotonic();
    if (contest->start_is_brief)
        contest->began += schedule_restarted(&contest->schedule, &contest->test, elapsed(contest),
                                             clock_monotonic() - contest->last_pair_at);
}

/* It shows no verdict so far. A user who stopped the test on seeing one would get more false alarms than the
 * intervals allow for. */
static void show_progress(struct contest *contest)
{
    bool live = terminal_is_live(stderr);
    if (contest->options.quiet || elapsed(contest) < fmax(contest->next_progress, live ? 0 : 10))
        return;
    contest->next_progress = elapsed(contest) + (live ? 0.5 : 30);
    fprintf(stderr, "%s%zu turns each, %.0f s of %.0f s%s", live ? "\r\033[K" : "", contest->test.count,
            elapsed(contest), contest->schedule.time, live ? "\r" : "\n");
}

void contest_add(struct contest *contest, struct turn_pair pair)
{
    struct ab_outcome *outcome = contest->outcome;
    pair.start = outcome->method == AB_SLICES ? outcome->starts : 0;
    paired_add(&contest->test, pair);
    contest->last_pair_at = clock_monotonic();
    show_progress(contest);
    if (outcome->method == AB_ROUNDS) {
        outcome->stopped_early = paired_stop_early(&contest->test, 0, &outcome->result);
        return;
    }
    enum schedule_step step =
        schedule_next(&contest->schedule, &contest->test, elapsed(contest), &outcome->result);
    outcome->stopped_early = step == SCHEDULE_CLEAR;
    contest->wants_restart = step == SCHEDULE_RESTART;
}

void contest_run_out_of_time(struct contest *contest)
{
    contest->schedule.time = contest->overtime_end = 0;
}

/* A refusal is final, so that a test which is over stays over. */
static bool gets_overtime(struct contest *contest)
{
    double now = clock_monotonic();
    bool gets =
        now < contest->overtime_end && schedule_add_overtime(&contest->schedule, &contest->test,
                                                             elapsed(contest), contest->overtime_end - now);
    if (!gets)
        contest->overtime_end = 0;
    return gets;
}

bool contest_is_over(struct contest *contest)
{
    if (contest->is_concluded || contest->outcome->stopped_early || interrupt_signal())
        return true;
    return elapsed(contest) >= contest->schedule.time && contest->test.count >= LEAST_PAIRS &&
           !gets_overtime(contest);
}

void contest_conclude(struct contest *contest)
{
    if (contest->is_concluded)
        return;
    contest->is_concluded = true;
    if (contest->next_progress > 0 && terminal_is_live(stderr))
        fputs("\033[K", stderr);
    if (!contest->outcome->stopped_early)
        contest->outcome->result = paired_conclude(&contest->test);
    contest->outcome->seconds = elapsed(contest);
}

void contest_finish(struct contest *contest)
{
    contest_conclude(contest);
    paired_free(&contest->test);
}

void contest_warn_once(struct contest *contest, char *warning)
{
    if (!strlist_contains(&contest->outcome->warnings, warning))
        strlist_add(&contest->outcome->warnings, warning);
    free(warning);
}

/* Python draws a seed for its hashes at each start, and that alone can move its speed by several percent.
 * Both sides get the same. It changes from start to start, since any one seed may favour one side's names. */
static struct job with_hash_seed(const struct job *planned, uint32_t seed)
{
    struct job job = *planned;
    job.variables = (struct strlist){ 0 };
    strlist_extend(&job.variables, &planned->variables);
    if (!job_variable("PYTHONHASHSEED", &job.variables, &job.unset))
        strlist_printf(&job.variables, "PYTHONHASHSEED=%lu", (unsigned long)seed);
    return job;
}

static bool start_job(struct side_run *run, const struct contest *contest, int side, bool is_timed,
                      struct error *err)
{
    const struct contender *contender = &contest->contenders[side];
    const struct planned_run *planned = contender->run;
    const char *folder = contender->plan.folder;
    if (!checkout_edits_apply(folder, planned->edits, planned->edit_count, &run->hold, err) ||
        !setup_run_commands(planned, folder, err)) {
        struct error later;
        checkout_edits_undo(&run->hold, &later);
        contest->outcome->failed_side = side;
        return fail_within(err, "%s", contender->label);
    }
    run->command = with_hash_seed(is_timed ? &planned->timed : &planned->profiling, contest->hash_seed);
    struct job_request request = { .run = planned,
                                   .job = &run->command,
                                   .folder = folder,
                                   .formats = contender->formats,
                                   .options = { .target = contest->options.target,
                                                .stall_timeout = contest->options.stall_timeout,
                                                .grace = grace_seconds },
                                   .profilable = is_timed && contest->options.metric == AB_SPEED &&
                                                 !contest->options.plan.no_profiling,
                                   .exact_arrivals = contest->outcome->method == AB_SLICES,
                                   .clock = clock_monotonic };
    run->contender = contender;
    run->result = run_result_new(&planned->labels);
    watched_job_start(&run->job, &request, &run->result);
    return true;
}

bool side_run_start(struct side_run *run, const struct contest *contest, int side, struct error *err)
{
    return start_job(run, contest, side, true, err);
}

bool side_run_start_profiling(struct side_run *run, const struct contest *contest, int side,
                              struct error *err)
{
    return start_job(run, contest, side, false, err);
}

bool side_run_await_step(struct side_run *run, double deadline)
{
    struct watched_job *job = &run->job;
    double before = job->last_step_at;
    while (watched_job_poll(job, deadline - watched_job_seconds(job)) && job->last_step_at == before &&
           watched_job_seconds(job) < deadline)
        ;
    if (before == 0)
        run->first_step_at = job->last_step_at;
    return !job->stop_reason && job->last_step_at != before;
}

void contest_note_step_work(struct contest *contest, int side, const struct side_run *run)
{
    struct step_work *work = &contest->outcome->step_work[side];
    if (run->job.progress.timeline && contest->outcome->starts == 1)
        work->amount = measurement_step_work(&run->job.progress, &run->job.meter.known, &work->unit);
}

double side_run_trained_seconds(const struct side_run *run)
{
    return run->job.last_step_at - run->first_step_at;
}

bool side_run_timed_out(const struct side_run *run)
{
    enum stop_reason reason = run->result.stop_reason;
    enum cause cause = run->result.failure.cause;
    return reason == STOP_STALLED || (reason == STOP_TIME_LIMIT && cause == CAUSE_NO_READINGS);
}

bool side_run_finish(struct side_run *run, struct error *err)
{
    run->had_python = profiling_is_possible(&run->job);
    watched_job_finish(&run->job);
    strlist_free(&run->command.variables);
    const struct failure *failure = &run->result.failure;
    bool too_short = failure->cause == CAUSE_NO_READINGS && run->job.progress.steps_done > 0;
    bool ok =
        !failure->cause || too_short || run->result.stop_reason == STOP_INTERRUPTED ||
        fail(err, "%s failed (%s): %s", run->contender->label, cause_names[failure->cause], failure->text);
    if (!ok && run->result.stop_reason == STOP_STALLED && !run->job.progress.readings)
        error_set(err, "%s (see --stall-timeout, --format and --pattern; a Rich bar needs TTY_COMPATIBLE=1)",
                  err->message);
    struct error later;
    return checkout_edits_undo(&run->hold, ok ? err : &later) && ok;
}
