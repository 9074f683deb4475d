#include "profile/breakdown_json.h"

#include <math.h>

#include "base/memory.h"
#include "profile/limit.h"

enum { MOST_ITEMS = 200, DECIMALS = 4 };

static void set_ms(cJSON *json, const char *key, double seconds)
{
    json_set_rounded(json, key, 1e3 * seconds, DECIMALS);
}

static void set_rank(cJSON *json, const char *key, int rank)
{
    json_set_number(json, key, rank < 0 ? NAN : (double)rank);
}

static void set_frame(cJSON *json, const char *key, const struct frame *frame)
{
    char *text = frame ? frame_text(frame) : NULL;
    json_set_text(json, key, text);
    free(text);
}

static cJSON *split_json(const struct gpu_split *gpu)
{
    if (!(gpu->total > 0))
        return NULL;
    cJSON *json = cJSON_CreateObject();
    set_ms(json, "compute_ms", gpu->compute);
    set_ms(json, "exposed_communication_ms", gpu->exposed_communication);
    set_ms(json, "exposed_copy_ms", gpu->exposed_copy);
    set_ms(json, "idle_ms", gpu->idle);
    set_ms(json, "total_ms", gpu->total);
    return json;
}

static cJSON *phases_json(const double *seconds)
{
    cJSON *json = cJSON_CreateObject();
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        set_ms(json, phase_names[phase], seconds[phase]);
    return json;
}

static cJSON *ranks_json(const struct profile *profile)
{
    cJSON *array = profile->rank_count ? cJSON_CreateArray() : NULL;
    for (size_t i = 0; i < profile->rank_count; i++) {
        const struct rank_profile *rank = &profile->ranks[i];
        cJSON *json = cJSON_CreateObject();
        set_rank(json, "rank", rank->rank);
        json_set_rounded(json, "steps", rank->steps, DECIMALS);
        set_ms(json, "step_ms", rank->steps > 0 ? rank->step_seconds : NAN);
        set_ms(json, "waiting_ms", rank->waiting_seconds);
        json_set(json, "gpu", split_json(&rank->gpu));
        cJSON_AddItemToArray(array, json);
    }
    return array;
}

cJSON *breakdown_outline(const struct breakdown *breakdown)
{
    const struct profile *profile = breakdown->profile;
    cJSON *json = cJSON_CreateObject();
    json_set_rounded(json, "steps", profile_steps(profile), DECIMALS);
    set_ms(json, "step_ms", profile->unmarked ? NAN : breakdown->step);
    json_set(json, "gpu", split_json(&profile->gpu));
    json_set(json, "phases", phases_json(breakdown->phases));
    set_rank(json, "rank", profile->rank);
    json_set(json, "ranks", ranks_json(profile));
    set_rank(json, "slow_rank", profile->slow_rank);
    return json;
}

static cJSON *items_json(const struct items *items, bool has_card)
{
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < items->count && i < MOST_ITEMS; i++) {
        const struct item *item = &items->items[i];
        cJSON *json = cJSON_CreateObject();
        set_frame(json, "name", item->frame);
        json_set_text(json, "phase", phase_names[item->phase]);
        set_ms(json, "ms_per_step", item->seconds);
        json_set_rounded(json, "calls_per_step", item->calls > 0 ? item->calls : NAN, DECIMALS);
        if (item->lane == LANE_OPERATORS) {
            set_ms(json, "gpu_ms_per_step", has_card ? item->gpu_seconds : NAN);
            set_frame(json, "kernel", item->kernel);
            set_frame(json, "site", item->site);
        } else {
            json_set_bool(json, "in_workers", item->lane == LANE_WORKERS);
        }
        cJSON_AddItemToArray(array, json);
    }
    return array;
}

cJSON *breakdown_json(const struct breakdown *breakdown)
{
    bool has_card = breakdown->gpu.total > 0;
    cJSON *json = breakdown_outline(breakdown);
    char *limit = limit_sentence(breakdown);
    json_set_text(json, "limit", limit);
    free(limit);
    const struct profile *profile = breakdown->profile;
    set_ms(json, "paced_step_ms",
           profile->unmarked ? NAN : breakdown->step + profile->card_lag / profile_steps(profile));
    json_set(json, "gpu_per_step", split_json(&breakdown->gpu));
    json_set(json, "gpu_phases", has_card ? phases_json(breakdown->gpu_phases) : NULL);
    json_set(json, "operators", items_json(&breakdown->operators, has_card));
    json_set(json, "functions", items_json(&breakdown->functions, has_card));
    return json;
}
