/* Copies of the harness that each see one run through, so that runs on different nodes go on at once. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct worker {
    pid_t pid;
    const char *name; /* of its benchmark; borrowed */
};

/* Zero-initialise it. It frees its memory when the last worker has ended. */
struct workers {
    struct worker *items;
    size_t count;
    int signals_passed_on;
};

/* Forks. Returns 0 in the worker, which dies with its parent and must leave by _exit; -1 on failure. */
pid_t workers_fork(struct workers *workers, const char *name, struct error *err);

/* Waits for one to end, passing on a signal that the harness caught. Returns its name and sets its exit code.
 */
const char *workers_wait(struct workers *workers, int *exit_code);
