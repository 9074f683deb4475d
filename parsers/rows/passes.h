/* A count that starts again and again, with no epoch's number beside it, may be of the epochs of one launch
 * or of several equally long launches. A pass lasts from one start of the count to the next. */
#pragma once

#include "parsers/rows/replay.h"

/* Reads the passes in both ways. Returns the speed of the last launch over that of all the passes as epochs
 * if the two differ widely and the loss does not show one training; else 0. `losses` is the series with the
 * training's loss, or NULL. */
double passes_disagreement(const struct ledger *ledger, const struct plan *plan, const struct series *losses);
