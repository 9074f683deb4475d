/* Tells a change of time from noise. A change has to be larger than what two starts of one program differ
 * by, and clear of the spread between blocks of steps. A busy machine slows all of the host's work alike, so
 * a time is also compared with the yardstick: the sum of the host's work that did not change. */
#pragma once

#include "profile/compare/tally.h"

struct noise {
    const struct tally *tally;
    bool tests; /* if false, every large difference counts, without a test against the spread */
    double work_ratio;
    double timed_gain; /* seconds a step, where timed runs have shown a change; else NaN */
    double floor;      /* seconds a step below which nothing matters */
    double chance;     /* that a single test may have of a false alarm */
    double factor;     /* what the yardstick grew by; 1 if there is none */
    bool has_yardstick;
    struct block_times yardstick[PHASE_COUNT];
    bool *in_yardstick; /* for each entry */
};

/* work_ratio is the work of a step after, over that before. The caller frees in_yardstick. */
struct noise noise_measure(const struct tally *tally, double work_ratio, bool tests);

bool noise_entry_is_clear(const struct noise *noise, size_t number);

/* For all or a part of a phase. */
bool noise_phase_is_clear(const struct noise *noise, const struct block_times *time, enum lane lane,
                          enum phase phase);

/* What the step gained, by the timed runs if there are any. */
double noise_step_gain(const struct noise *noise);
bool noise_step_is_clear(const struct noise *noise);

/* The gain beyond what the lane as a whole was slowed by. */
double noise_own_gain(const struct noise *noise, const struct block_times *time, enum lane lane);
