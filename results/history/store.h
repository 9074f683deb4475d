/* Writing runs, for the files of this folder. These need a transaction around them. */
#pragma once

#include "results/history/database.h"

/* Sets *key to the stored run with the record's run_id, or to 0. */
bool store_lookup(struct history *history, const cJSON *record, long *key, struct error *err);

/* For a record that is not stored yet. `steps` may be NULL. */
bool store_insert(struct history *history, const cJSON *record, const struct step_series *steps, long *key,
                  struct error *err);

/* Replaces a stored record with one that differs in its device or branch, and moves it to that series. */
bool store_move(struct history *history, long key, const cJSON *record, struct error *err);

/* Fills the columns that version 1 lacked from the records. */
bool store_refresh_rows(struct history *history, struct error *err);

/* The record's name; for TIPC's own records, which have none, model_name and device_num. The caller frees it.
 * NULL if the record has no model_name either. */
char *placement_name(const cJSON *record);

/* Sets *series to the key of the record's series, which is made if it is new. */
bool placement_find(struct history *history, const cJSON *record, long *series, struct error *err);

/* Gives a record with no branch that of its benchmark's series on the same hardware, if there is just one. */
bool placement_guess_branch(struct history *history, cJSON *record, struct error *err);
