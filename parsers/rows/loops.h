/* Rows that look alike may come from several loops, such as a training's and an evaluation's. Their totals
 * tell them apart: the 500 of "7/500". */
#pragma once

#include "parsers/rows/counter.h"

/* Needs the counter's count and total, and sets `only_total` to that of the training's loop. */
void counter_choose_loop(const struct ledger *ledger, const struct series *series, struct counter *counter);
