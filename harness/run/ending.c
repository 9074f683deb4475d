#include "harness/run/ending.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/run/process_tree.h"

static const char *stop_reason_name(enum stop_reason reason)
{
    static const char *const names[] = {
        [STOP_FINISHED] = "finished", [STOP_PRECISE] = "precise", [STOP_TIME_LIMIT] = "time_limit",
        [STOP_STALLED] = "stalled",   [STOP_CRASHED] = "crashed", [STOP_INTERRUPTED] = "interrupted",
    };
    return names[reason];
}

static const char *cause_of_exit(const struct job_outcome *outcome)
{
    /* A shell or a launcher passes its child's signal on as 128 + n. */
    int status = outcome->wait_status;
    switch (WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - EXIT_SIGNAL_BASE) {
    case SIGSEGV:
    case SIGBUS:
        return "segfault";
    case SIGKILL:
        return outcome->oom_kill_seen ? "oom" : "killed";
    case SIGTERM:
    case SIGINT:
    case SIGHUP:
        return "killed";
    default:
        return "exit";
    }
}

static void fail_after_last_line(cJSON *record, const struct job_outcome *outcome, const char *cause,
                                 char *what_happened)
{
    char *text = xformat("the command %s%s%s", what_happened,
                         outcome->last_line_number ? "; its last line: " : "", outcome->last_line);
    record_fail(record, cause, outcome->last_line_number, text);
    free(text);
    free(what_happened);
}

static void fail_at_time_limit(cJSON *record, const struct job_outcome *outcome)
{
    char *text = xformat(
        "the time limit (--timeout or --max-time) ended the run, and %s%s", json_text(record, "failure.text"),
        outcome->last_line_number ? "" : "; a program that buffers its output needs stdbuf -oL");
    record_fail(record, "no_readings", 0, text);
    free(text);
}

void ending_report(const struct job_outcome *outcome, const struct run_options *options, cJSON *record)
{
    json_set_text(record, "stop_reason", stop_reason_name(outcome->stop_reason));
    bool log_shows_cause =
        record_failed(record) && !text_equal(json_text(record, "failure.cause"), "no_readings");
    if (outcome->trouble.message[0]) {
        record_fail(record, outcome->started ? "killed" : "exit", 0, outcome->trouble.message);
    } else if (outcome->stop_reason == STOP_INTERRUPTED) {
        char *text =
            xformat("the harness got signal %d (%s)", interrupt_signal(), strsignal(interrupt_signal()));
        record_fail(record, "killed", 0, text);
        free(text);
    } else if (outcome->stop_reason == STOP_STALLED && !log_shows_cause) {
        fail_after_last_line(record, outcome, "killed",
                             xformat("printed nothing for %s and was stopped",
                                     clock_format_duration(options->stall_timeout).text));
    } else if (outcome->stop_reason == STOP_TIME_LIMIT && record_failed(record) && !log_shows_cause) {
        fail_at_time_limit(record, outcome);
    } else if (outcome->stop_reason == STOP_CRASHED && !log_shows_cause) {
        fail_after_last_line(record, outcome, cause_of_exit(outcome),
                             describe_wait_status(outcome->wait_status));
    }
}
