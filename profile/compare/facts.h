/* The causes that are no times: changes of work, packages and settings. */
#pragma once

#include "profile/causes.h"

/* The work of a step after, over that before; 1 where a side does not know it. */
double facts_work_ratio(const struct profile *before, const struct profile *after);

void facts_add_causes(struct causes *causes, const struct profile *before, const struct profile *after);

/* Appends a cause of which nothing but its kind and name is known. Takes over the name. */
struct change_cause *causes_add(struct causes *causes, enum cause_kind kind, char *name);
