/* What a stored record, ours or another program's, says about its speed and its cards. */
#pragma once

#include "base/json.h"
#include "measure/speed.h"

struct run_speeds speeds_of_record(const cJSON *record);

/* speed_of_run for a record. */
struct speed speed_of_record(const cJSON *record);

/* A benchmark's name without the parts that tell its cards, such as _8cards or _N1C8, so that it is the same
 * at every scale. It also loses `launcher` (may be NULL), which a one-card run has in its name.
 * The caller frees it. */
char *name_without_cards(const char *name, const char *launcher);
