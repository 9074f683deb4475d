/* Progress on standard error: one line that is redrawn on a terminal, occasional plain lines elsewhere. */
#pragma once

#include "measure/evidence.h"

/* Set the first two fields and zero the rest. */
struct progress_line {
    const char *label; /* NULL shows nothing */
    double time_limit; /* INFINITY for none */
    bool queued;
    double next_due;
    double first_step, first_step_time; /* the pace since then gives the time left */
    bool has_first_step;
    bool drawn;
};

/* Cheap enough to call after every read. Times are seconds from the start of the job. */
void progress_line_update(struct progress_line *line, const struct training_progress *progress,
                          double elapsed);
void progress_line_clear(struct progress_line *line);
