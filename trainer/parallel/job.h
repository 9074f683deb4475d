/* This process's part in a job of one or several ranks: how it joins, fails and leaves. */
#pragma once

#include "trainer/mpi/mpi_module.h"
#include "trainer/parallel/launcher.h"
#include "trainer/parallel/ranks.h"
#include "trainer/parallel/seats.h"

struct job {
    struct ranks ranks;
    struct launcher launcher;
    struct share share;
    const struct mpi_module *mpi; /* NULL unless it was started */
    bool failed_together;
};

/* Loads the module without starting it. Returns NULL with the reason. */
const struct mpi_module *job_load_mpi(struct error *err);

/* Fills a zeroed job. Fails if a launcher asked for several ranks and they cannot reach one another.
 * From here on only rank 0 has a standard output. */
bool job_join(struct job *job, struct error *err);

/* The same for work that cannot be shared: several ranks are refused. */
bool job_join_alone(struct job *job, struct error *err);

/* The threads that this rank should compute with: OMP_NUM_THREADS, else its share of the cores. */
int job_default_threads(const struct job *job);

/* Every rank calls it, and learns whether all were ok. If not, only the lowest rank that failed keeps its
 * message, so that it is printed once. */
bool job_agree(struct job *job, bool ok, struct error *err);

/* With several ranks, prints and clears the message. Unless they agreed on the failure the others may be
 * waiting for this one, so it then ends the whole job and does not return. */
void job_fail(const struct job *job, int exit_code, struct error *err);
void job_leave(struct job *job);
