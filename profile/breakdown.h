/* Where the time of one profile's mean step goes. Times are seconds a step. */
#pragma once

#include "profile/profile.h"

/* An operator or one line of a function, in one phase, whoever calls it. */
struct item {
    const struct frame *frame;
    enum lane lane; /* LANE_OPERATORS for an operator, whether on the host or the card */
    enum phase phase;
    double seconds; /* on the host, in the item itself; for the user's function, with library code */
    double gpu_seconds;
    double calls;               /* 0 if they were not counted */
    const struct frame *site;   /* of an operator: the user's function with most of its time, or NULL */
    const struct frame *kernel; /* of an operator: the longest, or NULL */
};

/* Longest first. */
struct items {
    struct item *items;
    size_t count;
};

/* It borrows from the profile. */
struct breakdown {
    const struct profile *profile;
    double step;
    double phases[PHASE_COUNT];
    double phase_waits[PHASE_COUNT]; /* the part of each in which the host waits for the card */
    double gpu_phases[PHASE_COUNT];  /* the card's work, by the phase that launched it */
    struct gpu_split gpu;
    double gpu_idle_for_data;
    struct items operators, functions;
};

struct breakdown breakdown_of(const struct profile *profile);
void breakdown_free(struct breakdown *breakdown);
