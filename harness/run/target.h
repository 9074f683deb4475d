/* --target: when a loss or an accuracy first reached a value. */
#pragma once

#include "results/meter.h"

bool target_parse(const char *text, struct target *target, struct error *err);

/* Call after each line. Does nothing if there is no target. */
void target_look(struct target *target, const struct meter *meter, double seconds);
