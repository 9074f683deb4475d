#include "harness/run/runner.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "harness/run/checkout_edit.h"
#include "harness/run/ending.h"
#include "harness/run/progress_line.h"
#include "harness/run/setup.h"
#include "results/masked_log.h"
#include "stats/interval.h"

static const double claim_retry_seconds = 0.05;

static int claim_files(const struct run_request *request, const char *run_id, struct error *err)
{
    const char *name = request->run->labels.name;
    for (bool said = false; !interrupt_signal(); said = true) {
        int claim = tree_claim(request->root, name, run_id, false, err);
        if (claim >= 0 || errno != EWOULDBLOCK)
            return claim;
        if (!said)
            print_warning("another harness is running %s in this tree, so this one waits; another --log-dir "
                          "would let both run",
                          name);
        clock_sleep(claim_retry_seconds);
    }
    error_set(err, "interrupted while waiting for %s", name);
    return -1;
}

/* `profiling` is NULL for the timed run. Returns false if the log could not be saved. */
static bool run_into_log(const struct run_request *request, struct profiling_run *profiling,
                         struct run_result *result, struct error *err)
{
    enum tree_file log = profiling ? TREE_PROFILING_LOG : TREE_TRAIN_LOG;
    const struct run_options *options = request->options;
    char *path = tree_path(request->root, request->run->labels.name, log);
    struct job_request wanted = {
        .run = request->run,
        .job = profiling ? &request->run->profiling : &request->run->timed,
        .folder = request->plan->folder,
        .log_path = path,
        .formats = request->formats,
        .options = profiling ? (struct run_options){ .stall_timeout = options->stall_timeout,
                                                     .grace = options->grace }
                             : *options,
        .analysed = !profiling,
        .profilable = profiling != NULL,
        .clock = clock_monotonic,
    };
    struct watched_job job;
    watched_job_start(&job, &wanted, result);
    struct progress_line line = { request->quiet ? NULL
                                  : profiling    ? "profiling"
                                                 : "training",
                                  job.time_limit };
    while (watched_job_poll(&job, INFINITY)) {
        line.queued = job.queued;
        progress_line_update(&line, &job.progress, watched_job_seconds(&job));
        if (profiling && !profiling_run_look(profiling, &job, request->root))
            break;
    }
    progress_line_clear(&line);
    watched_job_finish(&job);
    if (!profiling && job.stop_reason == STOP_FINISHED && !job.progress.readings)
        fputs(buf_text(&result->nearest_lines), stderr);
    free(path);
    return !(job.tree.leader && job.trouble.message[0]) || fail(err, "%s", job.trouble.message);
}

static bool profile_and_train(const struct run_request *request, struct run_result *result, struct error *err)
{
    const struct planned_run *run = request->run;
    struct checkout_hold hold = { 0 };
    struct error obstacle, later;
    bool ready = request->obstacle ? fail(&obstacle, "%s", request->obstacle)
                                   : checkout_edits_apply(request->plan->folder, run->edits, run->edit_count,
                                                          &hold, &obstacle) &&
                                         setup_run_commands(run, request->plan->folder, &obstacle);

    /* One profile serves a run's repeats and reruns. */
    struct profiling_run *profiling = &request->repeats->profiling;
    if (ready && !request->repeats->done && !request->rerun_of && run->profiling.argv.count) {
        run_into_log(request, profiling, &profiling->result, &later);
        profiling_run_finish(profiling, request->plan->folder);
    }
    bool ok = true;
    if (ready && !interrupt_signal())
        ok = run_into_log(request, NULL, result, err);
    else
        ending_unstarted(obstacle.message, result);
    profiling_run_apply(profiling, result);
    return checkout_edits_undo(&hold, ok ? err : &later) && ok;
}

static void count_repeat(const struct run_request *request, struct run_result *result)
{
    struct repeats *repeats = request->repeats;
    repeats->done++;
    if (request->options->repeat < 2)
        return;
    if (!result->failure.cause && result->measurement.speed.unit)
        *ARRAY_PUSH(repeats->speeds, repeats->count) = result->measurement.speed.interval.value;
    result->repeat.index = repeats->done;
    result->repeat.count = request->options->repeat;
    result->repeat.runs = repeats->count;
    result->repeat.speed = repeats->count ? interval_between_runs(repeats->speeds, repeats->count)
                                          : (struct interval){ NAN, NAN, NAN };
}

bool runner_rescue_record(const char *root, struct history *history, const char *name, struct error *err)
{
    cJSON *record = tree_newest_record(root, name);
    const char *run_id = json_text(record, "run_id");
    long key;
    struct error absent;
    bool ok = !run_id || !json_get(record, "name") || history_find_run(history, run_id, &key, &absent) ||
              history_add(history, record, NULL, err);
    cJSON_Delete(record);
    return ok;
}

static bool run_and_store(const struct run_request *request, struct run_result *result,
                          struct stored_run *stored, struct error *err)
{
    provenance_describe(request->provenance, request->run, result);
    result->context.session = request->session;
    result->context.suite = request->suite;
    result->context.rerun_of = request->rerun_of;
    result->started_at = clock_wall();
    int room = tree_reserve_room(request->root);
    bool ok = profile_and_train(request, result, err);
    if (room >= 0)
        close(room);
    count_repeat(request, result);
    *stored = (struct stored_run){ record_of(result), result->failure.cause != CAUSE_NONE };

    struct error later;
    if (!masked_log_note_secrets(request->root, stored->record, &later))
        print_warning("%s; a secret that the job printed may show where its log is quoted or sent",
                      later.message);

    /* Both are tried whatever failed before, and the first error is kept. The history goes first: --resume
     * trusts the record in index/, so that must be the last to appear. */
    ok = history_add(request->history, stored->record, &result->measurement.steps, ok ? err : &later) && ok;
    return tree_store(request->root, stored->record, ok ? err : &later) && ok;
}

bool runner_execute(const struct run_request *request, struct stored_run *stored, struct error *err)
{
    *stored = (struct stored_run){ 0 };
    struct run_result result = run_result_new(&request->run->labels);
    int claim = claim_files(request, result.run_id, err);
    bool ok = claim >= 0 &&
              runner_rescue_record(request->root, request->history, request->run->labels.name, err) &&
              run_and_store(request, &result, stored, err);
    if (claim >= 0)
        close(claim);
    run_result_free(&result);
    return ok;
}
