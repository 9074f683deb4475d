#include "measure/laps.h"

#include "base/memory.h"

/* Far inside what a double holds, so that no sum or ratio of laps overflows. */
static bool is_usable(double value)
{
    return value > 1e-100 && value < 1e100;
}

static void grow(struct laps *laps)
{
    laps->capacity = 2 * laps->capacity + 64;
    double **columns[] = { &laps->work, &laps->seconds, &laps->steps, &laps->losses };
    for (size_t i = 0; i < (laps->keeps_steps ? COUNT_OF(columns) : 2); i++)
        *columns[i] = xrealloc(*columns[i], laps->capacity, sizeof(double));
}

void laps_add(struct laps *laps, struct lap lap)
{
    if (!is_usable(lap.work) || !is_usable(lap.seconds))
        return;
    if (laps->count == laps->capacity)
        grow(laps);
    size_t at = laps->count++;
    laps->work[at] = lap.work;
    laps->seconds[at] = lap.seconds;
    if (!laps->keeps_steps)
        return;
    laps->steps[at] = lap.step;
    laps->losses[at] = lap.loss;
}

void laps_scale(struct laps *laps, double factor)
{
    for (size_t i = 0; i < laps->count; i++) {
        laps->work[i] *= factor;
        laps->seconds[i] *= factor;
    }
}

void laps_merge_start(struct laps *laps, size_t end, double least_work)
{
    size_t kept = 0;
    for (size_t i = 0; i < laps->count; i++) {
        bool joins = kept && i < end && laps->work[kept - 1] < least_work;
        size_t at = joins ? kept - 1 : kept++;
        laps->work[at] = laps->work[i] + (joins ? laps->work[at] : 0);
        laps->seconds[at] = laps->seconds[i] + (joins ? laps->seconds[at] : 0);
        if (laps->keeps_steps) {
            laps->steps[at] = laps->steps[i];
            laps->losses[at] = laps->losses[i];
        }
    }
    laps->count = kept;
}

void laps_free(struct laps *laps)
{
    free(laps->work);
    free(laps->seconds);
    free(laps->steps);
    free(laps->losses);
    *laps = (struct laps){ 0 };
}
