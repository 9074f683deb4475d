#include "measure/line_clock.h"

#include <math.h>

/* A pipe and a busy scheduler delay a line by about this much, however many digits the clock has. */
static const double finest_resolution = 0.025;

/* Lines that are closer than this may have been written at once. */
static const double burst_seconds = 1e-3;

enum { WINDOW_TICKS = 4 };

static double time_of(const struct line_clock *clock, const struct sample *sample)
{
    return clock->by_arrival ? sample->arrival : sample->time;
}

/* Fine stamps come first, since with them the saved log gives the same figure as the live run. */
void line_clock_start(struct line_clock *clock, const struct sample *first)
{
    bool fine_stamp = !isnan(first->time) && first->resolution.time < 1;
    bool by_arrival = !fine_stamp && !isnan(first->arrival);
    *clock = (struct line_clock){
        .by_arrival = by_arrival,
        .resolution = fmax(finest_resolution, by_arrival ? 0 : first->resolution.time),
        .latest = NAN,
    };
}

static void end_window(struct line_clock *clock, struct laps *laps)
{
    clock->window_seconds = 0;
    if (clock->has_start && clock->open.seconds < WINDOW_TICKS * clock->resolution / 2)
        return;
    if (clock->has_start) {
        laps_add(laps, clock->open);
        clock->work += clock->open.work;
        clock->seconds += clock->open.seconds;
    }
    clock->has_start = true;
    clock->open = (struct lap){ 0 };
}

void line_clock_add(struct line_clock *clock, const struct sample *sample, double work, struct laps *laps)
{
    double now = time_of(clock, sample);
    double seconds = now - clock->latest;

    clock->latest = now;
    if (!(work > 0 && seconds >= 0)) {
        bool was_alone = clock->last_gap >= WINDOW_TICKS * clock->resolution;
        if (was_alone || (seconds > burst_seconds && clock->resolution < 1))
            end_window(clock, laps);
        clock->has_start = false;
        clock->window_seconds = clock->last_gap = 0;
        return;
    }
    clock->span += seconds;
    clock->last_gap = seconds;
    clock->window_seconds += seconds;
    if (clock->window_seconds >= WINDOW_TICKS * clock->resolution)
        end_window(clock, laps);
    clock->open =
        (struct lap){ clock->open.work + work, clock->open.seconds + seconds, sample->step, sample->loss };
}

void line_clock_finish(struct line_clock *clock, struct laps *laps)
{
    if (!clock->by_arrival && clock->has_start && clock->last_gap >= WINDOW_TICKS * clock->resolution)
        end_window(clock, laps);
}
