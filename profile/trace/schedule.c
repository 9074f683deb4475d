/* PyTorch marks the loader, the optimiser and each node of the backward pass. It does not mark the forward
 * pass, which is found as the operators that lead up to a backward pass. */
#include "profile/trace/schedule.h"

#include <math.h>

#include "base/memory.h"

/* The periods that the trace's events mark directly. The rest is inferred from them. */
struct marks {
    struct interval_set phases[PHASE_COUNT];
    struct interval_set clearing, background;
    struct interval_set busy;      /* in an operator, on any thread of the step */
    struct interval_set computing; /* the main thread, in an operator that could belong to a forward pass */
};

static size_t count_outside_backward(const struct events *events, const struct thread *thread)
{
    size_t count = 0;
    int64_t backward_end = INT64_MIN;
    for (size_t i = 0; i < thread->operators.count; i++) {
        const struct span *span = &thread->operators.items[i];
        if (meaning_of(events, span)->phase == PHASE_BACKWARD)
            backward_end = later(backward_end, span->end);
        count += span->start >= backward_end;
    }
    return count;
}

/* The thread with the step marks, or else with the most operators that are not autograd's. */
static const struct thread *find_main_thread(const struct events *events)
{
    static const struct thread no_thread = { .process = NO_NAME };
    const struct thread *main = &no_thread;
    double best = 0;
    for (size_t i = 0; i < events->thread_count; i++) {
        const struct thread *thread = &events->threads[i];
        double weight = 1e18 * (double)thread->steps.count +
                        1e9 * (double)count_outside_backward(events, thread) +
                        (double)(thread->launches.count + thread->functions.count);
        if (weight > best) {
            best = weight;
            main = thread;
        }
    }
    return main;
}

static void cover(struct span *whole, const struct spans *spans)
{
    for (size_t i = 0; i < spans->count; i++) {
        whole->start = earlier(whole->start, spans->items[i].start);
        whole->end = later(whole->end, spans->items[i].end);
    }
}

static struct span whole_trace(const struct events *events)
{
    struct span whole = { INT64_MAX, INT64_MIN };
    cover(&whole, &events->card);
    for (size_t i = 0; i < events->thread_count; i++) {
        cover(&whole, &events->threads[i].operators);
        cover(&whole, &events->threads[i].launches);
        cover(&whole, &events->threads[i].functions);
    }
    return whole;
}

static bool find_steps(struct schedule *schedule, const struct events *events, struct error *err)
{
    for (size_t i = 0; i < events->thread_count; i++)
        if (events->threads[i].steps.count && events->threads[i].process != schedule->main->process)
            return fail(
                err,
                "the trace has the steps of several processes; give a folder with each rank's own trace");

    const struct spans *marks = &schedule->main->steps;
    struct spans *steps = &schedule->steps;
    for (size_t i = 0; i < marks->count; i++) {
        struct span step = marks->items[i];
        if (steps->count)
            step.start = later(step.start, steps->items[steps->count - 1].end);
        if (step.start < step.end)
            *ARRAY_PUSH(steps->items, steps->count) = step;
    }
    if (steps->count)
        return true;
    schedule->unmarked = true;
    *ARRAY_PUSH(steps->items, steps->count) = whole_trace(events);
    return steps->items[0].start < steps->items[0].end || fail(err, "the events of the trace take no time");
}

static void find_pauses(struct schedule *schedule, const struct site_finder *sites)
{
    for (size_t step = 0; step < schedule->steps.count; step++) {
        const struct span *span = &schedule->steps.items[step];
        double length = (double)(span->end - span->start), from = 0, to = 0;
        for (size_t number = 0; sites->find_pause(sites->context, step, number, &from, &to); number++)
            intervals_add(&schedule->pauses, span->start + llround(fmin(fmax(1e9 * from, 0), length)),
                          span->start + llround(fmin(fmax(1e9 * to, 0), length)));
    }
    intervals_settle(&schedule->pauses);
}

bool schedule_includes(const struct schedule *schedule, const struct events *events,
                       const struct thread *thread)
{
    if (thread == schedule->main)
        return true;
    for (size_t i = 0; i < thread->operators.count; i++)
        if (meaning_of(events, &thread->operators.items[i])->role == ROLE_BACKGROUND)
            return false;
    return thread->process == schedule->main->process && thread->operators.count;
}

static void mark_thread(struct marks *marks, const struct schedule *schedule, const struct events *events,
                        const struct thread *thread)
{
    bool included = schedule_includes(schedule, events, thread);
    for (size_t i = 0; i < thread->operators.count; i++) {
        const struct span *span = &thread->operators.items[i];
        const struct meaning *meaning = meaning_of(events, span);
        if (meaning->role == ROLE_BACKGROUND)
            intervals_add(&marks->background, span->start, span->end);
        if (meaning->role == ROLE_BACKGROUND || !included)
            continue;
        /* A thread that fetches batches ahead holds nothing up. */
        bool is_aside = meaning->phase == PHASE_DATA && thread != schedule->main;
        if (meaning->role == ROLE_CLEARING)
            intervals_add(&marks->clearing, span->start, span->end);
        else if (meaning->phase != PHASE_COUNT && !is_aside)
            intervals_add(&marks->phases[meaning->phase], span->start, span->end);
        if (meaning->role == ROLE_OPERATOR)
            intervals_add(&marks->busy, span->start, span->end);
        if (meaning->role == ROLE_OPERATOR && thread == schedule->main && !meaning->only_reads)
            intervals_add(&marks->computing, span->start, span->end);
    }
}

static void gather_marks(struct marks *marks, const struct schedule *schedule, const struct events *events)
{
    for (size_t i = 0; i < events->thread_count; i++)
        mark_thread(marks, schedule, events, &events->threads[i]);
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        intervals_settle(&marks->phases[phase]);
    intervals_settle(&marks->clearing);
    intervals_settle(&marks->background);
    intervals_settle(&marks->busy);
    intervals_settle(&marks->computing);
    intervals_remove(&marks->computing, &schedule->pauses);
}

/* The gaps between the nodes of one backward pass belong to it. */
static void join_backward_nodes(struct marks *marks)
{
    struct interval_set *nodes = &marks->phases[PHASE_BACKWARD];
    for (size_t i = 0; i + 1 < nodes->count; i++) {
        int64_t start = nodes->items[i].end, end = nodes->items[i + 1].start;
        if (!intervals_within(&marks->computing, start, end) &&
            !intervals_within(&marks->phases[PHASE_DATA], start, end))
            nodes->items[i].end = end;
    }
    intervals_settle(nodes);
}

/* The end of the last period that starts before `time`, or INT64_MIN. */
static int64_t last_end_before(const struct interval_set *set, int64_t time)
{
    size_t at = intervals_after(set, time);
    if (at < set->count && set->items[at].start < time)
        return time;
    return at ? set->items[at - 1].end : INT64_MIN;
}

/* Lightning and L-BFGS run the forward and backward pass inside the optimiser's step, as a closure. Only what
 * follows the backward pass is the optimiser's own work. If the trace ends before the last closure's backward
 * pass, that step has none. */
static void take_closures_out(struct marks *marks)
{
    struct interval_set *steps = &marks->phases[PHASE_OPTIMIZER], own = { 0 };
    size_t closures = 0;
    for (size_t i = 0; i < steps->count; i++) {
        int64_t start = steps->items[i].start, end = steps->items[i].end;
        int64_t backward_end = last_end_before(&marks->phases[PHASE_BACKWARD], end);
        closures += backward_end > start;
        if (!(i && i + 1 == steps->count && closures == i && backward_end <= start))
            intervals_add(&own, later(start, backward_end), end);
    }
    intervals_settle(&own);
    intervals_free(steps);
    *steps = own;
}

/* Whether the forward pass between `start` and `end` begins only after `border`, which is the end of a fetch
 * or a step's mark. It does not if most of the computing came before that: a batch may be fetched early, and
 * Lightning marks its steps between the two passes. */
static bool starts_after(const struct marks *marks, int64_t start, int64_t border, int64_t end)
{
    return border > start && intervals_within(&marks->computing, border, end) >=
                                 intervals_within(&marks->computing, start, border);
}

/* Adds the forward pass that ends at `end`, and starts after `earliest`. Returns its start. */
static int64_t add_forward(struct marks *marks, int64_t earliest, int64_t step_start, int64_t end)
{
    const struct interval_set *computing = &marks->computing, *data = &marks->phases[PHASE_DATA];
    int64_t start = later(earliest, later(last_end_before(&marks->phases[PHASE_BACKWARD], end),
                                          last_end_before(&marks->phases[PHASE_OPTIMIZER], end)));
    for (size_t i = intervals_after(data, start); i < data->count && data->items[i].end <= end; i++)
        start = starts_after(marks, start, data->items[i].end, end) ? data->items[i].end : start;
    start = starts_after(marks, start, step_start, end) ? step_start : start;
    size_t first = intervals_after(computing, start);
    start = first < computing->count ? later(start, computing->items[first].start) : end;
    intervals_add(&marks->phases[PHASE_FORWARD], start, end);
    return start;
}

static void find_forward_passes(struct marks *marks, const struct spans *steps)
{
    intervals_remove(&marks->computing, &marks->phases[PHASE_DATA]);
    intervals_remove(&marks->computing, &marks->clearing);
    const struct interval_set *backward = &marks->phases[PHASE_BACKWARD];
    bool crosses_mark = false;
    for (size_t number = 0; number < steps->count; number++) {
        const struct span *step = &steps->items[number];
        int64_t earliest = steps->items[number ? number - 1 : 0].start;
        for (size_t i = intervals_after(backward, step->start);
             i < backward->count && backward->items[i].start < step->end; i++)
            if (backward->items[i].start >= step->start)
                crosses_mark =
                    add_forward(marks, earliest, step->start, backward->items[i].start) < step->start;
        bool lacks_backward = !intervals_within(backward, step->start, step->end) ||
                              (crosses_mark && number + 1 == steps->count);
        if (lacks_backward)
            add_forward(marks, step->start, step->start,
                        later(step->start, last_end_before(&marks->computing, step->end)));
    }
    intervals_settle(&marks->phases[PHASE_FORWARD]);
}

static void complete_marks(struct marks *marks, const struct spans *steps)
{
    join_backward_nodes(marks);
    take_closures_out(marks);
    find_forward_passes(marks, steps);
    intervals_add_all(&marks->phases[PHASE_OPTIMIZER], &marks->clearing);
    intervals_settle(&marks->phases[PHASE_OPTIMIZER]);

    /* A collective in the background holds the step up only while no operator runs. */
    intervals_remove(&marks->background, &marks->busy);
    intervals_remove(&marks->background, &marks->phases[PHASE_DATA]);
    intervals_add_all(&marks->phases[PHASE_COMMUNICATION], &marks->background);
    intervals_settle(&marks->phases[PHASE_COMMUNICATION]);
}

/* Whether the set holds `time`; *end is brought forward to where that changes. */
static bool holds(const struct interval_set *set, int64_t time, int64_t *end)
{
    size_t at = intervals_after(set, time);
    if (at == set->count)
        return false;
    bool inside = set->items[at].start <= time;
    *end = earlier(*end, inside ? set->items[at].end : set->items[at].start);
    return inside;
}

static enum phase phase_at(const struct marks *marks, int64_t time, int64_t *end)
{
    static const enum phase by_precedence[] = { PHASE_COMMUNICATION, PHASE_DATA, PHASE_BACKWARD,
                                                PHASE_OPTIMIZER, PHASE_FORWARD };
    for (size_t i = 0; i < COUNT_OF(by_precedence); i++)
        if (holds(&marks->phases[by_precedence[i]], time, end))
            return by_precedence[i];
    return PHASE_OTHER;
}

static void free_marks(struct marks *marks)
{
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        intervals_free(&marks->phases[phase]);
    intervals_free(&marks->clearing);
    intervals_free(&marks->background);
    intervals_free(&marks->busy);
    intervals_free(&marks->computing);
}

bool schedule_make(struct schedule *schedule, const struct events *events, const struct site_finder *sites,
                   struct error *err)
{
    *schedule = (struct schedule){ .main = find_main_thread(events) };
    if (!find_steps(schedule, events, err))
        return false;
    if (sites && sites->find_pause)
        find_pauses(schedule, sites);
    struct marks marks = { 0 };
    gather_marks(&marks, schedule, events);
    complete_marks(&marks, &schedule->steps);
    for (size_t step = 0; step < schedule->steps.count; step++) {
        const struct span *span = &schedule->steps.items[step];
        for (int64_t time = span->start; time < span->end;) {
            struct segment segment = { time, span->end, step };
            if (!holds(&schedule->pauses, time, &segment.end)) {
                segment.phase = phase_at(&marks, time, &segment.end);
                *ARRAY_PUSH(schedule->segments, schedule->segment_count) = segment;
            }
            time = segment.end;
        }
    }
    free_marks(&marks);
    return true;
}

size_t schedule_after(const struct schedule *schedule, int64_t time)
{
    size_t low = 0, high = schedule->segment_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (schedule->segments[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const struct segment *schedule_at(const struct schedule *schedule, int64_t time)
{
    size_t at = schedule_after(schedule, time);
    return at < schedule->segment_count && schedule->segments[at].start <= time ? &schedule->segments[at]
                                                                                : NULL;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->steps.items);
    free(schedule->segments);
    intervals_free(&schedule->pauses);
}
