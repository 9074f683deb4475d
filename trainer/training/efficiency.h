/* How well a run uses its card: GFLOP/s beside the peak, and the time that goes to communication. */
#pragma once

#include "trainer/training/training.h"

struct efficiency {
    const struct training *training;
    double peak_gflops; /* NaN where it is unknown */
    long warmup;        /* steps still to be left out */
    long steps, skipped_updates;
    double seconds;
    struct communication_time communication;
};

/* Measures the peak, which takes a moment. */
struct efficiency efficiency_begin(const struct training *training, long planned_steps);
void efficiency_add_step(struct efficiency *efficiency, const struct step_report *report);

/* True each time the steps have doubled, so that a run which is stopped early has printed figures too. */
bool efficiency_is_due(const struct efficiency *efficiency);

/* As `metric:` lines. */
void efficiency_print(struct efficiency *efficiency);
