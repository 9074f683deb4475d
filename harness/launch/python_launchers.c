/* torchrun and paddle.distributed.launch. Each starts the ranks of one machine, so on several machines a copy
 * goes to each. Both run as modules of the command's own interpreter, which makes them the same installation.
 */
#include "base/memory.h"
#include "base/text.h"
#include "harness/launch/launcher.h"

/* Replaces the command's first `python_words` by those words, `-m MODULE` and the launcher's options. */
static void insert_module(const struct launch *launch, struct job *job, size_t python_words,
                          const char *module, const struct strlist *options)
{
    struct strlist argv = { 0 };
    strlist_extend(&argv, &(struct strlist){ job->argv.items, python_words });
    if (!python_words)
        strlist_add(&argv, "python3");
    strlist_add(&argv, "-m");
    strlist_add(&argv, module);
    strlist_extend(&argv, options);
    strlist_extend(&argv, launch->arguments);
    strlist_extend(&argv,
                   &(struct strlist){ job->argv.items + python_words, job->argv.count - python_words });
    strlist_free(&job->argv);
    job->argv = argv;
}

static bool check_command(const struct launch *launch, const struct job *job, size_t python_words,
                          const char *name, struct error *err)
{
    if (launch->starts_own_ranks)
        return fail(err, "%s cannot be added: the command starts its own ranks", name);
    if (launch->machines > 1 && !launch->hosts->count)
        return fail(err, "%s needs the %ld machines by name: give --hosts, or run in a Slurm allocation",
                    name, launch->machines);
    if (python_words && (python_words == job->argv.count || text_equal(job->argv.items[python_words], "-c")))
        return fail(err, "%s needs a script to start", name);
    return true;
}

static bool wrap_in_torchrun(const struct launch *launch, struct job *job, struct error *err)
{
    size_t python_words = launch_python_words(&job->argv);
    if (!check_command(launch, job, python_words, "torchrun", err))
        return false;
    struct strlist options = { 0 };
    strlist_printf(&options, "--nnodes=%ld", launch->machines);
    strlist_printf(&options, "--nproc_per_node=%ld", launch->cards_per_machine);
    strlist_add(&options, "--rdzv_backend=c10d");
    char *endpoint = launch->machines > 1 ? launch_meeting_point(launch) : xstrdup("127.0.0.1:0");
    strlist_printf(&options, "--rdzv_endpoint=%s", endpoint);
    free(endpoint);
    if (launch->machines == 1)
        strlist_add(&options, "--local_addr=127.0.0.1");
    if (!python_words && !text_ends_with(job->argv.items[0], ".py"))
        strlist_add(&options, "--no_python");
    /* A "-m" of the command stays where it is, and means the same to torchrun. */
    insert_module(launch, job, python_words, "torch.distributed.run", &options);
    strlist_free(&options);
    return launch_on_each_machine(launch, job, err);
}

void launch_tell_paddle_of_machines(const struct launch *launch, struct job *job)
{
    if (launch->machines == 1 || !launch->hosts->count)
        return;
    char *count = xformat("%ld", launch->machines);
    char *master = launch_meeting_point(launch);
    strlist_assign(&job->variables, "PADDLE_NNODES", count);
    strlist_assign(&job->variables, "PADDLE_MASTER", master);
    free(master);
    free(count);
}

static bool wrap_in_paddle(const struct launch *launch, struct job *job, struct error *err)
{
    size_t python_words = launch_python_words(&job->argv);
    if (!check_command(launch, job, python_words, "paddle.distributed.launch", err))
        return false;
    struct strlist options = { 0 };
    strlist_printf(&options, "--nproc_per_node=%ld", launch->cards_per_machine);
    insert_module(launch, job, python_words, "paddle.distributed.launch", &options);
    strlist_free(&options);
    /* With its GPUs hidden, Paddle's launcher still starts NCCL unless it is told otherwise. */
    if (launch_hides_gpus(job))
        strlist_assign(&job->variables, "PADDLE_DISTRI_BACKEND", "gloo");
    launch_tell_paddle_of_machines(launch, job);
    return launch_on_each_machine(launch, job, err);
}

/* The summary's "Root Cause" comes last, but this earlier line already names the first rank to fail. */
static const char *const torchrun_patterns[] = { "failed \\(exitcode: -?\\d+\\) local_rank: (?<rank>\\d+)",
                                                 NULL };
static const char *const paddle_patterns[] = {
    "Container rank (?<rank>\\d+) status failed",
    "the trainer process with rank=\\[(?<rank>\\d+)",
    NULL,
};

const struct launcher torchrun_launcher = { .name = "torchrun",
                                            .wrap = wrap_in_torchrun,
                                            .dead_rank_patterns = torchrun_patterns };
const struct launcher paddle_launcher = { .name = "paddle",
                                          .wrap = wrap_in_paddle,
                                          .dead_rank_patterns = paddle_patterns };
