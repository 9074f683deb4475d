/* Converts the speeds of runs that were measured in another way than the rest: from the log where the others
 * have the probe's count, or in a unit of other work. An anchor is a nearby run that needs no conversion. The
 * run and the anchor share some figure, such as the speed that the log printed, and the ratio of those gives
 * the run's speed. */
#include <math.h>

#include "base/memory.h"
#include "results/gate/parts.h"
#include "stats/describe.h"
#include "stats/noise_pool.h"

/* The median over several anchors is taken, since the error of a single one would shift every converted
 * run. */
enum { MOST_ANCHORS = 5 };

/* An anchor is left out if its result differs from the nearest one's by this factor, as after a change of the
 * batch size. */
static const double like_anchors = 1.1;

struct anchors {
    const struct run_row *runs[MOST_ANCHORS]; /* the nearest first */
    size_t count;
};

static double own_speed(const struct run_row *run, const struct speed *terms)
{
    struct run_speeds speeds = run->speeds;
    speeds.repeats = (struct interval){ NAN, NAN, NAN };
    return speed_in_terms(&speeds, terms).interval.value;
}

static bool is_anchor(const struct run_row *run, const struct speed *terms)
{
    return run_is_counted(run) && !isnan(own_speed(run, terms));
}

static void add_nearest(struct anchors *anchors, const struct run_row *run)
{
    anchors->count += anchors->count < MOST_ANCHORS;
    for (size_t i = anchors->count - 1; i > 0; i--)
        anchors->runs[i] = anchors->runs[i - 1];
    anchors->runs[0] = run;
}

static double speed_through(const struct anchors *anchors, const struct run_row *run,
                            const struct speed *terms, double *error)
{
    double speeds[MOST_ANCHORS];
    size_t count = 0;
    for (size_t i = 0; i < anchors->count; i++) {
        double ratio = speeds_bridge(&run->speeds, &anchors->runs[i]->speeds, terms->method);
        double speed = own_speed(anchors->runs[i], terms) * (terms->unit->is_time ? 1 / ratio : ratio);
        if (speed > 0 && (!count || fabs(log(speed / speeds[0])) < log(like_anchors)))
            speeds[count++] = speed;
    }
    stats_sort(speeds, count);
    *error = count ? log(speeds[count - 1] / speeds[0]) / 2 : 0;
    return stats_median(speeds, count);
}

double *bridge_speeds(const struct series *base, const struct series *own, const struct speed *terms,
                      double *error)
{
    size_t of_base = base->run_count, count = of_base + own->run_count;
    double *speeds = NULL;
    *error = 0;
    /* Anchors before a run come first, so that its speed does not change when later runs arrive. */
    for (int backward = 0; terms->unit && backward < (speeds ? 2 : 1); backward++) {
        struct anchors anchors = { 0 };
        for (size_t step = 0; step < count; step++) {
            size_t i = backward ? count - 1 - step : step;
            const struct run_row *run = i < of_base ? &base->runs[i] : &own->runs[i - of_base];
            if (is_anchor(run, terms))
                add_nearest(&anchors, run);
            else if (!run->failed && isnan(own_speed(run, terms))) {
                speeds = speeds ? speeds : xcalloc(count, sizeof *speeds);
                double own_error = 0;
                speeds[i] = speeds[i] > 0 ? speeds[i] : speed_through(&anchors, run, terms, &own_error);
                *error = i + NOISE_NIGHTS >= count ? fmax(*error, own_error) : *error;
            }
        }
    }
    return speeds;
}
