/* An evaluation may print rows of the training's own form, with only a heading such as "Validation" to tell
 * them apart. A heading alone proves nothing, since the evaluation may be silent and the next rows be the
 * next epoch's. So the rows behind one are the evaluation's if their count starts again and their pace is not
 * the training's. */
#pragma once

#include "parsers/rows/ledger.h"

/* Judges all of the series' rows anew. No counter takes those that are set aside. The marks must be sorted.
 */
void evaluation_loops_set_aside(const struct ledger *ledger, struct series *series);
