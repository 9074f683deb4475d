/* Per-layer times over a range of steps. */
#pragma once

#include "trainer/training/training.h"

/* Steps first to end - 1, counted from 0. Zeros where no profile was asked for. */
struct step_range {
    long first, end;
};

/* Reads the range from Paddle's "batch_range=[10,20];state=GPU;...", and ignores the other keys. */
bool profile_parse_options(const char *text, struct step_range *range, struct error *err);

/* A `layer:` line for each layer that has time of its own, as means over `steps`. */
void profile_print(const struct training *training, const struct layer_time *times, long steps);
