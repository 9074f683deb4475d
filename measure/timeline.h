/* From samples to the independent steps of the last launch: ranks and redraws count once, and a running mean
 * or a sampled step gives way to a stopwatch. */
#pragma once

#include "base/buffer.h"
#include "measure/cross_check.h"
#include "measure/long_steps.h"
#include "measure/stopwatch.h"

enum step_order {
    ORDER_LAUNCH, /* the first sample of a launch */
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

/* The orders of a launch's first and last sample, and of the last one before it, or -INFINITY. */
struct launch_span {
    double before, first, last;
};

/* Set the first three fields and zero the rest. */
struct timeline {
    const struct sample_kind *kind; /* of all its samples */
    enum work work;                 /* that their units count */
    bool keeps_steps;

    unsigned absences;
    unsigned delayed_steps; /* still to come that may include a wait for the harness */
    size_t launches;
    size_t repeats;
    size_t earlier_steps;     /* of the launches before the last */
    size_t silent_launches;   /* the latest ones in a row that no line announced */
    struct timeline *earlier; /* the one of them that is best to measure, or NULL */
    struct place earlier_end; /* of the launch before the last */
    double earlier_stride;
    struct launch_span unsplit; /* of the launch that the silent ones followed */

    /* The rest is of the last launch. */
    size_t steps; /* independent samples */
    double steps_done;
    struct place start;
    struct launch_span span;
    double elapsed; /* of the latest sample, repeats included */
    double time, step, total_steps, epoch, total_epochs, rank, loss, rate; /* of the latest */
    float speed, speed_resolution;                                         /* as it gave them */
    double stride, gap; /* steps and seconds between the latest two */
    double first_step;
    size_t steps_in_epoch;
    bool first_is_whole; /* the first sample said how many steps it covers */
    bool evaluated;      /* since the latest */
    bool has_repeats;
    bool in_blocks; /* ranks without a prefix print blocks of lines in turn, or a node's lines come late */
    bool has_gaps;  /* a sample came more steps after the one before than it covers */

    bool timed;        /* the laps are in real seconds; if not, they lack the factor of the batch size */
    bool has_own_work; /* and the samples gave it, not timeline_set_batch */
    double step_work;  /* samples or tokens in a step, or 1 */
    struct long_steps long_steps;
    struct laps printed;
    struct stopwatch watch;
    struct stopwatch stamped; /* takes the place of `printed` if it shows pauses that the speeds leave out */
    bool watch_chosen;        /* for good: `printed` is empty */
    bool stamped_chosen;
    bool checks_mean; /* `watch` follows a running mean, and `stamped` counts steps for mean_check.h */

    struct cross_check stamps, arrivals;
    struct data_wait wait;
    struct data_wait *wait_marks; /* ever further apart */
    size_t wait_mark_count;
};

enum step_order timeline_add(struct timeline *timeline, const struct sample *sample);

/* For a loss that has a line of its own: it belongs to the latest step. */
void timeline_set_loss(struct timeline *timeline, double loss);

/* Brings a timeline whose samples do not give a step's work to real seconds. */
void timeline_set_batch(struct timeline *timeline, double samples);

void timeline_finish(struct timeline *timeline);

/* Whether its latest sample is the last that the announced totals let one expect. False if there is no total.
 */
bool timeline_at_last_step(const struct timeline *timeline);

/* The launch to measure: `last`, unless that is still in its warm-up or only evaluates, and a launch of
 * `other` is better. The two may be the same timeline. */
struct timeline *timeline_fuller_launch(struct timeline *last, struct timeline *other);

/* The laps that describe the training best, and where their seconds come from. */
const struct laps *timeline_laps(const struct timeline *timeline);
enum timing timeline_timing(const struct timeline *timeline);

/* The share of time spent waiting for data after about `skip` steps; NaN if the log does not say. */
double timeline_data_wait(const struct timeline *timeline, size_t skip);

/* The samples or tokens of a step that the printed rate and a clock imply together; NaN without a clock. */
double timeline_implied_work(const struct timeline *timeline);

/* Says which readings are left out as repeats or as an earlier launch's. */
void timeline_explain(const struct timeline *timeline, struct buf *out);

void timeline_free(struct timeline *timeline);
