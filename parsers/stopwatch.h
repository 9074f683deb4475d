/* Step times from a figure that only grows: a running mean times its count, an elapsed time, or time stamps.
 * The differences between its values miss no stall, which the printed speeds of these logs would. */
#pragma once

#include "parsers/line_clock.h"

enum stopwatch_source {
    STOPWATCH_OFF,
    STOPWATCH_MEAN,
    STOPWATCH_ELAPSED,
    STOPWATCH_STAMPS,
    STOPWATCH_ARRIVALS
};

/* A regression of log |change of the speed| on log (steps so far ÷ steps of this reading). */
struct mean_evidence {
    double count, x, y, xx, xy, yy;
    bool refuted;
};

struct stopwatch {
    enum stopwatch_source source;
    struct series series;
    struct point pending;        /* too short yet for the clock's last digit */
    double steps, seconds, rate; /* at the reading before */
    double resolution;
    double measured, printed; /* seconds by the clock, and by the printed speeds for the same steps */
    bool saw_gap;             /* some steps were covered by no printed speed */
    double past_tick;         /* printed seconds since a bar's whole seconds last changed */
    double between_epochs;    /* seconds by the stamps that no step is charged with */
    struct mean_evidence evidence;
    struct line_clock lines; /* for counted lines */
};

/* Chooses the source from a launch's first reading. `timed` says that the series is in real seconds. */
void stopwatch_start(struct stopwatch *watch, const struct reading *first, bool timed);

/* `printed` is the same stretch by the printed speed. */
void stopwatch_add(struct stopwatch *watch, const struct reading *reading, const struct advance *advance,
                   struct point printed);

/* Puts the pending time into the last point, and gives the first points as much work as the rest. */
void stopwatch_finish(struct stopwatch *watch);

enum stopwatch_verdict { STOPWATCH_UNPROVEN, STOPWATCH_BETTER, STOPWATCH_WORSE };

/* Whether its series describes the training better than the printed speeds do. */
enum stopwatch_verdict stopwatch_judge(const struct stopwatch *watch, const struct rule *rule);

void stopwatch_stop(struct stopwatch *watch);
