#include "harness/run/runner.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/terminal.h"
#include "harness/doctor/remedy.h"
#include "harness/launch/dead_rank.h"
#include "harness/launch/launcher.h"
#include "harness/run/checkout_edit.h"
#include "harness/run/ending.h"
#include "harness/run/setup.h"
#include "harness/telemetry/gpu_watch.h"
#include "parsers/explain.h"
#include "stats/interval.h"

static const double claim_retry_seconds = 0.05;

static cJSON *begin_record(const struct run_request *request)
{
    const struct planned_run *run = request->run;
    cJSON *record = record_new();
    record_set_labels(record, &run->labels);
    json_set_text(record, "config_hash", run->config_hash);
    json_set_bool(record, "altered", run->altered);
    json_set_text(record, "session", request->session);
    json_set_text(record, "rerun_of", request->rerun_of);
    json_set_text(record, "launcher", run->launcher ? run->launcher->name : "local");
    for (size_t i = 0; i < run->warnings.count; i++)
        record_warn(record, "%s", run->warnings.items[i]);
    provenance_report(request->provenance, run, record);
    return record;
}

static int claim_files(const struct run_request *request, const cJSON *record, struct error *err)
{
    const char *name = request->run->labels.name;
    for (bool said = false; !interrupt_signal(); said = true) {
        int claim = tree_claim(request->root, name, json_text(record, "run_id"), false, err);
        if (claim >= 0 || errno != EWOULDBLOCK)
            return claim;
        if (!said)
            print_warning("another harness is running %s in this tree; waiting for it", name);
        clock_sleep(claim_retry_seconds);
    }
    error_set(err, "interrupted while waiting for %s", name);
    return -1;
}

static struct job_outcome run_into_log(const struct run_request *request, enum tree_file log,
                                       const struct run_options *options, struct reader *reader,
                                       const struct run_knowledge *known, cJSON *record)
{
    bool profiling = log == TREE_PROFILING_LOG;
    const char *label = profiling ? "profiling" : "training";
    char *path = tree_path(request->root, request->run->labels.name, log);
    struct supervision supervision = {
        .job = profiling ? &request->run->profiling : &request->run->timed,
        .may_queue = request->run->launcher && request->run->launcher->finds_machines,
        .folder = request->plan->folder,
        .log_path = path,
        .progress_label = request->quiet ? NULL : label,
        .options = options,
        .reader = reader,
        .known = known,
    };
    struct job_outcome outcome = supervise(&supervision, record);
    free(path);
    return outcome;
}

/* Returns a record that holds the profile's layers and failure, and nothing else of use. */
static cJSON *profile(const struct run_request *request)
{
    struct run_options options = { .stall_timeout = request->options->stall_timeout,
                                   .grace = request->options->grace };
    struct run_knowledge known = { 0 };
    struct reader *reader = reader_new(request->formats);
    cJSON *result = record_new();
    struct job_outcome outcome = run_into_log(request, TREE_PROFILING_LOG, &options, reader, &known, result);
    if (outcome.stop_reason == STOP_CRASHED || outcome.stop_reason == STOP_STALLED)
        measurement_fill(result, reader, &known);
    ending_report(&outcome, &options, result);
    measurement_fill_layers(result, reader);
    gpu_watch_free(outcome.gpus);
    reader_free(reader);
    return result;
}

static void add_profile(cJSON *record, cJSON *profiled)
{
    if (record_failed(profiled))
        record_warn(record, "the profiling run failed: %s", json_text(profiled, "failure.text"));
    if (cJSON_GetArraySize(json_get(profiled, "layers")))
        json_set(record, "layers", cJSON_DetachItemFromObject(profiled, "layers"));
}

static void explain_failure(const struct run_request *request, const struct job_outcome *outcome,
                            cJSON *record)
{
    char *log = tree_path(request->root, request->run->labels.name, TREE_TRAIN_LOG);
    if (outcome->stop_reason == STOP_CRASHED)
        dead_rank_report(log, record);
    remedy_add_hint(record, log);
    free(log);
}

static void show_nearest_lines(const struct reader *reader)
{
    struct buf text = { 0 };
    reader_show_nearest(reader, &text);
    fputs(buf_text(&text), stderr);
    buf_free(&text);
}

struct run_knowledge runner_knowledge(const struct planned_run *run)
{
    return (struct run_knowledge){
        .batch_size = run->labels.batch_size,
        .cards = run->cards,
        .fixed_warmup = run->skip_steps >= 0,
        .warmup = run->skip_steps >= 0 ? (size_t)run->skip_steps : 0,
    };
}

/* Returns false if the log could not be saved. */
static bool train(const struct run_request *request, cJSON *record, struct step_series *steps,
                  struct error *err)
{
    const struct planned_run *run = request->run;
    struct run_knowledge known = runner_knowledge(run);
    known.samples_per_epoch = request->options->samples_per_epoch;
    known.analyser = run->analysis.keyword ? analyser_new(&run->analysis) : NULL;
    struct reader *reader = reader_new(request->formats);
    json_set_text(record, "started_at", clock_format_iso(clock_wall()).text);
    struct job_outcome outcome =
        run_into_log(request, TREE_TRAIN_LOG, request->options, reader, &known, record);
    measurement_fill(record, reader, &known);
    measurement_steps(reader, &known, steps);
    ending_report(&outcome, request->options, record);
    provenance_report_device(run, &outcome, record);
    if (record_failed(record) && outcome.stop_reason != STOP_INTERRUPTED)
        explain_failure(request, &outcome, record);

    if (!reader_progress(reader).readings && outcome.stop_reason == STOP_FINISHED)
        show_nearest_lines(reader);

    gpu_watch_free(outcome.gpus);
    reader_free(reader);
    if (known.analyser)
        analyser_free(known.analyser);
    return !(outcome.started && outcome.trouble.message[0]) || fail(err, "%s", outcome.trouble.message);
}

static void fail_unstarted(cJSON *record, const char *reason)
{
    struct job_outcome outcome = { .stop_reason = interrupt_signal() ? STOP_INTERRUPTED : STOP_CRASHED };
    if (!interrupt_signal())
        error_set(&outcome.trouble, "%s", reason);
    ending_report(&outcome, NULL, record);
}

static bool profile_and_train(const struct run_request *request, cJSON *record, struct step_series *steps,
                              struct error *err)
{
    const struct planned_run *run = request->run;
    struct checkout_hold hold = { 0 };
    struct error obstacle;
    bool ready = request->obstacle ? fail(&obstacle, "%s", request->obstacle)
                                   : checkout_edits_apply(request->plan->folder, run->edits, run->edit_count,
                                                          &hold, &obstacle) &&
                                         setup_run_commands(run, request->plan->folder, &obstacle);
    /* One profile serves a run's repeats and reruns. */
    bool first = !request->repeats->done && !request->rerun_of;
    cJSON *profiled = ready && first && run->profiling.argv.count ? profile(request) : NULL;

    bool ok = true;
    if (ready && !interrupt_signal())
        ok = train(request, record, steps, err);
    else
        fail_unstarted(record, obstacle.message);
    if (profiled)
        add_profile(record, profiled);
    cJSON_Delete(profiled);
    return checkout_edits_undo(&hold, ok ? err : &obstacle) && ok;
}

static void report_repeats(const struct run_request *request, cJSON *record)
{
    struct repeats *repeats = request->repeats;
    repeats->done++;
    if (request->options->repeat < 2)
        return;
    double speed = json_number(record, "steady.value");
    if (!record_failed(record) && speed > 0)
        *ARRAY_PUSH(repeats->speeds, repeats->count) = speed;

    struct interval between = { NAN, NAN, NAN };
    if (repeats->count)
        between = interval_between_runs(repeats->speeds, repeats->count);
    cJSON *out = json_child(record, "repeat");
    json_set_number(out, "index", (double)repeats->done);
    json_set_number(out, "count", (double)request->options->repeat);
    json_set_number(out, "runs", (double)repeats->count);
    json_set_number(out, "value", between.value);
    json_set_number(out, "low", between.low);
    json_set_number(out, "high", between.high);
}

static void report_run_time(cJSON *record)
{
    char *whole_seconds = xformat("%.0f", floor(fmax(json_number(record, "resources.wall_seconds"), 0)));
    json_set_text(record, "model_run_time", whole_seconds);
    free(whole_seconds);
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

bool runner_execute(const struct run_request *request, cJSON **record, struct error *err)
{
    *record = begin_record(request);
    int claim = claim_files(request, *record, err);
    if (claim < 0 || !runner_rescue_record(request->root, request->history, request->run->labels.name, err)) {
        if (claim >= 0)
            close(claim);
        cJSON_Delete(*record);
        *record = NULL;
        return false;
    }

    struct step_series steps = { 0 };
    json_set_text(*record, "started_at", clock_format_iso(clock_wall()).text);
    int room = tree_reserve_room(request->root);
    bool ok = profile_and_train(request, *record, &steps, err);
    if (room >= 0)
        close(room);
    report_run_time(*record);
    report_repeats(request, *record);

    /* Both are tried whatever failed before, and the first error is kept. The history goes first: --resume
     * trusts the record in index/, so that must be the last to appear. */
    struct error later;
    ok = history_add(request->history, *record, &steps, ok ? err : &later) && ok;
    ok = tree_store(request->root, *record, ok ? err : &later) && ok;
    step_series_free(&steps);
    close(claim);
    return ok;
}
