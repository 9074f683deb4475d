/* Causes for people and for programs. The texts hold names from the user's job: escape them for the output.
 */
#pragma once

#include "base/json.h"
#include "profile/causes.h"

/* One cause on one line: "+9.8 ms data: augment (data.py:41), in the loader's workers". Allocates. */
char *cause_text(const struct change_cause *cause);

/* Adds a line for each cause, in columns, made printable and without indent or newline, and a last one for
 * the share that stays unexplained:
 *
 *     +9.8 ms  data      augment (data.py:41), in the loader's workers
 *     changed  pillow 11.0.0 -> 11.1.0
 */
void causes_lines(const struct causes *causes, struct strlist *lines);

/* The array for a `causes` field. Each element also has cause_text as `text`, so whoever stores the array can
 * show it again without this module. */
cJSON *causes_json(const struct causes *causes);

/* The decimals with which to show a time, for "%.*f": at least two significant digits. */
int ms_decimals(double ms);

/* Appends a name, cut short if it is a kernel's long one. */
void add_shortened(struct buf *out, const char *name);
