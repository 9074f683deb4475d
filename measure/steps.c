#include "measure/steps.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

/* Enough to show the shape of most warm-ups. */
enum { KEPT_AT_START = 100 };

void step_series_add(struct step_series *series, double step, double speed, double loss)
{
    size_t reading = series->count;
    *ARRAY_PUSH(series->points, series->count) = (struct step_point){ reading, step, speed, loss };
}

/* Readings stand for equal work, so the speed of several is their harmonic mean. */
static double speed_of(const struct step_point *points, size_t count)
{
    double time = 0, work = 0;
    for (size_t i = 0; i < count; i++) {
        if (points[i].speed > 0) {
            time += 1 / points[i].speed;
            work++;
        }
    }
    return count == 1 ? points[0].speed : time > 0 ? work / time : NAN;
}

void step_series_thin(const struct step_series *series, struct step_series *thinned)
{
    /* A power of two, so that the readings kept of a longer run are among those kept of a shorter one. */
    size_t stride = 1;
    while (series->count > STEP_SERIES_LIMIT &&
           KEPT_AT_START + series->count / stride + 2 > STEP_SERIES_LIMIT)
        stride *= 2;

    *thinned = (struct step_series){ 0 };
    size_t first = 0;
    for (size_t i = 0; i < series->count; i++) {
        if (i >= KEPT_AT_START && (i + 1) % stride != 0 && i + 2 < series->count)
            continue;
        struct step_point *point = ARRAY_PUSH(thinned->points, thinned->count);
        *point = series->points[i];
        point->speed = speed_of(series->points + first, i + 1 - first);
        first = i + 1;
    }
}

size_t step_series_milestones(const struct step_series *series, struct milestone milestones[MILESTONE_COUNT])
{
    size_t count = 0;
    double next = 1;
    for (size_t i = 0; i < series->count; i++) {
        const struct step_point *point = &series->points[i];
        if (!isfinite(point->step) || point->step < next || !isfinite(point->loss))
            continue;
        memmove(milestones + 1, milestones, (MILESTONE_COUNT - 1) * sizeof *milestones);
        milestones[0] = (struct milestone){ point->step, point->loss };
        count += count < MILESTONE_COUNT;
        next = exp2(floor(log2(point->step)) + 1);
    }
    return count;
}

void step_series_free(struct step_series *series)
{
    free(series->points);
    *series = (struct step_series){ 0 };
}
