/* What a run's placeholders stand for: a list of NAME=VALUE in which an empty value means "none". */
#pragma once

#include "harness/plan/plan.h"

/* The fact's value, or NULL with an error that offers the nearest name. */
const char *facts_require(const struct strlist *facts, const char *name, struct error *err);

/* Sets those that the spec gives. */
void facts_set_spec(struct strlist *facts, const struct spec *spec);

/* Sets those that say where the run happens: device, gpus, hosts, folder, config_folder and dataset (which
 * may be NULL). */
void facts_set_place(struct strlist *facts, const struct plan *plan, const struct planned_run *run,
                     const char *config, const char *dataset);

/* Gives those, but for device, a value that is the same anywhere, for the job that is hashed. */
void facts_forget_place(struct strlist *facts);
