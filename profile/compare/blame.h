/* Turns the times that changed into causes. */
#pragma once

#include "profile/causes.h"
#include "profile/compare/noise.h"

/* A changed package that is among the causes already takes the time that was gained in its code. */
void blame_times(const struct noise *noise, struct causes *causes);
