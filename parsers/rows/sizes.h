/* How much work a step is, by what rows state and count. A size that may be meant in two ways is left
 * unknown, since a speed in steps is never wrong. */
#pragma once

#include "parsers/rows/counter.h"

/* For the steps of one series. Samples or tokens that are counted beat the settings. */
struct sizes sizes_of_steps(const struct ledger *ledger, const struct series *series,
                            const struct counter *counter);

/* The samples or tokens that are counted in each step; NaN if none are. */
double sizes_counted(const struct ledger *ledger, const struct series *series, const struct counter *counter,
                     enum work work);

/* Makes the ledger state only the sizes of this launch. Returns whether that changed any. */
bool sizes_narrow(struct ledger *ledger, struct launch_span launch);

/* The sizes that open a launch whose steps a format reads. */
struct sizes sizes_before(const struct ledger *ledger, struct launch_span launch);
