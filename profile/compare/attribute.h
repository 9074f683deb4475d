/* Turns the times that changed into causes. */
#pragma once

#include "profile/causes.h"
#include "profile/compare/noise.h"

/* Adds the causes that are times. Add the changed packages first, so that they get the time that was gained
 * in their code. */
void attribute_times(const struct noise *noise, struct causes *causes);
