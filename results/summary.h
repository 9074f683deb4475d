/* A record in words, for a person who has just watched the run. */
#pragma once

#include <stdio.h>

#include "base/json.h"

/* `log_path` is named where a line of the log is; it may be NULL. */
void summary_print(FILE *out, const cJSON *record, const char *log_path);

/* One more line under a summary. */
void summary_print_line(FILE *out, const char *label, const char *text);

/* Whether a record on standard output would share a screen with its summary, and push that off. */
bool summary_shares_terminal(void);

struct figure_text {
    char text[48];
};

/* Four or more significant digits and no exponent, such as 19.33 or 12345; "-" for NaN. */
struct figure_text figure_text(double value);

/* Such as "612 MB" or "1.25 GB". */
struct figure_text bytes_text(double bytes);
