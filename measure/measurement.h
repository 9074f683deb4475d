/* From a source's evidence to the speed of the run, and the reasons to doubt it (docs/parsing.md). */
#pragma once

#include "measure/count.h"
#include "measure/evidence.h"
#include "measure/speed.h"
#include "measure/steps.h"
#include "stats/steady.h"

/* What the caller knows about the run. Zero means unknown. */
struct run_knowledge {
    long batch_size;  /* per card */
    long cards;       /* that were asked for; a count that the source states comes first */
    long named_cards; /* that the log's name claims: the last resort */
    double samples_per_epoch;
    bool fixed_warmup; /* drop exactly `warmup` laps instead of finding the warm-up */
    size_t warmup;
};

/* Unknown numbers are NaN. */
struct measurement {
    struct evidence evidence; /* its failure is CAUSE_NO_READINGS if nothing else explains a missing speed */
    struct speed speed;       /* without a unit if there is none; the next three are then unset */
    struct steady steady;     /* the statistics of the laps behind it */
    size_t laps;
    enum timing timing;
    double last_step, data_wait_share;
    struct step_series steps; /* empty unless the source kept them */
    struct count count;       /* if the speed is the probe's */
    struct speed logged;      /* then, what the log alone gave: all that runs without the probe have */
};

/* Takes over the evidence. The result borrows nothing from the timeline, which may be NULL. */
struct measurement measurement_of(struct evidence evidence, struct timeline *timeline,
                                  const struct run_knowledge *known);
void measurement_free(struct measurement *measurement);

/* The work a second of these laps after their warm-up; NaN if there are none. */
double measurement_rate(const struct laps *laps);

/* The laps so far, for stats/precision.h. Their seconds lack a factor if the job prints a rate of samples and
 * nobody knows the batch size. It borrows as `progress` does, and takes constant time. */
struct steady_input measurement_laps(const struct training_progress *progress,
                                     const struct run_knowledge *known);

/* The samples or tokens in one step over all cards, and the unit of their rate; NaN if that is not sure. */
double measurement_step_work(const struct training_progress *progress, const struct run_knowledge *known,
                             const struct unit **unit);
