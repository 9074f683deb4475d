/* Why a series has changed. A pair's causes are the best evidence, since both commits met the same machine.
 * Without them, the runs to either side of the change tell what they can. None of this moves a verdict. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "profile/cause_text.h"
#include "results/gate/parts.h"

enum { SHOWN_HASH_LENGTH = 12 };

const char *const cause_source_names[] = { NULL, "records", "profiles", "pair" };

static bool is_about_speed(const struct gate_result *result)
{
    return result->onset.metric == METRIC_SPEED;
}

static const struct stored_pair *profiled_pair(const struct gate_result *result)
{
    const struct stored_pair *pair = result->paired;
    enum pair_finding agreeing = result->verdict == GATE_REGRESSION ? PAIR_SLOWER : PAIR_FASTER;
    return pair && pair->finding == agreeing && is_about_speed(result) && pair->causes ? pair : NULL;
}

/* Takes over `causes`. */
static void append_causes(struct gate_result *result, cJSON *causes)
{
    while (causes->child)
        cJSON_AddItemToArray(result->causes.list, cJSON_DetachItemViaPointer(causes, causes->child));
    cJSON_Delete(causes);
}

/* Takes the work a step from the record, which has it even without a profile. The packages and settings are
 * dropped, since add_environment compares those. */
static bool set_work(struct history *history, const struct run_row *run, struct profile *profile,
                     struct error *err)
{
    cJSON *record = history_load_brief_record(history, run->key, err);
    bool ok = record != NULL;
    profile->samples_per_step = json_number(record, "work.samples_per_step");
    profile->tokens_per_step = json_number(record, "work.tokens_per_step");
    strlist_free(&profile->packages);
    strlist_free(&profile->settings);
    cJSON_Delete(record);
    return ok;
}

static void take_profiles_causes(struct gate_result *result, const struct causes *found)
{
    append_causes(result, causes_json(found));
    result->causes.unexplained_share = found->unexplained_share;
    if (found->without_spread)
        strlist_add(&result->notes, "one side has a single mean for a profile, so causes need more runs");
    double common_ms = (found->common_factor - 1) * found->before_ms;
    if (found->unexplained_share > 0.5 && common_ms / (found->after_ms - found->before_ms) > 0.5)
        strlist_printf(
            &result->notes,
            "most parts of a step take %.2f times as long, as with another machine, load or number "
            "of threads",
            found->common_factor);
}

/* Leaves the runs' stored profiles in *profiles, if they have any. */
static bool add_times_and_work(struct history *history, struct gate_result *result,
                               struct profile_pair *profiles, struct error *err)
{
    bool ok = !is_about_speed(result) || night_profiles_load(history, result, profiles, err);
    if (profiles->before)
        result->causes.source = CAUSES_OF_PROFILES;
    else
        *profiles = (struct profile_pair){ profile_new(), profile_new() };
    ok = ok && set_work(history, result->onset.before, profiles->before, err) &&
         set_work(history, result->newest, profiles->after, err);
    if (ok) {
        struct causes found = causes_between(profiles->before, profiles->after);
        take_profiles_causes(result, &found);
        causes_free(&found);
    }
    if (result->causes.source != CAUSES_OF_PROFILES)
        profile_pair_free(profiles);
    return ok;
}

/* The cause borrows its texts. */
static struct change_cause cause_of(struct difference *difference)
{
    char *dot = strchr(difference->name, '.');
    if (text_equal(difference->name, "config_hash") && difference->before && difference->after) {
        difference->before[strnlen(difference->before, SHOWN_HASH_LENGTH)] = '\0';
        difference->after[strnlen(difference->after, SHOWN_HASH_LENGTH)] = '\0';
    }
    return (struct change_cause){
        .kind = text_starts_with(difference->name, "packages.") ? CAUSE_PACKAGE : CAUSE_SETTING,
        .name = dot ? dot + 1 : difference->name,
        .ms_per_step = NAN,
        .before = NAN,
        .after = NAN,
        .before_text = difference->before,
        .after_text = difference->after,
        .phase = PHASE_COUNT,
        .lane = LANE_COUNT,
        .calls_before = NAN,
        .calls_after = NAN,
        .rank = -1,
    };
}

/* A record names its framework's version up to three times. */
static bool repeats_a_package(const struct differences *all, const struct difference *difference)
{
    for (size_t i = 0; text_starts_with(difference->name, "frame") && i < all->count; i++) {
        const struct difference *package = &all->items[i];
        if (text_starts_with(package->name, "packages.") && package->after && difference->after &&
            strstr(difference->after, package->after))
            return true;
    }
    return false;
}

/* A value that changed comes before one that only one side has: a new import follows from a change more often
 * than it is one. */
static int changed_values_first(const void *left_cause, const void *right_cause)
{
    const struct change_cause *left = left_cause, *right = right_cause;
    int order = (right->before_text && right->after_text) - (left->before_text && left->after_text);
    return order                       ? order
           : left->kind != right->kind ? (int)left->kind - (int)right->kind
                                       : strcmp(left->name, right->name);
}

/* Both sides of a pair ran in tonight's environment, so what changed in it did not make their difference. */
static bool add_environment(struct history *history, struct gate_result *result, struct error *err)
{
    struct differences all = { 0 };
    struct causes found = { 0 };
    bool ok = differences_find(history, result->onset.before, result->onset.after, &all, err);
    for (size_t i = 0; i < all.count; i++) {
        struct difference *difference = &all.items[i];
        strlist_add_owned(&result->onset.environment, difference_text(difference));
        if (repeats_a_package(&all, difference))
            continue;
        bool may_be_of_code =
            result->causes.source != CAUSES_OF_PAIR && text_equal(difference->name, "config_hash");
        if (difference_is_of_environment(difference) && (result->blame != BLAME_CODE || may_be_of_code))
            *ARRAY_PUSH(found.items, found.count) = cause_of(difference);
        else
            strlist_add_owned(&result->causes.other_changes, difference_text(difference));
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, changed_values_first);
    append_causes(result, causes_json(&found));
    free(found.items);
    differences_free(&all);
    return ok;
}

bool gate_find_causes(struct history *history, struct gate_result *result, struct profile_pair *profiles,
                      struct error *err)
{
    *profiles = (struct profile_pair){ 0 };
    if (result->verdict != GATE_REGRESSION && result->verdict != GATE_IMPROVEMENT)
        return true;
    const struct stored_pair *pair = profiled_pair(result);
    result->causes.source = pair ? CAUSES_OF_PAIR : CAUSES_OF_RECORDS;
    result->causes.list = cJSON_CreateArray();
    if (pair) {
        append_causes(result, cJSON_Duplicate(pair->causes, true));
        if (result->causes.list->child)
            result->causes.unexplained_share = pair->unexplained_share;
        else
            strlist_add(&result->notes, "in the pair's profiles, no place stands clear of the noise");
    }
    bool ok = !result->onset.after || ((pair || add_times_and_work(history, result, profiles, err)) &&
                                       add_environment(history, result, err));
    if (result->blame == BLAME_CODE && result->causes.source == CAUSES_OF_RECORDS)
        strlist_add(&result->notes, "the pair could not be profiled, so no function or operator is named");
    return ok;
}

/* A cause that is a whole phase does not say where to look. Returns the first function or operator in that
 * phase that changed the same way, or else the cause itself. */
static const cJSON *named_in_its_phase(const cJSON *cause)
{
    for (const cJSON *other = cause->next; other && text_equal(json_text(cause, "kind"), "phase");
         other = other->next)
        if (text_equal(json_text(other, "phase"), json_text(cause, "phase")) &&
            json_number(other, "ms_per_step") * json_number(cause, "ms_per_step") > 0)
            return other;
    return cause;
}

const cJSON *gate_top_cause(const struct gate_result *result)
{
    double sign = result->verdict == GATE_REGRESSION ? 1 : -1;
    const cJSON *cause;
    cJSON_ArrayForEach (cause, result->causes.list)
        if (!(sign * json_number(cause, "ms_per_step") < 0))
            return named_in_its_phase(cause);
    return NULL;
}
