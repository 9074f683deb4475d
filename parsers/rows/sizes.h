/* How much work a step is, by what rows state and count. A size that may be meant in two ways is left
 * unknown, since a speed in steps is never wrong. */
#pragma once

#include "parsers/rows/counter.h"

/* By the settings alone. `counts_updates` says that a step is known to be the optimiser's. */
struct sizes sizes_stated(const struct ledger *ledger, bool counts_updates);

/* For the steps of one series. Samples or tokens that are counted beat the settings. */
struct sizes sizes_of_steps(const struct ledger *ledger, const struct series *series,
                            const struct counter *counter);

/* The samples or tokens that are counted in each step; NaN if none are. */
double sizes_counted(const struct ledger *ledger, const struct series *series, const struct counter *counter,
                     enum work work);

/* Whether a figure of this name and value states a setting of the training. */
bool is_stated_setting(const struct term *term, double value);

/* Keeps where a size was stated, and ignores any other cell. */
void sizes_note(struct ledger *ledger, const struct cell *cell, double order, bool on_step);

/* Makes the ledger state only the sizes of this launch. Returns whether that changed any. */
bool sizes_narrow(struct ledger *ledger, struct launch_span launch);

/* The sizes that open a launch whose steps a format reads. */
struct sizes sizes_before(const struct ledger *ledger, struct launch_span launch);
