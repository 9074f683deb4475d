/* Time in seconds. Durations come from the monotonic clock, dates from the wall clock. */
#pragma once

#include <stdbool.h>

double clock_monotonic(void);

/* Since 1970, UTC. */
double clock_wall(void);

/* Returns early if a signal is caught. */
void clock_sleep(double seconds);

struct time_text {
    char text[48];
};

/* "2026-03-01T02:15:07.123Z". A time beyond the years 0 to 9999 gives the nearer end, and NaN the first. */
struct time_text clock_format_iso(double since_1970);

/* "850 ms", "42 s", "3 min 05 s" or "2 h 10 min" */
struct time_text clock_format_duration(double seconds);

/* An ISO 8601 date, with an optional time, fraction and zone (UTC where none is given). */
bool clock_parse_iso(const char *text, double *since_1970);
