/* The events of one trace file, in 24 bytes each. Times are nanoseconds. */
#pragma once

#include "profile/trace/meanings.h"

struct span {
    int64_t start, end;
    uint32_t meaning;

    /* For a launch and the card's work, the number that ties the two. For an operator of an old trace, the
     * meaning of the user's function that called it. NO_NAME if there is none. */
    uint32_t link;
};

/* In the order of their starts, and the longer first. */
struct spans {
    struct span *items;
    size_t count;
};

struct thread {
    uint32_t process; /* in events.labels */
    struct spans steps, functions, launches;
    struct spans operators; /* and ranges */
};

/* Zero-initialise it. */
struct events {
    struct meanings meanings;
    struct thread *threads;
    size_t thread_count;
    struct spans card; /* kernels, copies and memsets of every stream */
    size_t count;
    int rank; /* -1 if the file does not say */
    struct names labels, thread_keys;
};

/* One complete event as the file has it. The texts may be changed. */
struct event {
    char *category, *name, *process, *thread;
    char *call_stack; /* or NULL */
    int64_t start, length;
    uint32_t correlation; /* or NO_NAME */
};

/* Keeps the event if it is of use. Fails only past a limit. */
bool events_add(struct events *events, const struct event *event, struct error *err);

/* Call after the last events_add. */
void events_sort(struct events *events);

static inline const struct meaning *meaning_of(const struct events *events, const struct span *span)
{
    return &events->meanings.items[span->meaning];
}

void events_free(struct events *events);
