/* Questions to a launcher's own programs, such as which MPI an mpirun belongs to. None starts a job. */
#pragma once

#include "harness/launch/job.h"

/* What the command prints with the job's variables, or NULL if it fails. Each is run once, however many runs
 * are planned, and the text lasts as long as the process. */
const char *launch_ask(const struct job *job, const struct strlist *argv);

/* Whether the command, given as words joined by spaces, succeeds and prints `text`. */
bool launch_answer_has(const struct job *job, const char *command, const char *text);

/* Whether the job's mpirun is Hydra, the launcher of MPICH, MVAPICH and Intel MPI. */
bool launch_mpi_is_hydra(const struct job *job);
