/* The mpirun of Open MPI, or that of MPICH and its relatives, which is called Hydra. Each reaches other
 * machines through ssh, or the agent that its own settings name. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "harness/launch/ask.h"
#include "harness/launch/launcher.h"
#include "harness/launch/node.h"

static char *hosts_with_slots(const struct launch *launch, long each)
{
    struct buf hosts = { 0 };
    for (long i = 0; i < launch->machines; i++)
        buf_printf(&hosts, "%s%s:%ld", i ? "," : "", launch->hosts->items[i], each);
    return buf_take(&hosts);
}

/* A remote rank gets only the variables that are named. */
static void export_variables(const struct job *job, struct strlist *words)
{
    static const char *const inherited[] = { "PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "OMP_NUM_THREADS",
                                             NULL };
    strlist_split(words, "-x PYTHONUNBUFFERED", ' ');
    for (const char *const *name = inherited; *name; name++) {
        if (getenv(*name) && !strlist_lookup(&job->variables, *name) &&
            !strlist_contains(&job->unset, *name)) {
            strlist_add(words, "-x");
            strlist_add(words, *name);
        }
    }
    for (size_t i = 0; i < job->variables.count; i++) {
        const char *entry = job->variables.items[i];
        strlist_add(words, "-x");
        strlist_printf(words, "%.*s", (int)strcspn(entry, "="), entry);
    }
}

static void add_open_mpi_options(const struct launch *launch, const struct job *job, long each,
                                 struct strlist *words)
{
    /* Unbound, because the default ties each rank to one core, and a trainer has threads. */
    strlist_split(words, "--oversubscribe --bind-to none -np", ' ');
    strlist_printf(words, "%ld", each * launch->machines);
    if (geteuid() == 0)
        strlist_add(words, "--allow-run-as-root");
    if (!launch->hosts->count)
        return;
    strlist_add(words, "--host");
    strlist_add_owned(words, hosts_with_slots(launch, each));
    strlist_add(words, "--map-by");
    strlist_printf(words, "ppr:%ld:node", each);
    export_variables(job, words);
}

/* Hydra passes on every variable, binds nothing and oversubscribes unasked. */
static void add_hydra_options(const struct launch *launch, long each, struct strlist *words)
{
    strlist_add(words, "-np");
    strlist_printf(words, "%ld", each * launch->machines);
    if (launch->hosts->count) {
        strlist_add(words, "-hosts");
        strlist_add_owned(words, hosts_with_slots(launch, each));
    } else if (launch->hosts_from_slurm) {
        /* It would spread the ranks over the allocation, through srun. */
        strlist_split(words, "-launcher fork -hosts localhost", ' ');
    }
}

static bool wrap(const struct launch *launch, struct job *job, struct error *err)
{
    bool listed = launch->hosts->count > 0;
    if (!listed && launch->machines > 1)
        return fail(err, "mpirun needs the %ld machines by name: give --hosts", launch->machines);
    for (size_t i = 0; i < job->argv.count; i++)
        if (text_equal(job->argv.items[i], ":"))
            return fail(err, "mpirun would take the argument ':' for the start of another command");

    long each = launch->starts_own_ranks ? 1 : launch->cards_per_machine;
    struct strlist words = { 0 };
    strlist_add(&words, "mpirun");
    bool hydra = launch_mpi_is_hydra(job);
    if (listed && job->probed) /* its value comes later, but mpirun passes on only what is named now */
        strlist_assign(&job->variables, NODE_SETUP_VARIABLE, "");
    if (hydra)
        add_hydra_options(launch, each, &words);
    else
        add_open_mpi_options(launch, job, each, &words);
    if (listed)
        node_announce(job, hydra ? "PMI_RANK" : "OMPI_COMM_WORLD_RANK");
    strlist_extend(&words, launch->arguments);
    launch_prepend(job, &words);
    return true;
}

static const char *const dead_rank_patterns[] = {
    "process rank (?<rank>\\d+) with PID \\d+ on node (?<host>\\S+) exited on",
    "exited due to process rank (?<rank>\\d+) with PID",
    "^ +Process name: \\[.*,(?<rank>\\d+)\\]",
    "MPI_ABORT was invoked on rank (?<rank>\\d+)",
    "^Abort\\(\\d+\\) on node (?<rank>\\d+) ", /* MPICH, whose "node" is a rank */
    NULL,
};

const struct launcher mpirun_launcher = {
    .name = "mpirun",
    .program = "mpirun",
    .packages = "install openmpi-bin and libopenmpi-dev (Debian, Ubuntu) or openmpi-devel (Fedora, RHEL; "
                "then `module load mpi`), or MPICH",
    .wrap = wrap,
    .dead_rank_patterns = dead_rank_patterns
};
