/* What made a step slower or faster: the difference of two profiles. */
#pragma once

#include "profile/profile.h"

enum cause_kind { CAUSE_PHASE, CAUSE_OPERATOR, CAUSE_FUNCTION, CAUSE_WORK, CAUSE_PACKAGE, CAUSE_SETTING };

struct change_cause {
    enum cause_kind kind;
    char *name;         /* "data", "aten::copy_", "augment (data.py:41)", "samples_per_step", "pillow" */
    double ms_per_step; /* the time that it adds to a step; NaN if it is not a time */

    /* Milliseconds a step, or an amount of work. A package or a setting has the texts instead, of which NULL
     * means that this side did not have it. */
    double before, after;
    char *before_text, *after_text;

    /* Of a cause that is a time. */
    enum phase phase;
    enum lane lane;                   /* LANE_COUNT for a whole phase of the host */
    char *inside;                     /* the library function or kernel in which the time went, or NULL */
    char *site;                       /* the user's own line that led there, or NULL */
    double calls_before, calls_after; /* a step; NaN if they were not counted */
    bool is_rest;                     /* what a phase gained beside the causes that are listed in it */
    int rank;                         /* the slow rank, if the cause lies there; else -1 */
};

struct causes {
    struct change_cause *items; /* largest first */
    size_t count;
    double before_ms, after_ms; /* a step */
    double change_percent;      /* of the speed: work a second where both sides know their work */
    double unexplained_share;   /* of after_ms - before_ms, from 0 to 1; NaN if that is no clear change */
    double common_factor;       /* how many times as long the host's unchanged work takes; NaN if unknown */
    bool is_clear;              /* the step's own change stands clear of the spread */
    bool without_spread;        /* a side has a single step, so no time could be told from noise */
};

/* Lists only what stands clear of the spread between steps. Profiles without stretches give the changes of
 * work, packages and settings alone. */
struct causes causes_between(const struct profile *before, const struct profile *after);

/* The largest differences in time, noise or not, for profiles that have no spread to judge them by. */
struct causes causes_untested(const struct profile *before, const struct profile *after);

/* causes_between, where timed runs have shown that a step changed from before_ms to after_ms. That is the
 * change to explain, since the profiled steps are fewer and slowed by the profiler. */
struct causes causes_of_timed_change(const struct profile *before, const struct profile *after,
                                     double before_ms, double after_ms);

/* The sum of the causes' ms_per_step. */
double causes_listed_ms(const struct causes *causes);

void causes_free(struct causes *causes);
