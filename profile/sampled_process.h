/* What one Python process of a live job has told the profiler, as C types. Times are seconds by the process's
 * own clock.
 *
 * probe/benchmark_train_probe/agent.py sends a JSON object a line, with times in microseconds. One of these
 * keys says what it is:
 *
 *     process      comes first: its id, `parent`, `host`, `python` and `library` folder
 *     began, done  around each answer to `profile SLOW_RANK` or `count MAY_UNCOMPILE`
 *     function     each is sent once, and they are numbered as they come; with `file` and `module`
 *     stack        likewise; a function's number and a line for each frame, innermost first
 *     samples      five numbers each: thread, stack, from, to, CPU time; `now` is when they were sent
 *     rank         from a process that trains; with `ranks` and `settings`
 *     step         when a step began; with its end as `time`, and its `evaluations`
 *     flops        of one step; with `precision`, `work` and `uncounted`
 *     packages     their versions; `modules` has the package of each top-level module
 *     trouble      why there is no trace or no count
 *
 * A line that starts with T is a piece of the framework's trace, which harness/probe/profiler.c keeps. */
#pragma once

#include <stdint.h>

#include "base/strlist.h"

struct python_function {
    char *name, *file, *module;
};

/* Innermost first. */
struct python_stack {
    struct stack_entry {
        uint32_t function;
        int line;
    } * entries;
    size_t depth;
};

/* The stack that a thread had at `to`. It stands for the time since `from`. */
struct stack_sample {
    double from, to, cpu_seconds;
    uint32_t stack;
    uint32_t thread; /* 0 for the one that trains, or else the process's first */
};

struct time_span {
    double from, to;
};

/* One step, or the steps between two lines of a log. */
struct sampled_steps {
    struct time_span span;
    double steps;
    struct time_span *evaluations; /* within it */
    size_t evaluation_count;
};

/* Sums over the steps in which the framework counted. */
struct counted_flops {
    double steps, flops, work;
    char *precision; /* of most of them */
    char *uncounted; /* an operator that is missing from the sum, or NULL */
};

/* Of a whole job's mean step. */
struct step_flops {
    double flops; /* NaN if they are unknown */
    double work;  /* the ranks' tokens or else samples, each counted as if it had its own; NaN if unknown */
    double ranks;
    char precision[16]; /* of most of them; may be empty */
};

/* Start from sampled_process_new. */
struct sampled_process {
    double pid, parent;
    char *host, *python;
    char *library;       /* the folder of Python's own modules */
    double clock_offset; /* brings its times to the harness's clock; NaN before its first sample */
    bool is_answering;   /* it has begun on a request, and not yet sent everything */
    int rank, ranks;     /* -1 and 0 unless the probe sees it train */
    struct strlist settings, packages; /* NAME=VALUE */
    struct strlist modules;            /* MODULE=PACKAGE */

    struct python_function *functions;
    size_t function_count;
    struct python_stack *stacks;
    size_t stack_count;

    /* Since sampled_process_forget. */
    struct stack_sample *samples; /* in the order of `to` */
    size_t sample_count;
    struct sampled_steps *steps; /* in order, and apart */
    size_t step_count;
    struct counted_flops counted;
    char *trouble; /* why it has no operators or FLOPs, or NULL */
};

struct sampled_process *sampled_process_new(void);

/* Reads one message. What is malformed, or past a limit, is left out. */
void sampled_process_read(struct sampled_process *process, const char *line, size_t length, double arrival);

/* Drops the answer to the last request. */
void sampled_process_forget(struct sampled_process *process);
void sampled_process_free(struct sampled_process *process);
