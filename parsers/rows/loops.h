/* Rows that look alike may come from several loops, such as a training's and an evaluation's. Their totals
 * tell them apart: the 500 of "7/500". */
#pragma once

#include "parsers/rows/counter.h"

/* Needs the counter's count and total, and sets `only_total` to that of the training's loop. */
void counter_choose_loop(const struct ledger *ledger, const struct series *series, struct counter *counter);

/* Whether two epochs of one training may have so many steps. */
bool counts_are_alike(double count, double usual);

/* Whether the row is of the training's bar, and whether it is also of the rank that is followed. */
bool counter_takes(const struct counter *counter, size_t row);
bool counter_follows(const struct counter *counter, size_t row);
