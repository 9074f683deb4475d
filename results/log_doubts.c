/* The warnings that come from how a log was read. */
#include <math.h>

#include "base/text.h"
#include "results/log_view.h"

/* A clock and the printed speed may differ by this factor, since a step's timer leaves out the logging. */
static const double tolerated_ratio = 1.25;

/* No mistake in a timer makes steps this much quicker than they say. */
static const double buffered_ratio = 0.05;

/* Time between epochs is worth a warning from this share of the run. */
static const double notable_share = 0.02;

/* A speed whose last digit is worth more than this share of it is too coarse to show a change. */
static const double coarse_resolution = 0.1;

static void warn_of_file(const struct reader *reader, cJSON *record)
{
    for (size_t i = 0; i < reader->warnings.count; i++)
        record_warn(record, "%s", reader->warnings.items[i]);
    if (reader->splitter.skipped_lines)
        record_warn(record, "lines skipped for being longer than %d MiB: %zu", LINE_LIMIT >> 20,
                    reader->splitter.skipped_lines);
    if (reader->gave_up)
        record_warn(record, "lines on which a pattern reached the regex match limit: %zu", reader->gave_up);
}

static void warn_of_clock(const struct cross_check *check, const char *clock, cJSON *record)
{
    double ratio = cross_check_ratio(check);
    if (ratio < buffered_ratio)
        record_warn(record,
                    "%s contradict the printed speed: by them the steps took almost no time, as when output "
                    "is buffered or replayed",
                    clock);
    else if (ratio > tolerated_ratio || ratio < 1 / tolerated_ratio)
        record_warn(record,
                    "%s contradict the printed speed: by them the steps took %.*g times as long as it says",
                    clock, ratio < 10 ? 2 : 6, ratio < 10 ? ratio : round(ratio));
}

static void warn_of_counts(const struct log_view *view, cJSON *record)
{
    const struct run_knowledge *known = view->known;
    double claimed = (double)(known->cards ? known->cards : known->named_cards);
    if (claimed && view->stated_cards && claimed != view->stated_cards)
        record_warn(record, "the log says that %.0f cards ran, not %.0f; steady is for %.0f",
                    view->stated_cards, claimed, view->cards);
    double batch = (double)known->batch_size * fmax(view->cards, 1);
    if (view->selection.current->unit->work == WORK_STEPS && batch && view->stated_batch &&
        batch != view->stated_batch)
        record_warn(
            record,
            "the log says that a step has %.0f samples over all cards, not %.0f; steady uses the log's",
            view->stated_batch, batch);
}

static void warn_of_launches(const struct log_view *view, cJSON *record)
{
    const struct timeline *timeline = &view->selection.current->timeline;
    size_t launches = 0;
    for (size_t i = 0; i < view->selection.count; i++)
        launches += view->selection.tallies[i]->timeline.launches;
    if (launches > 1)
        record_warn(record, "the log holds %zu launches; steady describes the last", launches);
    else if (view->findings->announces_launch && timeline->steps)
        record_warn(record, "the last launch in the log has no readings; steady describes the one before");
    if (timeline->in_blocks)
        record_warn(
            record,
            "blocks of steps repeat, as from ranks with buffered output; steady takes each step once");
}

static double share_between_epochs(const struct stopwatch *watch)
{
    if (!(watch->between_epochs > 0))
        return 0;
    double seconds = watch->between_epochs;
    for (size_t i = 0; i < watch->series.count; i++)
        seconds += watch->series.seconds[i];
    return watch->between_epochs / seconds;
}

static void warn_of_steps(const struct log_view *view, cJSON *record)
{
    const struct tally *tally = view->selection.current;
    const struct timeline *timeline = &tally->timeline;
    bool as_printed = view->series == &timeline->printed;
    double share = as_printed ? 0 : share_between_epochs(&timeline->watch);
    if (share > notable_share)
        record_warn(record,
                    "steady leaves out the %.0f%% of the time that passed between epochs: evaluations, "
                    "checkpoints, or data loaders starting again",
                    100 * share);
    if (view->findings->format->means & MEANS_TRAINING_BAR && !view->findings->shows_training)
        record_warn(record,
                    "no line shows that the progress bar is a training's; an evaluation's looks the same");
    if (as_printed && tally->rule->coverage == COVERS_SAMPLE && timeline->has_gaps)
        record_warn(record, "%s steady misses any stalls between them",
                    view->findings->format->guess
                        ? "only some steps are logged; if each speed is of its step alone,"
                        : "only some steps are timed in this log, so");
    if (as_printed && tally->rule->coverage == COVERS_SMOOTHED && !tally->rule->bar)
        record_warn(record, "%s",
                    timeline->steps > 1
                        ? "the printed speed is a moving average, so steady may understate stalls"
                        : "the log has one reading, a moving average of its last steps; a Rich progress bar "
                          "prints the others with TTY_COMPATIBLE=1");
    double resolution = tallies_combine(view->selection.tallies, view->selection.count).resolution;
    if (resolution > coarse_resolution && isfinite(resolution) &&
        (as_printed || timeline->watch.source == STOPWATCH_MEAN))
        record_warn(record,
                    "the speed is printed with so few digits that rounding alone may move it by %.0f%%",
                    50 * resolution);
    if (timeline->timed) {
        warn_of_clock(&timeline->stamps, "the log's own time stamps", record);
        warn_of_clock(&timeline->arrivals, "the times at which the lines arrived", record);
    }
}

/* With TIPC's analyser the config or a flag has named the speed, and a guess that read the same field only
 * agrees. */
static void warn_of_guess(const struct log_view *view, cJSON *record)
{
    const struct rule *rule = view->selection.current->rule;
    const struct analyser *analyser = view->known->analyser;
    if (!rule->format->guess || (analyser && text_equal(analyser_keyword(analyser), rule->field)))
        return;
    if (rule->coverage == COVERS_COUNT)
        record_warn(
            record,
            "the log prints no speed: steady is %s over the time between them, any evaluation included",
            rule->field);
    else
        record_warn(record,
                    "the format is a guess: the speed was read from %s%s; check it with parse --explain, or "
                    "give --pattern",
                    rule->field, rule->scope == SCOPE_PER_CARD ? " and taken to be per card" : "");
}

void log_view_write_doubts(const struct log_view *view, cJSON *record)
{
    warn_of_file(view->reader, record);
    if (view->findings && view->findings->cut_value)
        record_warn(record, "the log ends inside a number, which was left out");
    if (!view->findings || !view->selection.current)
        return;
    warn_of_guess(view, record);
    warn_of_launches(view, record);
    warn_of_counts(view, record);
    warn_of_steps(view, record);
}
