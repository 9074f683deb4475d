/* The likelihood of one level of a series under correlated noise, a value at a time, by a Kalman filter. */
#pragma once

#include <stddef.h>

/* Independent noise of variance 1, plus a damped stochastic cycle. With no period, the cycle is a first-order
 * autoregression. */
struct noise_model {
    double memory; /* the share of the cycle that is left one value later */
    double wander; /* the cycle's variance */
    double period; /* in values, or 0 */
};

struct planar {
    double x, y;
};

enum { FILTER_SETTLES = 64 };

/* By position within a level. It does not depend on the data. */
struct filter {
    struct planar turn; /* one step of the cycle, as a complex number */
    struct {
        struct planar gain;
        double precision, log_variance;
    } at[FILTER_SETTLES];
};

struct filter filter_for(struct noise_model model);

/* Generalised least squares for a level's mean: the values and a constant go through the same filter.
 * Zero-initialise it. */
struct fit {
    size_t count;
    struct planar value_state, unit_state;
    double value_value, value_unit, unit_unit;
    double log_variances;
};

static inline struct planar planar_turned(struct planar turn, double x, double y)
{
    return (struct planar){ turn.x * x - turn.y * y, turn.y * x + turn.x * y };
}

/* Inline, because a search for change points spends its time here. */
static inline void fit_add(struct fit *fit, const struct filter *filter, double value)
{
    size_t i = fit->count < FILTER_SETTLES ? fit->count : FILTER_SETTLES - 1;
    struct planar gain = filter->at[i].gain, values = fit->value_state, units = fit->unit_state;
    double surprise = value - values.x, unit = 1 - units.x;
    fit->value_value += surprise * surprise * filter->at[i].precision;
    fit->value_unit += surprise * unit * filter->at[i].precision;
    fit->unit_unit += unit * unit * filter->at[i].precision;
    fit->log_variances += filter->at[i].log_variance;
    fit->value_state =
        planar_turned(filter->turn, values.x + gain.x * surprise, values.y + gain.y * surprise);
    fit->unit_state = planar_turned(filter->turn, units.x + gain.x * unit, units.y + gain.y * unit);
    fit->count++;
}

/* These need one value at least. */
double fit_mean(const struct fit *fit);

/* The weighted squares of the surprises about that mean. */
double fit_squares(const struct fit *fit);
