/* Step times from a figure that only grows: a running mean times its count, an elapsed time, or time stamps.
 * The differences between its values miss no stall, which the printed speeds of these logs would. */
#pragma once

#include "measure/line_clock.h"

/* Where the seconds of the laps come from. By the printed speeds alone, the stopwatch is off. */
enum timing {
    TIMED_BY_SPEEDS,
    TIMED_BY_MEAN,
    TIMED_BY_ELAPSED,
    TIMED_BY_STAMPS,
    TIMED_BY_ARRIVALS,
    TIMED_BY_PROBE
};

/* A regression of log |change of the speed| on log (steps so far ÷ steps of this sample). */
struct mean_evidence {
    double count, x, y, xx, xy, yy;
    bool refuted;
};

struct stopwatch {
    enum timing timing;
    struct laps laps;
    struct lap pending;          /* too short yet for the clock's last digit */
    double steps, seconds, rate; /* at the sample before */
    double resolution;
    double measured, printed; /* seconds by the clock, and by the printed speeds for the same steps */
    bool saw_gap;             /* some steps were covered by no printed speed */
    double past_tick;         /* printed seconds since a bar's whole seconds last changed */
    double between_epochs;    /* seconds by the stamps that no step is charged with */
    size_t steps_back;        /* of the stamps, as when nodes with different clocks take turns */
    bool lacks_work;          /* the printed seconds lack the factor of a step's work, so no lap has them */
    struct mean_evidence evidence;
    struct line_clock lines; /* for counted lines, and for sampled ones that are timed by their arrival */
};

/* Chooses the timing from a launch's first sample. `timed` says that the laps are in real seconds. */
void stopwatch_start(struct stopwatch *watch, const struct sample *first, bool timed);

/* Starts one that follows the stamps beside speeds which claim to cover every step. It stays off without any.
 */
void stopwatch_start_on_stamps(struct stopwatch *watch, const struct sample *first, bool timed);

/* Whether its stamps show time that the printed speeds, times `step_work`, do not account for. */
bool stopwatch_shows_more(const struct stopwatch *watch, double step_work);

/* For a bar's redraw after an evaluation: the next lap starts here. Returns false if it has no such clock. */
bool stopwatch_resume(struct stopwatch *watch, const struct sample *redraw);

/* `printed` is the same stretch by the printed speed. */
void stopwatch_add(struct stopwatch *watch, const struct sample *sample, const struct advance *advance,
                   struct lap printed);

/* Follows the clock over a stretch that is to be in no lap. */
void stopwatch_skip(struct stopwatch *watch, const struct sample *sample, const struct advance *advance,
                    struct lap printed);

/* Puts the pending time into the last lap, and gives the first laps as much work as the rest. */
void stopwatch_finish(struct stopwatch *watch);

enum stopwatch_verdict { STOPWATCH_UNPROVEN, STOPWATCH_BETTER, STOPWATCH_WORSE };

/* Whether its laps describe the training better than the printed speeds do. */
enum stopwatch_verdict stopwatch_judge(const struct stopwatch *watch, const struct sample_kind *kind);

void stopwatch_stop(struct stopwatch *watch);
