/* The Transformers Trainer's train_runtime includes its evaluations, each of which states its own. */
#pragma once

#include <stdbool.h>

struct runtimes {
    bool is_training;          /* the caller sets it at each step with a loss */
    double evaluating, latest; /* seconds of this launch's evaluations, and of the latest */
    double closing;            /* the latest train_runtime */
    double evaluated_share;    /* of that */
};

/* Takes any figure of a row, and ignores those that are no runtime. */
void runtimes_note(struct runtimes *times, const char *name, double seconds);
