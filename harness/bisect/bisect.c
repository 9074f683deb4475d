#include "harness/bisect/bisect.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "harness/ab/outcome.h"
#include "harness/run/capture.h"

/* One wrong step sends the search astray for good, so an unclear one is measured again. */
enum { ATTEMPTS = 2 };

/* If the bad commit is too slow to finish, there is no halfway point. A commit then counts as bad if it is
 * this many times as slow as the good one. */
static const double FACTOR_OF_UNMEASURED = 2;

struct search {
    const struct bisect_request *request;
    struct bisection *bisection;
    struct contender contenders[SIDES]; /* A is the good commit all through */
    double pivot;                       /* halfway to the bad commit's change; 0 until that is known */
};

const char *commit_state_name(enum commit_state state)
{
    static const char *const names[] = {
        [COMMIT_GOOD] = "good", [COMMIT_BAD] = "bad", [COMMIT_SKIPPED] = "skipped"
    };
    return names[state];
}

static bool was_tried(const struct bisection *bisection, const char *commit)
{
    for (size_t i = 0; i < bisection->step_count; i++)
        if (text_equal(bisection->steps[i].commit, commit))
            return true;
    return false;
}

void bisection_free(struct bisection *bisection)
{
    for (size_t i = 0; i < bisection->step_count; i++) {
        free(bisection->steps[i].commit);
        free(bisection->steps[i].reason);
    }
    free(bisection->steps);
    strlist_free(&bisection->suspects);
    causes_free(&bisection->causes);
}

static bool build_and_plan(struct search *search, int side, const struct worktree *worktree,
                           struct error *err)
{
    const struct bisect_request *request = search->request;
    for (size_t i = 0; i < request->build_count; i++) {
        if (interrupt_signal())
            return fail(err, "interrupted");
        struct job job = { 0 };
        strlist_extend(&job.argv, &request->builds[i]);
        struct process_request build = { &job.argv, &job.variables, .folder = worktree->folder };
        struct buf output = { 0 };
        bool built =
            job_take_assignments(&job, err) && process_capture(&build, request->build_timeout, &output, err);
        buf_free(&output);
        job_free(&job);
        if (!built)
            return fail_within(err, "does not build");
    }
    struct contender_source source = request->benchmark;
    source.checkout = worktree->folder;
    return contender_plan(&search->contenders[side],
                          side == SIDE_A ? "the good commit's benchmark" : "its benchmark", &source,
                          &request->options->plan, err);
}

static void skip(struct bisect_step *step, const char *reason)
{
    step->state = COMMIT_SKIPPED;
    step->reason = xstrdup(reason);
}

/* Sets the commit's state, and returns whether that is sure enough to go on. */
static bool decide(const struct search *search, const struct paired_result *result, bool last_attempt,
                   struct bisect_step *step)
{
    step->change = result->change;
    step->state = result->verdict == PAIRED_SLOWER ? COMMIT_BAD : COMMIT_GOOD;
    if (result->verdict != PAIRED_INCONCLUSIVE)
        return true;
    if (!last_attempt || search->pivot == 0)
        return false;
    /* The commit lies about halfway, as it does between two slowdowns of one size. If it is clearly worse
     * than the good commit it counts as bad, so that the search finds the first of them. */
    step->state = COMMIT_BAD;
    const struct ab_options *options = search->request->options;
    return (options->metric == AB_SPEED ? -result->change.high : result->change.low) > options->margin;
}

/* The search closes in on the first bad commit, so the causes of the latest one tried are the ones to keep.
 */
static void keep_causes(struct bisection *bisection, struct ab_outcome *outcome)
{
    causes_free(&bisection->causes);
    bisection->has_causes = outcome->profiles[SIDE_A] != NULL;
    bisection->causes = outcome->causes;
    outcome->causes = (struct causes){ 0 };
}

static bool measure(struct search *search, struct bisect_step *step, struct error *err)
{
    struct ab_options options = *search->request->options;
    if (search->pivot != 0)
        options.margin = 0;
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
        struct ab_outcome outcome;
        struct error trouble;
        bool ran = ab_run(search->contenders, &options, search->pivot, &outcome, &trouble);
        bool decided = ran && decide(search, &outcome.result, attempt == ATTEMPTS, step);
        bool commit_failed = !ran && outcome.failed_side == SIDE_B, too_slow = outcome.too_slow;
        for (size_t i = 0; search->pivot == 0 && i < outcome.warnings.count; i++)
            print_warning("%s", outcome.warnings.items[i]);
        if ((decided && step->state == COMMIT_BAD) || (commit_failed && too_slow))
            keep_causes(search->bisection, &outcome);
        ab_outcome_free(&outcome);
        if (commit_failed && too_slow)
            *step = (struct bisect_step){
                NULL, COMMIT_BAD, { NAN, NAN, NAN }, xformat("too slow to finish: %s", trouble.message)
            };
        else if (commit_failed)
            skip(step, trouble.message);
        if (decided || commit_failed || interrupt_signal())
            return true;
        if (!ran)
            return fail(err, "%s", trouble.message);
    }
    skip(step, "inconclusive; a longer --time may decide it");
    return true;
}

static void announce(const struct search *search, const struct bisect_step *step)
{
    if (search->request->options->quiet)
        return;
    struct buf line = { 0 };
    char *change = change_describe(step->change);
    terminal_add_printable(&line, step->reason ? step->reason : change);
    fprintf(stderr, "%.12s %s: %s\n", step->commit, commit_state_name(step->state), buf_text(&line));
    free(change);
    buf_free(&line);
}

static bool try_commit(struct search *search, const char *commit, struct error *err)
{
    struct repository *repository = search->request->repository;
    struct bisect_step step = { .change = { NAN, NAN, NAN } };
    struct worktree worktree;
    struct error trouble;
    search->contenders[SIDE_B] = (struct contender){ 0 };
    bool ok = worktree_add(repository, commit, &worktree, err);
    if (ok && build_and_plan(search, SIDE_B, &worktree, &trouble))
        ok = measure(search, &step, err);
    else if (ok)
        skip(&step, trouble.message);
    contender_free(&search->contenders[SIDE_B]);
    worktree_remove(repository, &worktree);

    if (!ok || interrupt_signal()) {
        free(step.reason);
        return interrupt_signal() ? fail(err, "interrupted") : false;
    }
    step.commit = xstrdup(commit);
    *ARRAY_PUSH(search->bisection->steps, search->bisection->step_count) = step;
    announce(search, &step);
    return true;
}

static bool update_suspects(const struct search *search, struct error *err)
{
    struct bisection *bisection = search->bisection;
    struct strlist good = { 0 }, suspects = { 0 };
    const char *bad = NULL;
    strlist_add(&good, search->request->good);
    for (const struct bisect_step *step = bisection->steps; step < bisection->steps + bisection->step_count;
         step++) {
        if (step->state == COMMIT_GOOD)
            strlist_add(&good, step->commit);
        if (step->state == COMMIT_BAD)
            bad = step->commit;
    }
    bool ok = repository_suspects(search->request->repository, bad, &good, &suspects, err);
    if (ok) {
        strlist_free(&bisection->suspects);
        bisection->suspects = suspects;
    }
    strlist_free(&good);
    return ok;
}

/* Broken commits tend to be neighbours, so each skip in a row moves twice as far from the middle. */
static const char *next_commit(const struct bisection *bisection)
{
    size_t distance = 1;
    for (size_t i = bisection->step_count; i-- > 0 && bisection->steps[i].state == COMMIT_SKIPPED;)
        distance = 2 * distance <= bisection->suspects.count / 2 ? 2 * distance : distance;
    const char *next = NULL;
    for (size_t i = 0; i < bisection->suspects.count && distance > 0; i++) {
        if (!was_tried(bisection, bisection->suspects.items[i])) {
            next = bisection->suspects.items[i];
            distance--;
        }
    }
    return next;
}

static bool narrow_down(struct search *search, struct error *err)
{
    struct bisection *bisection = search->bisection;
    if (!try_commit(search, search->request->bad, err))
        return false;
    const struct bisect_step *worst = &bisection->steps[0];
    if (worst->state == COMMIT_SKIPPED)
        return fail(err, "the bad commit %.12s: %s", worst->commit, worst->reason);
    int metric = search->request->options->metric;
    if (worst->state == COMMIT_GOOD)
        return fail(err,
                    "the bad commit is not %s than the good one, so there is nothing to find; the "
                    "benchmark must run the worktree's own files, by relative paths",
                    metric == AB_SPEED ? "slower" : "worse");

    double unmeasured = pow(FACTOR_OF_UNMEASURED, metric == AB_SPEED ? -1 : 1) - 1;
    search->pivot = isnan(worst->change.value) ? unmeasured : sqrt(1 + worst->change.value) - 1;
    while (update_suspects(search, err)) {
        const char *commit = next_commit(bisection);
        bisection->finished = !commit;
        if (!commit || !try_commit(search, commit, err))
            break;
    }
    return bisection->finished;
}

bool bisect_run(const struct bisect_request *request, struct bisection *bisection, struct error *err)
{
    *bisection = (struct bisection){ 0 };
    struct search search = { request, bisection };
    struct worktree worktree;
    bool ok = (worktree_add(request->repository, request->good, &worktree, err) &&
               build_and_plan(&search, SIDE_A, &worktree, err)) ||
              fail_within(err, "the good commit %.12s", request->good);
    ok = ok && narrow_down(&search, err);
    contender_free(&search.contenders[SIDE_A]);
    worktree_remove(request->repository, &worktree);
    return ok;
}
