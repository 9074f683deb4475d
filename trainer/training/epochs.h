/* The loss and accuracy after each epoch, on the training, validation and test samples. */
#pragma once

#include "trainer/training/training.h"

/* Sums over samples. */
struct score {
    double loss, correct, count;
};

struct epoch {
    long number, total; /* counted from 1 */
    struct score train; /* as the steps went: with dropout, and while the weights moved */
    double seconds;     /* of its steps */
};

void epoch_add_step(struct epoch *epoch, const struct training *training, const struct step_report *report);

/* Evaluates, prints the epoch's lines and begins the next. Every rank calls it. */
bool epoch_finish(struct epoch *epoch, struct training *training, struct error *err);
