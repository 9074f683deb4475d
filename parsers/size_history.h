/* Where in a log each size was stated, so that a launch is measured with its own. */
#pragma once

#include "measure/timeline.h"

enum size_kind {
    SIZE_BATCH,
    SIZE_CARD_BATCH,
    SIZE_GLOBAL_BATCH,
    SIZE_ACCUMULATION,
    SIZE_STEP_TOKENS,
    SIZE_CARDS,
    SIZE_EPOCH_SAMPLES,
    SIZE_KINDS
};

/* What a log says of a setting. */
struct statement {
    double value; /* the latest; 0 if there is none */
    bool conflicts;
    double sum, count; /* on the training's own rows */
};

void statement_add(struct statement *statement, double value, double steps);

/* 0 if it is not stated, or in two ways. What varies from step to step gives its mean. */
double statement_value(const struct statement *statement);

/* Zero-initialise it, and free `items`. */
struct size_history {
    struct stated_size {
        enum size_kind kind;
        double value;
        double from, to; /* orders; steps in a row that state the same are one item */
        double steps;    /* 0 for a line that is no step */
    } * items;
    size_t count, capacity;
    size_t latest[SIZE_KINDS]; /* from 1 */
};

void size_history_add(struct size_history *history, enum size_kind kind, double value, double order,
                      bool on_step);

/* What was stated from the end of the launch before to the end of this one. A launch that opens with no size
 * of its own, as a resumed one may, keeps each that the log has so far stated in only one way. */
void size_history_of(const struct size_history *history, struct launch_span launch,
                     struct statement out[SIZE_KINDS]);
