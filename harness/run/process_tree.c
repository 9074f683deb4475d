#include "harness/run/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "harness/run/keeper.h"

/* The most that Linux grants an ordinary user. It lets a job write on while the harness is busy. */
enum { PIPE_BYTES = 1 << 20 };

static const double kill_patience_seconds = 30;

/* A signal that comes just before a wait does not end it, so no wait is longer than this. */
static const double longest_wait_seconds = 0.25;

static bool receive(const struct process_tree *tree, struct keeper_report *report)
{
    return TEMP_FAILURE_RETRY(recv(tree->socket, report, sizeof *report, 0)) == (ssize_t)sizeof *report;
}

static bool fork_keeper(struct process_tree *tree, const struct process_request *request)
{
    int sockets[2];
    int pipe_ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return false;
    tree->socket = sockets[0];
    if (pipe2(pipe_ends, O_CLOEXEC) == 0) {
        tree->output = pipe_ends[0];
        fcntl(tree->output, F_SETPIPE_SZ, PIPE_BYTES);
        tree->keeper = fork();
        if (tree->keeper == 0)
            keeper_main(request, sockets[1], pipe_ends[1]);
        close(pipe_ends[1]);
    }
    close(sockets[1]);
    return tree->keeper > 0;
}

/* For a script whose interpreter is missing, the kernel says that there is no such file. */
static const char *explain_start(const struct process_request *request, int cause)
{
    const char *name = request->argv->items[0];
    char *path = path_join(request->folder ? request->folder : ".", name);
    bool exists = strchr(name, '/') && path_exists(path);
    free(path);
    return cause == ENOENT && exists
               ? "the interpreter on its first line is missing, or that line ends in CRLF"
               : strerror(cause);
}

void process_tree_launch(struct process_tree *tree, const struct process_request *request)
{
    *tree = (struct process_tree){ .socket = -1, .output = -1, .alarm = -1 };
    if (!fork_keeper(tree, request))
        tree->launch_errno = errno;
}

bool process_tree_await_start(struct process_tree *tree, const struct process_request *request,
                              struct error *err)
{
    struct keeper_report report = { .event = KEEPER_CANNOT_START, .value = ECHILD };
    if (tree->launch_errno) {
        report.value = tree->launch_errno;
    } else if (receive(tree, &report) && report.event == KEEPER_STARTED) {
        tree->leader = report.value;
        tree->started = report.time;
        return true;
    }

    tree->all_ended = true;
    process_tree_close(tree);
    if (report.event == KEEPER_CANNOT_ENTER)
        return fail(err, "%s: cannot enter the folder: %s", request->folder, strerror(report.value));
    return fail(err, "cannot start '%s': %s", request->argv->items[0], explain_start(request, report.value));
}

bool process_tree_start(struct process_tree *tree, const struct process_request *request, struct error *err)
{
    process_tree_launch(tree, request);
    return process_tree_await_start(tree, request, err);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void end_leader(struct process_tree *tree, int wait_status, double time)
{
    if (tree->leader_ended)
        return;
    tree->leader_ended = true;
    tree->wait_status = wait_status;
    tree->ended = time;
}

static void take_report(struct process_tree *tree)
{
    struct keeper_report report;
    if (!receive(tree, &report)) {
        /* Somebody killed the keeper, and the leader with it. Its group is all that can still be found. */
        kill(-tree->leader, SIGKILL);
        end_leader(tree, W_EXITCODE(0, SIGKILL), clock_monotonic());
        tree->all_ended = true;
        tree->cpu_seconds = tree->largest_process_bytes = NAN;
    } else if (report.event == KEEPER_LEADER_ENDED) {
        end_leader(tree, report.value, report.time);
    } else {
        tree->all_ended = true;
        tree->cpu_seconds = seconds_of(report.usage.ru_utime) + seconds_of(report.usage.ru_stime);
        tree->largest_process_bytes = 1024.0 * (double)report.usage.ru_maxrss;
        tree->forked_bytes = 1024.0 * report.value;
    }
}

size_t process_tree_read(struct process_tree *tree, char *bytes, size_t capacity, double seconds)
{
    struct pollfd waits[] = { { tree->output, POLLIN },
                              { tree->all_ended ? -1 : tree->socket, POLLIN },
                              { tree->alarm, POLLIN } };
    seconds = tree->all_ended ? 0 : fmin(fmax(seconds, 0), longest_wait_seconds);
    struct timespec timeout = { .tv_nsec = (long)(seconds * 1e9) };
    if (ppoll(waits, COUNT_OF(waits), &timeout, NULL) <= 0)
        return 0;
    if (waits[1].revents)
        take_report(tree);
    if (!waits[0].revents)
        return 0;

    ssize_t got = TEMP_FAILURE_RETRY(read(tree->output, bytes, capacity));
    if (got > 0)
        return (size_t)got;
    close(tree->output);
    tree->output = -1;
    return 0;
}

struct pid_list process_tree_members(const struct process_tree *tree)
{
    if (tree->all_ended)
        return (struct pid_list){ 0 };
    return processes_below(tree->keeper);
}

double process_tree_cpu_seconds(const struct process_tree *tree)
{
    if (tree->all_ended)
        return tree->cpu_seconds;
    struct process_status status;
    double total = process_read_status(tree->keeper, &status) ? status.cpu_seconds : 0;
    struct pid_list members = process_tree_members(tree);
    for (size_t i = 0; i < members.count; i++)
        if (process_read_status(members.items[i], &status))
            total += status.cpu_seconds;
    free(members.items);
    return total;
}

/* The group gets the signal first, because that takes one call; the walk then finds those that left it. */
static size_t signal_at_once(const struct process_tree *tree, int signal)
{
    if (tree->all_ended)
        return 0;
    if (!tree->leader_ended)
        kill(-tree->leader, signal);
    return processes_signal_below(tree->keeper, signal);
}

void process_tree_freeze(const struct process_tree *tree)
{
    /* A process may fork just before it stops, so go on until no new one turns up. */
    for (size_t before = 0, now; (now = signal_at_once(tree, SIGSTOP)) > before;)
        before = now;
}

void process_tree_thaw(const struct process_tree *tree)
{
    signal_at_once(tree, SIGCONT);
}

bool process_tree_pass_output(struct process_tree *tree, double seconds, output_sink *sink, void *context)
{
    char bytes[65536];
    size_t length = process_tree_read(tree, bytes, sizeof bytes, seconds);
    if (length && sink)
        sink(context, bytes, length);
    return length > 0;
}

bool process_tree_stop(struct process_tree *tree, double grace, output_sink *sink, void *context)
{
    int interrupts = interrupt_count();
    double deadline = clock_monotonic() + grace;
    if (!tree->all_ended) {
        processes_signal_below(tree->keeper, SIGTERM);
        process_tree_thaw(tree);
    }
    /* The first Ctrl-C began this stop, or may come during it; only a further one cuts the grace short. */
    while (!tree->all_ended && clock_monotonic() < deadline &&
           interrupt_count() <= (interrupts ? interrupts : 1))
        process_tree_pass_output(tree, deadline - clock_monotonic(), sink, context);

    deadline = clock_monotonic() + kill_patience_seconds;
    while (!tree->all_ended && clock_monotonic() < deadline) {
        signal_at_once(tree, SIGKILL);
        process_tree_pass_output(tree, 0.02, sink, context);
    }
    while (tree->all_ended && process_tree_pass_output(tree, 0, sink, context))
        ;
    return tree->all_ended;
}

void process_tree_close(struct process_tree *tree)
{
    if (tree->socket >= 0 && !tree->all_ended)
        process_tree_stop(tree, 0, NULL, NULL);
    if (tree->socket >= 0)
        close(tree->socket);
    if (tree->output >= 0)
        close(tree->output);
    if (tree->keeper > 0 && tree->all_ended)
        TEMP_FAILURE_RETRY(waitpid(tree->keeper, NULL, 0));
    tree->socket = tree->output = -1;
    tree->keeper = 0;
    tree->all_ended = true;
}

char *describe_wait_status(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return xformat("was ended by signal %d (%s)", WTERMSIG(wait_status),
                       strsignal(WTERMSIG(wait_status)));
    return xformat("exited with status %d", WEXITSTATUS(wait_status));
}
