/* What the parts that turn a trace's events into a profile share. */
#pragma once

#include "profile/trace.h"
#include "profile/trace/schedule.h"

enum { MOST_PLACES = 1000 * 1000 };

/* A call of CUDA or HIP, and where the work that it starts belongs. */
struct launch {
    uint32_t correlation;
    uint32_t segment; /* NO_NAME outside the steps */
    uint32_t caller;  /* a place of LANE_OPERATORS, or NO_PLACE */
    int64_t start;
};

struct building {
    const struct events *events;
    const struct site_finder *sites; /* or NULL */
    struct schedule schedule;
    struct profile *profile;
    size_t *stretch_of_step;

    /* When the card computes; computes or communicates; does anything. */
    struct interval_set computing, in_kernels, card_busy;

    struct launch *launches;
    size_t launch_count;
};

/* In this order. The last two stop early once the profile has MOST_PLACES. */
void split_card_time(struct building *building);
void add_host_places(struct building *building);
void add_card_places(struct building *building);
