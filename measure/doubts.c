#include "measure/doubts.h"

#include <math.h>

#include "base/clock.h"

/* A clock and the printed speed may differ by this factor, since a step's timer leaves out the logging. */
static const double tolerated_ratio = 1.25;

/* No mistake in a timer makes steps this much quicker than they say. */
static const double buffered_ratio = 0.05;

/* Time between epochs is worth a warning from this share of the run. */
static const double notable_share = 0.02;

/* A speed whose last digit is worth more than this share of it is too coarse to show a change. */
static const double coarse_resolution = 0.1;

/* A pause this long may have been a suspended or resumed job, which only the user knows. */
enum { LONG_GAP_SECONDS = 600 };

static void warn_of_clock(const struct cross_check *check, const char *clock, bool is_used,
                          struct strlist *warnings)
{
    double ratio = cross_check_ratio(check);
    if (ratio < buffered_ratio)
        strlist_printf(
            warnings,
            "%s contradict the printed speed: by them the steps took almost no time, as when output "
            "is buffered or replayed; set PYTHONUNBUFFERED=1, so that they can check it",
            clock);
    else if (ratio > tolerated_ratio || ratio < 1 / tolerated_ratio)
        strlist_printf(
            warnings,
            "%s contradict the printed speed: by them the steps took %.*g times as long as it says; %s",
            clock, ratio < 10 ? 2 : 6, ratio < 10 ? ratio : round(ratio),
            is_used ? "steady follows them, so look for what the job's timer leaves out, such as loading data"
                    : "check the batch size, and with parse --explain the unit");
}

static void warn_of_counts(const struct sizes *stated, const struct timeline *timeline,
                           const struct run_knowledge *known, double cards, struct strlist *warnings)
{
    double claimed = (double)(known->cards ? known->cards : known->named_cards);
    if (claimed && stated->cards && claimed != stated->cards)
        strlist_printf(warnings,
                       "the log says that %.0f cards ran, not %.0f; steady is for %.0f, so correct the "
                       "number that you gave",
                       stated->cards, claimed, cards);
    double batch = (double)known->batch_size * fmax(cards, 1);
    if (timeline->work == WORK_STEPS && batch && stated->global_batch && batch != stated->global_batch)
        strlist_printf(warnings,
                       "the log says that a step has %.0f samples over all cards, not %.0f; steady uses the "
                       "log's, so correct the batch size that you gave",
                       stated->global_batch, batch);
    double own = stated->card_batch ? stated->card_batch : cards <= 1 ? stated->batch : 0;
    if (timeline->work == WORK_STEPS && batch && !stated->global_batch && own &&
        own != (double)known->batch_size)
        strlist_printf(warnings,
                       "the log says that a card's batch is %.0f, not %ld; steady uses the log's, so correct "
                       "the one that you gave",
                       own, known->batch_size);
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

static void warn_of_gap(const struct laps *laps, struct strlist *warnings)
{
    double seconds = 0, work = 0;
    size_t longest = 0;
    for (size_t i = 0; i < laps->count; i++) {
        seconds += laps->seconds[i];
        work += laps->work[i];
        longest = laps->seconds[i] > laps->seconds[longest] ? i : longest;
    }
    double gap = longest ? laps->seconds[longest] : 0;
    if (gap > LONG_GAP_SECONDS && gap > seconds / 5 && laps->work[longest] / work < gap / seconds / 10)
        strlist_printf(warnings,
                       "one pause of %s is %.0f%% of the run's time, and counts in the speed; if it is rare, "
                       "measure a longer run",
                       clock_format_duration(gap).text, 100 * gap / seconds);
}

static void warn_of_steps(const struct timeline *timeline, double resolution, struct strlist *warnings)
{
    bool as_printed = timeline_timing(timeline) == TIMED_BY_SPEEDS;
    double share = as_printed ? 0 : share_between_epochs(&timeline->watch);
    if (share > notable_share)
        strlist_printf(warnings,
                       "steady leaves out the %.0f%% of the time that passed between epochs, and is too high "
                       "unless that was evaluation; "
                       "print a line such as 'Evaluating' where it is, or let the probe of `benchmark_train "
                       "run` time the job",
                       100 * share);
    if (as_printed && timeline->kind->coverage == COVERS_SAMPLE && timeline->has_gaps)
        strlist_printf(
            warnings, "%s steady misses any stalls between them; log every step, or add time stamps",
            timeline->kind->guessed ? "only some steps are logged; if each speed is of its step alone,"
                                    : "only some steps are timed in this log, so");
    if (as_printed && timeline->kind->coverage == COVERS_SMOOTHED && !timeline->kind->bar)
        strlist_printf(
            warnings, "%s",
            timeline->steps > 1
                ? "the printed speed is a moving average, so steady may understate stalls; add time stamps "
                  "to the lines"
                : "the log has one reading, a moving average of its last steps; a Rich progress bar "
                  "prints the others with TTY_COMPATIBLE=1");
    if (resolution > coarse_resolution && isfinite(resolution) &&
        (as_printed || timeline->watch.timing == TIMED_BY_MEAN))
        strlist_printf(warnings,
                       "the speed is printed with so few digits that rounding alone may move it by %.0f%%; "
                       "print more of them",
                       50 * resolution);
    if (!as_printed)
        warn_of_gap(timeline_laps(timeline), warnings);
    if (timeline->timed) {
        warn_of_clock(&timeline->stamps, "the log's own time stamps",
                      timeline_timing(timeline) == TIMED_BY_STAMPS &&
                          (timeline->has_own_work || timeline->checks_mean),
                      warnings);
        warn_of_clock(&timeline->arrivals, "the times at which the lines arrived",
                      timeline_timing(timeline) == TIMED_BY_ARRIVALS, warnings);
    }
}

void doubts_add(struct evidence *evidence, const struct timeline *timeline, const struct run_knowledge *known,
                double cards)
{
    struct strlist *warnings = &evidence->facts.speed_warnings;
    if (timeline->in_blocks)
        strlist_add(warnings, "blocks of steps repeat, as from ranks with buffered output; steady takes each "
                              "step once, but set PYTHONUNBUFFERED=1 or print from one rank to be sure");
    warn_of_counts(&evidence->facts.sizes, timeline, known, cards, warnings);
    warn_of_steps(timeline, fmin(evidence->readings.resolution, timeline->speed_resolution / timeline->speed),
                  warnings);
}

void doubts_of_launches(size_t launches, bool last_is_measured, struct strlist *warnings)
{
    if (!last_is_measured)
        strlist_printf(warnings,
                       "the log holds %zu launches, and the last has too few steps; steady describes an "
                       "earlier one, so let the last run for longer if you meant that",
                       launches);
    else if (launches > 1)
        strlist_printf(
            warnings,
            "the log holds %zu launches; steady describes the last, so cut the log to measure another",
            launches);
}

void doubts_of_unread_launch(struct strlist *warnings)
{
    strlist_add(warnings, "the last launch in the log has no readings; steady describes the one before, so "
                          "check whether the last one failed");
}
