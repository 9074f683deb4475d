/* Launchers turn one command into a process for each card, on one machine or several (docs/clusters.md).
 * Each is a struct launcher and a line in launcher.c. */
#pragma once

#include "harness/launch/job.h"

struct launch {
    long machines, cards_per_machine; /* both at least 1 */
    const struct strlist *hosts;      /* at least `machines` of them, or empty */
    bool hosts_from_slurm;
    bool counts_cards; /* a spec gave their number; without one a job may use every GPU that it has */
    bool on_gpu;
    bool gpus_by_flag;     /* the user chose the ids, so no others will do */
    bool starts_own_ranks; /* as a Paddle dialect's command does; each machine then gets one copy of it */
    const struct strlist *arguments; /* the user's own, for the launcher */
    const char *name;                /* of the benchmark */
};

struct launcher {
    const char *name;
    bool finds_machines;            /* it needs no host list */
    const char *program, *packages; /* what must be installed here, and where it comes from; or NULL */

    /* Rewrites the job's command, and sets job->remote where the work leaves the harness's process tree. */
    bool (*wrap)(const struct launch *launch, struct job *job, struct error *err);

    /* Regexes for the lines in which it names a rank that died, with groups `rank` and perhaps `host`.
     * The best first; NULL-terminated. */
    const char *const *dead_rank_patterns;
};

/* NULL-terminated. The first is "local", which starts the command as it is. */
extern const struct launcher *const launchers[];

/* NULL for an unknown name. */
const struct launcher *launcher_find(const char *name, struct error *err);

/* Which packages have this program, if it is a launcher's; else NULL. */
const char *launcher_packages(const char *program);

/* For a command that needs a copy for each card or machine and names no launcher: Slurm inside an allocation,
 * else mpirun. */
const struct launcher *launcher_default(bool hosts_from_slurm);

/* Sets the variables by which paddle.distributed.launch finds the other machines, if there are any by name.
 * Call it before wrap. */
void launch_tell_paddle_of_machines(const struct launch *launch, struct job *job);

/* For the launchers' own use. */

/* Puts `words`, which it empties, before the job's command. */
void launch_prepend(struct job *job, struct strlist *words);

/* Starts one copy of the job on each machine. It does nothing for a single one. */
bool launch_on_each_machine(const struct launch *launch, struct job *job, struct error *err);

/* Whether the job's own variables leave it no GPU. */
bool launch_hides_gpus(const struct job *job);

/* HOST:PORT on the first machine, where the others meet it. The caller frees it. */
char *launch_meeting_point(const struct launch *launch);

/* How many of the command's first words are a Python interpreter and its own options; 0 if it is none. */
size_t launch_python_words(const struct strlist *argv);
