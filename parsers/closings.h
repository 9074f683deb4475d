/* The summaries with which the Transformers Trainer ends each launch. Its output may wait in a buffer, so a
 * summary is told to be a bar's by its figures and not by its place. */
#pragma once

#include "measure/evidence.h"

/* Zero-initialise it. It keeps the latest FACT_LIMIT. */
struct closings {
    struct closing {
        double order;
        double loss; /* the last before it, or NaN */
        struct named_numbers metrics;
    } * items;
    size_t count;
};

void closings_add(struct closings *closings, double order, double loss, const struct named_numbers *metrics);

/* Whether its time and its rate of steps make this total. */
bool closing_has_total(const struct closing *closing, double total_steps);

/* The summary of this launch, or NULL. */
const struct closing *closings_find(const struct closings *closings, const struct timeline *launch);

void closings_free(struct closings *closings);
