#include "profile/profile.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "profile/names.h"

const char *const phase_names[] = {
    "data", "forward", "backward", "optimizer", "communication", "other", NULL
};
const char *const lane_names[] = { "Python", "Loader workers", "Operators", "GPU", NULL };
const char *const frame_kind_names[] = { "own", "library", "operator", "kernel", "wait", NULL };

/* A place's number is that of its key in `keys`. */
struct place_index {
    struct names texts, keys;
};

struct place_key {
    uint32_t parent, name, file;
    int32_t line;
    uint8_t lane, phase, kind, unused;
};

struct profile *profile_new(void)
{
    struct profile *profile = xcalloc(1, sizeof *profile);
    profile->rank = profile->slow_rank = -1;
    profile->workers = profile->samples_per_step = profile->tokens_per_step = profile->flops_per_step = NAN;
    profile->index = xcalloc(1, sizeof *profile->index);
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->place_count; i++)
        free(profile->places[i].seconds);
    free(profile->places);
    free(profile->stretches);
    free(profile->ranks);
    strlist_free(&profile->packages);
    strlist_free(&profile->settings);
    names_free(&profile->index->texts);
    names_free(&profile->index->keys);
    free(profile->index);
    free(profile);
}

size_t profile_add_stretch(struct profile *profile, double steps, double seconds)
{
    *ARRAY_PUSH(profile->stretches, profile->stretch_count) =
        (struct stretch){ .steps = steps, .seconds = seconds, .phases[PHASE_OTHER] = seconds };
    return profile->stretch_count - 1;
}

void profile_add_phase(struct profile *profile, size_t stretch, enum phase phase, double seconds)
{
    double *phases = profile->stretches[stretch].phases;
    seconds = fmin(seconds, phases[PHASE_OTHER]);
    phases[PHASE_OTHER] -= seconds;
    phases[phase] += seconds;
}

/* Points *text at the profile's own copy. */
static uint32_t keep_text(struct names *texts, const char **text)
{
    if (!*text)
        return NO_NAME;
    uint32_t number = names_add(texts, *text, strlen(*text));
    *text = names_text(texts, number);
    return number;
}

uint32_t profile_place(struct profile *profile, uint32_t parent, enum lane lane, enum phase phase,
                       const struct frame *frame)
{
    struct place_index *index = profile->index;
    struct frame kept = *frame;
    struct place_key key = {
        .parent = parent, .line = kept.line, .lane = lane, .phase = phase, .kind = kept.kind
    };
    key.name = keep_text(&index->texts, &kept.name);
    key.file = keep_text(&index->texts, &kept.file);
    uint32_t number = names_add(&index->keys, &key, sizeof key);
    if (number == profile->place_count) {
        keep_text(&index->texts, &kept.package);
        *ARRAY_PUSH(profile->places, profile->place_count) =
            (struct tree_place){ .frame = kept, .parent = parent, .lane = lane, .phase = phase };
    }
    return number;
}

void profile_add_time(struct profile *profile, size_t stretch, uint32_t place, double seconds, double calls)
{
    struct tree_place *at = &profile->places[place];
    if (stretch >= at->filled) {
        size_t room = stretch < profile->stretch_count ? profile->stretch_count : stretch + 1;
        at->seconds = xrealloc(at->seconds, room, sizeof *at->seconds);
        memset(at->seconds + at->filled, 0, (room - at->filled) * sizeof *at->seconds);
        at->filled = room;
    }
    at->seconds[stretch] += (float)seconds;
    at->calls += calls;
}

void profile_add_stack(struct profile *profile, size_t stretch, enum lane lane, enum phase phase,
                       const struct frame *frames, size_t depth, double seconds, double calls)
{
    uint32_t place = NO_PLACE;
    for (size_t i = 0; i < depth; i++)
        place = profile_place(profile, place, lane, phase, &frames[i]);
    if (place != NO_PLACE)
        profile_add_time(profile, stretch, place, seconds, calls);
}

static void take_if_unknown(double *known, double offered)
{
    if (isnan(*known))
        *known = offered;
}

static void take_facts(struct profile *profile, const struct profile *turn)
{
    take_if_unknown(&profile->workers, turn->workers);
    take_if_unknown(&profile->samples_per_step, turn->samples_per_step);
    take_if_unknown(&profile->tokens_per_step, turn->tokens_per_step);
    take_if_unknown(&profile->flops_per_step, turn->flops_per_step);
    if (!profile->packages.count)
        strlist_extend(&profile->packages, &turn->packages);
    if (!profile->settings.count)
        strlist_extend(&profile->settings, &turn->settings);
    if (profile->rank < 0)
        profile->rank = turn->rank;
    if (profile->slow_rank < 0)
        profile->slow_rank = turn->slow_rank;
    profile->unmarked |= turn->unmarked;
    profile->card_lag += turn->card_lag;
    profile->card_unseen |= turn->card_unseen;
}

void gpu_split_add(struct gpu_split *sum, const struct gpu_split *more, double weight)
{
    sum->compute += weight * more->compute;
    sum->exposed_communication += weight * more->exposed_communication;
    sum->exposed_copy += weight * more->exposed_copy;
    sum->idle += weight * more->idle;
    sum->total += weight * more->total;
}

void profile_append(struct profile *profile, const struct profile *turn)
{
    size_t first = profile->stretch_count;
    for (size_t i = 0; i < turn->stretch_count; i++)
        *ARRAY_PUSH(profile->stretches, profile->stretch_count) = turn->stretches[i];

    uint32_t *numbers = xcalloc(turn->place_count + 1, sizeof *numbers);
    for (size_t i = 0; i < turn->place_count; i++) {
        const struct tree_place *place = &turn->places[i];
        uint32_t parent = place->parent == NO_PLACE ? NO_PLACE : numbers[place->parent];
        numbers[i] = profile_place(profile, parent, place->lane, place->phase, &place->frame);
        profile->places[numbers[i]].calls += place->calls;
        for (size_t stretch = 0; stretch < place->filled; stretch++)
            profile_add_time(profile, first + stretch, numbers[i], place->seconds[stretch], 0);
    }
    free(numbers);

    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        profile->omitted[lane] = fmax(profile->omitted[lane], turn->omitted[lane]);
    gpu_split_add(&profile->gpu, &turn->gpu, 1);
    take_facts(profile, turn);
}

double profile_steps(const struct profile *profile)
{
    double steps = 0;
    for (size_t i = 0; i < profile->stretch_count && !profile->unmarked; i++)
        steps += profile->stretches[i].steps;
    return steps;
}

double profile_step_seconds(const struct profile *profile)
{
    double steps = 0, seconds = 0;
    for (size_t i = 0; i < profile->stretch_count; i++) {
        steps += profile->stretches[i].steps;
        seconds += profile->stretches[i].seconds;
    }
    return steps > 0 ? seconds / steps : NAN;
}

char *frame_text(const struct frame *frame)
{
    if (!frame->file)
        return xstrdup(frame->name);
    return frame->line > 0 ? xformat("%s (%s:%d)", frame->name, frame->file, frame->line)
                           : xformat("%s (%s)", frame->name, frame->file);
}
