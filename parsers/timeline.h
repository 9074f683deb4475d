/* From readings to the independent steps of the last launch: ranks and redraws count once, and a running mean
 * or a sampled step gives way to a stopwatch. */
#pragma once

#include "parsers/cross_check.h"
#include "parsers/stopwatch.h"

enum step_order {
    ORDER_LAUNCH, /* the first reading of a launch */
    ORDER_EPOCH,  /* the step count started again with an epoch */
    ORDER_NEXT,
    ORDER_REPEAT, /* another rank's line for a step that is known, or a redraw */
};

/* Sums from the start of the launch. */
struct data_wait {
    size_t steps;
    double waiting, total;
};

struct place {
    double epoch, step;
};

/* Zero-initialise it. */
struct timeline {
    size_t launches;
    size_t repeats;
    size_t earlier_steps;     /* of the launches before the last */
    size_t silent_launches;   /* the latest ones in a row that no line announced */
    struct place earlier_end; /* of the launch before the last */

    /* The rest is of the last launch. */
    size_t steps; /* independent readings */
    double steps_done;
    struct place start;
    double step, epoch, rank; /* of the latest */
    double stride;            /* steps between the latest two */
    double first_step;
    size_t steps_in_epoch;
    bool has_repeats;
    bool in_blocks; /* ranks without a prefix print blocks of lines in turn */
    bool has_gaps;  /* a reading came more steps after the one before than it covers */

    double step_work; /* samples or tokens in a step, or 1 */
    bool timed;       /* the series is in real seconds; if not, they lack the factor of the batch size */
    double rate;      /* the latest */
    struct series printed;
    struct stopwatch watch;
    bool watch_chosen; /* for good: `printed` is empty */

    struct cross_check stamps, arrivals;
    struct data_wait wait;
    struct data_wait *wait_marks; /* ever further apart */
    size_t wait_mark_count;
};

enum step_order timeline_add(struct timeline *timeline, const struct reading *reading);

/* For a loss that has a line of its own: it belongs to the latest step. */
void timeline_set_loss(struct timeline *timeline, double loss);

/* Brings a timeline that is not timed to real seconds. */
void timeline_set_batch(struct timeline *timeline, double samples);

void timeline_finish(struct timeline *timeline);

/* The series that describes the training best; `rule` is that of the readings. */
const struct series *timeline_series(const struct timeline *timeline, const struct rule *rule);

/* The share of time spent waiting for data after about `skip` steps; NaN if the log does not say. */
double timeline_data_wait(const struct timeline *timeline, size_t skip);

void timeline_free(struct timeline *timeline);
