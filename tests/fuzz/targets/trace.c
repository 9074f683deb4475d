/* A trace, or a stored summary, through everything that is made from a profile. */
#include <math.h>

#include "profile/breakdown_json.h"
#include "profile/cause_text.h"
#include "profile/flame.h"
#include "profile/summary.h"
#include "profile/trace.h"
#include "publish/profile_view.h"
#include "tests/fuzz/fuzz.h"

static void compare(const struct profile *before, const struct profile *after)
{
    struct causes tested = causes_between(before, after), untested = causes_untested(before, after);
    require_no(before == after && tested.count ? "a profile differs from itself" : NULL);
    struct strlist lines = { 0 };
    causes_lines(&tested, &lines);
    causes_lines(&untested, &lines);
    cJSON_Delete(causes_json(&untested));
    cJSON_Delete(flame_json(before, after));
    strlist_free(&lines);
    causes_free(&tested);
    causes_free(&untested);
}

static void check_trace(const struct profile *profile)
{
    const struct gpu_split *gpu = &profile->gpu;
    double parts = gpu->compute + gpu->exposed_communication + gpu->exposed_copy + gpu->idle;
    require_no(fabs(parts - gpu->total) > 1e-9 * gpu->total ? "the card's time does not add up" : NULL);
    for (size_t i = 0; i < profile->place_count; i++)
        for (size_t stretch = 0; stretch < profile->places[i].filled; stretch++)
            require_no(profile->places[i].seconds[stretch] >= 0 ? NULL : "a time is negative");

    struct error err = { "" };
    cJSON *summary = profile_summary(profile);
    struct profile *stored = profile_from_summary(summary, &err);
    require_no(stored ? NULL : err.message);
    compare(profile, stored);
    profile_free(stored);
    cJSON_Delete(summary);
}

/* It is also compared with a copy in which some places take longer, so that there is something to blame. */
static void check_profile(const struct profile *profile)
{
    struct breakdown breakdown = breakdown_of(profile);
    cJSON_Delete(breakdown_json(&breakdown));
    breakdown_free(&breakdown);
    profile_view_print(profile, stdout);
    compare(profile, profile);

    struct profile *slower = profile_new();
    profile_append(slower, profile);
    for (size_t i = 0; i < slower->place_count; i += 3)
        for (size_t stretch = 0; stretch < slower->places[i].filled; stretch++)
            slower->places[i].seconds[stretch] *= 2;
    strlist_assign(&slower->packages, "pillow", "99");
    compare(profile, slower);
    profile_free(slower);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = { "" };
    struct profile *profile = trace_read(as_file("trace.json", data, size), &err);
    if (accepted(profile, &err)) {
        check_trace(profile);
    } else {
        cJSON *summary = cJSON_ParseWithLength((const char *)data, size);
        profile = profile_from_summary(summary, &err);
        accepted(profile, &err);
        cJSON_Delete(summary);
    }
    if (profile)
        check_profile(profile);
    profile_free(profile);
    return 0;
}
