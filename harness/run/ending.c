#include "harness/run/ending.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/doctor/remedy.h"
#include "harness/launch/dead_rank.h"
#include "harness/run/run_options.h"
#include "harness/telemetry/gpu_watch.h"
#include "harness/telemetry/machine.h"

static enum cause cause_of_exit(const struct watched_job *job)
{
    /* A shell or a launcher passes its child's signal on as 128 + n. */
    int status = job->tree.wait_status;
    switch (WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_SIGNAL_BASE) {
    case SIGSEGV:
    case SIGBUS:
        return CAUSE_SEGFAULT;
    case SIGKILL:
        return usage_watch_saw_oom_kill(&job->usage) ? CAUSE_OOM : CAUSE_KILLED;
    case SIGTERM:
    case SIGINT:
    case SIGHUP:
        return CAUSE_KILLED;
    default:
        return CAUSE_EXIT;
    }
}

static void fail_after_last_line(struct run_result *result, enum cause cause, char *what_happened)
{
    const struct output_ends *output = &result->measurement.evidence.output;
    failure_set(&result->failure, cause, output->last_line_number,
                xformat("the command %s%s%s", what_happened, output->last_line ? "; its last line: " : "",
                        output->last_line ? output->last_line : ""));
    free(what_happened);
}

void ending_unstarted(const char *obstacle, struct run_result *result)
{
    int signal = interrupt_signal();
    result->stop_reason = signal ? STOP_INTERRUPTED : STOP_CRASHED;
    failure_set(&result->failure, signal ? CAUSE_KILLED : CAUSE_EXIT, 0,
                signal ? xformat("the harness got signal %d (%s)", signal, strsignal(signal))
                       : xstrdup(obstacle));
}

static void find_failure(const struct watched_job *job, struct run_result *result)
{
    struct failure *failure = &result->failure;
    if (job->trouble.message[0])
        failure_set(failure, job->tree.leader ? CAUSE_KILLED : CAUSE_EXIT, 0, xstrdup(job->trouble.message));
    else if (job->stop_reason == STOP_INTERRUPTED)
        ending_unstarted("", result);
    else if (failure->cause && failure->cause != CAUSE_NO_READINGS)
        return;
    else if (job->stop_reason == STOP_STALLED)
        fail_after_last_line(
            result, CAUSE_STALLED,
            xformat("%s for %s and was stopped",
                    job->request.options.stall_timeout < 0 ? "printed nothing" : "showed no progress",
                    clock_format_duration(job->patience).text));
    else if (result->stop_reason == STOP_STALLED)
        fail_after_last_line(result, CAUSE_STALLED,
                             xformat("hung: it showed no progress in the last %s of its time limit of %s",
                                     clock_format_duration(job->time_limit - job->last_sign).text,
                                     clock_format_duration(job->time_limit).text));
    else if (job->stop_reason == STOP_TIME_LIMIT && failure->cause)
        failure_set(
            failure, CAUSE_NO_READINGS, 0,
            xformat("the time limit (--timeout or --max-time) ended the run, and %s%s", failure->text,
                    job->last_output > 0 ? "" : "; a program that buffers its output needs stdbuf -oL"));
    else if (job->stop_reason == STOP_CRASHED)
        fail_after_last_line(result, cause_of_exit(job), describe_wait_status(job->tree.wait_status));
}

/* A job that reaches its time limit may have hung long before. It has not if its silence has another
 * explanation: it paused as long earlier, had reached its last step, or was evaluating or saving. */
static bool hung_until_limit(const struct watched_job *job)
{
    double silence = job->time_limit - job->last_sign;
    return job->progress.steps_done > 0 && silence > job->time_limit / 2 && silence > 2 * job->longest_gap &&
           !job->progress.interlude && !timeline_at_last_step(job->progress.timeline);
}

static void warn_at_time_limit(const struct watched_job *job, struct strlist *warnings)
{
    double silence = job->time_limit - job->last_sign;
    if (job->progress.readings && silence > fmax(5 * job->longest_gap, job->time_limit / 4))
        strlist_printf(warnings,
                       "the job showed no progress in the last %s before the time limit, which the speed "
                       "leaves out; see the end of its log",
                       clock_format_duration(silence).text);
    if (job->precision.target > 0)
        strlist_printf(
            warnings, "the time ran out before the precision of %g%% was reached; allow more with --max-time",
            100 * job->precision.target);
}

/* For a run whose log named no device and that was not seen on a GPU. It ran on the CPU, unless it could have
 * used an accelerator without our seeing it. */
static enum device_type deduce_device_type(const struct watched_job *job, const struct run_result *result)
{
    const char *asked = job->request.run->device_type;
    if (text_equal(asked, "cpu"))
        return DEVICE_CPU;
    if (job->request.job->remote && result->machine.gpu)
        return asked ? DEVICE_GPU : DEVICE_UNKNOWN;
    if (job->request.job->remote)
        return result->machine.host && !asked ? DEVICE_CPU : DEVICE_UNKNOWN;
    if (machine_has_other_accelerator() || (!job->gpus && path_exists("/dev/nvidiactl")))
        return DEVICE_UNKNOWN;
    return !job->gpus || (gpu_watch_missed_nothing(job->gpus) && !result->failure.cause) ? DEVICE_CPU
                                                                                         : DEVICE_UNKNOWN;
}

static void find_device(const struct watched_job *job, struct run_result *result)
{
    const struct planned_run *run = job->request.run;
    if (result->device.type != DEVICE_CPU)
        result->gpu = gpu_watch_result(job->gpus, &result->measurement.speed, &result->warnings);
    if (!result->device.type)
        result->device.type = result->gpu.name ? DEVICE_GPU : deduce_device_type(job, result);
    if (!result->device.count)
        result->device.count = run->cards ? (double)run->cards : (double)result->gpu.uuids.count;
    bool on_cpu = result->device.type == DEVICE_CPU;
    if (!result->device.name)
        result->device.name = on_cpu             ? result->machine.cpu
                              : result->gpu.name ? result->gpu.name
                                                 : result->machine.gpu;
    if (on_cpu && text_equal(run->device_type, "gpu") && !result->failure.cause)
        strlist_add(&result->warnings,
                    "a GPU was asked for, but none did the work; see benchmark_train doctor");
}

/* The probe knows the framework of a job whose processes the harness cannot see. */
static void find_framework(const struct watched_job *job, struct run_result *result)
{
    const struct count *count = &result->measurement.count;
    const char *loaded = result->framework.name;
    if (!loaded && count->framework)
        result->framework = (struct framework){ count->framework, copy_optional(count->version) };
    bool has_probe = text_equal(loaded, "torch") || text_equal(loaded, "paddle");
    bool ran_well = !result->failure.cause || result->failure.cause == CAUSE_NO_READINGS;
    if (has_probe && ran_well && job->meter.probe && !result->probe_was_heard)
        strlist_add(&result->warnings,
                    "the probe saw no optimiser step, so only the log was read; it does not get "
                    "past python -I, a container, or a script that replaces PYTHONPATH. If the log is "
                    "enough, add --no-probe");
}

void ending_judge(const struct watched_job *job, struct run_result *result)
{
    result->stop_reason =
        job->stop_reason == STOP_TIME_LIMIT && hung_until_limit(job) ? STOP_STALLED : job->stop_reason;
    if (job->suspended_seconds)
        strlist_printf(
            &result->warnings,
            "the harness was suspended or held up for %s, so steps that it may have delayed are left out; "
            "run it again for a speed from all of them",
            clock_format_duration(job->suspended_seconds).text);
    target_look(&result->target, &job->meter, job->suspended_seconds ? NAN : job->last_output);
    if (*result->target.metric && !result->target.seen)
        strlist_printf(&result->warnings,
                       "--target: the log never gave '%s'; it takes 'loss' or a name under `metrics`",
                       result->target.metric);
    if (result->stop_reason == STOP_TIME_LIMIT)
        warn_at_time_limit(job, &result->warnings);
    find_failure(job, result);
    if (job->stop_reason == STOP_CRASHED)
        dead_rank_find(&result->measurement.evidence.output.tail, &result->failure);
    if (job->stop_reason != STOP_INTERRUPTED)
        remedy_add_hint(&result->measurement.evidence, &result->failure);
    find_device(job, result);
    find_framework(job, result);
}
