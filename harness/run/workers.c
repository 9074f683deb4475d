#include "harness/run/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/memory.h"

static const double poll_seconds = 0.05;

pid_t workers_fork(struct workers *workers, const char *name, struct error *err)
{
    fflush(NULL);
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0) {
        error_set(err, "cannot start a worker for %s: %s", name, strerror(errno));
    } else if (pid > 0) {
        workers->items = xrealloc(workers->items, workers->count + 1, sizeof *workers->items);
        workers->items[workers->count++] = (struct worker){ pid, name };
    } else {
        /* Out of the terminal's group, or it would count one Ctrl-C twice: its own and the parent's. */
        setsid();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent)
            _exit(EXIT_RUN_FAILED);
    }
    return pid;
}

static const char *remove_worker(struct workers *workers, size_t index)
{
    const char *name = workers->items[index].name;
    workers->items[index] = workers->items[--workers->count];
    if (!workers->count) {
        free(workers->items);
        workers->items = NULL;
    }
    return name;
}

const char *workers_wait(struct workers *workers, int *exit_code)
{
    for (;;) {
        bool pass_on = interrupt_count() > workers->signals_passed_on;
        workers->signals_passed_on += pass_on;
        for (size_t i = 0; pass_on && i < workers->count; i++)
            kill(workers->items[i].pid, interrupt_signal());
        for (size_t i = 0; i < workers->count; i++) {
            int status = W_EXITCODE(EXIT_RUN_FAILED, 0);
            if (waitpid(workers->items[i].pid, &status, WNOHANG) != 0) {
                *exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_RUN_FAILED;
                return remove_worker(workers, i);
            }
        }
        clock_sleep(poll_seconds);
    }
}
