/* Naming the rank that ended a job, from what its launcher printed. */
#pragma once

#include "measure/evidence.h"

/* Looks through the end of a failed run's output for the message of any launcher, since the user's command
 * may contain one that we did not add. */
void dead_rank_find(const struct buf *tail, struct failure *failure);
