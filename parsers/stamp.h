/* Time stamps as loggers print them, put on one running clock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { DATE_BYTES = 24 };

/* Zero-initialise it. */
struct stamp_clock {
    bool started;
    bool has_24_hours; /* an hour of 0 or above 12 has been seen */
    char date[DATE_BYTES];
    size_t date_length;
    double midnight; /* of that date, on the running clock */
    double half_day; /* what a 12-hour clock's time lacks at present */
    double latest;
};

/* The length of the date that ends just before text[at], where a time of day starts; 0 if there is none.
 * It depends on where the text has digits, not on which. */
size_t stamp_date_before(const char *text, size_t at, size_t *date_start);

/* Seconds since the first stamp's midnight. The date may be empty: the day is then the one that makes the
 * stamp follow the last. A date such as 03/04 is read in whichever order makes the step to it shorter. It may
 * be the clock's own, for one that has not changed. */
double stamp_clock_read(struct stamp_clock *clock, const char *date, size_t date_length, double time_of_day);
