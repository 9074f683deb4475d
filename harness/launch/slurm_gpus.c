#include "harness/launch/slurm_gpus.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "harness/launch/ask.h"

/* Slurm's numbers need not be the harness's: they differ from node to node, and start from 0 where it hides
 * the other devices. So the planned GPUs are taken if Slurm's job step has them all, and otherwise its first
 * ones. The arguments are their count, their ids, and an error message, empty if other GPUs will do. */
static const char narrow_script[] =
    "n=$1 ids=$2 complaint=$3 has=${CUDA_VISIBLE_DEVICES:-$2}; shift 3; "
    "for id in $(echo \"$ids\" | tr , \" \"); do case ,$has, in *,$id,*) ;; *) ids=;; esac; done; "
    "if [ -z \"$ids\" ] && [ -n \"$complaint\" ]; then echo \"$complaint $has\" >&2; exit 2; fi; "
    "if [ -n \"$has\" ]; then export CUDA_VISIBLE_DEVICES=\"${ids:-$(echo \"$has\" | cut -d, -f1-\"$n\")}\"; "
    "fi; "
    "exec \"$@\"";

/* The user's own value for --gres, or NULL. */
static const char *own_resources(const struct strlist *arguments)
{
    const char *value = getenv("SLURM_GRES");
    for (size_t i = 0; i < arguments->count; i++) {
        if (text_equal(arguments->items[i], "--gres"))
            value = arguments->items[i + 1];
        else if (text_starts_with(arguments->items[i], "--gres="))
            value = arguments->items[i] + strlen("--gres=");
    }
    return value;
}

/* A second request would contradict the user's, and such a job waits for ever. */
static bool user_asks_for_gpus(const struct strlist *arguments)
{
    for (size_t i = 0; i < arguments->count; i++)
        if (text_starts_with(arguments->items[i], "--gpus") || text_starts_with(arguments->items[i], "-G"))
            return true;
    const char *resources = own_resources(arguments);
    return (resources && (strstr(resources, "gpu") || text_equal(resources, "none"))) ||
           getenv("SLURM_GPUS") || getenv("SLURM_GPUS_PER_NODE") || getenv("SLURM_GPUS_PER_TASK");
}

/* Slurm heeds only one --gres, so if the user gave one, the GPUs are asked for by another option. */
static void add_request(const struct launch *launch, long count, struct strlist *words)
{
    strlist_printf(words, own_resources(launch->arguments) ? "--gpus-per-node=%ld" : "--gres=gpu:%ld", count);
}

static bool slurm_would_take(const struct launch *launch, const struct job *job, bool with_gpu)
{
    struct strlist argv = { 0 };
    strlist_split(&argv, "srun --test-only", ' ');
    if (launch->hosts->count)
        strlist_printf(&argv, "--nodelist=%s", launch->hosts->items[0]);
    if (with_gpu)
        add_request(launch, 1, &argv);
    strlist_extend(&argv, launch->arguments);
    strlist_split(&argv, "sh -c :", ' ');
    bool taken = launch_ask(job, &argv) != NULL;
    strlist_free(&argv);
    return taken;
}

void slurm_request_gpus(const struct launch *launch, const struct job *job, struct strlist *words)
{
    if (launch->hosts_from_slurm || launch_hides_gpus(job) || user_asks_for_gpus(launch->arguments))
        return;
    /* If the user chose no device, ask for GPUs unless Slurm takes the job only without them. A partition
     * that is down refuses it either way, and that must not turn it into a CPU run. */
    if (launch->on_gpu || slurm_would_take(launch, job, true) || !slurm_would_take(launch, job, false))
        add_request(launch, launch->cards_per_machine, words);
}

void slurm_confine_gpus(const struct launch *launch, struct job *job)
{
    const char *planned = strlist_lookup(&job->variables, "CUDA_VISIBLE_DEVICES");
    struct strlist words = { 0 };
    if (launch_hides_gpus(job)) {
        /* Not through env, which would take a program with '=' in its path for a variable. */
        strlist_split(&words, "sh|-c|export CUDA_VISIBLE_DEVICES=\"$1\"; shift; exec \"$@\"|gpus", '|');
        strlist_add(&words, planned);
    } else if (planned || launch->counts_cards) {
        strlist_split(&words, "sh -c", ' ');
        strlist_add(&words, narrow_script);
        strlist_add(&words, "gpus");
        strlist_printf(&words, "%.0ld", launch->counts_cards ? launch->cards_per_machine : 0);
        strlist_add(&words, planned ? planned : "");
        strlist_add(&words,
                    launch->gpus_by_flag ? "error: --gpus cannot be honoured: Slurm allows only" : "");
    }
    launch_prepend(job, &words);
}
