#include "harness/run/profiling.h"

#include <math.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "parsers/probe/probe_source.h"

/* A message on the profiler's sockets does not wake a poll, and a new loader worker stands still until it is
 * answered. So the polls are short. */
static const double look_seconds = 0.01, look_for_answers_seconds = 0.001;

/* A process answers at the end of its step, and then writes its trace. */
static const double patience_seconds = 60, patience_once_stopped_seconds = 5;

static const double warmup_seconds = 1;

/* Counting the FLOPs of one step can take four: the request may arrive too late for the current step, and
 * counting starts only at the end of the next. */
static const struct training_span counting = { 0.05, 4, INFINITY, 600 };

bool profiling_is_possible(const struct watched_job *job)
{
    return job->probe.profiler && profiler_has_heard_python(job->probe.profiler);
}

void profiling_begin(struct watched_job *job)
{
    double slow_rank = probe_source_slow_rank(job->meter.probe);
    profiler_ask_for_profile(job->probe.profiler, isnan(slow_rank) ? -1 : (int)slow_rank);
}

bool training_span_is_over(struct training_span span, double seconds, double steps)
{
    return steps >= span.most_steps || (seconds >= span.least_seconds && steps >= span.least_steps);
}

bool profiling_train(struct watched_job *job, struct training_span span)
{
    double began = watched_job_seconds(job), steps = 0, seconds = 0;
    double last_line = NAN; /* nobody knows when the step began that is under way */
    while (!training_span_is_over(span, seconds, steps) &&
           watched_job_seconds(job) < began + span.most_seconds) {
        double before = job->progress.steps_done, suspended = job->suspended_seconds;
        bool goes_on = watched_job_poll(job, look_seconds);
        double done = job->progress.steps_done - before;
        last_line = job->suspended_seconds == suspended ? last_line : NAN;
        if (done != 0) {
            double line = job->origin + job->last_step_at;
            if (job->probe.profiler && !isnan(last_line))
                profiler_note_steps(job->probe.profiler, last_line, line, done);
            last_line = line;
            steps += fmax(done, 0);
            seconds = job->last_step_at - began;
        }
        if (!goes_on)
            break;
    }
    return !job->stop_reason;
}

void profiling_end(struct watched_job *job)
{
    struct profiler *profiler = job->probe.profiler;
    profiler_ask_no_more(profiler);
    double last_news = clock_monotonic();
    for (;;) {
        if (profiler_read(profiler))
            last_news = clock_monotonic();
        double patience = job->stop_reason ? patience_once_stopped_seconds : patience_seconds;
        if (profiler_is_answered(profiler) || interrupt_signal() || clock_monotonic() > last_news + patience)
            return;
        if (!watched_job_poll(job, look_for_answers_seconds))
            clock_sleep(look_for_answers_seconds);
    }
}

/* The first poll drains steps that were already done, so that they are not taken for profiled ones. */
static bool await_first_steps(struct watched_job *job)
{
    watched_job_poll(job, 0);
    while (job->progress.steps_done < PROFILING_FIRST_STEPS && watched_job_poll(job, look_seconds))
        ;
    return !job->stop_reason && profiling_is_possible(job);
}

void profiling_take(struct watched_job *job, struct training_span span, struct script_alias script,
                    struct profile_turns *turns, struct error *trouble)
{
    if (!await_first_steps(job))
        return;
    span.least_seconds += warmup_seconds;
    span.least_steps *= 1.5;
    span.most_steps *= 1.5;
    profiling_begin(job);
    profiling_train(job, span);
    profiling_end(job);
    profiler_take_profiles(job->probe.profiler, warmup_seconds, script, turns, trouble);
}

struct step_flops profiling_count_flops(struct watched_job *job, bool may_uncompile, struct error *trouble)
{
    if (!await_first_steps(job) || !job->progress.counted.steps)
        return (struct step_flops){ NAN, NAN, NAN };
    profiler_ask_for_flops(job->probe.profiler, may_uncompile);
    profiling_train(job, counting);
    profiling_end(job);
    return profiler_flops(job->probe.profiler, trouble);
}
