#include "harness/ab/ab.h"

#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "harness/ab/explaining.h"
#include "harness/run/setup.h"

#define AT(field) offsetof(struct ab_options, field)

/* The two sides' steps are said to differ in work beyond this ratio. Short last batches and texts of
 * different lengths cause less. */
static const double UNEQUAL_WORK = 1.1;

const struct option_row ab_option_rows[] = {
    { "metric", OPTION_CHOICE, AT(metric), NULL,
      "what to compare (default: speed); the others take whole runs", .choices = ab_metric_names },
    { "target", OPTION_TEXT, AT(target), "METRIC=VALUE", "for --metric target, such as loss=0.5" },
    { "time", OPTION_SECONDS, AT(time), "SECONDS",
      "measure for this long (default: 60, or up to 150 to see if a stall recurs; with rounds, 300)",
      .min = 0.1 },
    { "extend-to", OPTION_SECONDS, AT(extend_to), "TIME",
      "go on after --time, for up to this long in all, while noise could hide or fake a drop" },
    { "margin", OPTION_FRACTION, AT(margin), "SHARE", "a smaller change counts as the same (default: 2%)",
      .max = 0.5 },
    { "rounds", OPTION_FLAG, AT(rounds), NULL,
      "alternate whole runs instead of freezing the jobs (the default for GPU and remote jobs)" },
    { "slices", OPTION_FLAG, AT(slices), NULL, "freeze the jobs in turn, even where rounds are the default" },
    { "slice", OPTION_SECONDS, AT(slice), "TIME",
      "time a job for about this long in each turn (default: 40ms)", .min = 0.001 },
    { "warmup", OPTION_SECONDS, AT(warmup), "TIME",
      "before the slices, let each job train alone for this long (default: 1s)" },
    { "round-time", OPTION_SECONDS, AT(round_time), "TIME",
      "end a round's run this long after its first step; 0 never does (default: a quarter of --time, then "
      "less)" },
    { "stall-timeout", OPTION_SECONDS, AT(stall_timeout), "TIME",
      "fail a job that shows no progress for this long; 0 never does (default: 4 times --time, at least "
      "120)" },
    { "seed", OPTION_LONG, AT(seed), "N", "for the order of the turns (default: random)" },
    { "quiet", OPTION_FLAG, AT(quiet), NULL, "show no progress" },
    { NULL },
};

bool ab_options_check(const struct ab_options *options, struct error *err)
{
    struct target target;
    if ((options->metric == AB_TARGET) != (options->target != NULL))
        return fail(err, "--metric target and --target need each other");
    if (options->target && !target_parse(options->target, &target, err))
        return false;
    if (options->metric != AB_SPEED && options->slices)
        return fail(err, "--slices can only compare the speed");
    return !(options->rounds && options->slices) || fail(err, "--rounds and --slices exclude each other");
}

/* A TIPC config may edit files of its checkout. Two jobs in one folder cannot have theirs at once. */
static bool need_own_edits(const struct contender contenders[SIDES])
{
    return text_equal(contenders[SIDE_A].plan.folder, contenders[SIDE_B].plan.folder) &&
           contenders[SIDE_A].run->edit_count + contenders[SIDE_B].run->edit_count > 0;
}

static bool may_slice(const struct contender contenders[SIDES], const struct ab_options *options,
                      struct error *err)
{
    if (need_own_edits(contenders))
        return fail(err, "each side needs its own edits to %s", contenders[SIDE_A].plan.folder);
    for (size_t i = 0; i < SIDES && !options->slices; i++) {
        const char *reason = contender_unfreezable(&contenders[i]);
        if (reason)
            return fail(err, "%s %s", contenders[i].label, reason);
    }
    return true;
}

static enum contest_end run_method(const struct contender contenders[SIDES], const struct ab_options *options,
                                   enum ab_method method, double pivot, struct ab_outcome *outcome,
                                   struct error *err)
{
    struct contest contest = contest_new(contenders, options, method, pivot, outcome);
    contest.explaining = explaining_new();
    enum contest_end end = method == AB_SLICES ? slices_run(&contest, err) : rounds_run(&contest, err);
    contest_finish(&contest);
    if (end == CONTEST_DONE)
        explaining_conclude(&contest);
    explaining_free(contest.explaining);
    return end;
}

static void warn_of_open_stalls(struct ab_outcome *outcome)
{
    const struct paired_result *result = &outcome->result;
    if (result->open_stalls)
        strlist_printf(
            &outcome->warnings,
            "the totals tell a different story: over all work and time B's speed differs by %+.1f%%; %s "
            "stalled, but too seldom to tell whether the job or the machine did it; a longer --time would "
            "tell",
            100 * result->total.value, result->total.value < result->change.value ? "B" : "A");
}

static bool compare_costs(const struct contender contenders[SIDES], const struct ab_options *options,
                          double pivot, struct ab_outcome *outcome, struct error *err)
{
    bool ok = run_method(contenders, options, AB_ROUNDS, pivot, outcome, err) == CONTEST_DONE;
    /* The paired test calls more "faster", but more of a cost is worse. */
    enum paired_verdict *verdict = &outcome->result.verdict;
    *verdict = *verdict == PAIRED_FASTER   ? PAIRED_SLOWER
               : *verdict == PAIRED_SLOWER ? PAIRED_FASTER
                                           : *verdict;
    return ok;
}

static void warn_of_unequal_work(const struct contender contenders[SIDES], struct ab_outcome *outcome)
{
    double a = ab_step_work(outcome, SIDE_A), b = ab_step_work(outcome, SIDE_B);
    if (fabs(log(b / a)) > log(UNEQUAL_WORK))
        strlist_printf(&outcome->warnings,
                       "the work of a step differs: %.6g %s for %s and %.6g for %s; the change is in %s", a,
                       outcome->unit->work == WORK_TOKENS ? "tokens" : "samples", contenders[SIDE_A].label, b,
                       contenders[SIDE_B].label, outcome->unit->name);
}

bool ab_run(const struct contender contenders[SIDES], const struct ab_options *options, double pivot,
            struct ab_outcome *outcome, struct error *err)
{
    *outcome = (struct ab_outcome){ .metric = (enum ab_metric)options->metric, .failed_side = SIDES };
    for (size_t i = 0; i < SIDES; i++) {
        const struct planned_run *run = contenders[i].run;
        if (!setup_prepare_data(run, &options->plan.data, err))
            return fail_within(err, "%s", contenders[i].label);
        for (size_t j = 0; j < run->warnings.count; j++)
            strlist_printf(&outcome->warnings, "%s: %s", contenders[i].label, run->warnings.items[j]);
    }

    if (options->metric != AB_SPEED)
        return compare_costs(contenders, options, pivot, outcome, err);

    struct error why = { "" };
    enum contest_end end = CONTEST_NEEDS_ROUNDS;
    if (!options->rounds && may_slice(contenders, options, &why))
        end = run_method(contenders, options, AB_SLICES, pivot, outcome, &why);
    if (end == CONTEST_NEEDS_ROUNDS && options->slices)
        return fail(err, "--slices cannot measure these jobs: %s", why.message);
    if (end == CONTEST_NEEDS_ROUNDS) {
        if (!options->rounds)
            outcome->rounds_reason = xstrdup(why.message);
        if (!options->rounds && !options->quiet)
            fprintf(stderr, "alternating whole runs, because %s\n", why.message);
        end = run_method(contenders, options, AB_ROUNDS, pivot, outcome, &why);
    }
    if (end == CONTEST_FAILED)
        return fail(err, "%s", why.message);
    warn_of_open_stalls(outcome);
    warn_of_unequal_work(contenders, outcome);
    return true;
}

void ab_outcome_free(struct ab_outcome *outcome)
{
    free(outcome->rounds_reason);
    free(outcome->doubt);
    for (size_t i = 0; i < SIDES; i++)
        profile_free(outcome->profiles[i]);
    causes_free(&outcome->causes);
    strlist_free(&outcome->warnings);
}
