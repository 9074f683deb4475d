#include "harness/run/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

/* Long enough for mpirun or srun to end their remote ranks, short enough that the next job finds the card
 * free. */
static const double orphan_grace_seconds = 2;
static const double kill_patience_seconds = 60;

static void report(int socket, struct keeper_report message)
{
    send(socket, &message, sizeof message, MSG_NOSIGNAL);
}

/* An inherited lock, or another keeper's socket, must not stay open because of this process. */
static void close_inherited(int socket, int output)
{
    struct strlist open_files = { 0 };
    struct error ignored;
    folder_list("/proc/self/fd", &open_files, &ignored);
    for (size_t i = 0; i < open_files.count; i++) {
        long fd;
        if (parse_long(open_files.items[i], &fd) && fd > STDERR_FILENO && fd != socket && fd != output)
            close((int)fd);
    }
    strlist_free(&open_files);
}

static void set_variables(const struct process_request *request)
{
    /* Into a pipe, Python would hold its output back, and the step lines would come late or never. */
    setenv("PYTHONUNBUFFERED", "1", 1);
    for (size_t i = 0; request->unset && i < request->unset->count; i++)
        unsetenv(request->unset->items[i]);
    for (size_t i = 0; request->variables && i < request->variables->count; i++)
        putenv(request->variables->items[i]);
}

static _Noreturn void become_job(const struct process_request *request, int output, int failures)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(request->discard_errors ? nothing : output, STDERR_FILENO);
    set_variables(request);

    struct keeper_report failure = { .event = KEEPER_CANNOT_ENTER };
    if (!request->folder || chdir(request->folder) == 0) {
        if (request->folder && request->folder[0] == '/')
            setenv("PWD", request->folder, 1);
        failure.event = KEEPER_CANNOT_START;
        execvp(request->argv->items[0], request->argv->items);
    }
    failure.value = errno;
    write_all(failures, &failure, sizeof failure);
    _exit(127);
}

static pid_t start_job(const struct process_request *request, int socket, int output)
{
    /* Before the fork: on a busy machine the job can be well on its way when the keeper next runs. */
    double started = clock_monotonic();
    int failures[2];
    pid_t leader = pipe2(failures, O_CLOEXEC) == 0 ? fork() : -1;
    if (leader == 0)
        become_job(request, output, failures[1]);

    struct keeper_report outcome = { .event = KEEPER_CANNOT_START, .value = errno };
    if (leader > 0) {
        close(failures[1]);
        /* A successful exec closes the pipe with nothing written. */
        if (read(failures[0], &outcome, sizeof outcome) <= 0)
            outcome = (struct keeper_report){ .event = KEEPER_STARTED, .value = leader, .time = started };
        close(failures[0]);
    }
    close(output);
    report(socket, outcome);
    return leader;
}

/* Returns whether any child is left. */
static bool reap(pid_t leader, int socket)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
        if (ended == leader)
            report(socket, (struct keeper_report){
                               .event = KEEPER_LEADER_ENDED, .value = status, .time = clock_monotonic() });
    return ended == 0;
}

static void end_orphaned_job(pid_t leader, int socket)
{
    double start = clock_monotonic();
    processes_signal_below(getpid(), SIGTERM);
    processes_signal_below(getpid(), SIGCONT);
    while (reap(leader, socket) && clock_monotonic() < start + kill_patience_seconds) {
        if (clock_monotonic() > start + orphan_grace_seconds)
            processes_signal_below(getpid(), SIGKILL);
        clock_sleep(0.01);
    }
}

void keeper_main(const struct process_request *request, int socket, int output)
{
    /* Take a new session and name, so that killing the harness by its name or group spares the keeper. */
    setsid();
    prctl(PR_SET_NAME, "job-keeper");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    close_inherited(socket, output);

    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    struct pollfd waits[] = { { socket, POLLIN },
                              { signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), POLLIN } };
    pid_t leader = start_job(request, socket, output);
    while (reap(leader, socket)) {
        poll(waits, 2, 1000);
        if (waits[0].revents) { /* the harness sends nothing, so this is its end */
            end_orphaned_job(leader, socket);
            break;
        }
        struct signalfd_siginfo seen;
        while (read(waits[1].fd, &seen, sizeof seen) > 0)
            ;
    }

    struct rusage own;
    getrusage(RUSAGE_SELF, &own);
    struct keeper_report last = { .event = KEEPER_ALL_ENDED, .value = (int)own.ru_maxrss };
    getrusage(RUSAGE_CHILDREN, &last.usage);
    report(socket, last);
    _exit(0);
}
