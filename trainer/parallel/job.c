#include "trainer/parallel/job.h"

#include <errno.h>
#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/memory.h"
#include "base/terminal.h"
#include "trainer/module.h"

static bool gather_alone(const void *mine, size_t size, void *all, struct error *err)
{
    (void)err;
    memcpy(all, mine, size);
    return true;
}

const struct mpi_module *job_load_mpi(struct error *err)
{
    return module_symbol("mpi", "mpi_module", err);
}

static bool start_mpi(struct job *job, struct error *err)
{
    const struct launcher *launcher = &job->launcher;
    if (!launcher->speaks_mpi)
        return fail(err, "%s cannot connect the ranks of reference_train; start them with mpirun or srun",
                    launcher->name);
    const struct mpi_module *mpi = job_load_mpi(err);
    if (!mpi)
        return fail(err, "several ranks need MPI, but %s; install it (Debian: libopenmpi-dev) and run make",
                    err->message);
    if (!mpi->start(&job->ranks.rank, &job->ranks.count, err))
        return false;
    job->mpi = mpi;
    job->ranks.gather = mpi->gather;
    if (launcher->count && launcher->count != job->ranks.count)
        return fail(err,
                    "%s started %ld ranks, but %s connects %d; use that library's own mpirun, "
                    "or srun --mpi=pmix (for MPICH, --mpi=pmi2)",
                    launcher->name, launcher->count, mpi->describe(), job->ranks.count);
    return job->ranks.rank == 0 || freopen("/dev/null", "w", stdout) ||
           fail(err, "cannot open /dev/null: %s", strerror(errno));
}

static bool take_seat(struct job *job, struct error *err)
{
    struct ranks *ranks = &job->ranks;
    struct seat mine = seat_of_this_process();
    struct seat *seats = xcalloc((size_t)ranks->count, sizeof *seats);
    bool ok = ranks->gather(&mine, sizeof mine, seats, err);
    if (ok) {
        job->share = seat_share(seats, ranks->count, ranks->rank);
        ranks->local_rank = job->share.local_rank;
    }
    free(seats);
    return ok;
}

bool job_join(struct job *job, struct error *err)
{
    job->ranks = (struct ranks){ .count = 1, .gather = gather_alone };
    job->launcher = launcher_detect();
    return (job->launcher.count == 1 || start_mpi(job, err)) && take_seat(job, err);
}

bool job_join_alone(struct job *job, struct error *err)
{
    struct launcher launcher = launcher_detect();
    if (launcher.count > 1)
        return fail(err, "%s started %ld ranks, but this command measures one", launcher.name,
                    launcher.count);
    *job = (struct job){ { .count = 1, .gather = gather_alone }, launcher };
    return take_seat(job, err);
}

int job_default_threads(const struct job *job)
{
    if (getenv("OMP_NUM_THREADS"))
        return omp_get_max_threads();
    return (int)(job->ranks.count == 1 ? ceil(job->share.cores) : fmax(1, floor(job->share.cores)));
}

bool job_agree(struct job *job, bool ok, struct error *err)
{
    bool *each_ok = xcalloc((size_t)job->ranks.count, sizeof *each_ok);
    bool gathered = job->ranks.gather(&ok, sizeof ok, each_ok, err);
    int first = 0;
    while (first < job->ranks.count && each_ok[first])
        first++;
    free(each_ok);
    if (!gathered || first == job->ranks.count)
        return gathered && ok;
    job->failed_together = true;
    if (first != job->ranks.rank)
        err->message[0] = '\0';
    return false;
}

void job_fail(const struct job *job, int exit_code, struct error *err)
{
    if (!job->mpi)
        return;
    /* Printed before MPI stops, since a launcher kills the other ranks once one has failed. */
    if (err->message[0])
        print_error("rank %d: %s", job->ranks.rank, err->message);
    err->message[0] = '\0';
    if (!job->failed_together)
        job->mpi->end_job(exit_code);
}

void job_leave(struct job *job)
{
    if (job->mpi)
        job->mpi->stop();
    job->mpi = NULL;
}
