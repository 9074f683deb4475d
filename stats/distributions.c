#include "stats/distributions.h"

#include <float.h>
#include <math.h>

/* Past this, Student's t equals the normal to more digits than the beta function keeps. */
static const double NORMAL_FREEDOM = 1e8;

static double normal_cdf(double z)
{
    return erfc(-z * M_SQRT1_2) / 2;
}

double normal_quantile(double p)
{
    return student_quantile(p, INFINITY);
}

static double away_from_zero(double x)
{
    return fabs(x) < 1e-300 ? 1e-300 : x;
}

/* The regularised incomplete beta function by its continued fraction (DLMF 8.17.22), evaluated by Lentz's
 * method. `rest` is 1 - x, given apart so that it keeps its digits. Converges for x < (a + 1) / (a + b + 2).
 */
static double incomplete_beta(double a, double b, double x, double rest)
{
    double fraction = 1, upper = 1, lower = 0;
    for (int term = 1; term < 100000; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                    : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        lower = 1 / away_from_zero(1 + numerator * lower);
        upper = away_from_zero(1 + numerator / upper);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) < 2 * DBL_EPSILON)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(rest)) / (a * fraction);
}

double student_cdf(double t, double freedom)
{
    if (isnan(t) || !(freedom > 0))
        return NAN;
    if (freedom > NORMAL_FREEDOM || isinf(t * t))
        return normal_cdf(t);
    double a = freedom / 2, x = freedom / (freedom + t * t), rest = t * t / (freedom + t * t);
    double both_tails =
        x < (a + 1) / (a + 2.5) ? incomplete_beta(a, 0.5, x, rest) : 1 - incomplete_beta(0.5, a, rest, x);
    return t < 0 ? both_tails / 2 : 1 - both_tails / 2;
}

static double student_density(double t, double freedom)
{
    if (freedom > NORMAL_FREEDOM)
        return exp(-t * t / 2) / sqrt(2 * M_PI);
    double half = (freedom + 1) / 2;
    return exp(lgamma(half) - lgamma(freedom / 2) - half * log1p(t * t / freedom)) / sqrt(freedom * M_PI);
}

double student_quantile(double p, double freedom)
{
    if (!(p > 0 && p < 1 && freedom > 0))
        return NAN;
    /* The lower tail is convex, so Newton's method walks into it from zero and never overshoots. */
    double tail = fmin(p, 1 - p), t = 0;
    for (int i = 0; i < 2000; i++) {
        double step = (student_cdf(t, freedom) - tail) / student_density(t, freedom);
        t -= step;
        if (!(step > 1e-12 * fabs(t)))
            break;
    }
    return p > 0.5 ? -t : t;
}
