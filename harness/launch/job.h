/* One command to start. */
#pragma once

#include "base/strlist.h"

struct job {
    struct strlist argv;      /* empty if there is no such job */
    struct strlist variables; /* NAME=VALUE to add */
    struct strlist unset;     /* names to remove */
    double time_limit;        /* seconds; 0 for none */
    char *folder;             /* set-up commands only: absolute, or NULL for the plan's */
    bool probed;              /* the probe counts its steps, if it is a Python of a known framework */
    bool remote;              /* its work runs outside our process tree, perhaps after a wait in a queue */
};

/* Compares the commands and the variables that they add. */
bool jobs_equal(const struct job *left, const struct job *right);
void job_free(struct job *job);

/* Whether any word of the command is one of the programs, also inside `sh -c` or after `python -m`. */
bool job_mentions(const struct job *job, const char *const *programs);

/* Whether it mentions a program such as ssh or docker. What those start is not below them, so the harness can
 * neither watch it nor signal it. */
bool job_has_remote_client(const struct job *job);

bool is_variable_name(const char *name);

/* Moves the NAME=VALUE words that lead the command to its variables, as a shell reads them. */
bool job_take_assignments(struct job *job, struct error *err);
