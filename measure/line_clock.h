/* Step times for lines that count steps and print no speed: the steps between two lines, over the time
 * between their stamps or their arrivals.
 *
 * Buffered output comes in bursts, and only a burst's last line is as recent as its time says. So the lines
 * are gathered in short windows, and a lap runs from the last line of one window to the last of the next. A
 * final burst gives none, since an exit may have flushed it long after its steps. */
#pragma once

#include "measure/laps.h"
#include "measure/sample.h"

/* Zero-initialise it. */
struct line_clock {
    bool by_arrival;
    double resolution;     /* seconds */
    double latest;         /* the clock at the line before */
    double last_gap;       /* between that line and the one before it */
    bool has_start;        /* `open` starts at the end of a window */
    struct lap open;       /* up to the line before */
    double window_seconds; /* since the window's first line */
    double work, seconds;  /* of all laps */
    double span;           /* seconds between all the lines that were timed */
};

/* Chooses the clock from a launch's first line. */
void line_clock_start(struct line_clock *clock, const struct sample *first);

/* `work` was done since the line before; with NaN that stretch is left out. */
void line_clock_add(struct line_clock *clock, const struct sample *sample, double work, struct laps *laps);

/* Keeps the last line of a stamped log, unless it came in a burst. */
void line_clock_finish(struct line_clock *clock, struct laps *laps);
