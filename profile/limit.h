/* Says what limits a job. */
#pragma once

#include "profile/breakdown.h"

/* One sentence, which may hold names from the user's job. Allocates. */
char *limit_sentence(const struct breakdown *breakdown);
