/* The rows that a watched file has shown, so that none counts twice when the job writes the file anew. */
#pragma once

#include "parsers/rows/row_reader.h"

/* Zero-initialise it. */
struct known_rows {
    struct known_row *table;
};

/* Returns whether the row is new. `may_recur` is for an earlier run's row without a time or a speed, which a
 * seeded job may write again as its own. */
bool known_rows_add(struct known_rows *known, const struct row *row, bool may_recur);
void known_rows_forget(struct known_rows *known, bool only_recurring);
