#include "measure/mean_check.h"

#include "base/memory.h"
#include "stats/describe.h"

enum { LEAST_LAPS = 3 };

/* These are ratios of the time by the stamps to the time by the mean. Above the first, the stamps are
 * used. Above the second, one of the two must have been misread. */
static const double least_ratio = 1.05, greatest_ratio = 10;

/* Without a stated batch, the printed rate times a step's seconds is an upper limit on it, since a timer
 * can only leave time out. Below this, the batch must be 1. */
static const double most_of_one_sample = 1.75;

static double rate_of(const struct laps *laps)
{
    double work = 0, seconds = 0;
    for (size_t i = 0; i < laps->count; i++) {
        work += laps->work[i];
        seconds += laps->seconds[i];
    }
    return work / seconds;
}

/* The median, since an evaluation that the log does not mark is rightly missing from the mean. */
static double usual_step_seconds(const struct laps *laps)
{
    double *seconds = xcalloc(laps->count, sizeof *seconds);
    for (size_t i = 0; i < laps->count; i++)
        seconds[i] = laps->seconds[i] / laps->work[i];
    stats_sort(seconds, laps->count);
    double median = seconds[(laps->count - 1) / 2];
    free(seconds);
    return median;
}

char *mean_check(struct timeline *timeline, double batch)
{
    struct laps *stamped = &timeline->stamped.laps;
    if (!timeline->checks_mean || timeline->stamped_chosen || timeline->kind->scope != SCOPE_GLOBAL ||
        stamped->count < LEAST_LAPS || !stopwatch_shows_more(&timeline->stamped, 0))
        return NULL;
    double printed = rate_of(&timeline->watch.laps), step_seconds = usual_step_seconds(stamped);
    double implied = printed * step_seconds;
    if (!batch && implied < most_of_one_sample)
        batch = 1;
    if (!(batch > 0 && implied > least_ratio * batch))
        return NULL;
    if (implied > greatest_ratio * batch)
        return xformat("the log's running mean says %.4g samples/s, but its batch, count and clock say %.4g, "
                       "and nothing tells which is right",
                       printed, batch / step_seconds);
    for (size_t i = 0; i < stamped->count; i++)
        stamped->work[i] *= batch;
    timeline->stamped_chosen = true;
    return NULL;
}
