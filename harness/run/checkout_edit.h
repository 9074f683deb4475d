/* Edits to a checkout's files that last for one run. A journal holds the original bytes, so that the next
 * harness can undo what a killed one left, and a lock keeps other harnesses from training on them. */
#pragma once

#include "harness/plan/plan.h"

struct checkout_hold {
    char *folder; /* NULL if nothing is held */
};

/* Call before every run, with or without edits. Undoes what a killed harness left in `folder`, then applies
 * the edits, waiting (and saying so) while another harness has its own in place. A caught signal ends the
 * wait. On failure nothing is held. */
bool checkout_edits_apply(const char *folder, const struct checkout_edit *edits, size_t count,
                          struct checkout_hold *hold, struct error *err);

/* Puts the files back and releases the lock. Does nothing if nothing is held. */
bool checkout_edits_undo(struct checkout_hold *hold, struct error *err);

/* Only undoes what a killed harness left. */
bool checkout_edits_undo_leftovers(const char *folder, struct error *err);
