#include "harness/run/profiling_run.h"

#include <math.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/run/profiling.h"
#include "prepare/folders.h"
#include "profile/trace.h"
#include "results/profiled.h"

/* A trace of more steps would take longer to write than they took. */
static const struct training_span profiled_steps = {
    .least_seconds = 3, .least_steps = 12, .most_steps = 300, .most_seconds = 120
};

struct profiling_run profiling_run_new(const struct planned_run *planned)
{
    return (struct profiling_run){ planned, run_result_new(&planned->labels), .flops = { NAN, NAN, NAN } };
}

static void save_traces(struct profiling_run *run, struct watched_job *job, const char *root)
{
    char *folder = xformat("%s/profiling_log/%s_traces", root, run->planned->labels.name);
    struct error err;
    if (!folders_remove(folder, &err) || !profiler_save_traces(job->probe.profiler, folder, &err))
        strlist_printf(&run->warnings, "the traces were not saved: %s", err.message);
    free(folder);
}

/* FLOPs come first, since a job may be short. Those of a compiled job come last, because its steps then run
 * uncompiled and may not fit in memory. */
static void take_profile(struct profiling_run *run, struct watched_job *job, const char *root)
{
    struct error no_flops = { "" }, no_operators = { "" };
    run->flops = profiling_count_flops(job, false, &no_flops);
    struct profile_turns turns = { 0 };
    profiling_take(job, profiled_steps, (struct script_alias){ 0 }, &turns, &no_operators);
    if (turns.rank_count) {
        run->profile = profile_turns_join(&turns, !turns.lacks_operators);
        save_traces(run, job, root);
    }
    profile_turns_free(&turns);
    bool is_compiled =
        run->profile && text_equal(strlist_lookup(&run->profile->settings, "torch.compile"), "on");
    if (is_compiled)
        run->flops = profiling_count_flops(job, true, &no_flops);
    if (is_compiled && isnan(run->flops.flops) && !*no_flops.message)
        error_set(&no_flops, "the job ended before they were counted; let it train for longer");
    if (*no_operators.message)
        strlist_printf(&run->warnings,
                       "the profile has no operators: %s; `why` can read a trace that the job writes itself",
                       no_operators.message);
    if (*no_flops.message)
        strlist_printf(&run->warnings, "the FLOPs of a step are unknown: %s", no_flops.message);
}

bool profiling_run_look(struct profiling_run *run, struct watched_job *job, const char *root)
{
    if (run->was_tried || job->progress.steps_done < PROFILING_FIRST_STEPS)
        return true;
    run->was_tried = true;
    run->lacks_python = !profiling_is_possible(job);
    if (!run->lacks_python)
        take_profile(run, job, root);
    return !run->planned->profiles_timed_command;
}

/* Where a Paddle repository's own profiler leaves its trace. */
static char *newest_paddle_trace(const char *folder, double since)
{
    char *logs = path_join(folder, "profiler_log"), *newest = NULL;
    struct strlist names = { 0 };
    struct error absent;
    folder_list(logs, &names, &absent);
    for (size_t i = 0; i < names.count; i++) {
        char *path = path_join(logs, names.items[i]);
        struct stat status;
        if (text_ends_with(path, ".paddle_trace.json") && stat(path, &status) == 0) {
            double written = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9;
            if (written >= since) {
                since = written;
                replace_string(&newest, xstrdup(path));
            }
        }
        free(path);
    }
    strlist_free(&names);
    free(logs);
    return newest;
}

/* A trace or a table of layers that the job wrote itself says more than our stack samples, and replaces them.
 */
static void take_own_profile(struct profiling_run *run, const char *folder)
{
    char *path = newest_paddle_trace(folder, run->result.started_at);
    struct error err;
    struct profile *own = path ? trace_read(path, &err) : NULL;
    if (own) /* they are about the profile that this one replaces */
        strlist_free(&run->warnings);
    else if (path)
        strlist_printf(&run->warnings, "the profiling run's trace was not read: %s", err.message);
    free(path);
    own = own ? own : profile_of_layers(&run->result);
    if (isnan(run->flops.flops))
        run->flops = flops_of_layers(&run->result);
    if (own) {
        profile_free(run->profile);
        run->profile = own;
    }
}

void profiling_run_finish(struct profiling_run *run, const char *folder)
{
    take_own_profile(run, folder);
    if (run->result.stop_reason >= STOP_STALLED)
        strlist_printf(&run->warnings,
                       "the profiling run failed: %s; see profiling_log/%s_profiling, or add --no-profiling",
                       run->result.failure.text, run->planned->labels.name);
    else if (!run->profile && run->planned->shows_profile)
        strlist_printf(&run->warnings, "there is no profile: %s",
                       run->lacks_python
                           ? "the probe got into no Python process of the job; start Python directly, "
                             "without -I, a container or --no-probe"
                           : "the profiling run showed too few steps; let the job train for longer");
}

void profiling_run_apply(struct profiling_run *run, struct run_result *timed)
{
    strlist_extend(&timed->warnings, &run->warnings);
    if (!run->result.measured || !timed->measured)
        return;
    efficiency_find(timed, &run->flops, run->planned->peak_tflops);
    if (run->profile) {
        profile_add_facts(run->profile, timed, &timed->context.variables);
        run->profile->flops_per_step = timed->efficiency.flops_per_step;
        timed->profile = run->profile;
    }
    struct layer_times *layers = &run->result.measurement.evidence.facts.layers;
    if (layers->count)
        layer_times_move(layers, &timed->measurement.evidence.facts.layers);
}

void profiling_run_free(struct profiling_run *run)
{
    profile_free(run->profile);
    strlist_free(&run->warnings);
    run_result_free(&run->result);
}
