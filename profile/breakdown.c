#include "profile/breakdown.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "profile/blocks.h"
#include "profile/names.h"

/* An item while it is being summed. */
struct sum {
    struct item item;
    double heaviest, heaviest_kernel; /* of the places that gave the site and the kernel */
};

struct sums {
    struct sum *items;
    size_t count;
    struct names keys;
    struct buf key;
};

/* The key holds all that an item's label shows, so that its time is that of the label and nothing else. */
static struct sum *find_sum(struct sums *sums, enum lane lane, enum phase phase, const struct frame *frame)
{
    buf_truncate(&sums->key, 0);
    buf_add_char(&sums->key, (char)lane);
    buf_add_char(&sums->key, (char)phase);
    buf_add(&sums->key, (const char *)&frame->line, sizeof frame->line);
    buf_add(&sums->key, frame->name, strlen(frame->name) + 1);
    buf_add_text(&sums->key, frame->file ? frame->file : "");
    uint32_t number = names_add(&sums->keys, sums->key.data, sums->key.length);
    if (number == sums->count)
        ARRAY_PUSH(sums->items, sums->count)->item = (struct item){ frame, lane, phase };
    return &sums->items[number];
}

static void add_function(struct sums *sums, const struct tree_place *place, const struct tree_place *owner,
                         double seconds, double calls)
{
    const struct frame *frame = owner ? &owner->frame : &place->frame;
    struct sum *sum = find_sum(sums, place->lane, place->phase, frame);
    sum->item.seconds += seconds;
    sum->item.calls += frame == &place->frame ? calls : 0;
}

static void add_operator(struct sums *sums, const struct profile *profile, const struct tree_place *place,
                         const struct tree_place *owner, double seconds, double calls)
{
    const struct tree_place *parent = place->parent == NO_PLACE ? NULL : &profile->places[place->parent];
    bool is_under_operator =
        place->frame.kind == FRAME_KERNEL && parent && parent->frame.kind == FRAME_OPERATOR;
    struct sum *sum =
        find_sum(sums, LANE_OPERATORS, place->phase, is_under_operator ? &parent->frame : &place->frame);
    *(place->lane == LANE_GPU ? &sum->item.gpu_seconds : &sum->item.seconds) += seconds;
    sum->item.calls += is_under_operator ? 0 : calls;
    if (owner && seconds > sum->heaviest) {
        sum->heaviest = seconds;
        sum->item.site = &owner->frame;
    }
    if (is_under_operator && seconds > sum->heaviest_kernel) {
        sum->heaviest_kernel = seconds;
        sum->item.kernel = &place->frame;
    }
}

static void sum_places(struct breakdown *breakdown, double steps, struct sums *sums)
{
    const struct profile *profile = breakdown->profile;
    uint32_t *owners = xcalloc(profile->place_count + 1, sizeof *owners);
    for (uint32_t i = 0; i < profile->place_count; i++) {
        const struct tree_place *place = &profile->places[i];
        enum frame_kind kind = place->frame.kind;
        owners[i] = kind == FRAME_OWN ? i : place->parent == NO_PLACE ? NO_PLACE : owners[place->parent];
        const struct tree_place *owner = owners[i] == NO_PLACE ? NULL : &profile->places[owners[i]];
        double seconds = place_seconds(place) / steps;
        if (place->lane == LANE_GPU)
            breakdown->gpu_phases[place->phase] += seconds;
        if (kind == FRAME_WAIT)
            breakdown->phase_waits[place->phase] += seconds;
        else if (place->lane == LANE_PYTHON || place->lane == LANE_WORKERS)
            add_function(sums, place, owner, seconds, place->calls / steps);
        else if (kind == FRAME_OPERATOR || kind == FRAME_KERNEL)
            add_operator(sums, profile, place, owner, seconds, place->calls / steps);
    }
    free(owners);
}

static int longest_first(const void *left, const void *right)
{
    const struct item *one = left, *other = right;
    double lead = fmax(one->seconds, one->gpu_seconds) - fmax(other->seconds, other->gpu_seconds);
    return lead != 0 ? (lead < 0) - (lead > 0) : strcmp(one->frame->name, other->frame->name);
}

static void list_items(struct breakdown *breakdown, const struct sums *sums)
{
    for (size_t i = 0; i < sums->count; i++) {
        struct item item = sums->items[i].item;
        struct items *list = item.lane == LANE_OPERATORS ? &breakdown->operators : &breakdown->functions;
        if (item.seconds + item.gpu_seconds > 0)
            *ARRAY_PUSH(list->items, list->count) = item;
    }
    if (breakdown->operators.count)
        qsort(breakdown->operators.items, breakdown->operators.count, sizeof(struct item), longest_first);
    if (breakdown->functions.count)
        qsort(breakdown->functions.items, breakdown->functions.count, sizeof(struct item), longest_first);
}

struct breakdown breakdown_of(const struct profile *profile)
{
    struct breakdown breakdown = { profile, profile_step_seconds(profile) };
    double steps = 0;
    for (size_t i = 0; i < profile->stretch_count; i++)
        steps += profile->stretches[i].steps;
    if (!(steps > 0))
        return breakdown;
    for (const struct stretch *stretch = profile->stretches;
         stretch < profile->stretches + profile->stretch_count; stretch++) {
        for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
            breakdown.phases[phase] += stretch->phases[phase] / steps;
        gpu_split_add(&breakdown.gpu, &stretch->gpu, 1 / steps);
        breakdown.gpu_idle_for_data += stretch->gpu_idle_for_data / steps;
    }
    struct sums sums = { 0 };
    sum_places(&breakdown, steps, &sums);
    list_items(&breakdown, &sums);
    free(sums.items);
    names_free(&sums.keys);
    buf_free(&sums.key);
    return breakdown;
}

void breakdown_free(struct breakdown *breakdown)
{
    free(breakdown->operators.items);
    free(breakdown->functions.items);
}
