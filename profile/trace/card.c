/* The card's side of a trace: what its time goes to, and which operator each kernel is for. */
#include "base/memory.h"
#include "profile/trace/building.h"

/* The GPU's lag behind the host swings from step to step. Growth by less than the steps' time divided by this
 * is taken for such a swing. */
enum { LAG_DIVISOR = 20 };

static struct gpu_split split_between(const struct building *building, int64_t start, int64_t end)
{
    int64_t computing = intervals_within(&building->computing, start, end);
    int64_t in_kernels = intervals_within(&building->in_kernels, start, end);
    int64_t busy = intervals_within(&building->card_busy, start, end);
    return (struct gpu_split){ .compute = as_seconds(computing),
                               .exposed_communication = as_seconds(in_kernels - computing),
                               .exposed_copy = as_seconds(busy - in_kernels),
                               .idle = as_seconds(end - start - busy),
                               .total = as_seconds(end - start) };
}

void split_card_time(struct building *building)
{
    const struct spans *card = &building->events->card;
    const struct meanings *meanings = &building->events->meanings;
    for (size_t i = 0; i < meanings->count && !card->count; i++)
        building->profile->card_unseen |= meanings->items[i].uses_card;
    if (!card->count)
        return;
    int64_t end = INT64_MIN;
    for (const struct span *span = card->items; span < card->items + card->count; span++) {
        enum role role = meaning_of(building->events, span)->role;
        if (role == ROLE_COMPUTE)
            intervals_add(&building->computing, span->start, span->end);
        if (role != ROLE_COPY)
            intervals_add(&building->in_kernels, span->start, span->end);
        intervals_add(&building->card_busy, span->start, span->end);
        end = later(end, span->end);
    }
    intervals_settle(&building->computing);
    intervals_settle(&building->in_kernels);
    intervals_settle(&building->card_busy);

    building->profile->gpu = split_between(building, card->items[0].start, end);
    for (size_t i = 0; i < building->schedule.segment_count; i++) {
        const struct segment *segment = &building->schedule.segments[i];
        struct stretch *stretch = &building->profile->stretches[building->stretch_of_step[segment->step]];
        struct gpu_split split = split_between(building, segment->start, segment->end);
        gpu_split_add(&stretch->gpu, &split, 1);
        stretch->gpu_idle_for_data += segment->phase == PHASE_DATA ? split.idle : 0;
    }
}

static int by_correlation(const void *left, const void *right)
{
    const struct launch *one = left, *other = right;
    return (one->correlation > other->correlation) - (one->correlation < other->correlation);
}

static const struct launch *find_launch(const struct building *building, const struct span *work)
{
    if (!building->launch_count || work->link == NO_NAME)
        return NULL;
    return bsearch(&(struct launch){ work->link }, building->launches, building->launch_count,
                   sizeof *building->launches, by_correlation);
}

static bool predates_trace(const struct building *building, const struct span *work)
{
    return building->launch_count && work->link < building->launches[0].correlation &&
           !building->schedule.unmarked;
}

/* The segment in which the work was launched, since a card runs behind the host. NULL outside the steps. */
static const struct segment *find_origin(const struct building *building, const struct span *work,
                                         const struct launch *launch)
{
    if (launch)
        return launch->segment == NO_NAME ? NULL : &building->schedule.segments[launch->segment];
    return predates_trace(building, work) ? NULL : schedule_at(&building->schedule, work->start);
}

/* For profile.card_lag. At the first step the GPU is behind by what is left of earlier work. If the trace
 * lacks that work, the time that the first kernel waited in the queue shows it. */
static double measure_lag(const struct building *building)
{
    const struct spans *card = &building->events->card, *steps = &building->schedule.steps;
    int64_t start = steps->items[0].start, end = steps->items[steps->count - 1].end, at_start = 0, at_end = 0;
    bool has_computed = false;
    for (const struct span *work = card->items; work != card->items + card->count; work++) {
        const struct launch *launch = find_launch(building, work);
        if (launch ? launch->start < start : predates_trace(building, work))
            at_start = later(at_start, work->end - start);
        if (!launch || launch->segment == NO_NAME)
            continue;
        at_end = later(at_end, work->end - end);
        if (!has_computed && meaning_of(building->events, work)->role == ROLE_COMPUTE) {
            at_start = later(at_start, work->start - launch->start);
            has_computed = true;
        }
    }
    return at_end - at_start > (end - start) / LAG_DIVISOR ? as_seconds(at_end - at_start) : 0;
}

/* The card's lane has the innermost operator and the user's function above it, and nothing between. */
static uint32_t place_of_caller(struct profile *profile, uint32_t caller, enum phase phase)
{
    if (caller == NO_PLACE)
        return NO_PLACE;
    struct frame innermost = profile->places[caller].frame;
    uint32_t site = caller, parent = NO_PLACE;
    while (site != NO_PLACE && profile->places[site].frame.kind != FRAME_OWN)
        site = profile->places[site].parent;
    if (site != NO_PLACE)
        parent = profile_place(profile, NO_PLACE, LANE_GPU, phase, &profile->places[site].frame);
    return site == caller ? parent : profile_place(profile, parent, LANE_GPU, phase, &innermost);
}

void add_card_places(struct building *building)
{
    struct profile *profile = building->profile;
    const struct spans *card = &building->events->card;
    if (!card->count)
        return;
    if (building->launch_count)
        qsort(building->launches, building->launch_count, sizeof *building->launches, by_correlation);
    profile->card_lag = measure_lag(building);
    int64_t communicated_until = INT64_MIN;
    for (size_t i = 0; i < card->count && profile->place_count < MOST_PLACES; i++) {
        const struct span *work = &card->items[i];
        const struct meaning *meaning = meaning_of(building->events, work);
        const struct launch *launch = find_launch(building, work);
        const struct segment *origin = find_origin(building, work, launch);
        if (!origin)
            continue;
        enum phase phase = origin->phase;
        int64_t length = work->end - work->start;
        if (meaning->role == ROLE_COMMUNICATION) {
            /* Communication that is hidden behind other kernels costs the step nothing. */
            int64_t start = earlier(later(work->start, communicated_until), work->end);
            length = work->end - start - intervals_within(&building->computing, start, work->end);
            communicated_until = later(communicated_until, work->end);
            phase = PHASE_COMMUNICATION;
        }
        uint32_t place =
            profile_place(profile, place_of_caller(profile, launch ? launch->caller : NO_PLACE, phase),
                          LANE_GPU, phase, &meaning->frame);
        profile_add_time(profile, building->stretch_of_step[origin->step], place, as_seconds(length), 1);
    }
}
