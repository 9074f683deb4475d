/* The keeper is a small process between the harness and a job. As a subreaper it stays the ancestor of all
 * that the job starts, double forks and new sessions included. It outlives a SIGKILL of the harness, notices
 * that its socket has closed, and ends the job. Only process_tree.c uses this. */
#pragma once

#include <sys/resource.h>

#include "harness/run/process_tree.h"

struct keeper_report {
    enum {
        KEEPER_STARTED,
        KEEPER_CANNOT_ENTER,
        KEEPER_CANNOT_START,
        KEEPER_LEADER_ENDED,
        KEEPER_ALL_ENDED
    } event;
    int value;           /* in that order: the pid, errno, errno, the wait status, its own KiB */
    double time;         /* KEEPER_STARTED and KEEPER_LEADER_ENDED: monotonic */
    struct rusage usage; /* KEEPER_ALL_ENDED: of the whole tree */
};

/* The body of a freshly forked child. */
_Noreturn void keeper_main(const struct process_request *request, int socket, int output);
