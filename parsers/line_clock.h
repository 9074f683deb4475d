/* Step times for lines that count steps and print no speed: the steps between two lines, over the time
 * between their stamps or their arrivals.
 *
 * Buffered output comes in bursts, and only a burst's last line is as recent as its time says. So the lines
 * are gathered in short spells, and a point runs from the last line of one spell to the last of the next. The
 * final spell gives none, since an exit may have flushed it long after its steps. */
#pragma once

#include "parsers/reading.h"
#include "parsers/series.h"

/* Zero-initialise it. */
struct line_clock {
    bool by_arrival;
    double resolution;    /* seconds */
    double latest;        /* the clock at the line before */
    bool has_start;       /* `open` starts at the end of a spell */
    struct point open;    /* up to the line before */
    double spell_seconds; /* since the spell's first line */
    double work, seconds; /* of all points */
};

/* Chooses the clock from a launch's first line. */
void line_clock_start(struct line_clock *clock, const struct reading *first);

void line_clock_add(struct line_clock *clock, const struct reading *reading, const struct advance *advance,
                    struct series *series);
