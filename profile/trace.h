/* Reads the Chrome-format traces that the PyTorch profiler writes, plain or compressed. */
#pragma once

#include "profile/profile.h"

/* `path` is one trace, or a folder of a job's traces: one or more for each rank. A step is a ProfilerStep#
 * mark, and has a stretch of its own unless there are many. Returns NULL on failure. */
struct profile *trace_read(const char *path, struct error *err);

/* Lets stack samples of the training thread supply what a trace without stacks lacks. */
struct site_finder {
    /* Gives the user's innermost frame at `seconds` after the start of the trace's step number `step`,
     * counted from 0. Returns false where there is none. The frame's texts must outlive the reading. */
    bool (*find)(void *context, size_t step, double seconds, struct frame *site);

    /* The seconds between such a moment and the nearest sample. */
    double (*find_gap)(void *context, size_t step, double seconds);
    void *context;

    /* May be NULL. Is told the phase of every part of every step, in order, so that the samples can be given
     * the same phases as the operators that ran with them. */
    void (*learn_phase)(void *context, size_t step, double from, double to, enum phase phase);

    /* May be NULL. Gives the step's pause of that number, such as an evaluation, or returns false if it has
     * no more. A pause is no part of the step, and neither is any work that is started in it. */
    bool (*find_pause)(void *context, size_t step, size_t number, double *from, double *to);
};

/* Reads one file, in which every step gets a stretch of its own. */
struct profile *trace_read_with_sites(const char *path, const struct site_finder *sites, struct error *err);
