#include "profile/trace/one_trace.h"

#include <stdio.h>

#include "base/memory.h"
#include "profile/trace/building.h"

/* Every place stores a time for each stretch. To bound memory, a long trace's steps share stretches. */
enum { MOST_STRETCHES = 64 };

/* profiler.step() opens the next mark at once. If the loop ends there, that mark is far shorter than a step.
 */
static bool ends_in_stub(const struct spans *steps)
{
    const struct span *last = &steps->items[steps->count - 1];
    for (const struct span *step = steps->items; step < last; step++)
        if (last->end - last->start > (step->end - step->start) / 4)
            return false;
    return steps->count > 1;
}

static void add_stretches(struct building *building)
{
    struct profile *profile = building->profile;
    const struct schedule *schedule = &building->schedule;
    bool has_stub = !building->sites && ends_in_stub(&schedule->steps);
    size_t whole = schedule->steps.count - has_stub;
    size_t stretches = building->sites || whole < MOST_STRETCHES ? whole : MOST_STRETCHES;
    building->stretch_of_step = xcalloc(schedule->steps.count, sizeof *building->stretch_of_step);
    for (size_t step = 0; step < schedule->steps.count; step++) {
        size_t number = building->stretch_of_step[step] = step * stretches / whole;
        if (number == profile->stretch_count)
            profile_add_stretch(profile, 0, 0);
        profile->stretches[number].steps++;
        profile->stretches[number].is_stub = step == whole;
    }
    for (size_t i = 0; i < schedule->segment_count; i++) {
        const struct segment *segment = &schedule->segments[i];
        struct stretch *stretch = &profile->stretches[building->stretch_of_step[segment->step]];
        stretch->seconds += as_seconds(segment->end - segment->start);
        stretch->phases[segment->phase] += as_seconds(segment->end - segment->start);
    }
}

static void tell_phases(const struct schedule *schedule, const struct site_finder *sites)
{
    for (size_t i = 0; i < schedule->segment_count; i++) {
        const struct segment *segment = &schedule->segments[i];
        int64_t origin = schedule->steps.items[segment->step].start;
        sites->learn_phase(sites->context, segment->step, as_seconds(segment->start - origin),
                           as_seconds(segment->end - origin), segment->phase);
    }
}

static bool build(struct building *building, struct error *err)
{
    if (!schedule_make(&building->schedule, building->events, building->sites, err))
        return false;
    building->profile->rank = building->events->rank;
    building->profile->unmarked = building->schedule.unmarked;
    add_stretches(building);
    if (building->sites && building->sites->learn_phase)
        tell_phases(&building->schedule, building->sites);
    split_card_time(building);
    add_host_places(building);
    add_card_places(building);
    return building->profile->place_count < MOST_PLACES ||
           fail(err, "the trace has more than %d different call paths; profile without with_stack",
                MOST_PLACES);
}

enum trace_outcome one_trace_read(struct one_trace *trace, const char *path, const struct site_finder *sites,
                                  struct error *err)
{
    *trace = (struct one_trace){ .path = path };
    struct events events = { 0 };
    struct building building = { .events = &events, .sites = sites, .profile = profile_new() };
    enum trace_outcome outcome = trace_file_read(path, &events, err);
    if (outcome == TRACE_READ && !build(&building, err)) {
        error_prefix(err, "%s", path);
        outcome = TRACE_FAILED;
    }
    if (outcome == TRACE_READ) {
        uint32_t process = building.schedule.main->process;
        snprintf(trace->process, sizeof trace->process, "%s",
                 process == NO_NAME ? "" : names_text(&events.labels, process));
        trace->start = building.schedule.steps.items[0].start;
        trace->profile = building.profile;
    } else {
        profile_free(building.profile);
    }
    schedule_free(&building.schedule);
    intervals_free(&building.computing);
    intervals_free(&building.in_kernels);
    intervals_free(&building.card_busy);
    free(building.stretch_of_step);
    free(building.launches);
    events_free(&events);
    return outcome;
}
