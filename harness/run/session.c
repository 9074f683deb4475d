#include "harness/run/session.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/launch/launcher.h"
#include "harness/run/runner.h"
#include "harness/run/setup.h"
#include "publish/profile_view.h"
#include "results/stored_speed.h"
#include "results/summary.h"

bool benchmark_check(const struct benchmark *benchmark, struct error *err)
{
    const struct plan *plan = &benchmark->plan;
    if (!run_options_check(&benchmark->options->run, err))
        return false;
    if (!plan->count)
        return fail(err, "the plan has no runs");
    if ((double)plan->count * (double)benchmark->options->run.repeat > PLAN_RUN_LIMIT)
        return fail(err, "%zu runs, %ld times each, are more than the limit of 100,000 runs", plan->count,
                    benchmark->options->run.repeat);

    const struct planned_run *first = &plan->runs[0];
    for (size_t i = 0; i < first->dataset_count; i++) {
        char *folder = prepare_locate(first->datasets[i].name, first->datasets[i].folder,
                                      &benchmark->options->plan.data, err);
        if (!folder)
            return false;
        free(folder);
    }
    return true;
}

void benchmark_free(struct benchmark *benchmark)
{
    provenance_free(&benchmark->provenance);
    plan_free(&benchmark->plan);
}

bool session_open(struct session *session, const struct session_options *options, const char *key,
                  struct error *err)
{
    *session = (struct session){ .options = options, .root = tree_root(&options->tree) };
    table_column(&session->summary, "benchmark", ALIGN_LEFT);
    table_column(&session->summary, "status", ALIGN_LEFT);
    table_column(&session->summary, "speed", ALIGN_RIGHT);
    table_column(&session->summary, "unit", ALIGN_LEFT);
    table_optional_column(&session->summary, "95% interval", ALIGN_LEFT);
    table_column(&session->summary, "time", ALIGN_RIGHT);
    table_column(&session->summary, "ending", ALIGN_LEFT);

    interrupt_catch();
    /* A closed pipe or a file-size limit must come back as an error, not end the harness in mid-run. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (!tree_create(session->root, err) ||
        !resume_mark(session->root, key, options->resume, &session->mark, err))
        return false;
    return session_wait(session, err);
}

static void add_to_summary(struct session *session, const cJSON *record, const char *note)
{
    struct table *table = &session->summary;
    bool failed = record_failed(record);
    struct speed speed = speed_of_record(record);
    double half_width = 100 * interval_relative_half_width(speed.interval);
    double seconds = json_number(record, "resources.wall_seconds");
    table_text(table, json_text(record, "name"));
    table_text(table, json_text(record, "status"));
    table_style(table, failed ? STYLE_RED : STYLE_GREEN);
    table_figure(table, speed.interval.value);
    table_unit(table, &speed);
    table_number(table, half_width, "±%.1f%% %s", half_width,
                 speed.method == SPEED_REPEATS ? "between runs" : "within the run");
    table_text(table, isnan(seconds) ? NULL : clock_format_duration(seconds).text);
    table_printf(table, "%s%s", json_text(record, failed ? "failure.cause" : "stop_reason"), note);
    session->runs++;
}

static void announce(const struct session *session, const char *name, const char *what)
{
    if (session->options->quiet)
        return;
    struct buf safe = { 0 };
    terminal_add_printable(&safe, name);
    fprintf(stderr, "%s%s%s%s\n", terminal_style(stderr, STYLE_BOLD), buf_text(&safe),
            terminal_style(stderr, STYLE_PLAIN), what);
    buf_free(&safe);
}

static void show_profile(const struct session *session, const struct profiling_run *profiling)
{
    if (!profiling->profile || !profiling->planned->shows_profile || session->suite ||
        session->options->quiet)
        return;
    fputc('\n', stderr);
    profile_view_print(profiling->profile, stderr);
}

/* On a terminal the record would bury the summary, so the summary names the record's file instead. */
static void show_result(const struct session *session, const struct stored_run *run, bool is_stored)
{
    bool shows_summary = !session->options->quiet || run->failed;
    bool names_record = session->prints_records && shows_summary && is_stored && summary_shares_terminal();
    if (session->prints_records && !names_record)
        record_print(run->record);
    if (!shows_summary)
        return;
    char *log = tree_find_log(session->root, run->record, TREE_TRAIN_LOG);
    summary_print(stderr, run->record, log);
    free(log);
    if (names_record) {
        char *path = tree_path(session->root, json_text(run->record, "name"), TREE_RECORD);
        summary_print_line(stderr, "record", path);
        free(path);
    }
}

/* A run may be hours of work. If it could not be stored, this tells the user how to save it. */
static void hand_over_unstored(const struct session *session, const cJSON *record)
{
    const char *name = json_text(record, "name"), *run_id = json_text(record, "run_id");
    long key;
    struct error absent;
    if (history_find_run(session->history, run_id, &key, &absent))
        return;
    cJSON *newest = tree_newest_record(session->root, name);
    bool in_index = text_equal(json_text(newest, "run_id"), run_id);
    cJSON_Delete(newest);
    if (in_index) {
        print_warning(
            "this run is only in index/ so far; the next run of %s, or --resume, adds it to the history",
            name);
        return;
    }
    struct buf line = { 0 };
    record_write(&line, record);
    char *root = words_join(&(struct strlist){ (char *[]){ session->root, NULL }, 1 });
    print_warning(
        "this run could not be stored. Save the line below as FILE, and once the tree can be written, run: "
        "benchmark_train history import FILE --log-dir %s",
        root);
    fprintf(stderr, "%s\n", line.data);
    free(root);
    buf_free(&line);
}

static bool run_with_repeats(struct session *session, struct run_request *request, struct error *err)
{
    request->history = session->history;
    bool ok = true;
    struct stored_run last = { 0 };
    long count = request->options->repeat;
    /* A run that failed would only fail again, and its record must stay the newest. */
    for (long i = 1; ok && i <= count && !interrupt_signal() && !last.failed; i++) {
        char *what =
            count > 1 ? xformat(", run %ld of %ld", i, count) : xstrdup(request->rerun_of ? ", again" : "");
        announce(session, request->run->labels.name, what);
        free(what);
        cJSON_Delete(last.record);
        ok = runner_execute(request, &last, err);
        if (last.record)
            show_result(session, &last, ok);
        if (last.record && !ok)
            hand_over_unstored(session, last.record);
    }
    show_profile(session, &request->repeats->profiling);
    if (last.record)
        add_to_summary(session, last.record, request->rerun_of ? " (rerun)" : "");
    cJSON_Delete(last.record);
    if (!ok || last.failed)
        session->exit_code = exit_code_combine(session->exit_code, EXIT_RUN_FAILED);
    return ok && !interrupt_signal();
}

static void collect_worker(struct session *session)
{
    int code;
    cJSON *record = tree_newest_record(session->root, workers_wait(&session->workers, &code));
    if (text_equal(json_text(record, "session"), session->mark.id))
        add_to_summary(session, record, "");
    cJSON_Delete(record);
    session->exit_code = exit_code_combine(session->exit_code, code ? EXIT_RUN_FAILED : EXIT_OK);
}

static bool reopen_history(struct session *session, struct error *err)
{
    if (!session->history)
        session->history = history_open(session->root, HISTORY_CREATE, err);
    return session->history != NULL;
}

bool session_wait(struct session *session, struct error *err)
{
    while (session->workers.count)
        collect_worker(session);
    return !interrupt_signal() && reopen_history(session, err);
}

static bool run_in_worker(struct session *session, struct run_request *request, struct error *err)
{
    while (session->workers.count >= (size_t)session->options->parallel)
        collect_worker(session);
    if (interrupt_signal())
        return false;

    /* An SQLite connection must not cross a fork. */
    history_close(session->history);
    session->history = NULL;
    pid_t worker = workers_fork(&session->workers, request->run->labels.name, err);
    if (worker != 0)
        return worker > 0;

    session->exit_code = EXIT_OK;
    request->quiet = true; /* several progress lines cannot share a terminal */
    bool ok = reopen_history(session, err) && run_with_repeats(session, request, err);
    if (!ok && !interrupt_signal())
        print_error("%s", err->message);
    _exit(ok ? session->exit_code : EXIT_RUN_FAILED);
}

static bool load_formats(struct session *session, const struct planned_run *run, struct error *err)
{
    char *key = xformat("%s\n%s\n%s", run->format ? run->format : "", run->pattern ? run->pattern : "",
                        run->pattern_unit ? run->pattern_unit : "");
    if (!session->formats || !text_equal(key, session->formats_key)) {
        format_set_free(session->formats);
        session->formats = planned_run_load_formats(run, err);
    }
    replace_string(&session->formats_key, key);
    if (!session->formats && !session->runs)
        session->exit_code = EXIT_BAD_INPUT;
    return session->formats != NULL;
}

static bool run_one(struct session *session, struct benchmark *benchmark, const struct planned_run *run,
                    const char *suspect, const char *obstacle, struct error *err)
{
    if (!load_formats(session, run, err))
        return false;
    struct repeats repeats = { profiling_run_new(run) };
    struct run_request request = {
        .root = session->root,
        .session = session->mark.id,
        .suite = session->suite,
        .rerun_of = suspect,
        .quiet = session->options->quiet,
        .plan = &benchmark->plan,
        .run = run,
        .provenance = provenance_find(&benchmark->provenance, &benchmark->plan),
        .formats = session->formats,
        .options = &benchmark->options->run,
        .obstacle = obstacle,
        .repeats = &repeats,
    };
    /* Runs overlap only under a scheduler, which keeps them on separate machines. With --watch they never
     * do, since both would write to the same path. */
    bool side_by_side = session->options->parallel > 1 && run->launcher && run->launcher->finds_machines &&
                        !request.options->watch;
    bool ok = side_by_side ? run_in_worker(session, &request, err)
                           : session_wait(session, err) && run_with_repeats(session, &request, err);
    profiling_run_free(&repeats.profiling);
    free(repeats.speeds);
    return ok;
}

static bool skip_if_finished(struct session *session, struct benchmark *benchmark,
                             const struct planned_run *run)
{
    if (!session->options->resume)
        return false;
    cJSON *record = resume_finished_record(session->root, &session->mark, run,
                                           provenance_find(&benchmark->provenance, &benchmark->plan));
    if (!record)
        return false;
    announce(session, run->labels.name, ": finished already, skipped");
    add_to_summary(session, record, " (earlier)");
    cJSON_Delete(record);
    return true;
}

bool session_run_benchmark(struct session *session, struct benchmark *benchmark, const char *obstacle,
                           struct error *err)
{
    /* The runs of a plan share their data. If getting it fails once, the other runs fail without a retry. */
    struct error no_data;
    for (size_t i = 0; i < benchmark->plan.count; i++) {
        const struct planned_run *run = &benchmark->plan.runs[i];
        if (skip_if_finished(session, benchmark, run)) {
            if (!reopen_history(session, err) ||
                !runner_rescue_record(session->root, session->history, run->labels.name, err))
                return false;
            continue;
        }
        if (!obstacle && !setup_prepare_data(run, &benchmark->options->plan.data, &no_data))
            obstacle = no_data.message;
        if (!run_one(session, benchmark, run, NULL, obstacle, err))
            return false;
    }
    return true;
}

bool session_rerun(struct session *session, struct benchmark *benchmark, const struct planned_run *run,
                   const char *suspect, struct error *err)
{
    return run_one(session, benchmark, run, suspect, NULL, err);
}

void session_print_summary(const struct session *session)
{
    if (session->runs < 2)
        return;
    fputc('\n', stderr);
    table_print(&session->summary, stderr);
}

int session_close(struct session *session)
{
    history_close(session->history);
    format_set_free(session->formats);
    free(session->formats_key);
    table_free(&session->summary);
    free(session->root);
    return interrupt_signal() ? EXIT_SIGNAL_BASE + interrupt_signal() : session->exit_code;
}

static int run_checked_plan(struct benchmark *benchmark, const struct session_options *options,
                            struct error *err)
{
    struct buf key = { 0 };
    for (size_t i = 0; i < benchmark->plan.count; i++)
        buf_printf(&key, "%s\n", benchmark->plan.runs[i].labels.name);
    provenance_begin(&benchmark->provenance, &benchmark->plan);
    struct session session;
    if (session_open(&session, options, buf_text(&key), err)) {
        session.prints_records = true;
        bool ok = session_run_benchmark(&session, benchmark, NULL, err);
        if (!session_wait(&session, err) || !ok)
            session.exit_code = exit_code_combine(session.exit_code, EXIT_RUN_FAILED);
        session_print_summary(&session);
    } else {
        session.exit_code = EXIT_BAD_INPUT;
    }
    buf_free(&key);
    return session_close(&session);
}

int session_run_alone(struct benchmark *benchmark, const struct session_options *options, struct error *err)
{
    int code = EXIT_BAD_INPUT;
    bool checked = benchmark_check(benchmark, err);
    if (checked && options->dry_run) {
        plan_print(&benchmark->plan, stdout);
        code = EXIT_OK;
    } else if (checked && program_check(&benchmark->plan.runs[0], benchmark->plan.folder, err)) {
        code = run_checked_plan(benchmark, options, err);
    }
    return code;
}
