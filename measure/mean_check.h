/* A framework's running mean covers every step, but its timer may stand still between them, as DeepSpeed's
 * does while the job loads data. The count of steps, the stamps and the batch size show that. */
#pragma once

#include "measure/timeline.h"

/* Makes a finished timeline follow its stamps if they show more time than its running mean does. `batch` is
 * the samples of a step as the log states them, or 0. Returns NULL, or why there is no speed; the caller
 * frees it. */
char *mean_check(struct timeline *timeline, double batch);
