/* The profiles of a job's ranks as one. */
#pragma once

#include "profile/profile.h"

/* Takes over the profiles, each of which has its `rank`, and returns one of them with `ranks` and `slow_rank`
 * filled in: that of the rank which the others wait for, since it sets the pace, or else the lowest rank's.
 * The slow rank is the one that spends clearly the least time in communication. */
struct profile *profile_of_ranks(struct profile **profiles, size_t count);
