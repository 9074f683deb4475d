/* Only slow swings move a mean, so the series is reduced to its first cosine coefficients. Under first-order
 * autoregressive noise, those are nearly independent and normal, and the mean's error follows Student's t.
 * The correlation itself is uncertain, so several candidates are fitted, and the interval is that of their
 * mixture, weighted by likelihood. That widens it for short or wandering runs. */
#include "stats/mean_error.h"

#include <float.h>
#include <math.h>

#include "stats/describe.h"
#include "stats/distributions.h"

/* The candidates for the noise's memory are the length of the run, half of that, and so on, MEMORIES in
 * all. */
enum { MOST_COSINES = 32, MEMORIES = 13 };

struct candidate {
    double weight;
    double error; /* the standard error of the mean, were this candidate true */
};

/* Squared coefficients 1 to `cosines` of the orthonormal discrete cosine transform. */
static void cosine_powers(const double *values, size_t count, double *powers, size_t cosines)
{
    double mean = stats_mean(values, count), sums[MOST_COSINES] = { 0 };
    for (size_t i = 0; i < count; i++) {
        double first = cos(M_PI * ((double)i + 0.5) / (double)count), before = 1, current = first;
        for (size_t j = 0; j < cosines; j++) {
            sums[j] += (values[i] - mean) * current;
            double next = 2 * first * current - before;
            before = current;
            current = next;
        }
    }
    for (size_t j = 0; j < cosines; j++)
        powers[j] = 2 * sums[j] * sums[j] / (double)count;
}

/* The weight is the logarithm of the likelihood, with the scale of the noise integrated out. */
static struct candidate fit_candidate(const double *powers, size_t cosines, double count, double correlation)
{
    double scale = DBL_MIN, log_spectrum = 0;
    for (size_t j = 0; j < cosines; j++) {
        double whitening = 1 + correlation * (correlation - 2 * cos(M_PI * (double)(j + 1) / count));
        scale += powers[j] * whitening / (double)cosines;
        log_spectrum -= log(whitening);
    }
    double short_run =
        2 * correlation * (1 - pow(correlation, count)) / (count * (1 - correlation * correlation));
    return (struct candidate){
        .weight = -(log_spectrum + (double)cosines * log(scale)) / 2,
        .error = sqrt(scale * (1 - short_run) / count) / (1 - correlation),
    };
}

static double mixture_quantile(const struct candidate *candidates, double freedom)
{
    double total = 0, low = INFINITY, high = 0, t = student_quantile(0.975, freedom);
    for (size_t i = 0; i < MEMORIES; i++) {
        total += candidates[i].weight;
        low = fmin(low, t * candidates[i].error);
        high = fmax(high, t * candidates[i].error);
    }
    while (high > 1.001 * low) {
        double middle = sqrt(low) * sqrt(high), tail = 0;
        for (size_t i = 0; i < MEMORIES; i++)
            tail += candidates[i].weight * student_cdf(-middle / candidates[i].error, freedom);
        *(tail > 0.025 * total ? &low : &high) = middle;
    }
    return high;
}

double mean_error_95(const double *values, size_t count)
{
    size_t cosines = count - 1 < MOST_COSINES ? count - 1 : MOST_COSINES;
    double powers[MOST_COSINES];
    cosine_powers(values, count, powers, cosines);
    if (!(stats_mean(powers, cosines) > 1e-200))
        return 0;

    struct candidate candidates[MEMORIES];
    double likeliest = -INFINITY, memory = (double)count;
    for (size_t i = 0; i < MEMORIES; i++) {
        candidates[i] = fit_candidate(powers, cosines, (double)count, exp(-1 / memory));
        likeliest = fmax(likeliest, candidates[i].weight);
        memory /= 2;
    }
    for (size_t i = 0; i < MEMORIES; i++)
        candidates[i].weight = exp(candidates[i].weight - likeliest);
    return mixture_quantile(candidates, (double)cosines);
}
