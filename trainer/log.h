/* The lines that all of the trainer's logs have in common (docs/trainer.md). */
#pragma once

#include "trainer/backend.h"

/* The version, the device, and a line for each setting and warning. Frees the facts' lists. */
void log_header(const char *device, int count, struct backend_facts *facts);

/* Prints each NAME=VALUE as a line "NAME: VALUE", after the prefix. */
void log_pairs(const char *prefix, const struct strlist *pairs);

/* A value that is not finite is unknown, and gets no line. */
void log_metric(const char *name, double value);
