/* The reasons to doubt a speed that hold whatever its source. */
#pragma once

#include "measure/measurement.h"

/* Adds a sentence for each to the evidence's speed_warnings. `cards` is what the speed is for, or 0. */
void doubts_add(struct evidence *evidence, const struct timeline *timeline, const struct run_knowledge *known,
                double cards);

/* For a source with several launches: says whether the last is the one that is measured. */
void doubts_of_launches(size_t launches, bool last_is_measured, struct strlist *warnings);

/* For a source whose last launch printed no speed at all. */
void doubts_of_unread_launch(struct strlist *warnings);
