#include "stats/noise_filter.h"

#include <math.h>

struct filter filter_for(struct noise_model model)
{
    double angle = model.period > 0 ? 2 * M_PI / model.period : 0;
    struct filter filter = { .turn = { model.memory * cos(angle), model.memory * sin(angle) } };
    double renewed = (1 - model.memory * model.memory) * model.wander;
    double xx = model.wander, xy = 0, yy = model.wander; /* the covariance of the cycle's state */
    for (size_t i = 0; i < FILTER_SETTLES; i++) {
        struct planar gain = { xx / (xx + 1), xy / (xx + 1) };
        filter.at[i].gain = gain;
        filter.at[i].precision = 1 / (xx + 1);
        filter.at[i].log_variance = log(xx + 1);

        /* The covariance once this value is seen, turned by columns and then by rows. */
        struct planar left = planar_turned(filter.turn, gain.x, gain.y);
        struct planar right = planar_turned(filter.turn, gain.y, yy - gain.y * xy);
        struct planar top = planar_turned(filter.turn, left.x, right.x);
        xx = top.x + renewed;
        xy = top.y;
        yy = planar_turned(filter.turn, left.y, right.y).y + renewed;
    }
    return filter;
}

double fit_mean(const struct fit *fit)
{
    return fit->value_unit / fit->unit_unit;
}

double fit_squares(const struct fit *fit)
{
    return fmax(0, fit->value_value - fit->value_unit * fit_mean(fit));
}
