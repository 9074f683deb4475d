/* Profiles in the terminal. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* What limits the job, and tables of the card's time, the phases, the ranks, the operators and the functions.
 */
void profile_view_print(const struct profile *profile, FILE *out);

/* A table of two profiles' phases, side by side. */
void profile_view_print_phases(const struct profile *before, const struct profile *after, FILE *out);
