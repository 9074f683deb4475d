/* Slurm's srun: a step of the allocation that the harness runs in, else a job of its own. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "harness/launch/ask.h"
#include "harness/launch/launcher.h"
#include "harness/launch/node.h"
#include "harness/launch/slurm_gpus.h"

static void add_placement(const struct launch *launch, struct strlist *words)
{
    long each = launch->starts_own_ranks ? 1 : launch->cards_per_machine;
    strlist_printf(words, "--nodes=%ld", launch->machines);
    strlist_printf(words, "--ntasks=%ld", each * launch->machines);
    strlist_printf(words, "--ntasks-per-node=%ld", each);

    /* Inside an allocation Slurm may choose the nodes, unless the command has its own launcher: its ranks
     * meet on the first host of the list, so that host must be used. */
    if (launch->hosts->count &&
        (!launch->hosts_from_slurm || (launch->starts_own_ranks && launch->machines > 1))) {
        struct strlist first = { launch->hosts->items, (size_t)launch->machines };
        char *names = strlist_join(&first, ",");
        strlist_printf(words, "--nodelist=%s", names);
        free(names);
    }
    /* Whole nodes, or a neighbour's job would be part of the measurement. */
    if (!launch->hosts_from_slurm)
        strlist_add(words, "--exclusive");
}

static bool site_has_no_mpi_default(const struct job *job)
{
    struct strlist argv = { 0 };
    strlist_split(&argv, "scontrol show config", ' ');
    const char *settings = launch_ask(job, &argv);
    strlist_free(&argv);
    const char *line = settings ? strstr(settings, "\nMpiDefault ") : NULL;
    char type[16];
    return !line || sscanf(line, " MpiDefault = %15s", type) != 1 || text_equal(type, "none") ||
           text_equal(type, "(null)");
}

/* Slurm connects no MPI ranks unless it is told how. Python's frameworks connect their own, and an option
 * that the site lacks, or that overrides its choice, would only stop a job. */
static void add_mpi_type(const struct launch *launch, const struct job *job, struct strlist *words)
{
    if (launch->machines * launch->cards_per_machine == 1 || launch->starts_own_ranks ||
        launch_python_words(&job->argv) || text_ends_with(job->argv.items[0], ".py") ||
        getenv("SLURM_MPI_TYPE"))
        return;
    for (size_t i = 0; i < launch->arguments->count; i++)
        if (text_starts_with(launch->arguments->items[i], "--mpi"))
            return;
    const char *type = launch_mpi_is_hydra(job) ? "pmi2" : "pmix";
    if (site_has_no_mpi_default(job) && launch_answer_has(job, "srun --mpi=list", type))
        strlist_printf(words, "--mpi=%s", type);
}

static bool wrap(const struct launch *launch, struct job *job, struct error *err)
{
    if (launch->starts_own_ranks && launch->machines > 1 && !launch->hosts->count)
        return fail(err, "this command's ranks meet at a named host: run the harness inside an allocation "
                         "(salloc or sbatch)");
    struct strlist words = { 0 };
    strlist_split(&words, "srun --kill-on-bad-exit=1 --export=ALL", ' ');
    strlist_printf(&words, "--job-name=%s", launch->name);
    add_placement(launch, &words);
    slurm_request_gpus(launch, job, &words);
    add_mpi_type(launch, job, &words);
    strlist_extend(&words, launch->arguments);
    slurm_confine_gpus(launch, job);
    node_announce(job, "SLURM_PROCID");
    launch_prepend(job, &words);
    return true;
}

/* The tasks that Slurm itself ends afterwards are "Terminated". */
static const char *const dead_rank_patterns[] = {
    "^srun: error: (?<host>\\S+): tasks? (?<rank>\\d+)\\S*: (?!Terminated)",
    NULL,
};

const struct launcher slurm_launcher = {
    .name = "slurm",
    .finds_machines = true,
    .program = "srun",
    .packages =
        "install slurm-client (Debian, Ubuntu) or slurm (Fedora, RHEL), or run on the cluster's login node",
    .wrap = wrap,
    .dead_rank_patterns = dead_rank_patterns
};
