#include "trainer/mpi/mpi_module.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* MPI takes scratch memory as large as the values of a call, so large sums go in pieces. */
enum { PIECE_FLOATS = 1 << 20, POLL_NS = 20000 };

static bool check(int status, const char *call, struct error *err)
{
    if (status == MPI_SUCCESS)
        return true;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(status, reason, &length);
    snprintf(err->message, sizeof err->message, "%s failed, so another rank may have died: %s", call, reason);
    return false;
}

/* MPI_Wait would spin on a core that the backward pass, or the rank that is awaited, could use. */
static int wait_asleep(MPI_Request *request)
{
    for (;;) {
        int done = 0;
        int status = MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done || status != MPI_SUCCESS)
            return status;
        nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
    }
}

static const char *describe(void)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(text, &length);
    text[strcspn(text, ",\n")] = '\0';
    for (char *tab = strchr(text, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ' ';
    return text;
}

static bool start(int *rank, int *count, struct error *err)
{
    /* The thread that communicates shares its core with those that compute. */
    setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
    int provided = 0;
    if (!check(MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided), "MPI_Init_thread", err))
        return false;
    if (provided < MPI_THREAD_SERIALIZED) {
        snprintf(err->message, sizeof err->message, "%s does not support MPI_THREAD_SERIALIZED", describe());
        return false;
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, count);
    return true;
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that MPI_Test completes a request */
static bool gather(const void *mine, size_t size, void *all, struct error *err)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int status =
        MPI_Iallgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, MPI_COMM_WORLD, &request);
    return check(status == MPI_SUCCESS ? wait_asleep(&request) : status, "MPI_Iallgather", err);
}

static bool sum(float *values, size_t count, struct error *err)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int status = MPI_Ibarrier(MPI_COMM_WORLD, &request);
    if (status == MPI_SUCCESS)
        status = wait_asleep(&request);
    for (size_t done = 0; status == MPI_SUCCESS && done < count; done += PIECE_FLOATS) {
        int piece = count - done < PIECE_FLOATS ? (int)(count - done) : PIECE_FLOATS;
        status = MPI_Allreduce(MPI_IN_PLACE, values + done, piece, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    return check(status, "MPI_Allreduce", err);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void stop(void)
{
    MPI_Finalize();
}

static void end_job(int exit_code)
{
    MPI_Abort(MPI_COMM_WORLD, exit_code);
    _Exit(exit_code);
}

const struct mpi_module mpi_module = { describe, start, gather, sum, stop, end_job };
