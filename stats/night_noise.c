#include "stats/night_noise.h"

#include <math.h>
#include <stdbool.h>

#include "base/memory.h"

enum {
    NIGHTS_FOR_CORRELATION = 15, /* fewer can look correlated to any degree */
    NIGHTS_FOR_LINE = 3,         /* a line passes through any two */
};

/* Keeps t finite for a series that repeats one number. */
static const double least_variance = 1e-10;

/* Correlation makes the test less sensitive, and a short series often shows some by chance. So a series' own
 * counts only if it is this many standard errors above that of all the series. The second figure applies
 * where many series agree that there is none. */
static const double clear_correlation = 2.2, clear_correlation_among_many = 3;

/* Limits on what correlation may do. Without them it could hide a change of any size. */
static const double most_correlation = 0.9, least_freedom = 4;

/* A series whose variance is not within this factor of the typical one is of another kind. */
static const double like_variance = 4;

struct running_sums {
    double values, squares;
    double moments; /* value times position */
    double jumps;   /* squared differences between neighbours */
    double last;
    size_t level_start; /* of the last night */
};

struct night_sums night_sums_of(const double *values, size_t count, const struct change_points *points,
                                struct common_noise common)
{
    struct running_sums *sums = xcalloc(count + 1, sizeof *sums);
    for (size_t i = 0, p = 0; i < count; i++) {
        double value = values[i] - values[0]; /* so that the sums of squares keep their digits */
        bool starts_level = p < points->count && points->starts[p] == i;
        p += starts_level;
        sums[i + 1] = (struct running_sums){
            .values = sums[i].values + value,
            .squares = sums[i].squares + value * value,
            .moments = sums[i].moments + value * (double)i,
            .jumps = sums[i].jumps + (value - sums[i].last) * (value - sums[i].last),
            .last = value,
            .level_start = starts_level ? i : sums[i].level_start,
        };
    }
    return (struct night_sums){ sums, common };
}

void night_sums_free(struct night_sums *sums)
{
    free(sums->before);
}

/* Summed over levels. */
struct scatter {
    double squares; /* about each level's mean */
    size_t lengths[NOISE_NIGHTS], levels;
    /* These are about a straight line through each level. About its mean, a steady decline would look like
     * correlation, and so hide itself. */
    double line_squares, line_jumps, line_nights, lines;
};

static void add_level(struct scatter *scatter, const struct running_sums *sums, size_t from, size_t to)
{
    const struct running_sums *first = &sums[from], *end = &sums[to];
    double count = (double)(to - from), sum = end->values - first->values;
    double squares = end->squares - first->squares - sum * sum / count;
    scatter->squares += squares;
    scatter->lengths[scatter->levels++] = to - from;
    if (count < NIGHTS_FOR_LINE)
        return;
    double moment = end->moments - first->moments - sum * (double)(from + to - 1) / 2;
    double slope = 12 * moment / (count * (count * count - 1));
    scatter->line_squares += squares - slope * moment;
    scatter->line_jumps +=
        end->jumps - first[1].jumps - slope * (2 * (end->last - first[1].last) - (count - 1) * slope);
    scatter->line_nights += count;
    scatter->lines++;
}

/* The correlation of neighbouring nights, from the statistic of Durbin and Watson. Fitting the lines biases
 * that downwards, which the second step corrects. */
static double correlation_of(const struct scatter *scatter, const struct common_noise *common)
{
    if (scatter->line_nights < NIGHTS_FOR_CORRELATION || scatter->line_squares < least_variance)
        return common->correlation;
    double own = 1 - scatter->line_jumps / (2 * scatter->line_squares);
    own += scatter->lines * (2 + 5 * own) / scatter->line_nights;
    double clear = common->freedom ? clear_correlation_among_many : clear_correlation;
    return (own - common->correlation) * sqrt(scatter->line_nights) > clear ? own : common->correlation;
}

/* How many times the variance of a mean exceeds that of independent values, in a first-order autoregression.
 */
static double inflation(double correlation, size_t nights)
{
    if (correlation <= 0)
        return 1;
    double rest = 1 - correlation, count = (double)nights;
    return (1 + correlation) / rest - 2 * correlation * (1 - pow(correlation, count)) / (count * rest * rest);
}

struct night_noise night_noise_before(const struct night_sums *sums, size_t end, const size_t *starts,
                                      size_t start_count)
{
    struct scatter scatter = { 0 };
    size_t oldest = end > NOISE_NIGHTS ? end - NOISE_NIGHTS : 0;
    for (size_t to = end, from; to > oldest; to = from) {
        from = sums->before[to].level_start > oldest ? sums->before[to].level_start : oldest;
        for (size_t i = 0; i < start_count; i++)
            from = starts[i] > from && starts[i] < to ? starts[i] : from;
        add_level(&scatter, sums->before, from, to);
    }
    const struct common_noise *common = &sums->common;
    double correlation = fmin(correlation_of(&scatter, common), most_correlation), freedom = 0;
    for (size_t i = 0; i < scatter.levels; i++)
        freedom += (double)scatter.lengths[i] - inflation(correlation, scatter.lengths[i]);
    freedom = fmax(freedom, 1);
    double variance = fmax(scatter.squares / freedom, least_variance);

    /* Most false alarms come from a series whose nights agreed unusually well by chance, so its variance is
     * moved towards that of similar series. It is lowered by at most its standard error, since this series
     * may really be noisier. */
    if (variance < like_variance * common->variance && variance > common->variance / like_variance) {
        double moderated =
            variance + (common->variance - variance) * common->freedom / (freedom + common->freedom);
        variance = fmax(moderated, variance / (1 + sqrt(2 / freedom)));
        freedom += common->freedom;
    }
    double square = correlation * correlation;
    freedom = fmax(freedom * (1 - square) / (1 + square), fmin(freedom, least_freedom));
    return (struct night_noise){ sqrt(variance), correlation, freedom };
}

double night_noise_error(const struct night_noise *noise, size_t nights, size_t other_nights)
{
    return noise->deviation * sqrt(inflation(noise->correlation, nights) / (double)nights +
                                   inflation(noise->correlation, other_nights) / (double)other_nights);
}
