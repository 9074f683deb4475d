/* A job's profile while it is gathered, turn by turn and rank by rank. */
#pragma once

#include "profile/profile.h"

/* Zero-initialise it. */
struct profile_turns {
    struct profile **ranks;
    size_t rank_count;
    bool lacks_operators; /* in some turn */
};

/* Takes over the turn, which is of the rank that it names. */
void profile_turns_add(struct profile_turns *turns, struct profile *turn);

/* Of the rank that has the fewest. */
double profile_turns_steps(const struct profile_turns *turns);

/* A new profile of the whole job; an empty one if there was no turn. Operators that only some turns or one
 * side have would pass for a change, so they can be left out. */
struct profile *profile_turns_join(const struct profile_turns *turns, bool with_operators);

void profile_turns_free(struct profile_turns *turns);
