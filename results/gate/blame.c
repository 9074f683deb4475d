/* Who is to blame for a drop of speed: the code, the environment or the machine. A pair ran both commits
 * under the same conditions, which the nights of a history never share, so a pair overrules the history. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "results/gate/parts.h"

/* A slow machine fails the night only if the series had STEADY_NIGHTS quiet nights, and has now been slow for
 * SLOW_NIGHTS. Anything less is everyday noise, which nobody can fix. */
enum { STEADY_NIGHTS = 20, SLOW_NIGHTS = 3 };

/* Other load of this many cores explains a slow night. */
static const double explaining_load = 0.25;

const char *const blame_names[] = { NULL, "code", "environment", "machine" };

struct circumstances {
    bool packages_known; /* on both sides of the drop */
    bool other_load;     /* tonight */
};

/* Adds what changed with the speed to result->changed_with_speed. */
static bool find_circumstances(struct history *history, struct gate_result *result,
                               struct circumstances *found, struct error *err)
{
    cJSON *before = history_load_brief_record(history, result->onset.before->key, err);
    cJSON *newest = before ? history_load_brief_record(history, result->newest->key, err) : NULL;
    found->packages_known =
        json_get(before, "environment.packages") && json_get(newest, "environment.packages");
    found->other_load = json_number(newest, "resources.other_load_cores") > explaining_load;
    struct differences differences = { 0 };
    bool ok =
        newest && differences_find(history, result->onset.before, result->onset.after, &differences, err);
    for (size_t i = 0; i < differences.count; i++) {
        const struct difference *difference = &differences.items[i];
        if (difference_is_of_environment(difference) &&
            (found->packages_known || !text_starts_with(difference->name, "packages")))
            strlist_add_owned(&result->changed_with_speed, difference_text(difference));
    }
    differences_free(&differences);
    cJSON_Delete(before);
    cJSON_Delete(newest);
    return ok;
}

static const struct run_row *last_run_of(const struct series *series, const char *commit)
{
    for (size_t i = series ? series->run_count : 0; i-- > 0;)
        if (run_is_counted(&series->runs[i]) && text_equal(series->runs[i].commit, commit))
            return &series->runs[i];
    return NULL;
}

static bool accepted_since(const struct gate_result *result, const struct run_row *first)
{
    for (const struct run_row *run = first; run <= result->newest; run++)
        if (run->accepted)
            return true;
    return false;
}

const struct stored_pair *gate_unresolved_loss(const struct gate_result *result)
{
    for (size_t i = result->pairs.count; i-- > 0;) {
        const struct stored_pair *pair = &result->pairs.items[i];
        if (pair->finding >= PAIR_CLEARS)
            return pair->finding == PAIR_SLOWER && !accepted_since(result, pair->run) ? pair : NULL;
    }
    return NULL;
}

/* The pair of the newest run's night, or else one that decided the same commit on an earlier night; or
 * NULL. */
static const struct stored_pair *pair_of_newest(const struct gate_result *result)
{
    const struct run_row *newest = result->newest;
    for (size_t i = result->pairs.count; i-- > 0;) {
        const struct stored_pair *pair = &result->pairs.items[i];
        bool same_code = text_equal(pair->commit, newest->commit) && !pair->run->dirty && !newest->dirty;
        if (text_equal(pair->session, newest->session) || (same_code && pair->finding >= PAIR_CLEARS))
            return pair->finding == PAIR_SLOWER && accepted_since(result, pair->run) ? NULL : pair;
    }
    return NULL;
}

static void set_verdict(struct gate_result *result, enum gate_verdict verdict)
{
    struct finding *speed = &result->findings[METRIC_SPEED];
    result->verdict = speed->verdict = verdict;
    result->onset.before = result->onset.after = NULL;
    result->suspect = speed->may_be_worse = false;
    result->decided_by_code = true;
}

/* The same loss shows on each night until it is fixed. Its commit range ends at the first of those nights. */
static void blame_code(struct gate_result *result)
{
    const struct stored_pair *first = result->paired;
    for (const struct stored_pair *pair = first;
         pair-- > result->pairs.items && text_equal(pair->old_commit, first->old_commit);)
        first = pair->finding == PAIR_SLOWER ? pair : first;
    set_verdict(result, GATE_REGRESSION);
    result->blame = BLAME_CODE;
    result->first_slow_commit = first->commit;
    result->onset.before = last_run_of(result->base ? result->base : result->series, first->old_commit);
    result->onset.after = result->onset.before ? first->run : NULL;
}

/* Whether the pair's old commit ran before the change that the history shows. */
static bool is_paired_across(const struct gate_result *result)
{
    const struct run_row *before = result->onset.before,
                         *old = last_run_of(result->series, result->paired->old_commit);
    return result->base || text_equal(before->commit, result->paired->old_commit) || (old && old <= before);
}

/* For a drop that the history shows: whether the commit is unchanged, or a pair across the drop found no
 * loss. */
static bool is_code_cleared(const struct gate_result *result)
{
    const struct run_row *before = result->onset.before, *newest = result->newest;
    if (*newest->commit && text_equal(before->commit, newest->commit) && !before->dirty && !newest->dirty)
        return true;
    /* A pair that is too noisy to rule out a small drop may still rule out most of a large one. */
    if (!result->paired || (result->paired->finding < PAIR_CLEARS &&
                            !(100 * result->paired->low > result->findings[METRIC_SPEED].level_percent / 2)))
        return false;
    return is_paired_across(result);
}

static bool blame_drop(struct history *history, double matters, struct gate_result *result, struct error *err)
{
    struct circumstances found;
    if (!find_circumstances(history, result, &found, err))
        return false;
    const struct finding *speed = &result->findings[METRIC_SPEED];
    bool quiet = speed->detectable_percent <= -100 * expm1(-matters), cleared = is_code_cleared(result);
    if (result->changed_with_speed.count) {
        result->blame = BLAME_ENVIRONMENT;
    } else if (cleared && found.packages_known) {
        result->blame = BLAME_MACHINE;
        bool lasted = !result->base && result->newest->night + 1 >= result->onset.after->night + SLOW_NIGHTS;
        if (!(quiet && speed->baseline_nights >= STEADY_NIGHTS && lasted && !found.other_load))
            set_verdict(result, GATE_INCONCLUSIVE);
    } else if (cleared && result->paired && (!quiet || result->base)) {
        set_verdict(result, GATE_INCONCLUSIVE);
    }
    return true;
}

/* A rise that a pair does not show, and that came with no change of the environment, is the machine's. */
static bool doubt_rise(struct history *history, struct gate_result *result, struct error *err)
{
    const struct stored_pair *pair = result->paired;
    struct circumstances found;
    if (!find_circumstances(history, result, &found, err))
        return false;
    if (!result->changed_with_speed.count && is_paired_across(result) &&
        100 * pair->high < result->findings[METRIC_SPEED].level_percent / 2)
        set_verdict(result, pair->finding == PAIR_CLEARS ? GATE_UNCHANGED : GATE_INCONCLUSIVE);
    return true;
}

bool blame_speed(struct history *history, double matters, struct gate_result *result, struct error *err)
{
    if (!history_load_pairs(history, result->series, &result->pairs, err))
        return false;
    const struct stored_pair *pair = result->paired = pair_of_newest(result);
    if (pair && pair->finding == PAIR_NONE)
        strlist_printf(&result->notes,
                       "the history decides, since commit %.10s could not be paired with it: %s",
                       pair->old_commit, pair->trouble ? pair->trouble : "no reason was stored");
    if (pair && pair->finding == PAIR_NONE)
        pair = result->paired = NULL;

    const struct stored_pair *loss = gate_unresolved_loss(result);
    if (pair && pair->finding == PAIR_SLOWER) {
        blame_code(result);
    } else if (loss) { /* no later pair has shown that it is over */
        result->paired = loss;
        blame_code(result);
    } else if (result->verdict == GATE_REGRESSION && result->onset.after) {
        return blame_drop(history, matters, result, err);
    } else if (result->verdict == GATE_IMPROVEMENT && result->onset.after && pair &&
               pair->finding != PAIR_FASTER) {
        return doubt_rise(history, result, err);
    } else if (pair && pair->finding >= PAIR_CLEARS && text_equal(pair->session, result->newest->session)) {
        bool looks_slow = result->findings[METRIC_SPEED].may_be_worse;
        set_verdict(result, pair->finding == PAIR_FASTER ? GATE_IMPROVEMENT
                            : looks_slow                 ? GATE_INCONCLUSIVE
                                                         : GATE_UNCHANGED);
    }
    return true;
}

static void add_pair(struct buf *out, const struct stored_pair *pair)
{
    buf_printf(out, "%+.1f%% (%+.1f%% to %+.1f%%) beside commit %.10s", 100 * pair->change, 100 * pair->low,
               100 * pair->high, pair->old_commit);
}

void blame_explain(const struct gate_result *result, struct buf *reason)
{
    const struct finding *speed = &result->findings[METRIC_SPEED];
    const struct stored_pair *pair = result->paired;
    if (result->blame == BLAME_CODE) {
        buf_add_text(reason, "the code is slower: ");
        add_pair(reason, pair);
        buf_printf(reason, ", in %.10s..%.10s", pair->old_commit, result->first_slow_commit);
        if (!text_equal(pair->commit, result->newest->commit))
            buf_add_text(reason, "; the newest commit has no pair that clears it");
    } else if (result->blame == BLAME_ENVIRONMENT) {
        buf_printf(reason, "; the environment changed with it (%s%s)", result->changed_with_speed.items[0],
                   result->changed_with_speed.count > 1 ? ", and more" : "");
    } else if (result->decided_by_code && result->verdict != GATE_REGRESSION) {
        if (result->verdict == GATE_INCONCLUSIVE && !isnan(speed->change_percent))
            buf_printf(reason, "%+.1f%% from the norm, but ", speed->change_percent);
        if (pair)
            add_pair(reason, pair);
        else
            buf_add_text(reason, "the commit is the same");
        if (result->blame == BLAME_MACHINE)
            buf_add_text(reason, "; the packages and settings are equal too, so it is the machine");
    } else if (result->blame == BLAME_MACHINE && result->onset.metric == METRIC_SPEED) {
        buf_add_text(
            reason,
            "; the code, the packages and the settings are cleared, so this machine has become slower");
    } else if (pair && pair->finding == PAIR_UNCLEAR) {
        buf_add_text(reason, "; a pair was too noisy to decide, at ");
        add_pair(reason, pair);
    }
}
