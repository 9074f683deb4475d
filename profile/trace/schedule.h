/* Which step and which phase the host is in, at each moment of a trace. */
#pragma once

#include "profile/trace.h"
#include "profile/trace/events.h"
#include "profile/trace/intervals.h"

/* A part of one step that is all of one phase. */
struct segment {
    int64_t start, end;
    size_t step;
    enum phase phase;
};

struct schedule {
    const struct thread *main; /* the thread that trains; it may be without events */
    struct spans steps;        /* apart from each other; without marks, one for the whole trace */
    bool unmarked;
    struct interval_set pauses;
    struct segment *segments; /* in order; together they are the steps without their pauses */
    size_t segment_count;
};

/* `sites` may be NULL. Call schedule_free whatever the result. */
bool schedule_make(struct schedule *schedule, const struct events *events, const struct site_finder *sites,
                   struct error *err);

/* Whether the thread's operators are part of the step, unlike those of a collective in the background. */
bool schedule_includes(const struct schedule *schedule, const struct events *events,
                       const struct thread *thread);

/* The position of the first segment that ends after `time`, or segment_count. */
size_t schedule_after(const struct schedule *schedule, int64_t time);

/* NULL outside the steps. */
const struct segment *schedule_at(const struct schedule *schedule, int64_t time);

void schedule_free(struct schedule *schedule);
