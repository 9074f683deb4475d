/* Profiles for the page: where one run's step went, and the two sides of a change with its causes. */
#include <math.h>

#include "profile/breakdown.h"
#include "profile/flame.h"
#include "profile/summary.h"
#include "publish/dashboard/parts.h"

static cJSON *gpu_shares(const struct gpu_split *gpu)
{
    if (!(gpu->total > 0))
        return NULL;
    cJSON *shares = cJSON_CreateObject();
    json_set_rounded(shares, "compute", gpu->compute / gpu->total, 4);
    json_set_rounded(shares, "communication", gpu->exposed_communication / gpu->total, 4);
    json_set_rounded(shares, "copies", gpu->exposed_copy / gpu->total, 4);
    json_set_rounded(shares, "idle", gpu->idle / gpu->total, 4);
    return shares;
}

/* A Breakdown. Passes NULL on. */
static cJSON *mean_step_of(const struct profile *profile)
{
    if (!profile)
        return NULL;
    struct breakdown breakdown = breakdown_of(profile);
    cJSON *step = cJSON_CreateObject();
    json_set_rounded(step, "steps", profile_steps(profile), 0);
    json_set_rounded(step, "step_ms", 1000 * breakdown.step, 4);
    cJSON *phases = json_child(step, "phases");
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        json_set_rounded(phases, phase_names[phase], 1000 * breakdown.phases[phase], 4);
    json_set(step, "gpu", gpu_shares(&breakdown.gpu));
    breakdown_free(&breakdown);
    return step;
}

cJSON *run_profile_of(const cJSON *summary)
{
    struct error damage; /* of an imported record; the rest of the run is still worth showing */
    struct profile *profile = summary ? profile_from_summary(summary, &damage) : NULL;
    cJSON *shown = profile && profile->stretch_count ? mean_step_of(profile) : NULL;
    if (shown)
        json_set(shown, "flame", flame_json(NULL, profile));
    profile_free(profile);
    return shown;
}

/* Takes over `comparison` and the profiles. */
static void finish(cJSON *comparison, struct profile_pair *profiles, struct buf *out)
{
    json_set(comparison, "before", mean_step_of(profiles->before));
    json_set(comparison, "after", mean_step_of(profiles->after));
    json_set(comparison, "flame",
             profiles->before ? flame_json(profiles->before, profiles->after) : cJSON_CreateArray());
    json_write(out, comparison);
    cJSON_Delete(comparison);
    profile_pair_free(profiles);
}

static cJSON *start(enum cause_source source, const cJSON *causes, double unexplained_share)
{
    cJSON *comparison = cJSON_CreateObject();
    json_set_text(comparison, "source", cause_source_names[source]);
    json_set(comparison, "causes", cJSON_Duplicate(causes, true));
    json_set_number(comparison, "unexplained_share", unexplained_share);
    return comparison;
}

static void set_pair(cJSON *comparison, const struct series *series, const struct stored_pair *pair)
{
    json_set_number(comparison, "position", page_position(series, pair->run));
    json_set_text(comparison, "commit_before", pair->old_commit);
    json_set_text(comparison, "commit_after", pair->commit);
    json_set_number(comparison, "change_percent", 100 * pair->change);
    json_set_number(comparison, "low_percent", 100 * pair->low);
    json_set_number(comparison, "high_percent", 100 * pair->high);
}

bool verdict_has_comparison(const struct gate_result *result)
{
    return result->causes.source > CAUSES_OF_RECORDS || cJSON_GetArraySize(result->causes.list) > 0;
}

bool verdict_comparison_write(struct history *history, const struct gate_result *result,
                              struct profile_pair *profiles, struct buf *out, struct error *err)
{
    bool ok = result->causes.source != CAUSES_OF_PAIR ||
              history_load_pair_profiles(history, result->series, result->paired, profiles, err);
    cJSON *comparison = start(result->causes.source, result->causes.list, result->causes.unexplained_share);
    json_set_bool(comparison, "of_verdict", true);
    if (result->causes.source == CAUSES_OF_PAIR) {
        set_pair(comparison, result->series, result->paired);
    } else {
        json_set_number(comparison, "position", page_position(result->series, result->onset.after));
        json_set_text(comparison, "commit_before", result->onset.before->commit);
        json_set_text(comparison, "commit_after", result->onset.after->commit);
    }
    finish(comparison, profiles, out);
    return ok;
}

bool pair_comparison_write(struct history *history, const struct series *series,
                           const struct stored_pair *pair, struct buf *out, struct error *err)
{
    struct profile_pair profiles;
    bool ok = history_load_pair_profiles(history, series, pair, &profiles, err);
    cJSON *comparison = start(CAUSES_OF_PAIR, pair->causes, pair->unexplained_share);
    set_pair(comparison, series, pair);
    finish(comparison, &profiles, out);
    return ok;
}
