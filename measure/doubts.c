#include "measure/doubts.h"

#include <math.h>

/* A clock and the printed speed may differ by this factor, since a step's timer leaves out the logging. */
static const double tolerated_ratio = 1.25;

/* No mistake in a timer makes steps this much quicker than they say. */
static const double buffered_ratio = 0.05;

/* Time between epochs is worth a warning from this share of the run. */
static const double notable_share = 0.02;

/* A speed whose last digit is worth more than this share of it is too coarse to show a change. */
static const double coarse_resolution = 0.1;

static void warn_of_clock(const struct cross_check *check, const char *clock, struct strlist *warnings)
{
    double ratio = cross_check_ratio(check);
    if (ratio < buffered_ratio)
        strlist_printf(
            warnings,
            "%s contradict the printed speed: by them the steps took almost no time, as when output "
            "is buffered or replayed",
            clock);
    else if (ratio > tolerated_ratio || ratio < 1 / tolerated_ratio)
        strlist_printf(
            warnings, "%s contradict the printed speed: by them the steps took %.*g times as long as it says",
            clock, ratio < 10 ? 2 : 6, ratio < 10 ? ratio : round(ratio));
}

static void warn_of_counts(const struct sizes *stated, const struct timeline *timeline,
                           const struct run_knowledge *known, double cards, struct strlist *warnings)
{
    double claimed = (double)(known->cards ? known->cards : known->named_cards);
    if (claimed && stated->cards && claimed != stated->cards)
        strlist_printf(warnings, "the log says that %.0f cards ran, not %.0f; steady is for %.0f",
                       stated->cards, claimed, cards);
    double batch = (double)known->batch_size * fmax(cards, 1);
    if (timeline->work == WORK_STEPS && batch && stated->global_batch && batch != stated->global_batch)
        strlist_printf(
            warnings,
            "the log says that a step has %.0f samples over all cards, not %.0f; steady uses the log's",
            stated->global_batch, batch);
}

static double share_between_epochs(const struct stopwatch *watch)
{
    if (!(watch->between_epochs > 0))
        return 0;
    double seconds = watch->between_epochs;
    for (size_t i = 0; i < watch->laps.count; i++)
        seconds += watch->laps.seconds[i];
    return watch->between_epochs / seconds;
}

static void warn_of_steps(const struct timeline *timeline, double resolution, struct strlist *warnings)
{
    bool as_printed = timeline_timing(timeline) == TIMED_BY_SPEEDS;
    double share = as_printed ? 0 : share_between_epochs(&timeline->watch);
    if (share > notable_share)
        strlist_printf(warnings,
                       "steady leaves out the %.0f%% of the time that passed between epochs: evaluations, "
                       "checkpoints, or data loaders starting again",
                       100 * share);
    if (as_printed && timeline->kind->coverage == COVERS_SAMPLE && timeline->has_gaps)
        strlist_printf(warnings, "%s steady misses any stalls between them",
                       timeline->kind->guessed
                           ? "only some steps are logged; if each speed is of its step alone,"
                           : "only some steps are timed in this log, so");
    if (as_printed && timeline->kind->coverage == COVERS_SMOOTHED && !timeline->kind->bar)
        strlist_printf(
            warnings, "%s",
            timeline->steps > 1
                ? "the printed speed is a moving average, so steady may understate stalls"
                : "the log has one reading, a moving average of its last steps; a Rich progress bar "
                  "prints the others with TTY_COMPATIBLE=1");
    if (resolution > coarse_resolution && isfinite(resolution) &&
        (as_printed || timeline->watch.timing == TIMED_BY_MEAN))
        strlist_printf(warnings,
                       "the speed is printed with so few digits that rounding alone may move it by %.0f%%",
                       50 * resolution);
    if (timeline->timed) {
        warn_of_clock(&timeline->stamps, "the log's own time stamps", warnings);
        warn_of_clock(&timeline->arrivals, "the times at which the lines arrived", warnings);
    }
}

void doubts_add(struct evidence *evidence, const struct timeline *timeline, const struct run_knowledge *known,
                double cards)
{
    struct strlist *warnings = &evidence->facts.warnings;
    if (timeline->in_blocks)
        strlist_add(
            warnings,
            "blocks of steps repeat, as from ranks with buffered output; steady takes each step once");
    warn_of_counts(&evidence->facts.sizes, timeline, known, cards, warnings);
    warn_of_steps(timeline, evidence->readings.resolution, warnings);
}
