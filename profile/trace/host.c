/* The host's side of a trace: nested events become call trees. Functions and operators are nested apart,
 * because a range may begin in one function and end in another. */
#include "base/memory.h"
#include "profile/trace/building.h"
#include "profile/trace/twins.h"

/* The time of deeper calls counts for their caller. */
enum { DEEPEST_CALL = 256 };

/* In nanoseconds. A call of CUDA that takes longer, while the card is busy, is waiting for the card. */
enum { QUICK_LAUNCH = 50 * 1000 };

static const struct frame wait_frame = { FRAME_WAIT, "waiting for the GPU" };

struct open_call {
    int64_t end;
    struct frame frame;
    uint32_t site;                /* the meaning of the user's innermost function, or NO_NAME */
    uint32_t places[PHASE_COUNT]; /* made when first needed */
    bool is_range;
};

/* From `start` on, this is the user's innermost function on the main thread. */
struct site_change {
    int64_t start;
    uint32_t site;
};

/* A walk through one thread's events in the order of time, with the calls that are open. */
struct sweep {
    struct building *building;
    enum lane lane;
    struct open_call calls[DEEPEST_CALL + 1];
    size_t depth;
    int64_t time; /* all before it is accounted for */
    struct interval_set waits;
    struct site_change *changes;
    size_t change_count;
};

static uint32_t place_at_depth(struct sweep *sweep, size_t depth, enum phase phase)
{
    if (!depth)
        return NO_PLACE;
    struct open_call *call = &sweep->calls[depth - 1];
    if (call->places[phase] == NO_PLACE)
        call->places[phase] = profile_place(sweep->building->profile, place_at_depth(sweep, depth - 1, phase),
                                            sweep->lane, phase, &call->frame);
    return call->places[phase];
}

static bool is_full(const struct sweep *sweep)
{
    return sweep->building->profile->place_count >= MOST_PLACES;
}

static uint32_t site_at(const struct sweep *sweep, int64_t time)
{
    size_t low = 0, high = sweep->change_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sweep->changes[middle].start > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low ? sweep->changes[low - 1].site : NO_NAME;
}

static uint32_t current_site(const struct sweep *sweep)
{
    return sweep->depth ? sweep->calls[sweep->depth - 1].site : NO_NAME;
}

static void note_site(struct sweep *sweep)
{
    uint32_t last = sweep->change_count ? sweep->changes[sweep->change_count - 1].site : NO_NAME;
    if (current_site(sweep) != last)
        *ARRAY_PUSH(sweep->changes, sweep->change_count) =
            (struct site_change){ sweep->time, current_site(sweep) };
}

/* Among the operators, a function only says where they were called. A range around a backward pass waits for
 * autograd's thread, whose operators have that time already. */
static bool has_own_time(const struct sweep *sweep, enum phase phase)
{
    if (!sweep->depth)
        return false;
    const struct open_call *call = &sweep->calls[sweep->depth - 1];
    return sweep->lane == LANE_PYTHON ||
           (call->frame.kind == FRAME_OPERATOR && !(call->is_range && phase == PHASE_BACKWARD));
}

/* Gives the time until `end` to the innermost open call. */
static void spend_until(struct sweep *sweep, int64_t end)
{
    if (end <= sweep->time)
        return;
    if (sweep->lane == LANE_PYTHON)
        note_site(sweep);
    struct profile *profile = sweep->building->profile;
    const struct schedule *schedule = &sweep->building->schedule;
    bool is_idle = !sweep->depth && !intervals_within(&sweep->waits, sweep->time, end);
    size_t first = !is_idle ? schedule_after(schedule, sweep->time) : schedule->segment_count;
    for (size_t i = first; i < schedule->segment_count && schedule->segments[i].start < end; i++) {
        const struct segment *segment = &schedule->segments[i];
        int64_t from = later(sweep->time, segment->start), to = earlier(end, segment->end);
        int64_t waited = intervals_within(&sweep->waits, from, to);
        size_t stretch = sweep->building->stretch_of_step[segment->step];
        uint32_t place = place_at_depth(sweep, sweep->depth, segment->phase);
        if (has_own_time(sweep, segment->phase))
            profile_add_time(profile, stretch, place, as_seconds(to - from - waited), 0);
        if (waited)
            profile_add_time(profile, stretch,
                             profile_place(profile, place, sweep->lane, segment->phase, &wait_frame),
                             as_seconds(waited), 0);
    }
    sweep->time = end;
}

static void advance(struct sweep *sweep, int64_t time)
{
    for (; sweep->depth && sweep->calls[sweep->depth - 1].end <= time; sweep->depth--)
        spend_until(sweep, sweep->calls[sweep->depth - 1].end);
    spend_until(sweep, time);
}

/* Times are rounded, so a call may seem to start within the one before it. */
static void advance_to_span(struct sweep *sweep, const struct span *span)
{
    advance(sweep, span->start);
    int64_t middle = span->start + (span->end - span->start) / 2;
    while (sweep->depth && sweep->calls[sweep->depth - 1].end <= middle)
        sweep->depth--;
}

static void push(struct sweep *sweep, const struct span *span, const struct frame *frame, uint32_t site)
{
    struct open_call call = { span->end, *frame, site };
    if (sweep->depth)
        call.end = earlier(call.end, sweep->calls[sweep->depth - 1].end);
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        call.places[phase] = NO_PLACE;
    sweep->calls[sweep->depth++] = call;
}

static void count_call(struct sweep *sweep, const struct span *span)
{
    const struct segment *segment = schedule_at(&sweep->building->schedule, span->start);
    if (segment)
        profile_add_time(sweep->building->profile, sweep->building->stretch_of_step[segment->step],
                         place_at_depth(sweep, sweep->depth, segment->phase), 0, 1);
}

static void sweep_functions(struct sweep *sweep, const struct spans *functions)
{
    sweep->lane = LANE_PYTHON;
    sweep->time = INT64_MIN;
    for (size_t i = 0; i < functions->count && !is_full(sweep); i++) {
        const struct span *span = &functions->items[i];
        const struct frame *frame = &meaning_of(sweep->building->events, span)->frame;
        advance_to_span(sweep, span);
        if (sweep->depth == DEEPEST_CALL)
            continue;
        push(sweep, span, frame, frame->kind == FRAME_OWN ? span->meaning : current_site(sweep));
        count_call(sweep, span);
    }
    advance(sweep, INT64_MAX);
}

/* Opens the user's function that led to the span, unless it is open already. A sampler knows least at the
 * edges of a call, so it is asked about the middle of `twin`. */
static void push_site(struct sweep *sweep, const struct span *span, const struct span *twin,
                      uint32_t recorded_site)
{
    const struct building *building = sweep->building;
    uint32_t site = recorded_site != NO_NAME ? recorded_site : site_at(sweep, span->start);
    if (site != NO_NAME && site != current_site(sweep))
        push(sweep, span, &building->events->meanings.items[site].frame, site);
    if (!building->sites || sweep->depth)
        return;
    int64_t middle = span_middle(twin);
    const struct segment *segment = schedule_at(&building->schedule, middle);
    struct frame frame;
    if (segment && building->sites->find(
                       building->sites->context, segment->step,
                       as_seconds(middle - building->schedule.steps.items[segment->step].start), &frame))
        push(sweep, span, &frame, NO_NAME);
}

/* A range that the user named is treated as an operator, unless the user's functions are known. */
static void open_operator(struct sweep *sweep, const struct span *span, const struct span *twin)
{
    const struct building *building = sweep->building;
    const struct meaning *meaning = meaning_of(building->events, span);
    bool knows_functions = building->sites || building->schedule.main->functions.count;
    if (meaning->role != ROLE_OPERATOR && (meaning->role != ROLE_RANGE || knows_functions))
        return;
    advance_to_span(sweep, span);
    if (sweep->depth >= DEEPEST_CALL)
        return;
    push_site(sweep, span, twin, span->link);
    /* One overload of an operator may call another. */
    bool calls_itself = sweep->depth && sweep->calls[sweep->depth - 1].frame.name == meaning->frame.name;
    push(sweep, span, &meaning->frame, current_site(sweep));
    sweep->calls[sweep->depth - 1].is_range = meaning->role == ROLE_RANGE;
    if (!calls_itself)
        count_call(sweep, span);
}

static void note_launch(struct sweep *sweep, const struct span *span)
{
    struct building *building = sweep->building;
    advance(sweep, span->start);
    if (!sweep->depth)
        push_site(sweep, span, span, NO_NAME);
    const struct segment *segment = schedule_at(&building->schedule, span->start);
    if (span->link != NO_NAME)
        *ARRAY_PUSH(building->launches, building->launch_count) = (struct launch){
            span->link, segment ? (uint32_t)(segment - building->schedule.segments) : NO_NAME,
            segment ? place_at_depth(sweep, sweep->depth, segment->phase) : NO_PLACE, span->start
        };
}

static void find_waits(struct sweep *sweep, const struct spans *launches)
{
    for (const struct span *span = launches->items; span < launches->items + launches->count; span++)
        if (span->end - span->start > QUICK_LAUNCH)
            intervals_add(&sweep->waits, span->start, span->end);
    intervals_settle(&sweep->waits);
    intervals_keep(&sweep->waits, &sweep->building->card_busy);
}

static void sweep_operators(struct sweep *sweep, const struct thread *thread)
{
    static const struct spans none = { 0 };
    bool included = schedule_includes(&sweep->building->schedule, sweep->building->events, thread);
    const struct spans *operators = included ? &thread->operators : &none, *launches = &thread->launches;
    if (included && launches->count)
        find_waits(sweep, launches);
    sweep->lane = LANE_OPERATORS;
    sweep->time = INT64_MIN;
    size_t *twins = sweep->building->sites ? best_sampled_twins(sweep->building, operators) : NULL;
    for (size_t i = 0, j = 0; (i < operators->count || j < launches->count) && !is_full(sweep);) {
        if (j == launches->count ||
            (i < operators->count && operators->items[i].start <= launches->items[j].start)) {
            open_operator(sweep, &operators->items[i], &operators->items[twins ? twins[i] : i]);
            i++;
        } else {
            note_launch(sweep, &launches->items[j++]);
        }
    }
    free(twins);
    advance(sweep, INT64_MAX);
    intervals_free(&sweep->waits);
}

void add_host_places(struct building *building)
{
    struct sweep *sweep = xcalloc(1, sizeof *sweep);
    sweep->building = building;
    sweep_functions(sweep, &building->schedule.main->functions);
    for (size_t i = 0; i < building->events->thread_count; i++)
        sweep_operators(sweep, &building->events->threads[i]);
    free(sweep->changes);
    free(sweep);
}
