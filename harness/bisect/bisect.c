#include "harness/bisect/bisect.h"

#include <math.h>

#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "harness/ab/outcome.h"
#include "harness/worktree/own_code.h"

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
    char *doubt;                        /* why equal speeds might prove nothing, or NULL */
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

enum readiness {
    READY,
    READY_UNCHECKED, /* its job failed before it showed whose code it runs */
    COMMIT_UNUSABLE,
    SEARCH_IMPOSSIBLE,
};

/* The working tree is built after every commit. A build may install the commit for all jobs, as `pip install
 * -e .` does, and the good commit's job would then run it too. Installed from the working tree, the code is
 * where own_code_ensure looks for it, and is the user's at the end. */
static enum readiness build(const struct bisect_request *request, const struct old_checkout *checkout,
                            struct error *err)
{
    bool built = old_commit_build(checkout, request->checkouts, err);
    if (!interrupt_signal() && working_tree_build(request->checkouts, request->options->plan.checkout, err))
        return built ? READY : COMMIT_UNUSABLE;
    if (request->checkouts->builds.count)
        print_warning("if --build installs anything, run it again: that may be of commit %.12s now",
                      checkout->commit);
    if (interrupt_signal())
        error_set(err, "interrupted");
    return SEARCH_IMPOSSIBLE;
}

static enum readiness plan_own_code(struct search *search, int side, const struct old_checkout *checkout,
                                    struct error *err)
{
    const struct bisect_request *request = search->request;
    const char *label = side == SIDE_A ? "the good commit's benchmark" : "its benchmark";
    struct contender_source source = request->benchmark;
    source.checkout = checkout->worktree.folder;
    /* own_code_ensure changes its first contender, and takes the user's own settings from the second. */
    struct contender *contender = &search->contenders[side], untouched = { 0 };
    enum readiness readiness = COMMIT_UNUSABLE;
    if (contender_plan(contender, label, &source, &request->options->plan, err) &&
        contender_plan(&untouched, label, &source, &request->options->plan, err)) {
        char *doubt;
        struct contender both[SIDES] = { *contender, untouched };
        enum own_code own = own_code_ensure(checkout, both, request->options, &doubt, err);
        if (doubt)
            replace_string(&search->doubt, doubt);
        if (own == OWN_CODE_REFUTED)
            error_set(err, "%s (A is this commit, and B your working tree)", err->message);
        readiness = own == OWN_CODE_ENSURED      ? READY
                    : own == OWN_CODE_JOB_FAILED ? READY_UNCHECKED
                                                 : COMMIT_UNUSABLE;
    }
    contender_free(&untouched);
    return readiness;
}

/* Sets the error unless the commit is READY. Close the checkout and free the contender whatever the result.
 */
static enum readiness make_ready(struct search *search, int side, const char *commit,
                                 struct old_checkout *checkout, struct error *err)
{
    const struct bisect_request *request = search->request;
    search->contenders[side] = (struct contender){ 0 };
    if (!old_checkout_open_at(checkout, commit, request->checkouts, request->options->plan.checkout, err))
        return SEARCH_IMPOSSIBLE;
    enum readiness readiness = build(request, checkout, err);
    return readiness == READY ? plan_own_code(search, side, checkout, err) : readiness;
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
    struct bisect_step step = { .change = { NAN, NAN, NAN } };
    struct old_checkout checkout;
    struct error trouble;
    enum readiness readiness = make_ready(search, SIDE_B, commit, &checkout, &trouble);
    bool ok = readiness != SEARCH_IMPOSSIBLE || fail(err, "%s", trouble.message);
    /* A job that failed may just be too slow, which only a run beside the good commit can tell. */
    if (readiness == READY || readiness == READY_UNCHECKED)
        ok = measure(search, &step, err);
    if (readiness == COMMIT_UNUSABLE || (readiness == READY_UNCHECKED && !step.reason))
        skip(&step, trouble.message);
    contender_free(&search->contenders[SIDE_B]);
    old_checkout_close(&checkout);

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
        return fail(err, "the bad commit is not %s than the good one, so there is nothing to find%s%s",
                    metric == AB_SPEED ? "slower" : "worse",
                    search->doubt ? ", unless both ran the same code (A is either): " : "",
                    search->doubt ? search->doubt : "");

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
    struct old_checkout checkout;
    bool ok = make_ready(&search, SIDE_A, request->good, &checkout, err) == READY ||
              fail_within(err, "the good commit %.12s", request->good);
    ok = ok && narrow_down(&search, err);
    contender_free(&search.contenders[SIDE_A]);
    old_checkout_close(&checkout);
    free(search.doubt);
    return ok;
}
