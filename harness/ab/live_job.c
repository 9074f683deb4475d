#include "harness/ab/live_job.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/run/runner.h"
#include "harness/run/setup.h"
#include "results/log_view.h"

static const double grace_seconds = 5;

static void read_lines(void *context, const char *bytes, size_t length, double arrival)
{
    struct live_job *job = context;
    reader_feed(job->reader, bytes, length, arrival - job->tree.started);
    double steps = reader_progress(job->reader).steps_done;
    if (steps > 0 && steps != job->mark.steps)
        job->mark = (struct step_mark){ arrival, steps };
}

bool live_job_start(struct live_job *job, const struct contender *contender, double silence_limit,
                    struct error *err)
{
    *job = (struct live_job){ .contender = contender,
                              .lines = { read_lines, job },
                              .silence_limit = silence_limit };
    const struct planned_run *run = contender->run;
    const char *folder = contender->plan.folder;
    struct process_request request = { &run->timed.argv, &run->timed.variables, &run->timed.unset, folder };
    job->started = checkout_edits_apply(folder, run->edits, run->edit_count, &job->hold, err) &&
                   setup_run_commands(run, folder, err) && process_tree_start(&job->tree, &request, err);
    if (!job->started) {
        struct error later;
        checkout_edits_undo(&job->hold, &later);
        return fail_within(err, "%s", contender->label);
    }
    job->reader = reader_new(contender->formats);
    job->waiting_since = clock_monotonic();
    return true;
}

/* Waits up to `seconds` for output, then takes all that there is. Returns whether the mark moved. */
static bool read_output(struct live_job *job, double seconds)
{
    /* The bound keeps a job that floods its output from holding the harness here. */
    enum { MOST_READS = 32 };
    char bytes[65536];
    double steps_before = job->mark.steps;
    size_t length;
    for (int i = 0; i < MOST_READS && (length = process_tree_read(&job->tree, bytes, sizeof bytes, seconds));
         i++) {
        seconds = 0;
        log_tail_add(&job->tail, bytes, length);
        whole_lines_feed(&job->lines, bytes, length, clock_monotonic());
    }
    if (job->mark.steps == steps_before)
        return false;
    job->waiting_since = clock_monotonic();
    return true;
}

enum job_event live_job_next(struct live_job *job, double deadline)
{
    double stalls_at = job->silence_limit > 0 ? job->waiting_since + job->silence_limit : INFINITY;
    while (!interrupt_signal()) {
        bool ended = job->tree.leader_ended;
        double wait = fmin(deadline, stalls_at) - clock_monotonic();
        if (read_output(job, ended ? 0 : wait))
            return JOB_STEPPED;
        if (ended)
            return JOB_ENDED;
        if (clock_monotonic() >= stalls_at)
            return JOB_STALLED;
        if (clock_monotonic() >= deadline)
            return JOB_TIME_UP;
    }
    return JOB_INTERRUPTED;
}

void live_job_freeze(struct live_job *job)
{
    process_tree_freeze(&job->tree);
}

void live_job_thaw(struct live_job *job)
{
    read_output(job, 0);
    process_tree_thaw(&job->tree);
    job->waiting_since = clock_monotonic();
}

static bool any_member(const struct live_job *job, bool (*holds)(pid_t pid))
{
    struct pid_list members = process_tree_members(&job->tree);
    bool found = false;
    for (size_t i = 0; i < members.count && !found; i++)
        found = holds(members.items[i]);
    free(members.items);
    return found;
}

static bool is_running(pid_t pid)
{
    struct process_status status;
    return process_read_status(pid, &status) && status.state == 'R';
}

bool live_job_is_idle(const struct live_job *job)
{
    return !any_member(job, is_running);
}

/* A CUDA context needs nvidia-uvm; merely asking whether there is a GPU opens it too, which errs on the safe
 * side. kfd is AMD's, dxg is WSL's, and accel is the kernel's class for other accelerators. */
static bool has_gpu_open(pid_t pid)
{
    static const char *const devices[] = { "/dev/nvidia-uvm", "/dev/kfd", "/dev/dxg", "/dev/accel" };
    char *folder = xformat("/proc/%d/fd", (int)pid);
    struct strlist descriptors = { 0 };
    struct error ignored;
    folder_list(folder, &descriptors, &ignored);
    bool found = false;
    for (size_t i = 0; i < descriptors.count && !found; i++) {
        char *link = path_join(folder, descriptors.items[i]), target[32] = "";
        if (readlink(link, target, sizeof target - 1) > 0)
            for (size_t j = 0; j < COUNT_OF(devices); j++)
                found |= text_starts_with(target, devices[j]);
        free(link);
    }
    strlist_free(&descriptors);
    free(folder);
    return found;
}

const char *live_job_unfreezable(const struct live_job *job)
{
    struct run_knowledge known = runner_knowledge(job->contender->run);
    struct log_view view = log_view_of(job->reader, &known);
    cJSON *facts = record_new();
    log_view_write_facts(&view, facts);
    bool on_gpu = text_equal(json_text(facts, "device.type"), "gpu") || any_member(job, has_gpu_open);
    cJSON_Delete(facts);
    return on_gpu ? "runs on a GPU" : view.stated_cards > 1 ? "has several ranks" : NULL;
}

double live_job_step_work(const struct live_job *job, const char **unit)
{
    struct run_knowledge known = runner_knowledge(job->contender->run);
    struct log_view view = log_view_of(job->reader, &known);
    if (!view.selection.current) { /* lines without a speed, too few so far for the reader to time */
        *unit = unit_of_rate(WORK_SAMPLES)->name;
        bool known_step = view.untimed && view.untimed->unit->work == WORK_STEPS && known.batch_size;
        return known_step ? (double)known.batch_size * fmax(view.cards, 1) : NAN;
    }
    const struct timeline *timeline = &view.selection.current->timeline;
    *unit = unit_of_rate(view.work)->name;
    /* A batch size that is only implied by two rounded figures would put their rounding into the change. */
    double work = timeline->step_work * view.factor;
    return timeline->timed && work > 0.5 && fabs(work - round(work)) < 0.05 ? round(work) : NAN;
}

/* What went wrong that the log does not show, or NULL. The caller frees it. */
static char *describe_trouble(const struct live_job *job, enum job_event last)
{
    if (job->tree.leader_ended && job->tree.wait_status != 0)
        return describe_wait_status(job->tree.wait_status);
    if (last == JOB_STALLED)
        return xformat("printed no step line for %s (see --stall-timeout, --format and --pattern; a Rich bar "
                       "needs TTY_COMPATIBLE=1)",
                       clock_format_duration(job->silence_limit).text);
    if (last == JOB_ENDED && !(reader_progress(job->reader).steps_done > 0))
        return xstrdup("ended without a step line that a known format reads (see --format and --pattern)");
    return NULL;
}

static bool check_health(const struct live_job *job, enum job_event last, const cJSON *record,
                         struct error *err)
{
    const char *label = job->contender->label, *cause = json_text(record, "failure.cause");
    if (cause && !text_equal(cause, "no_readings"))
        return fail(err, "%s failed (%s): %s", label, cause, json_text(record, "failure.text"));
    char *trouble = describe_trouble(job, last), line[400] = "";
    if (!trouble)
        return true;
    bool has_line = log_tail_last_line(&job->tail, line, sizeof line) > 0;
    error_set(err, "%s %s%s%s", label, trouble, has_line ? "; its last line: " : "", line);
    free(trouble);
    return false;
}

cJSON *live_job_finish(struct live_job *job, enum job_event last, struct error *err)
{
    struct run_knowledge known = runner_knowledge(job->contender->run);
    /* The log is closed before the job is stopped: what SIGTERM makes it print is no failure. */
    read_output(job, 0);
    if (job->tree.leader_ended || last == JOB_STALLED)
        whole_lines_flush(&job->lines);
    reader_finish(job->reader);
    cJSON *record = record_new();
    measurement_fill(record, job->reader, &known);
    bool ok = check_health(job, last, record, err);

    process_tree_stop(&job->tree, grace_seconds, NULL, NULL);
    process_tree_close(&job->tree);
    whole_lines_free(&job->lines);
    reader_free(job->reader);
    job->started = false;
    struct error later;
    if (checkout_edits_undo(&job->hold, ok ? err : &later) && ok)
        return record;
    cJSON_Delete(record);
    return NULL;
}
