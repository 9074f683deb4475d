/* The values of rows, and the ways in which people write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cell {
    uint32_t column;  /* from row_reader_column */
    float resolution; /* what the last digit is worth; 0 for a binary number */
    double value;     /* NaN is a value, as of a loss that diverged: leave an empty cell out */
    double total;     /* the 100 of "5/100", or 0 */
    double scale;     /* to seconds, where the value has a unit of its own as "1m 3s" has; or 0 */
    bool is_percent, is_date;
    bool has_one_colon; /* 10:07, which is read as minutes and seconds */
    bool is_phase;      /* the value is the enum row_phase of a word such as "val" */
};

/* Reads the value at the start of the text into all of *cell but its column, and returns its length, or 0:
 * "1,200", "1.2e-3", "nan", "12.5k", "12%", "5/100", "5 of 100", "0:01:02", "1 day, 2:03:04" or "1m 3s".
 * `spaced_unit` allows "50 s". The length depends on where the text has digits, not on which. */
size_t cell_read(const char *text, const char *end, bool spaced_unit, struct cell *cell);
