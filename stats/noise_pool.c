#include "stats/noise_pool.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/spikes.h"

enum {
    LEAST_NIGHTS = 10,    /* a shorter series says too little about its noise */
    LEAST_SERIES = 10,    /* fewer say too little about how alike they are */
    UNSETTLED_NIGHTS = 5, /* the newest, which may hold a drop that is not yet plain */
};

/* Two nights that differ by more than this many spike distances lie across a step, and are left out of the
 * noise. It is over 1 because a difference of two nights varies more than one night does. */
static const double plain_step = 1.2;

/* A small step in each series would already show as `correlation_of_steps`. So the median of the series'
 * correlations counts only if it is three standard errors above that. The standard error is
 * `correlation_error` divided by the root of the number of nights. */
static const double correlation_of_steps = 0.07, correlation_error = 1.3;

/* An earlier dip is like a new one if the ratio of their depths is within these limits. Far deeper dips have
 * other causes. With many series, shallower dips are good evidence of a heavy tail too. */
static const double shallowest_like = 0.8, shallowest_like_of_many = 0.65, deepest_like = 3;

struct dip {
    size_t nights_ago;
    double depth;
};

/* Half the variance of the differences `lag` nights apart, without those that cross a plain step. Their mean
 * is no noise, but a steady rise or decline. */
static double semivariance(const double *values, size_t count, size_t lag, double step)
{
    double sum = 0, squares = 0, pairs = 0;
    for (size_t i = lag; i < count; i++) {
        double difference = values[i] - values[i - lag];
        if (fabs(difference) <= step) {
            sum += difference;
            squares += difference * difference;
            pairs++;
        }
    }
    return pairs > 0 ? (squares - sum * sum / pairs) / pairs / 2 : 0;
}

void noise_pool_add(struct noise_pool *pool, const double *values, size_t count, double least_change)
{
    if (count < LEAST_NIGHTS)
        return;
    size_t recent = count < NOISE_NIGHTS ? count : NOISE_NIGHTS;
    values += count - recent;
    double cleaned[NOISE_NIGHTS];
    double distance = fmax(SPIKE_DISTANCE * noise_between_neighbours(values, recent), least_change);
    spikes_replace(values, recent, distance, cleaned);
    double variance = semivariance(cleaned, recent - 1, 1, plain_step * distance);
    if (variance <= 0)
        return;

    for (size_t i = 1; i < recent; i++)
        if (values[i] != cleaned[i] && values[i - 1] == cleaned[i - 1])
            *ARRAY_PUSH(pool->dips, pool->dip_count) =
                (struct dip){ recent - 1 - i, (cleaned[i] - values[i]) / sqrt(variance) };
    pool->longest = recent > pool->longest ? recent : pool->longest;

    /* In a first-order autoregression, the semivariance at lag 2 is (1 + correlation) times that at lag 1.
     * The newest nights are left out: a recent drop in every series would look like correlation, and so hide
     * itself. */
    size_t same_count = pool->series_count,
           settled = recent - (recent >= (size_t)2 * LEAST_NIGHTS ? UNSETTLED_NIGHTS : 1);
    double neighbours = semivariance(cleaned, settled, 1, plain_step * distance);
    *ARRAY_PUSH(pool->correlations, same_count) =
        neighbours > 0 ? semivariance(cleaned, settled, 2, plain_step * distance) / neighbours - 1 : 0;
    *ARRAY_PUSH(pool->log_variances, pool->series_count) = log(variance);
    /* The variance that the logarithm of such an estimate has for normal noise. */
    pool->chance_spread += 3 / (double)(recent - 2);
    pool->nights += recent;
}

/* The variances are moderated as in Smyth (2004): what their spread has beyond chance shows how alike the
 * series are. */
struct common_noise noise_pool_common(const struct noise_pool *pool)
{
    struct common_noise noise = { 0 };
    double count = (double)pool->series_count;
    if (!pool->series_count)
        return noise;
    double typical = stats_median(pool->correlations, pool->series_count);
    double error = correlation_error / sqrt((double)pool->nights);
    noise.correlation =
        pool->nights > NOISE_NIGHTS && typical > correlation_of_steps + 3 * error ? typical : 0;
    if (pool->series_count >= LEAST_SERIES && noise.correlation == 0) {
        double chance = pool->chance_spread / count;
        double excess = stats_variance(pool->log_variances, pool->series_count) - chance;
        noise.variance = exp(stats_mean(pool->log_variances, pool->series_count) + chance / 2);
        noise.freedom = 2 / fmax(excess, 1 / count);
    }
    return noise;
}

bool noise_pool_often_dips(const struct noise_pool *pool, double depth, double share)
{
    bool dipped[NOISE_NIGHTS] = { false };
    double nights = 0;
    bool many = pool->series_count >= LEAST_SERIES;
    for (size_t i = 0; i < pool->dip_count; i++) {
        /* Across many series, peaks show heavy tails as well as dips do. */
        const struct dip *dip = &pool->dips[i];
        double ratio = many ? fabs(dip->depth / depth) : dip->depth / depth;
        if (ratio >= (many ? shallowest_like_of_many : shallowest_like) && ratio <= deepest_like &&
            !dipped[dip->nights_ago]) {
            dipped[dip->nights_ago] = true;
            nights++;
        }
    }
    return nights >= 2 && nights > share * (double)pool->longest;
}

void noise_pool_free(struct noise_pool *pool)
{
    free(pool->correlations);
    free(pool->log_variances);
    free(pool->dips);
    *pool = (struct noise_pool){ 0 };
}
