/* A speed: a value with its interval, unit, scope, cards and method. This module alone chooses a run's speed,
 * says whether two are comparable, and divides them. */
#pragma once

#include "measure/unit.h"
#include "stats/interval.h"

enum speed_method {
    SPEED_IPS,     /* a record's `ips`: TIPC's arithmetic, or whatever another program stored there */
    SPEED_STEADY,  /* work ÷ time after the warm-up of one run */
    SPEED_REPEATS, /* the mean of several runs' steady speeds; the interval is between the runs */
};

/* Unknown numbers are NaN. */
struct speed {
    struct interval interval;
    const struct unit *unit; /* NULL where the value is unknown */
    enum scope scope;
    double cards;
    enum speed_method method;
    bool counted; /* by the probe. A log's speed may be any multiple of that, even in the same unit */
};

/* All that a stored run says about its speed. Unknown numbers are NaN, and the units are never NULL. */
struct run_speeds {
    double ips;
    struct interval steady;
    struct interval repeats; /* the mean of this run and the repeats before it */
    const struct unit *ips_unit, *steady_unit;
    double cards;
    enum scope scope; /* of steady and repeats */
    bool failed;
    bool counted; /* steady is the probe's */

    /* What it may share with a run that was measured in another way. Zeros are unknown too. */
    struct side_speed {
        double value, cards;
        const struct unit *unit;
        enum scope scope;
    } logged, printed; /* the steady speed by the log alone, and the mean of its readings */
    double steps_per_second;
};

/* A run's speed: the mean of its repeats, else its steady speed, else its ips. A failed run has none. */
struct speed speed_of_run(const struct run_speeds *run);

/* The same by one method alone. SPEED_STEADY stands for the mean of the repeats too. */
struct speed speed_by_method(const struct run_speeds *run, enum speed_method method);

/* The unit's name, and what must follow it so that nobody takes the speed for a total. Either may be "". */
const char *speed_unit_name(const struct speed *speed);
const char *speed_scope_suffix(const struct speed *speed);

/* Work a second, for tools that take more for better. */
struct speed speed_as_rate(struct speed speed);
double speed_per_second(struct speed speed);

/* Two runs that may be of different benchmarks. */

struct speed_pair {
    struct speed own, other;
};

/* Their speeds by the best method that they share. TIPC's ips and a steady speed are never divided, and
 * a run without the probe meets the other's log. */
struct speed_pair speeds_shared(const struct run_speeds *own, const struct run_speeds *other);

/* How many times faster than the baseline. NaN unless both are known and count the same work, and either are
 * alike in scope or can both be made totals. */
struct interval speed_ratio(struct speed speed, struct speed baseline);

/* Whether that ratio is of one card's work, whatever the number of cards on either side. */
bool speed_ratio_is_per_card(const struct speed *speed, const struct speed *baseline);

/* The work of all cards together, in the speed's own unit. NaN for steps, whose size may depend on the cards,
 * and for times. */
double speed_total(const struct speed *speed);

/* The work a card against that of a run on one card: 1 is perfect scaling. NaN where it cannot be known. */
double speed_scaling_efficiency(const struct speed *speed, const struct speed *one_card);

/* The runs of one benchmark. They are compared in common terms: a struct speed whose value does not matter.
 * What one run leaves unsaid, its unit or its number of cards, is taken to be as in the others. */

/* Start with zeroed terms and add the speeds from new to old: the newest decides the unit. */
void speed_terms_add(struct speed *terms, struct speed speed);

/* Whether it makes better terms than `other`: the probe's count beats a log, and counted work beats steps. */
bool speed_knows_more(const struct speed *speed, const struct speed *other);

/* How many times faster `run` is than `other`, for runs whose speeds by the method are not in common terms:
 * by their logs' steady speeds, else by their logs' readings, else by their steps. NaN if they share none. */
double speeds_bridge(const struct run_speeds *run, const struct run_speeds *other, enum speed_method method);

/* The run's speed by the method, in the unit and with the scope of `terms`. Unknown if it cannot be had. */
struct speed speed_in_terms(const struct run_speeds *run, const struct speed *terms);
