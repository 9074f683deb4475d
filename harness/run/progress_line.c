#include "harness/run/progress_line.h"

#include <math.h>

#include "base/clock.h"
#include "base/terminal.h"
#include "results/summary.h"

static const double redraw_seconds = 0.25;

/* Plain lines thin out as a run goes on, so that a CI log stays short. */
static double plain_line_gap(double elapsed)
{
    return fmin(fmax(elapsed / 4, 5), 300);
}

static double seconds_left(const struct progress_line *line, const struct training_progress *progress,
                           double elapsed)
{
    double by_steps = NAN;
    if (line->has_first_step && progress->step > line->first_step && progress->total_steps >= progress->step)
        by_steps = (elapsed - line->first_step_time) / (progress->step - line->first_step) *
                   (progress->total_steps - progress->step);
    return fmin(by_steps, isfinite(line->time_limit) ? fmax(line->time_limit - elapsed, 0) : NAN);
}

static void describe(const struct progress_line *line, const struct training_progress *progress,
                     double elapsed, struct buf *text)
{
    buf_printf(text, "  %s: ", line->label);
    if (!progress->readings) {
        buf_printf(text, "%s, waiting %s", clock_format_duration(elapsed).text,
                   line->queued ? "in the queue" : "for the first step");
        return;
    }
    if (isnan(progress->step))
        buf_printf(text, "reading %zu", progress->readings);
    else
        buf_printf(text, "step %.0f", progress->step);
    if (progress->total_steps >= progress->step)
        buf_printf(text, "/%.0f", progress->total_steps);
    if (!isnan(progress->speed))
        buf_printf(text, ", %s %s", figure_text(progress->speed).text, progress->unit->name);
    if (!isnan(progress->loss))
        buf_printf(text, ", loss %.4g", progress->loss);
    double left = seconds_left(line, progress, elapsed);
    if (!isnan(left))
        buf_printf(text, ", %s left", clock_format_duration(ceil(left)).text);
}

void progress_line_update(struct progress_line *line, const struct training_progress *progress,
                          double elapsed)
{
    bool first = !line->has_first_step && progress->readings;
    if (first || progress->step < line->first_step) {
        line->has_first_step = true;
        line->first_step = progress->step;
        line->first_step_time = elapsed;
    }
    bool clock_restarted = line->next_due > elapsed + plain_line_gap(elapsed);
    if (!line->label || (elapsed < line->next_due && !first && !clock_restarted))
        return;

    bool live = terminal_is_live(stderr);
    bool just_started = line->next_due == 0 && !first;
    line->next_due = elapsed + (live ? redraw_seconds : plain_line_gap(elapsed));
    if (just_started && !live)
        return;

    struct buf text = { 0 };
    describe(line, progress, elapsed, &text);
    if (live)
        fprintf(stderr, "\r%.*s\033[K", (int)terminal_width(stderr) - 1, text.data);
    else
        fprintf(stderr, "%s\n", text.data);
    line->drawn = live;
    buf_free(&text);
}

void progress_line_clear(struct progress_line *line)
{
    if (line->drawn)
        fputs("\r\033[K", stderr);
    line->drawn = false;
}
