/* The profiles that runs stored on the nights before a change and on those after it. */
#include "base/text.h"
#include "profile/summary.h"
#include "results/gate/parts.h"

/* Each side joins the profiles of several runs, so that its noise includes what differs from night to
 * night. */
enum { RUNS_A_SIDE = 5 };

/* The last runs among [first, last] that have the same config as `last`. *side stays NULL if none of them has
 * a profile. */
static bool load_side(struct history *history, const struct run_row *first, const struct run_row *last,
                      struct profile **side, struct error *err)
{
    size_t taken = 0;
    for (const struct run_row *run = last + 1; taken < RUNS_A_SIDE && run-- > first;) {
        if (!run_is_counted(run) || run->failed || !text_equal(run->config_hash, last->config_hash))
            continue;
        taken++;
        cJSON *record = history_load_record(history, run->key, err);
        if (!record)
            return false;
        struct error damage; /* of an imported record, which is then one without a profile */
        const cJSON *summary = json_get(record, "profile");
        struct profile *profile = summary ? profile_from_summary(summary, &damage) : NULL;
        cJSON_Delete(record);
        if (profile && *side) {
            profile_append(*side, profile);
            profile_free(profile);
        } else if (profile) {
            *side = profile;
        }
    }
    return true;
}

/* Runs from before an earlier change of level would mix that change in. */
static const struct run_row *start_of_level(const struct gate_result *result, const struct run_row *run)
{
    if (result->base)
        return result->base->runs;
    const struct run_row *start = result->series->runs;
    for (size_t i = 0; i < result->change_count; i++)
        if (&result->series->runs[result->changes[i].position] <= run)
            start = &result->series->runs[result->changes[i].position];
    return start;
}

bool night_profiles_load(struct history *history, const struct gate_result *result,
                         struct profile_pair *profiles, struct error *err)
{
    *profiles = (struct profile_pair){ 0 };
    const struct run_row *before = result->onset.before;
    bool ok = load_side(history, result->onset.after, result->newest, &profiles->after, err) &&
              (!profiles->after ||
               load_side(history, start_of_level(result, before), before, &profiles->before, err));
    if (!ok || !profiles->before)
        profile_pair_free(profiles);
    return ok;
}
