/* A record's speed as something to compare with another's: its unit, its interval and its cards. */
#pragma once

#include "base/json.h"
#include "stats/interval.h"

/* Unknown numbers are NaN. The unit is borrowed from the record. */
struct stored_speed {
    struct interval figure;
    const char *unit;  /* "" where unknown */
    bool between_runs; /* the figure is that of a --repeat, whose interval is between its runs */
    bool per_card;     /* the figure leaves out the other cards, since their number is unknown */
    double cards;
};

/* The figure of the repeats, else `steady`, else `ips`. A failed run has none. */
struct stored_speed speed_of_record(const cJSON *record);

/* The run's own `ips`, whatever else the record has. */
struct stored_speed speed_from_ips(const cJSON *record);

/* How many times faster than the baseline. NaN unless both are known, in the same unit, and alike in whether
 * they cover all their cards. */
struct interval speed_up(const struct stored_speed *speed, const struct stored_speed *baseline);

/* The work of all cards together in a second; NaN for steps, whose size may depend on the cards, and for
 * times. */
double speed_total(const struct stored_speed *speed);

/* The work a card against that of a run on one card: 1 is perfect scaling. NaN where it cannot be known. */
double scaling_efficiency(const struct stored_speed *speed, const struct stored_speed *one_card);

/* A benchmark's name without the parts that tell its cards, such as _MultiP and _N1C8, so that it is the same
 * at every scale. It also loses `launcher` (may be NULL), which a one-card run has in its name.
 * The caller frees it. */
char *scaling_family(const char *name, const char *launcher);
