#include "harness/run/supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "harness/launch/node.h"
#include "harness/run/log_tail.h"
#include "harness/run/progress_line.h"
#include "harness/run/whole_lines.h"
#include "harness/telemetry/framework.h"
#include "harness/telemetry/gpu_watch.h"
#include "harness/telemetry/machine.h"
#include "harness/telemetry/usage_watch.h"
#include "stats/precision.h"

enum { CHUNK_BYTES = 1 << 20, SMALL_READ_BYTES = 16 << 10 };

/* Waking for each line of a chatty job would cost both sides. After a small read the pipe gets this long to
 * fill. */
static const double gathering_seconds = 0.005;

/* A wrapper's `tee` may still be writing when the command itself has ended. */
static const double lingering_seconds = 1;

/* A precision may be out of reach, and the job endless. */
static const double default_precision_seconds = 600;

struct watch {
    const struct supervision *plan;
    cJSON *record;
    struct job_outcome *outcome;
    struct process_tree tree;
    char *chunk;
    int log;
    struct log_tail tail;
    struct whole_lines lines;
    struct node_line node;
    bool queued; /* a remote job that has not begun: no limit applies yet */
    double time_limit;
    double last_output;
    double first_step; /* seconds from the start, or NaN */
    size_t readings;
    double last_reading;
    double longest_pause; /* between readings */
    double next_sample;
    bool framework_sought;
    struct usage_watch usage;
    struct progress_line progress_line;
    struct precision_rule precision;
    struct target target;
};

static double elapsed(const struct watch *watch)
{
    return clock_monotonic() - watch->tree.started;
}

static void note_log_trouble(struct watch *watch)
{
    if (!watch->outcome->trouble.message[0])
        error_set(&watch->outcome->trouble, "%s: cannot write: %s", watch->plan->log_path, strerror(errno));
}

static void save_output(void *context, const char *bytes, size_t length)
{
    struct watch *watch = context;
    if (!watch->outcome->trouble.message[0] && !write_all(watch->log, bytes, length))
        note_log_trouble(watch);
}

/* The job's clock starts afresh when it leaves the queue. */
static void look_for_start(struct watch *watch, const char *bytes, size_t length)
{
    node_line_feed(&watch->node, bytes, length);
    if (!watch->queued || !(watch->node.found || reader_progress(watch->plan->reader).readings))
        return;
    json_set_rounded(json_child(watch->record, "resources"), "queue_seconds", elapsed(watch), 3);
    json_set_text(watch->record, "started_at", clock_format_iso(clock_wall()).text);
    watch->tree.started = clock_monotonic();
    watch->next_sample = 0;
    watch->queued = false;
}

static void note_readings(struct watch *watch, double arrival)
{
    size_t readings = reader_progress(watch->plan->reader).readings;
    if (readings == watch->readings)
        return;
    if (isnan(watch->first_step)) {
        watch->first_step = watch->last_reading = arrival;
        watch->next_sample = 0; /* a short run may end before the next is due */
    }
    watch->longest_pause = fmax(watch->longest_pause, arrival - watch->last_reading);
    watch->last_reading = arrival;
    watch->readings = readings;
}

static void read_lines(void *context, const char *bytes, size_t length, double arrival)
{
    struct watch *watch = context;
    const struct supervision *plan = watch->plan;
    if (plan->known->analyser)
        analyser_feed(plan->known->analyser, bytes, length);

    /* Line by line while a target is open, or a loss that dips and rises within one read would be missed. */
    const char *end;
    while (plan->options->target && !watch->target.reached && (end = memchr(bytes, '\n', length))) {
        size_t line = (size_t)(end + 1 - bytes);
        reader_feed(plan->reader, bytes, line, arrival);
        target_look(&watch->target, plan->reader, arrival);
        bytes += line;
        length -= line;
    }
    reader_feed(plan->reader, bytes, length, arrival);
    if (plan->options->target)
        target_look(&watch->target, plan->reader, arrival);
    note_readings(watch, arrival);
}

static void read_output(struct watch *watch, const char *bytes, size_t length)
{
    if (watch->plan->job->remote)
        look_for_start(watch, bytes, length);
    watch->last_output = elapsed(watch);
    log_tail_add(&watch->tail, bytes, length);
    whole_lines_feed(&watch->lines, bytes, length, watch->last_output);
}

static size_t take_output(struct watch *watch, double seconds)
{
    size_t length = process_tree_read(&watch->tree, watch->chunk, CHUNK_BYTES, seconds);
    if (length) {
        save_output(watch, watch->chunk, length);
        read_output(watch, watch->chunk, length);
    }
    return length;
}

static void sample(struct watch *watch)
{
    double now = elapsed(watch);
    if (now < watch->next_sample)
        return;
    bool training = !isnan(watch->first_step);
    struct pid_list members = process_tree_members(&watch->tree);
    usage_watch_sample(&watch->usage, &members);
    gpu_watch_sample(watch->outcome->gpus, &members, training);
    if (training && !watch->framework_sought)
        framework_identify(&members, watch->record);
    watch->framework_sought = training;
    free(members.items);

    /* Often at first, for short runs; and never so often that a tree of hundreds of threads costs a share of
     * a core. */
    double cost = elapsed(watch) - now;
    watch->next_sample = now + fmax(fmin(fmax(now / 10, 0.1), 1), fmin(200 * cost, fmax(now / 4, 0.25)));
}

static bool is_precise(struct watch *watch)
{
    const struct supervision *plan = watch->plan;
    if (plan->options->precision <= 0)
        return false;
    struct steady_input steps = measurement_steady_input(plan->reader, plan->known);
    return precision_reached(&watch->precision, &steps, watch->last_reading - watch->first_step) &&
           (!plan->known->analyser || analyser_has_enough(plan->known->analyser));
}

static double limit_or_never(double seconds)
{
    return seconds > 0 ? seconds : INFINITY;
}

static enum stop_reason follow(struct watch *watch)
{
    for (;;) {
        double time_limit = limit_or_never(watch->queued ? 0 : watch->time_limit);
        double stall_timeout = limit_or_never(watch->queued ? 0 : watch->plan->options->stall_timeout);
        double due = fmin(fmin(time_limit, watch->last_output + stall_timeout), watch->next_sample);
        double previous_output = watch->last_output;
        size_t length = take_output(watch, due - elapsed(watch));
        if (interrupt_signal())
            return STOP_INTERRUPTED;
        if (watch->outcome->trouble.message[0])
            return STOP_CRASHED;
        if (watch->tree.leader_ended)
            return watch->tree.wait_status == 0 ? STOP_FINISHED : STOP_CRASHED;

        double now = elapsed(watch);
        struct progress progress = reader_progress(watch->plan->reader);
        if (length && is_precise(watch))
            return STOP_PRECISE;
        if (now >= time_limit)
            return STOP_TIME_LIMIT;
        if (now >= watch->last_output + stall_timeout)
            return STOP_STALLED;
        sample(watch);
        watch->progress_line.queued = watch->queued;
        progress_line_update(&watch->progress_line, &progress, now);
        bool chatty = previous_output > 0 && now - previous_output < 2 * gathering_seconds;
        if (chatty && length && length < SMALL_READ_BYTES)
            clock_sleep(gathering_seconds);
    }
}

/* Reads what the job printed of its own accord. What it prints after our signal is saved but not read. */
static void take_last_output(struct watch *watch)
{
    struct process_tree *tree = &watch->tree;
    double deadline = tree->leader_ended ? clock_monotonic() + lingering_seconds : 0;
    while (tree->output >= 0 && !tree->all_ended && clock_monotonic() < deadline)
        take_output(watch, deadline - clock_monotonic());
    while (take_output(watch, 0) && tree->all_ended)
        ;
    if (tree->leader_ended || watch->outcome->stop_reason == STOP_STALLED)
        whole_lines_flush(&watch->lines);
}

static void end_tree(struct watch *watch)
{
    struct process_tree *tree = &watch->tree;
    struct pid_list left = process_tree_members(tree);
    if (tree->leader_ended && tree->output >= 0 && left.count && watch->outcome->stop_reason == STOP_FINISHED)
        record_warn(watch->record, "the command left %zu of its processes running, and they were stopped",
                    left.count);
    free(left.items);

    bool was_running = !tree->leader_ended;
    double stopped = clock_monotonic();
    if (was_running)
        usage_watch_note_stop(&watch->usage, tree);
    if (!process_tree_stop(tree, watch->plan->options->grace, save_output, watch))
        record_warn(
            watch->record,
            "a process of the run outlasted SIGKILL, as in a hung driver; later runs may be disturbed");
    if (was_running)
        tree->ended = stopped;
}

/* A time limit that is shorter than --stall-timeout ends a hung job as it does a healthy one. */
static void warn_of_silence(struct watch *watch)
{
    double silence = watch->time_limit - watch->last_reading;
    if (watch->readings && silence > fmax(5 * watch->longest_pause, watch->time_limit / 4))
        record_warn(watch->record,
                    "no reading came in the last %s before the time limit, so the job may have hung; "
                    "--stall-timeout fails such a run",
                    clock_format_duration(silence).text);
}

static void report(struct watch *watch)
{
    const struct supervision *plan = watch->plan;
    struct job_outcome *outcome = watch->outcome;
    json_set_rounded(json_child(watch->record, "resources"), "wall_seconds",
                     fmax(watch->tree.ended - watch->tree.started, 0), 3);
    /* Of a remote job only the launcher was watched, and its figures would pass for the job's. */
    if (plan->job->remote)
        node_line_report(&watch->node, watch->record);
    else
        usage_watch_report(&watch->usage, &watch->tree, watch->record);
    json_set_rounded(json_child(watch->record, "resources"), "first_step_seconds", watch->first_step, 3);
    outcome->wait_status = watch->tree.wait_status;
    outcome->oom_kill_seen = usage_watch_saw_oom_kill(&watch->usage);
    outcome->last_line_number =
        log_tail_last_line(&watch->tail, outcome->last_line, sizeof outcome->last_line);
    if (outcome->stop_reason == STOP_TIME_LIMIT)
        warn_of_silence(watch);
    if (plan->options->precision > 0 && outcome->stop_reason == STOP_TIME_LIMIT)
        record_warn(watch->record, "the time ran out before the precision of %g%% was reached",
                    100 * plan->options->precision);
}

static void run_job(struct watch *watch)
{
    const struct job *job = watch->plan->job;
    struct job_outcome *outcome = watch->outcome;
    if (!job->remote)
        outcome->gpus = gpu_watch_start(job_variable("CUDA_VISIBLE_DEVICES", &job->variables, &job->unset),
                                        job_variable("CUDA_DEVICE_ORDER", &job->variables, &job->unset));
    usage_watch_start(&watch->usage);
    struct process_request request = { &job->argv, &job->variables, &job->unset, watch->plan->folder };
    outcome->started = process_tree_start(&watch->tree, &request, &outcome->trouble);
    if (!outcome->started)
        return;

    outcome->stop_reason = follow(watch);
    gpu_watch_finish(outcome->gpus);
    take_last_output(watch);
    progress_line_clear(&watch->progress_line);
    end_tree(watch);
    report(watch);
    process_tree_close(&watch->tree);
}

/* 0 for none. */
static double time_limit_of(const struct supervision *plan)
{
    double most = plan->options->max_time;
    if (most < 0 && plan->options->precision > 0)
        most = default_precision_seconds;
    return most > 0 ? fmin(limit_or_never(plan->job->time_limit), most) : plan->job->time_limit;
}

struct job_outcome supervise(const struct supervision *plan, cJSON *record)
{
    const struct run_options *options = plan->options;
    double time_limit = time_limit_of(plan);
    struct job_outcome outcome = { .stop_reason = STOP_CRASHED };
    struct watch watch = {
        .plan = plan,
        .record = record,
        .outcome = &outcome,
        .chunk = xmalloc(CHUNK_BYTES),
        .lines = { read_lines, &watch },
        .time_limit = time_limit,
        .first_step = NAN,
        .next_sample = 0.05,
        .queued = plan->job->remote && plan->may_queue,
        .progress_line = { plan->progress_label, time_limit },
        .precision = { options->precision, options->min_time },
    };
    if (options->target)
        target_parse(options->target, &watch.target, &outcome.trouble);

    watch.log = open(plan->log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (watch.log >= 0)
        run_job(&watch);
    if (watch.log < 0 || close(watch.log) != 0)
        note_log_trouble(&watch);

    reader_finish(plan->reader);
    if (plan->known->analyser)
        analyser_finish(plan->known->analyser);
    if (options->target) {
        target_look(&watch.target, plan->reader, watch.last_output);
        target_report(&watch.target, record);
    }
    node_line_free(&watch.node);
    whole_lines_free(&watch.lines);
    free(watch.chunk);
    return outcome;
}
