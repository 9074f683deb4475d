#include "harness/ab/settling.h"

#include <math.h>

#include "base/memory.h"
#include "stats/describe.h"

/* A job is up to speed once this many speeds in a row reach its full speed. That is a little below the lower
 * quartile of the second half of its first start, so that ordinary noise does not fall short of it. */
enum { SPEEDS_IN_A_ROW = 3 };
static const double SHARE_OF_QUARTILE = 0.97;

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
    double speed = SHARE_OF_QUARTILE * stats_quantile(speeds, count, 0.25);
    free(speeds);
    return speed;
}

void settling_learn(struct settling *settling, const struct speed_log *log)
{
    if (log->count == 0)
        return;
    if (settling->full_speed == 0)
        *settling = (struct settling){ full_speed_of(log), log->items[log->count / 2].trained_seconds };
    size_t in_a_row = 0;
    for (size_t i = 0; i < log->count && in_a_row < SPEEDS_IN_A_ROW; i++) {
        in_a_row = log->items[i].speed >= settling->full_speed ? in_a_row + 1 : 0;
        if (in_a_row == SPEEDS_IN_A_ROW)
            settling->seconds = fmin(settling->seconds, log->items[i + 1 - in_a_row].trained_seconds);
    }
}
