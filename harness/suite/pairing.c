/* Paired nights: where the history cannot decide, the last good commit runs beside tonight's (docs/suite.md).
 */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "base/text.h"
#include "harness/ab/outcome.h"
#include "harness/suite/suite.h"
#include "harness/worktree/against.h"
#include "profile/cause_text.h"

/* Losses that are each too small to fail a night can add up. Once the recent pairs sum to this much, the
 * commit from before them is paired with tonight's too, and that pair decides. */
static const double notable_sum = 0.03;
enum { RECENT_PAIRS = 60 };

/* In the order in which the night's budget is spent. */
enum urgency { NEW_SUSPECT, MAY_BE_SLOWER, UNDECIDED };

struct wanted_pair {
    const struct gate_result *result;
    const struct suite_benchmark *benchmark;
    const char *revision;
    enum urgency urgency;
    double last_paired; /* the longest unpaired goes first, so that a small budget reaches each in turn */
};

struct pairing {
    const struct night_options *night;
    struct history *history;
    double deadline;
    size_t sharers; /* of the time that is left: this pair, and the later ones that are as urgent */

    /* The worktree stays for the next pair, which mostly needs the same one. */
    struct old_checkout old;
    const struct suite_entry *old_entry;
    char *old_revision;
    struct error old_trouble; /* empty if it is ready */
};

/* The newest run after `good` that a person has accepted, or else `good`, which may be NULL. */
static const struct run_row *later_accepted(const struct gate_result *result, const struct run_row *good)
{
    for (const struct run_row *run = result->newest; run > result->series->runs && (!good || run > good);
         run--)
        if (run->accepted)
            return run;
    return good;
}

/* The last run whose code was judged good, or accepted. Before any was, the night before stands in. */
static bool find_good_run(struct history *history, const struct gate_result *result,
                          const struct run_row **good, struct error *err)
{
    if (!history_load_good_run(history, result->series, good, err))
        return false;
    *good = later_accepted(result, *good);
    for (const struct run_row *run = result->newest; !*good && run-- > result->series->runs;)
        if (run_is_counted(run) && !run->failed && run->night != result->newest->night)
            *good = run;
    /* The history may have called some nights good before it saw the drop. Go back to before them. */
    const struct run_row *before = result->onset.before;
    if (result->findings[METRIC_SPEED].verdict == GATE_REGRESSION && before && (!*good || before < *good))
        *good = before;
    return true;
}

static bool ran_tonight(const struct gate_result *result, const struct session *session)
{
    return result->newest && !result->newest->failed && text_equal(result->newest->session, session->mark.id);
}

/* Leaves wanted->revision NULL where a pair could add nothing. */
static bool choose_revision(struct history *history, struct wanted_pair *wanted, struct error *err)
{
    const struct gate_result *result = wanted->result;
    const struct stored_pair *loss = gate_unresolved_loss(result),
                             *last =
                                 result->pairs.count ? &result->pairs.items[result->pairs.count - 1] : NULL;
    enum gate_verdict verdict = result->findings[METRIC_SPEED].verdict;
    wanted->urgency = result->suspect                                                 ? NEW_SUSPECT
                      : verdict == GATE_REGRESSION || gate_may_have_regressed(result) ? MAY_BE_SLOWER
                                                                                      : UNDECIDED;
    wanted->last_paired = last ? last->run->started_at : 0;
    if (!*result->newest->commit || (last && text_equal(last->session, result->newest->session)))
        return true;
    if (*result->series->base_branch) {
        wanted->revision = result->series->base_branch;
        return true;
    }
    /* An improvement gets a pair too, since a machine that has become faster would hide a slower commit. */
    if (verdict == GATE_UNCHANGED)
        return true;
    const struct run_row *good;
    if (!find_good_run(history, result, &good, err))
        return false;
    const char *commit = loss ? loss->old_commit : good ? good->commit : "";
    const struct stored_pair *known = result->paired;
    bool is_known = known && known->finding >= PAIR_CLEARS &&
                    text_equal(known->commit, result->newest->commit) &&
                    text_equal(known->old_commit, commit);
    if (*commit && !is_known && !text_equal(commit, result->newest->commit))
        wanted->revision = commit;
    return true;
}

static void close_old_checkout(struct pairing *pairing)
{
    old_checkout_close(&pairing->old);
    pairing->old = (struct old_checkout){ .commit = NULL };
    replace_string(&pairing->old_revision, NULL);
}

/* A CI service fetches a pull request's base only as a branch of the remote. */
static bool open_revision(struct pairing *pairing, const struct wanted_pair *wanted, const char *revision,
                          struct error *err)
{
    const struct old_checkout_options *options = &wanted->benchmark->entry->old;
    const char *folder = wanted->benchmark->benchmark.plan.folder;
    char *remote = *wanted->result->series->base_branch ? xformat("origin/%s", revision) : NULL;
    bool ok = remote && old_checkout_open(&pairing->old, remote, options, folder, err);
    free(remote);
    if (!ok && !pairing->old.commit) {
        close_old_checkout(pairing);
        ok = old_checkout_open(&pairing->old, revision, options, folder, err);
    }
    return ok && old_checkout_build(&pairing->old, options, folder, err);
}

static bool have_old_checkout(struct pairing *pairing, const struct wanted_pair *wanted, const char *revision,
                              struct error *err)
{
    if (pairing->old_entry != wanted->benchmark->entry || !text_equal(pairing->old_revision, revision)) {
        close_old_checkout(pairing);
        if (open_revision(pairing, wanted, revision, &pairing->old_trouble))
            pairing->old_trouble.message[0] = '\0';
        pairing->old_entry = wanted->benchmark->entry;
        pairing->old_revision = xstrdup(revision);
    }
    return !pairing->old_trouble.message[0] || fail(err, "%s", pairing->old_trouble.message);
}

static enum pair_finding finding_of(const struct ab_outcome *outcome, double margin)
{
    if (outcome->result.verdict == PAIRED_SLOWER)
        return PAIR_SLOWER;
    if (outcome->doubt || isnan(outcome->result.change.low))
        return PAIR_NONE;
    if (outcome->result.verdict == PAIRED_FASTER)
        return PAIR_FASTER;
    return outcome->result.change.low > -paired_drop_to_rule_out(margin) && !outcome->result.open_stalls
               ? PAIR_CLEARS
               : PAIR_UNCLEAR;
}

/* A job that could not be profiled may still have causes that are no times, such as a smaller batch. */
static void take_causes(struct ab_outcome *outcome, struct stored_pair *pair, struct profile_pair *profiles)
{
    struct profile **sides = outcome->profiles;
    if (sides[SIDE_A] && sides[SIDE_A]->stretch_count && sides[SIDE_B] && sides[SIDE_B]->stretch_count) {
        *profiles = (struct profile_pair){ sides[SIDE_A], sides[SIDE_B] };
        sides[SIDE_A] = sides[SIDE_B] = NULL;
    }
    if (profiles->before || outcome->causes.count) {
        pair->causes = causes_json(&outcome->causes);
        pair->unexplained_share = outcome->causes.unexplained_share;
    }
}

static bool compare(const struct pairing *pairing, const struct wanted_pair *wanted, struct stored_pair *pair,
                    struct profile_pair *profiles, struct error *err)
{
    const struct suite_benchmark *item = wanted->benchmark;
    struct ab_options options = AB_DEFAULTS;
    options.time = pairing->night->pair_time;
    options.extend_to = (pairing->deadline - clock_monotonic()) / (double)pairing->sharers;
    options.margin = fmax(options.margin, pairing->night->gate.min_change);
    options.quiet = pairing->night->session.quiet;
    options.plan = item->benchmark.options->plan;

    char *old_config;
    struct contender_source tonights = { &item->command, item->config, item->spec,
                                         item->benchmark.plan.folder, wanted->result->name };
    struct contender_source olds = against_source(&pairing->old, tonights, &old_config);
    struct contender contenders[SIDES] = { 0 };
    struct ab_outcome outcome = { .failed_side = SIDES };
    bool ok = contender_plan(&contenders[SIDE_A], "the old commit", &olds, &options.plan, err) &&
              contender_plan(&contenders[SIDE_B], "tonight's commit", &tonights, &options.plan, err) &&
              against_run(&pairing->old, contenders, &options, &outcome, err);
    if (ok) {
        pair->finding = finding_of(&outcome, options.margin);
        pair->change = outcome.result.change.value;
        pair->low = outcome.result.change.low;
        pair->high = outcome.result.change.high;
        take_causes(&outcome, pair, profiles);
        ok = pair->finding != PAIR_NONE ||
             fail(err, "%s", outcome.doubt ? outcome.doubt : "the jobs gave too few turns");
    }
    ab_outcome_free(&outcome);
    for (size_t i = 0; i < SIDES; i++)
        contender_free(&contenders[i]);
    free(old_config);
    return ok;
}

/* The commit's speed as the stored pairs add it up, in the terms of stored_pair.level. A commit that is in no
 * pair was judged unchanged by the history, so it gets the latest pair's level. */
static double level_of(const struct pair_list *pairs, const char *commit)
{
    double latest = NAN;
    for (size_t i = pairs->count; i-- > 0;) {
        const struct stored_pair *pair = &pairs->items[i];
        if (pair->finding < PAIR_CLEARS)
            continue;
        if (text_equal(pair->commit, commit))
            return pair->level;
        if (text_equal(pair->old_commit, commit))
            return pair->level - log1p(pair->change);
        latest = isnan(latest) ? pair->level : latest;
    }
    return isnan(latest) ? 0 : latest;
}

/* The result owns old_commit, trouble and causes. */
static struct stored_pair run_pair(struct pairing *pairing, const struct wanted_pair *wanted,
                                   const char *revision, struct profile_pair *profiles)
{
    const struct gate_result *result = wanted->result;
    if (!pairing->night->session.quiet)
        fprintf(stderr, "%s, beside %.12s\n", result->name, revision);
    struct stored_pair pair = { (char *)result->newest->session,
                                (char *)result->newest->commit,
                                .change = NAN,
                                .low = NAN,
                                .high = NAN,
                                .unexplained_share = NAN };
    struct error trouble;
    if (!have_old_checkout(pairing, wanted, revision, &trouble) ||
        !compare(pairing, wanted, &pair, profiles, &trouble))
        pair.trouble = xstrdup(trouble.message);
    pair.old_commit = xstrdup(pairing->old.commit ? pairing->old.commit : revision);
    pair.level = level_of(&result->pairs, pair.old_commit) + log1p(pair.change);
    return pair;
}

/* The fastest of the recently paired commits, if it is faster than `level` by notable_sum; else NULL. Losses
 * from before an accepted run do not count. */
static const char *commit_before_losses(const struct gate_result *result, double level)
{
    const struct run_row *accepted = later_accepted(result, NULL);
    const char *best = NULL;
    double highest = level - log1p(-notable_sum);
    for (size_t i = result->pairs.count; i-- > 0 && i + RECENT_PAIRS >= result->pairs.count;) {
        const struct stored_pair *pair = &result->pairs.items[i];
        if (accepted && pair->run <= accepted)
            break;
        if (pair->finding >= PAIR_CLEARS && pair->level - log1p(pair->change) > highest) {
            highest = pair->level - log1p(pair->change);
            best = pair->old_commit;
        }
    }
    return best;
}

static bool pair_and_store(struct pairing *pairing, const struct wanted_pair *wanted, struct error *err)
{
    struct profile_pair profiles[2] = { { 0 } };
    struct stored_pair pairs[2] = { run_pair(pairing, wanted, wanted->revision, &profiles[0]) };
    const char *earlier = pairs[0].finding == PAIR_CLEARS && !*wanted->result->series->base_branch
                              ? commit_before_losses(wanted->result, pairs[0].level)
                              : NULL;
    if (earlier && !text_equal(earlier, pairs[0].old_commit) && clock_monotonic() < pairing->deadline &&
        !interrupt_signal())
        pairs[1] = run_pair(pairing, wanted, earlier, &profiles[1]);
    size_t kept = pairs[1].finding >= PAIR_CLEARS;
    bool ok = interrupt_signal() ||
              history_add_pair(pairing->history, wanted->result->series, &pairs[kept], &profiles[kept], err);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        free(pairs[i].old_commit);
        free(pairs[i].trouble);
        cJSON_Delete(pairs[i].causes);
        profile_pair_free(&profiles[i]);
    }
    return ok;
}

static int by_urgency(const void *left_pair, const void *right_pair)
{
    const struct wanted_pair *left = left_pair, *right = right_pair;
    if (left->urgency != right->urgency)
        return left->urgency < right->urgency ? -1 : 1;
    if (left->last_paired != right->last_paired)
        return left->last_paired < right->last_paired ? -1 : 1;
    return (left->benchmark > right->benchmark) - (left->benchmark < right->benchmark);
}

bool pairing_run(const struct suite *suite, const struct session *session, const struct gate_report *report,
                 struct error *err)
{
    struct wanted_pair *wanted = xcalloc(report->count + 1, sizeof *wanted);
    size_t count = 0, done = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < report->count; i++) {
        const struct planned_run *run;
        wanted[count] =
            (struct wanted_pair){ &report->results[i], suite_find_run(suite, report->results[i].name, &run) };
        if (wanted[count].benchmark && ran_tonight(&report->results[i], session))
            ok = choose_revision(session->history, &wanted[count], err);
        count += wanted[count].revision != NULL;
    }
    qsort(wanted, count, sizeof *wanted, by_urgency);

    struct pairing pairing = { &suite->night, session->history,
                               clock_monotonic() + suite->night.pair_budget };
    for (; ok && done < count && clock_monotonic() < pairing.deadline && !interrupt_signal(); done++) {
        pairing.sharers = 0;
        for (size_t i = done; i < count && wanted[i].urgency == wanted[done].urgency; i++)
            pairing.sharers++;
        ok = pair_and_store(&pairing, &wanted[done], err);
    }
    if (ok && done < count && !interrupt_signal())
        print_warning("the night's --pair-budget is spent, so the history alone judges %zu more benchmarks",
                      count - done);
    close_old_checkout(&pairing);
    free(wanted);
    return ok;
}

/* A night with uncommitted changes, or on an older commit, is judged, but later nights do not count it. If it
 * replaced the good run, the series would be left with none. */
static bool may_replace(const struct gate_result *result, const struct run_row *good)
{
    const struct run_row *newest = result->newest;
    if (newest->dirty && !good->dirty)
        return false;
    for (const struct run_row *run = result->series->runs; run < good; run++)
        if (run_is_counted(run) && text_equal(run->commit, newest->commit))
            return text_equal(good->commit, newest->commit);
    return true;
}

bool pairing_note_good_runs(const struct session *session, const struct gate_report *report,
                            struct error *err)
{
    for (const struct gate_result *result = report->results; result < report->results + report->count;
         result++) {
        const struct run_row *good;
        if (!ran_tonight(result, session) || result->blame == BLAME_CODE)
            continue;
        enum gate_verdict verdict = result->findings[METRIC_SPEED].verdict;
        bool cleared =
            verdict == GATE_UNCHANGED || (result->paired && result->paired->finding >= PAIR_CLEARS);
        if (!find_good_run(session->history, result, &good, err))
            return false;
        if (!good || (cleared && may_replace(result, good)))
            good = result->newest;
        if (!history_set_good_run(session->history, result->series, good, err))
            return false;
    }
    return true;
}
