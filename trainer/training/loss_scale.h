/* Dynamic loss scaling (Micikevicius et al. 2018), which keeps small gradients within the range of fp16. */
#pragma once

#include "trainer/backend.h"

struct loss_scale {
    double value;
    bool dynamic;       /* if not, value stays 1 */
    size_t clean_steps; /* since value last changed */
};

struct loss_scale loss_scale_for(enum precision precision);

/* Halves the scale after a step that overflowed, and doubles it after many that did not. */
void loss_scale_adjust(struct loss_scale *scale, bool overflowed);
