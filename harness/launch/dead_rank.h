/* Naming the rank that ended a job, from what its launcher printed. */
#pragma once

#include "measure/evidence.h"

/* Looks through the end of a failed run's output for any launcher's words, since a command may bring its own.
 */
void dead_rank_find(const struct buf *tail, struct failure *failure);
