#include "harness/run/watched_job.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "harness/launch/launcher.h"
#include "harness/run/ending.h"
#include "harness/run/run_options.h"
#include "harness/telemetry/gpu_watch.h"
#include "harness/telemetry/machine.h"
#include "parsers/files/watched_source.h"
#include "parsers/probe/probe_source.h"

enum { CHUNK_BYTES = 1 << 20, SMALL_READ_BYTES = 16 << 10 };

/* Waking for each line of a chatty job would cost both sides. After a small read the pipe gets this long to
 * fill. */
static const double gathering_seconds = 0.005;

/* A wrapper's `tee` may still be writing when the command itself has ended. */
static const double lingering_seconds = 1;

/* The time limit under --precision, since a job may never end and never get that precise. */
static const double default_precision_seconds = 600;

/* Where the user sets no --stall-timeout, any output at all keeps a job alive for this long. */
static const double default_silence_seconds = 1800;

/* The harness polls several times a second. A gap this long means that it was suspended, as by Ctrl-Z. */
static const double least_suspension_seconds = 2;

double watched_job_seconds(const struct watched_job *job)
{
    return (isnan(job->paused_at) ? job->request.clock() : job->paused_at) - job->origin;
}

static void note_log_trouble(struct watched_job *job)
{
    if (!job->trouble.message[0])
        error_set(&job->trouble, "%s: cannot write: %s", job->request.log_path, strerror(errno));
}

static void save_output(void *context, const char *bytes, size_t length)
{
    struct watched_job *job = context;
    if (job->log >= 0 && !job->trouble.message[0] && !write_all(job->log, bytes, length))
        note_log_trouble(job);
}

/* The job's clock starts afresh when it leaves the queue. */
static void look_for_start(struct watched_job *job, const char *bytes, size_t length)
{
    node_line_feed(&job->node, bytes, length);
    if (!job->queued || !(job->node.found || job->progress.readings))
        return;
    job->result->queue_seconds = watched_job_seconds(job);
    job->result->started_at = clock_wall();
    job->origin = job->request.clock();
    job->tree.started = clock_monotonic();
    job->next_sample = job->last_look = job->last_sign = 0;
    job->queued = false;
}

static void note_progress(struct watched_job *job, double arrival)
{
    struct training_progress before = job->progress;
    job->progress = meter_progress(&job->meter);
    double now = isnan(arrival) ? job->last_look : arrival;
    if (job->progress.signs != before.signs)
        job->last_sign = now;
    if (job->progress.steps_done > 0 && job->progress.steps_done != before.steps_done)
        job->last_step_at = now;
    if (job->progress.readings == before.readings)
        return;
    if (isnan(job->first_reading)) {
        job->first_reading = job->last_reading = now;
        double first = job->progress.first_arrival > 0 ? job->progress.first_arrival : arrival;
        job->result->first_step_seconds = first + job->suspended_seconds;
        job->next_sample = 0; /* a short run may end before the next is due */
    }
    job->longest_gap = fmax(job->longest_gap, now - job->last_reading);
    job->last_reading = now;
}

static void read_lines(void *context, const char *bytes, size_t length, double arrival)
{
    struct watched_job *job = context;
    struct target *target = &job->result->target;
    for (size_t piece; length; bytes += piece, length -= piece) {
        /* Line by line while a target is open, or a loss that dips and rises within one read would be missed.
         */
        const char *end = *target->metric && !target->reached ? memchr(bytes, '\n', length) : NULL;
        piece = end ? (size_t)(end + 1 - bytes) : length;
        job->meter.type->feed(job->meter.source, bytes, piece, arrival);
        target_look(target, &job->meter, job->suspended_seconds ? NAN : arrival);
    }
    note_progress(job, arrival);
}

static void note_delay(struct watched_job *job)
{
    if (job->meter.probe)
        probe_source_note_delay(job->meter.probe, clock_monotonic());
}

/* Takes the time out of the job's clock if the harness has been stopped since it last looked. */
static bool was_suspended(struct watched_job *job)
{
    double gap = watched_job_seconds(job) - job->last_look;
    bool suspended = gap >= least_suspension_seconds;
    if (suspended) {
        job->origin += gap;
        job->suspended_seconds += gap;
        job->meter.type->feed(job->meter.source, "", 0, NAN);
        note_delay(job);
    }
    job->last_look = watched_job_seconds(job);
    return suspended;
}

/* Returns how many bytes came, and counts the probe's messages as one. */
static size_t take_output(struct watched_job *job, double seconds)
{
    size_t length = process_tree_read(&job->tree, job->chunk, CHUNK_BYTES, seconds);
    /* Output that piled up during a suspension has no known time of arrival. Read again, because the
     * suspension may have begun just after the first read. */
    bool piled_up = was_suspended(job);
    if (piled_up)
        length += process_tree_read(&job->tree, job->chunk + length, CHUNK_BYTES, 0);
    bool probe_spoke = probe_link_read(&job->probe);
    if (!length && !probe_spoke)
        return 0;
    save_output(job, job->chunk, length);
    if (job->request.job->remote)
        look_for_start(job, job->chunk, length);
    double arrival = piled_up ? NAN : job->last_look;
    if (length) {
        job->last_output = job->last_look;
        whole_lines_feed(&job->lines, job->chunk, length, arrival);
    }
    if (probe_spoke)
        note_progress(job, arrival);
    return length + probe_spoke;
}

/* With --watch. Returns whether the job has written anything there. */
static bool take_watched(struct watched_job *job, bool is_last)
{
    if (!job->request.options.watch)
        return false;
    double now = watched_job_seconds(job);
    if (is_last)
        watched_source_look_last(job->meter.source, now, job->stop_reason == STOP_FINISHED);
    else if (job->queued || !watched_source_look(job->meter.source, now))
        return false;
    target_look(&job->result->target, &job->meter, job->suspended_seconds ? NAN : now);
    note_progress(job, now);
    job->last_look = watched_job_seconds(job); /* a long read is no suspension */
    return true;
}

static void sample_machine(struct watched_job *job)
{
    double now = watched_job_seconds(job), began = job->request.clock();
    if (now < job->next_sample)
        return;
    bool training = !isnan(job->first_reading);
    struct pid_list members = process_tree_members(&job->tree);
    usage_watch_sample(&job->usage, &members, job->progress.steps_done);
    gpu_watch_sample(job->gpus, &members, training);
    /* The framework is identified once training has begun. Until then it is sought only so that a warning can
     * say that a PyTorch or Paddle job never reached the probe. */
    if (training ? !job->framework_sought : job->meter.probe && !job->result->framework.name) {
        free(job->result->framework.version);
        job->result->framework = framework_identify(&members);
    }
    job->framework_sought = training;
    free(members.items);

    /* Sample often at first, since the run may be short. Back off if sampling is slow, as it is for a job
     * with hundreds of threads. */
    double cost = job->request.clock() - began;
    job->next_sample = now + fmax(fmin(fmax(now / 10, 0.1), 1), fmin(200 * cost, fmax(now / 4, 0.25)));
}

static bool is_precise(struct watched_job *job)
{
    if (job->precision.target <= 0)
        return false;
    struct steady_input laps = measurement_laps(&job->progress, &job->meter.known);
    return precision_reached(&job->precision, &laps, job->last_reading - job->first_reading) &&
           (!job->meter.analyser || analyser_has_enough(job->meter.analyser));
}

static double limit_or_never(double seconds)
{
    return seconds > 0 ? seconds : INFINITY;
}

static double stalls_at(const struct watched_job *job)
{
    return (job->request.options.stall_timeout < 0 ? fmax(job->last_output, job->last_sign)
                                                   : job->last_sign) +
           job->patience;
}

static enum stop_reason reason_to_stop(struct watched_job *job, bool has_news)
{
    if (interrupt_signal())
        return STOP_INTERRUPTED;
    if (job->trouble.message[0])
        return STOP_CRASHED;
    if (job->tree.leader_ended)
        return job->tree.wait_status == 0 ? STOP_FINISHED : STOP_CRASHED;
    if (has_news && is_precise(job))
        return STOP_PRECISE;
    double now = job->queued ? 0 : job->last_look;
    return now >= job->time_limit ? STOP_TIME_LIMIT : now >= stalls_at(job) ? STOP_STALLED : STOP_NONE;
}

bool watched_job_poll(struct watched_job *job, double seconds)
{
    if (job->stop_reason)
        return false;
    bool exact = job->request.exact_arrivals;
    double began = watched_job_seconds(job), previous_output = fmax(job->last_output, job->last_sign);
    double due = fmin(job->queued ? INFINITY : fmin(job->time_limit, stalls_at(job)),
                      exact ? INFINITY : job->next_sample);
    if (job->request.options.watch && !job->queued)
        due = fmin(due, watched_source_due(job->meter.source));
    size_t length = take_output(job, fmin(seconds, due - began));
    job->stop_reason = reason_to_stop(job, take_watched(job, false) || length > 0);
    if (job->stop_reason || exact)
        return !job->stop_reason;

    sample_machine(job);
    double now = watched_job_seconds(job);
    bool chatty = previous_output > 0 && now - previous_output < 2 * gathering_seconds;
    if (chatty && length && length < SMALL_READ_BYTES && now - began + gathering_seconds < seconds)
        clock_sleep(gathering_seconds);
    return true;
}

bool watched_job_can_hold(const struct watched_job *job)
{
    return probe_link_can_hold(&job->probe);
}

bool watched_job_hold(struct watched_job *job)
{
    take_output(job, 0);
    probe_link_hold(&job->probe);
    while (watched_job_can_hold(job) && !probe_link_is_held(&job->probe) && watched_job_poll(job, INFINITY))
        ;
    return probe_link_is_held(&job->probe);
}

void watched_job_pause(struct watched_job *job)
{
    /* Of a remote job only the launcher is here, and it must stay in touch with its nodes. */
    if (!job->request.job->remote)
        process_tree_freeze(&job->tree);
    job->paused_at = job->request.clock();
    sample_machine(job);
}

void watched_job_resume(struct watched_job *job)
{
    /* What it printed just before the freeze must not count as new. */
    take_output(job, 0);
    job->origin += job->request.clock() - job->paused_at;
    job->paused_at = NAN;
    note_delay(job);
    probe_link_release(&job->probe);
    process_tree_thaw(&job->tree);
}

bool watched_job_uses_gpu(const struct watched_job *job)
{
    struct pid_list members = process_tree_members(&job->tree);
    bool opened = accelerator_is_open(&members);
    free(members.items);
    return opened || job->progress.device_type == DEVICE_GPU;
}

static double time_limit_of(const struct job_request *request)
{
    double most = request->options.max_time;
    if (most < 0 && request->options.precision > 0)
        most = default_precision_seconds;
    return fmin(limit_or_never(request->job->time_limit), limit_or_never(most));
}

static struct meter meter_for(const struct job_request *request)
{
    const struct planned_run *run = request->run;
    struct run_knowledge known = { .batch_size = run->labels.batch_size,
                                   .cards = run->cards,
                                   .samples_per_epoch = request->options.samples_per_epoch,
                                   .fixed_warmup = run->skip_steps >= 0,
                                   .warmup = run->skip_steps >= 0 ? (size_t)run->skip_steps : 0 };
    char *watched = request->options.watch ? path_join(request->folder, request->options.watch) : NULL;
    struct meter meter =
        meter_open(watched ? &watched_source : &text_source,
                   (struct source_settings){ request->formats, .keeps_steps = true, .live = true,
                                             .watched_path = watched },
                   request->analysed && run->analysis.keyword ? &run->analysis : NULL, known);
    free(watched);
    return meter;
}

/* Returns the variables to add for the job. Without the probe the run is a plain one. */
static const struct strlist *bring_probe(struct watched_job *job)
{
    const struct job *command = job->request.job;
    if (!command->probed)
        return &command->variables;
    void *source = probe_source.open(&(struct source_settings){ .keeps_steps = true });
    struct error why;
    if (probe_link_open(&job->probe, command, job->request.run->program, source, job->request.profilable,
                        &why)) {
        job->meter.probe = source;
        return &job->probe.delivery.variables;
    }
    strlist_printf(&job->result->warnings,
                   "the job ran without the probe: %s; mend that, or add --no-probe if the log is enough",
                   why.message);
    probe_link_close(&job->probe);
    probe_source.close(source);
    return &command->variables;
}

void watched_job_start(struct watched_job *job, const struct job_request *request, struct run_result *result)
{
    const struct job *command = request->job;
    *job = (struct watched_job){
        .request = *request,
        .meter = meter_for(request),
        .time_limit = time_limit_of(request),
        .patience = request->options.stall_timeout < 0 ? default_silence_seconds
                                                       : limit_or_never(request->options.stall_timeout),
        .queued = command->remote && request->run->launcher && request->run->launcher->finds_machines,
        .result = result,
        .paused_at = NAN,
        .first_reading = NAN,
        .next_sample = 0.05,
        .chunk = xmalloc((size_t)2 * CHUNK_BYTES),
        .log =
            request->log_path ? open(request->log_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1,
        .lines = { read_lines, job },
        .precision = { request->options.precision, request->options.min_time },
    };
    if (request->log_path && job->log < 0)
        note_log_trouble(job);
    job->progress = meter_progress(&job->meter);
    if (request->options.target)
        target_parse(request->options.target, &result->target, &job->trouble);
    if (!command->remote)
        job->gpus =
            gpu_watch_start(job_variable("CUDA_VISIBLE_DEVICES", &command->variables, &command->unset),
                            job_variable("CUDA_DEVICE_ORDER", &command->variables, &command->unset));
    usage_watch_start(&job->usage);

    struct process_request process = { &command->argv, bring_probe(job), &command->unset, request->folder };
    result->started_at = clock_wall();
    job->origin = request->clock();
    if (job->trouble.message[0] || !process_tree_start(&job->tree, &process, &job->trouble))
        job->stop_reason = STOP_CRASHED;
    else if (job->meter.probe)
        job->tree.alarm = channel_descriptor(job->probe.channel);
}

/* Reads what the job printed of its own accord. What it prints after our signal is saved but not read. */
static void take_last_output(struct watched_job *job)
{
    struct process_tree *tree = &job->tree;
    double deadline = tree->leader_ended ? clock_monotonic() + lingering_seconds : 0;
    while (tree->output >= 0 && !tree->all_ended && clock_monotonic() < deadline)
        take_output(job, deadline - clock_monotonic());
    while (take_output(job, 0) && tree->all_ended)
        ;
    if (tree->leader_ended || job->stop_reason == STOP_STALLED)
        whole_lines_flush(&job->lines);
    take_watched(job, true);
}

/* A client such as docker starts the job outside our process tree, and then only waits. Its memory and CPU
 * time are not the job's, and the job itself would count as other load. */
static bool only_a_client_ran(const struct watched_job *job)
{
    const double most_cores_of_a_client = 0.1;
    return job_has_remote_client(job->request.job) &&
           job->tree.cpu_seconds < most_cores_of_a_client * job->result->wall_seconds;
}

static void end_processes(struct watched_job *job)
{
    struct process_tree *tree = &job->tree;
    struct run_result *result = job->result;
    gpu_watch_finish(job->gpus);
    take_last_output(job);
    /* Steps after our signal are not the job's own, and a held job must be free to end. */
    tree->alarm = -1;
    probe_link_hang_up(&job->probe);
    struct pid_list left = process_tree_members(tree);
    if (tree->output >= 0 && left.count && job->stop_reason == STOP_FINISHED)
        strlist_printf(&result->warnings,
                       "the command left %zu of its processes running, and they were stopped; if they are "
                       "part of the job, have the command wait for them",
                       left.count);
    free(left.items);

    result->wall_seconds = tree->leader_ended ? fmax(tree->ended - tree->started, 0)
                                              : watched_job_seconds(job) + job->suspended_seconds;
    if (!tree->leader_ended)
        usage_watch_note_stop(&job->usage, tree);
    if (!process_tree_stop(tree, job->request.options.grace, save_output, job))
        strlist_add(&result->warnings, "a process of the run outlasted SIGKILL, as in a hung driver, and may "
                                       "disturb later runs; restart the machine if it stays");

    /* Of a remote job only the launcher was watched, and its figures would pass for the job's. */
    if (job->request.job->remote) {
        machine_free(&result->machine);
        result->machine = node_line_machine(&job->node);
    } else if (!only_a_client_ran(job)) {
        result->cpu = usage_watch_result(&job->usage, tree, result->wall_seconds, &result->warnings);
    }
    process_tree_close(tree);
}

void watched_job_finish(struct watched_job *job)
{
    job->stop_reason = job->stop_reason ? job->stop_reason : STOP_PRECISE;
    if (job->tree.leader)
        end_processes(job);
    if (job->log >= 0 && close(job->log) != 0)
        note_log_trouble(job);
    probe_link_close(&job->probe);
    job->meter.started_at = job->tree.started;
    job->meter.cut_off = job->stop_reason != STOP_FINISHED;
    meter_finish(&job->meter, job->result);
    ending_judge(job, job->result);

    meter_close(&job->meter);
    gpu_watch_free(job->gpus);
    node_line_free(&job->node);
    buf_free(&job->lines.open);
    free(job->chunk);
}
