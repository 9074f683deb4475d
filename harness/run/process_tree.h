/* A command and everything that it starts, as one thing to read from, freeze and end.
 * Nothing of it stays alive or frozen when the harness ends, even by SIGKILL (see keeper.h). */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"
#include "harness/run/processes.h"

struct process_request {
    const struct strlist *argv;      /* not empty; started without a shell, with /dev/null as its input */
    const struct strlist *variables; /* NAME=VALUE to add, or NULL */
    const struct strlist *unset;     /* names to remove, or NULL */
    const char *folder;              /* NULL for the working directory */
    bool discard_errors;             /* otherwise standard error joins standard output */
};

/* The fields are for reading. Times are monotonic. */
struct process_tree {
    pid_t keeper;
    pid_t leader; /* the command itself */
    int socket;   /* to the keeper */
    int output;   /* -1 once every writer has closed it */
    int alarm;    /* the caller may set a descriptor of its own, whose input also ends a wait */
    int launch_errno;
    double started;
    bool leader_ended;
    double ended;    /* once leader_ended */
    int wait_status; /* once leader_ended; as from waitpid */
    bool all_ended;
    double cpu_seconds;           /* once all_ended */
    double largest_process_bytes; /* once all_ended */
    double forked_bytes;          /* likewise: the size of the copy of the harness that became the job */
};

/* On success, call process_tree_close when done. */
bool process_tree_start(struct process_tree *tree, const struct process_request *request, struct error *err);

/* The same in two halves, for a caller with other work to do between them. */
void process_tree_launch(struct process_tree *tree, const struct process_request *request);
bool process_tree_await_start(struct process_tree *tree, const struct process_request *request,
                              struct error *err);

/* Waits up to `seconds` for output and returns how many bytes it read. It may return 0 early, and does when a
 * signal is caught, the output closes, or leader_ended or all_ended changes. With 0 it takes what is there.
 */
size_t process_tree_read(struct process_tree *tree, char *bytes, size_t capacity, double seconds);

/* Stops every process with SIGSTOP, and lets them go on. */
void process_tree_freeze(const struct process_tree *tree);
void process_tree_thaw(const struct process_tree *tree);

/* The living processes. Free items afterwards. */
struct pid_list process_tree_members(const struct process_tree *tree);

/* CPU time used so far by the whole tree, in steps of a clock tick. */
double process_tree_cpu_seconds(const struct process_tree *tree);

typedef void output_sink(void *context, const char *bytes, size_t length);

/* One process_tree_read into sink, if there is one. Returns whether there was any output. */
bool process_tree_pass_output(struct process_tree *tree, double seconds, output_sink *sink, void *context);

/* Ends what is left: SIGTERM, up to `grace` seconds (less after another Ctrl-C), then SIGKILL. What is
 * printed meanwhile goes to sink, if there is one. Returns false if a process did not die, as in a hung
 * driver. */
bool process_tree_stop(struct process_tree *tree, double grace, output_sink *sink, void *context);

/* Kills what is left and releases the descriptors. */
void process_tree_close(struct process_tree *tree);

/* "exited with status 3" or "was ended by signal 11 (Segmentation fault)". The caller frees it. */
char *describe_wait_status(int wait_status);
