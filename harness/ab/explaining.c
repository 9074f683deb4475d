#include "harness/ab/explaining.h"

#include <math.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/run/profiling.h"
#include "harness/telemetry/machine.h"
#include "results/profiled.h"

/* Profiles are taken in batches. In the first, each side trains for this long, or for this share of --time if
 * that is less. It has at most this many steps, since a longer trace takes more time to write than the steps
 * took. */
static const double first_batch_seconds = 2, FIRST_BATCH_SHARE = 0.125, FIRST_BATCH_STEPS = 300;

/* While this share of the change or more is unexplained, a batch of twice the size follows. A checkpoint that
 * comes every few seconds shows only then. */
static const double TOO_MUCH_UNEXPLAINED = 0.4;
enum { MOST_BATCHES = 3 };

/* Causes that add up to more than this many times the timed change are scaled down to it. */
static const double TOLERATED_EXCESS = 1.2;

/* Profiling may take this share of --time, or all of it where steps are so long that one batch needs it. */
static const double BUDGET_SHARE = 0.5;

/* Fewer steps show too little of their spread. */
static const double LEAST_STEPS = 10;

/* Short enough that both sides meet the same noise, and long enough that few steps start with cold caches. */
static const double turn_seconds = 0.1;

/* A run of our trainer gives one mean for each layer, so the spread is that between runs. */
enum { LEAST_LAYER_RUNS = 3, MOST_LAYER_RUNS = 12 };

struct explaining {
    struct explained_side {
        struct profile *facts;
        struct profile_turns turns;
        bool has_python;
    } sides[SIDES];
    int batches;
    double batch_size; /* of the next, in first batches */
    double seconds;    /* spent so far */
    bool is_settled, has_announced;
};

struct explaining *explaining_new(void)
{
    struct explaining *explaining = xcalloc(1, sizeof *explaining);
    explaining->batch_size = 1;
    return explaining;
}

void explaining_free(struct explaining *explaining)
{
    for (size_t i = 0; i < SIDES; i++) {
        profile_free(explaining->sides[i].facts);
        profile_turns_free(&explaining->sides[i].turns);
    }
    free(explaining);
}

void explaining_note_run(struct contest *contest, int side, const struct side_run *run)
{
    struct explained_side *own = &contest->explaining->sides[side];
    own->has_python |= run->had_python;
    if (own->facts)
        return;
    const struct job *job = &run->contender->run->timed;
    struct strlist variables = job_tuning_variables(&job->variables, &job->unset);
    own->facts = profile_new();
    profile_add_facts(own->facts, &run->result, &variables);
    strlist_free(&variables);
}

/* For bisect, which sets a pivot, only a commit that may be the slow one needs causes. */
static bool calls_for_causes(const struct contest *contest)
{
    const struct paired_result *result = &contest->outcome->result;
    if (contest->options.metric != AB_SPEED)
        return false;
    if (contest->test.pivot != 0)
        return result->verdict != PAIRED_FASTER && result->change.high < 0;
    return result->verdict == PAIRED_SLOWER || result->verdict == PAIRED_FASTER;
}

static bool may_profile(const struct contest *contest)
{
    return !contest->options.plan.no_profiling && !interrupt_signal() && !contest->explaining->is_settled;
}

static void announce(struct contest *contest)
{
    if (!contest->options.quiet && !contest->explaining->has_announced)
        fputs("the speeds differ; profiling both sides\n", stderr);
    contest->explaining->has_announced = true;
}

static void warn_of_missing_operators(struct contest *contest, int side, const struct error *trouble)
{
    if (*trouble->message)
        contest_warn_once(contest, xformat("%s's profile has no operators: %s",
                                           contest->contenders[side].label, trouble->message));
}

/* From turns to causes. */

static const char *script_of(const struct contender *contender)
{
    const struct strlist *argv = &contender->run->timed.argv;
    for (size_t i = 0; i < argv->count; i++)
        if (text_ends_with(argv->items[i], ".py"))
            return path_name(argv->items[i]);
    return NULL;
}

static struct script_alias alias_for(const struct contest *contest, int side)
{
    return (struct script_alias){ script_of(&contest->contenders[side]),
                                  script_of(&contest->contenders[SIDE_B]) };
}

static void take_facts(struct profile *profile, const struct profile *facts)
{
    profile->samples_per_step = facts->samples_per_step;
    profile->tokens_per_step = facts->tokens_per_step;
    if (!profile->packages.count)
        strlist_extend(&profile->packages, &facts->packages);
    strlist_extend(&profile->settings, &facts->settings);
}

static void forget_causes(struct ab_outcome *outcome)
{
    for (size_t i = 0; i < SIDES; i++) {
        profile_free(outcome->profiles[i]);
        outcome->profiles[i] = NULL;
    }
    causes_free(&outcome->causes);
    outcome->causes = (struct causes){ 0 };
}

/* Profiling slows some code more than other code. The causes cannot have cost more than was measured. */
static void hold_to_the_timed_change(struct causes *causes)
{
    double excess = causes_listed_ms(causes) / (causes->after_ms - causes->before_ms);
    for (size_t i = 0; i < causes->count && causes->unexplained_share == 0 && excess > TOLERATED_EXCESS; i++)
        causes->items[i].ms_per_step /= excess;
}

/* Operators and packages are compared only if both sides have them. Otherwise each would look new. */
static void find_causes(struct contest *contest)
{
    const struct explained_side *sides = contest->explaining->sides;
    struct ab_outcome *outcome = contest->outcome;
    bool has_both = sides[SIDE_A].turns.rank_count && sides[SIDE_B].turns.rank_count;
    bool with_operators = !sides[SIDE_A].turns.lacks_operators && !sides[SIDE_B].turns.lacks_operators;
    struct profile **profiles = outcome->profiles;
    forget_causes(outcome);
    for (size_t i = 0; i < SIDES; i++) {
        profiles[i] = has_both ? profile_turns_join(&sides[i].turns, with_operators) : profile_new();
        if (sides[i].facts)
            take_facts(profiles[i], sides[i].facts);
    }
    if (!profiles[SIDE_A]->packages.count || !profiles[SIDE_B]->packages.count)
        for (size_t i = 0; i < SIDES; i++)
            strlist_free(&profiles[i]->packages);
    outcome->causes = has_both && ab_step_ms(outcome, SIDE_A) > 0
                          ? causes_of_timed_change(profiles[SIDE_A], profiles[SIDE_B],
                                                   ab_step_ms(outcome, SIDE_A), ab_step_ms(outcome, SIDE_B))
                          : causes_between(profiles[SIDE_A], profiles[SIDE_B]);
    hold_to_the_timed_change(&outcome->causes);
}

/* Whether enough has been profiled. If a change in the work of a step accounts for much of the change in
 * speed, that is the cause, and the times need not add up. */
static bool is_explained(struct contest *contest)
{
    struct ab_outcome *outcome = contest->outcome;
    find_causes(contest);
    double work_change = log(ab_step_work(outcome, SIDE_B) / ab_step_work(outcome, SIDE_A));
    bool explained = outcome->causes.unexplained_share < TOO_MUCH_UNEXPLAINED ||
                     fabs(work_change) > fabs(log1p(outcome->result.change.value)) / 2;
    forget_causes(outcome);
    return explained;
}

static struct training_span next_batch(const struct contest *contest)
{
    double size = contest->explaining->batch_size;
    return (struct training_span){ size *
                                       fmin(first_batch_seconds, FIRST_BATCH_SHARE * contest->options.time),
                                   LEAST_STEPS, size * FIRST_BATCH_STEPS, contest->options.time / SIDES };
}

/* The next batch is twice as large, or as large as the time that is left allows. */
static void end_batch(struct contest *contest, double began)
{
    struct explaining *explaining = contest->explaining;
    double seconds = clock_monotonic() - began;
    explaining->seconds += seconds;
    double growth = fmin((BUDGET_SHARE * contest->options.time - explaining->seconds) / seconds, 2);
    explaining->batch_size *= fmax(growth, 0.5);
    explaining->is_settled = ++explaining->batches >= MOST_BATCHES || growth < 0.5 || is_explained(contest);
}

/* Both jobs are alive. */

static void pause_at_an_edge(struct watched_job *job)
{
    if (watched_job_can_hold(job) && job->progress.counted.steps > 0)
        watched_job_hold(job);
    watched_job_pause(job);
}

/* A job that cannot be held is frozen in the middle of a step, which spoils it. So its turn has two. */
static bool take_turn(struct watched_job *job, double seconds, double most_seconds)
{
    watched_job_resume(job);
    double least_steps = watched_job_can_hold(job) ? 0 : 2;
    profiling_train(job, (struct training_span){ seconds, least_steps, INFINITY, most_seconds });
    pause_at_an_edge(job);
    return !job->stop_reason;
}

static void alternate(struct contest *contest, struct side_run *runs[SIDES], struct training_span batch)
{
    double began[SIDES], first_step[SIDES];
    for (size_t i = 0; i < SIDES; i++) {
        began[i] = watched_job_seconds(&runs[i]->job);
        first_step[i] = runs[i]->job.progress.steps_done;
    }
    for (bool goes_on = true; goes_on;) {
        double turn = turn_seconds * (0.5 + random_uniform(&contest->random)), seconds = 0, steps = INFINITY;
        size_t first = random_below(&contest->random, SIDES);
        for (size_t turns = 0; goes_on && turns < SIDES; turns++) {
            size_t i = first ^ turns;
            goes_on = take_turn(&runs[i]->job, turn, batch.most_seconds);
            seconds = fmax(seconds, watched_job_seconds(&runs[i]->job) - began[i]);
            /* Half of the steps may be lost to the freezes. */
            steps = fmin(steps, (runs[i]->job.progress.steps_done - first_step[i]) /
                                    (watched_job_can_hold(&runs[i]->job) ? 1 : 2));
        }
        goes_on = goes_on && !training_span_is_over(batch, seconds, steps) && seconds < batch.most_seconds;
    }
}

static void profile_batch(struct contest *contest, struct side_run *runs[SIDES])
{
    for (size_t i = 0; i < SIDES; i++)
        profiling_begin(&runs[i]->job);
    alternate(contest, runs, next_batch(contest));
    for (int i = 0; i < SIDES; i++) {
        struct watched_job *job = &runs[i]->job;
        struct error trouble = { "" };
        watched_job_resume(job);
        profiling_end(job);
        pause_at_an_edge(job);
        profiler_take_profiles(job->probe.profiler, 0, alias_for(contest, i),
                               &contest->explaining->sides[i].turns, &trouble);
        warn_of_missing_operators(contest, i, &trouble);
    }
}

static bool can_go_on(struct side_run *runs[SIDES])
{
    for (size_t i = 0; i < SIDES; i++)
        if (!runs[i]->contender || runs[i]->job.stop_reason || !profiling_is_possible(&runs[i]->job))
            return false;
    return true;
}

bool explaining_profile_jobs(struct contest *contest, struct side_run *runs[SIDES])
{
    contest_conclude(contest);
    if (!calls_for_causes(contest) || !may_profile(contest) || !can_go_on(runs))
        return false;
    announce(contest);
    while (may_profile(contest) && can_go_on(runs)) {
        double began = clock_monotonic();
        profile_batch(contest, runs);
        end_batch(contest, began);
    }
    /* If a job ended before enough steps were profiled, explaining_conclude starts it again. */
    for (size_t i = 0; i < SIDES; i++)
        if (runs[i]->job.stop_reason &&
            profile_turns_steps(&contest->explaining->sides[i].turns) < LEAST_STEPS)
            contest->explaining->is_settled = false;
    return true;
}

/* One job at a time. */

static bool finish_run(struct contest *contest, struct side_run *run)
{
    struct error trouble = { "" };
    bool ok = side_run_finish(run, &trouble);
    if (!ok)
        contest_warn_once(contest, xformat("while it was profiled: %s", trouble.message));
    return ok;
}

static bool profile_a_start(struct contest *contest, int side, struct training_span span)
{
    struct profile_turns *turns = &contest->explaining->sides[side].turns;
    struct side_run run = { 0 };
    struct error trouble = { "" };
    if (!side_run_start(&run, contest, side, &trouble))
        return false;
    double steps = profile_turns_steps(turns);
    profiling_take(&run.job, span, alias_for(contest, side), turns, &trouble);
    warn_of_missing_operators(contest, side, &trouble);
    bool ok = finish_run(contest, &run) && profile_turns_steps(turns) > steps;
    run_result_free(&run.result);
    return ok;
}

/* The order is A, B, B, A, so that a drift of the machine hits both alike. The second half is left out if
 * there is no time for it. */
static bool profile_starts(struct contest *contest)
{
    struct training_span half = next_batch(contest);
    half.least_seconds /= 2;
    double began = clock_monotonic();
    bool ok = true;
    for (int round = 0; ok && round < 2; round++) {
        contest_draw_hash_seed(contest);
        for (int i = 0; ok && i < SIDES; i++)
            ok = !interrupt_signal() && profile_a_start(contest, round ^ i, half);
        if (2 * (clock_monotonic() - began) + contest->explaining->seconds >
            BUDGET_SHARE * contest->options.time)
            break;
    }
    end_batch(contest, began);
    return ok;
}

static bool time_layers(struct contest *contest, int side, double deadline)
{
    struct side_run run = { 0 };
    struct error ignored;
    if (!side_run_start_profiling(&run, contest, side, &ignored))
        return false;
    while (clock_monotonic() < deadline && watched_job_poll(&run.job, deadline - clock_monotonic()))
        ;
    side_run_finish(&run, &ignored); /* such a run need not give a speed */
    struct profile *layers = run.result.stop_reason == STOP_FINISHED ? profile_of_layers(&run.result) : NULL;
    run_result_free(&run.result);
    if (layers)
        profile_turns_add(&contest->explaining->sides[side].turns, layers);
    return layers != NULL;
}

static void profile_layers(struct contest *contest)
{
    double began = clock_monotonic(), budget = BUDGET_SHARE * contest->options.time;
    bool ok = true;
    for (int runs = 0; ok && runs < MOST_LAYER_RUNS && !interrupt_signal(); runs++) {
        if (runs >= LEAST_LAYER_RUNS && ((clock_monotonic() - began) / runs * (runs + 1) > budget ||
                                         (runs % 3 == 0 && is_explained(contest))))
            return;
        for (int i = 0; ok && i < SIDES; i++)
            ok = time_layers(contest, (runs & 1) ^ i, began + contest->options.time);
    }
}

/* Whether its config has a profiling command that prints the time of each layer, as our trainer's does. */
static bool has_own_profiling(const struct contender *contender)
{
    return contender->run->profiling.argv.count && !contender->run->profiles_timed_command;
}

void explaining_conclude(struct contest *contest)
{
    if (!calls_for_causes(contest))
        return;
    const struct explained_side *sides = contest->explaining->sides;
    bool has_python = sides[SIDE_A].has_python && sides[SIDE_B].has_python;
    bool has_layers =
        has_own_profiling(&contest->contenders[SIDE_A]) && has_own_profiling(&contest->contenders[SIDE_B]);
    if (may_profile(contest) && (has_python || has_layers))
        announce(contest);
    if (may_profile(contest) && !has_python && has_layers)
        profile_layers(contest);
    while (may_profile(contest) && has_python && profile_starts(contest))
        ;
    contest->outcome->failed_side = SIDES;
    find_causes(contest);
}
