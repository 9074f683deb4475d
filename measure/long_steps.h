/* A step whose printed time is several times the one before may hold more than a step's work. This tells how
 * often the excess counts. */
#pragma once

#include "measure/sample.h"

enum excess {
    EXCESS_IN_EVERY_STEP, /* that the sample stands for; also where there is none */
    EXCESS_ONCE,          /* a pause, such as a checkpoint */
    EXCESS_OF_EVALUATION, /* it does not count */
};

/* Zero-initialise it for each launch. */
struct long_steps {
    size_t at_round_steps, elsewhere;
    bool followed_evaluation; /* the sample before */
};

/* For a sample that is `steps` past one of the same epoch, which had `rate_before`. */
enum excess long_steps_judge(struct long_steps *seen, const struct sample *sample, double steps,
                             double rate_before);
