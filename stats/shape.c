/* Three departures from one level are fitted: a line, a step, and a stretch at another level. Each is judged
 * against the noise that it leaves, correlation included. */
#include "stats/shape.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"
#include "stats/mean_error.h"

/* A smaller change is no news on any real machine, however clear it is. */
static const double LEAST_CHANGE = 0.015;

/* How large each shape must be, in half-widths of a 95% interval. A shape with more free positions fits mere
 * noise better, so it needs more. */
static const double DRIFT_EVIDENCE = 1.6, STEP_EVIDENCE = 2.0, STRETCH_EVIDENCE = 2.8;

/* In a short run the fit absorbs most of the correlation, so the evidence needed grows. It doubles at this
 * many values. */
static const double SHORT_RUN = 25;

/* A level lasts for at least 1/SHORTEST_PART of the run, and SHORTEST_LEVEL values. */
enum { SHORTEST_PART = 25, SHORTEST_LEVEL = 5 };

/* In a shorter run, ordinary correlation looks like wandering. */
enum { WANDER_VALUES = 500 };

struct fit {
    struct shape shape;
    double unexplained; /* the variance left */
    bool clear;
};

struct level_split shape_best_split(const double *levels, size_t count, size_t first, size_t last)
{
    struct level_split best = { 0 };
    double mean = stats_mean(levels, count), sum = 0, most = 0;
    for (size_t at = 1; at <= last && at < count; at++) {
        sum += levels[at - 1] - mean;
        double difference = sum * (double)count / ((double)at * (double)(count - at));
        if (at >= first && difference * sum > most) {
            most = difference * sum;
            best = (struct level_split){ at, difference };
        }
    }
    return best;
}

/* Regresses the levels on a pattern that rises by 1, which it overwrites. */
static struct fit fit_pattern(const double *levels, double *pattern, size_t count, double evidence)
{
    double middle = stats_mean(pattern, count), mean = stats_mean(levels, count), product = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        product += (pattern[i] - middle) * (levels[i] - mean);
        squares += (pattern[i] - middle) * (pattern[i] - middle);
    }
    double rise = squares > 0 ? product / squares : 0;
    evidence *= 1 + SHORT_RUN / (double)count;
    for (size_t i = 0; i < count; i++)
        pattern[i] = levels[i] - rise * pattern[i];
    return (struct fit){
        .shape.change = expm1(-rise),
        .unexplained = stats_variance(pattern, count),
        .clear = fabs(rise) >= LEAST_CHANGE &&
                 fabs(rise) * sqrt(squares / (double)count) > evidence * mean_error_95(pattern, count),
    };
}

static struct fit fit_line(const double *levels, double *scratch, size_t count)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = (double)i / (double)(count - 1);
    struct fit fit = fit_pattern(levels, scratch, count, DRIFT_EVIDENCE);
    fit.shape.kind = STEADY_DRIFT;
    return fit;
}

static struct fit fit_level(const double *levels, double *scratch, size_t count, size_t first, size_t end)
{
    for (size_t i = 0; i < count; i++)
        scratch[i] = i >= first && i < end;
    struct fit fit = fit_pattern(levels, scratch, count, end == count ? STEP_EVIDENCE : STRETCH_EVIDENCE);
    fit.shape.kind = STEADY_LEVEL_CHANGE;
    fit.shape.at = first;
    return fit;
}

/* The stretch lies between the extremes of the running sum of deviations. */
static struct fit fit_stretch(const double *levels, double *scratch, size_t count, size_t shortest)
{
    double mean = stats_mean(levels, count), sum = 0, least = 0, most = 0;
    size_t least_at = 0, most_at = 0;
    for (size_t at = 1; at < count; at++) {
        sum += levels[at - 1] - mean;
        if (sum < least) {
            least = sum;
            least_at = at;
        } else if (sum > most) {
            most = sum;
            most_at = at;
        }
    }
    size_t first = least_at < most_at ? least_at : most_at, end = least_at + most_at - first;
    if (first == 0 || end - first < shortest || count - (end - first) < shortest)
        return (struct fit){ .clear = false };
    return fit_level(levels, scratch, count, first, end);
}

/* Many changes of level fit none of the patterns. They show in the error of the mean, which is then as large
 * as that of fewer than five independent values. */
static bool wanders(const double *levels, size_t count)
{
    double deviation = sqrt(stats_variance(levels, count));
    return count >= WANDER_VALUES && deviation >= LEAST_CHANGE &&
           pow(1.96 * deviation / mean_error_95(levels, count), 2) < fmin(5, (double)count / 300);
}

struct shape shape_of(const double *levels, size_t count)
{
    size_t shortest = count / SHORTEST_PART > SHORTEST_LEVEL ? count / SHORTEST_PART : SHORTEST_LEVEL;
    double *scratch = xcalloc(count, sizeof *scratch);
    struct fit line = fit_line(levels, scratch, count);
    size_t step_at = shape_best_split(levels, count, shortest, count - shortest).at;
    struct fit step = fit_level(levels, scratch, count, step_at, count);

    struct fit best = step.clear && (!line.clear || step.unexplained < line.unexplained) ? step : line;
    if (!best.clear)
        best = fit_stretch(levels, scratch, count, shortest);
    free(scratch);
    return best.clear ? best.shape
                      : (struct shape){ .kind = wanders(levels, count) ? STEADY_WANDER : STEADY_LEVEL };
}
