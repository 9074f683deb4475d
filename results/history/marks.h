/* What was decided about a run after its record was written: whether a person accepted or ignored it, whether
 * it is its series' last good run, and its night's pair. Exports and imports carry these as extra fields of
 * the record, so that a history which is moved gives the same verdicts (docs/history.md). */
#pragma once

#include "results/history/history.h"

/* Adds the fields that apply to the stored run `key`. A pair goes with the last run of its night. */
bool marks_add_to_record(struct history *history, long key, cJSON *record, struct error *err);

/* Fails if a record from elsewhere has a pair that is incomplete. */
bool marks_check(const cJSON *record, struct error *err);

/* Moves the fields out of the record into an object of their own, which the caller deletes. */
cJSON *marks_detach(cJSON *record);

/* Stores such an object for a run that was just inserted, within the same transaction. A pair that its night
 * has already stays, and so does a last good run that is later. */
bool marks_store(struct history *history, long key, const cJSON *marks, struct error *err);
