#include "harness/ab/settling.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"

/* A job is up to speed when this many readings in a row come this near to the lower quartile of its later
 * ones. */
enum { READINGS_IN_A_ROW = 3 };
static const double NEAR = 0.97;

void speed_log_add(struct speed_log *log, double trained_seconds, double speed)
{
    *ARRAY_PUSH(log->items, log->count) = (struct logged_speed){ trained_seconds, speed };
}

static double full_speed_of(const struct speed_log *log)
{
    size_t first = log->count / 2, count = log->count - first;
    double *speeds = xcalloc(count, sizeof *speeds);
    for (size_t i = 0; i < count; i++)
        speeds[i] = log->items[first + i].speed;
    double speed = NEAR * stats_quantile(speeds, count, 0.25);
    free(speeds);
    return speed;
}

void settling_learn(struct settling *settling, const struct speed_log *log)
{
    if (log->count == 0)
        return;
    if (settling->full_speed == 0)
        *settling = (struct settling){ full_speed_of(log), log->items[log->count / 2].trained_seconds };
    size_t run = 0;
    for (size_t i = 0; i < log->count && run < READINGS_IN_A_ROW; i++) {
        run = log->items[i].speed >= settling->full_speed ? run + 1 : 0;
        if (run == READINGS_IN_A_ROW)
            settling->seconds = fmin(settling->seconds, log->items[i + 1 - run].trained_seconds);
    }
}
