#include "harness/launch/launcher.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

static bool leave_unchanged(const struct launch *launch, struct job *job, struct error *err)
{
    (void)job;
    return !launch->arguments->count ||
           fail(err, "--launcher-args needs a launcher, such as --launcher mpirun");
}

static const struct launcher local_launcher = { .name = "local", .wrap = leave_unchanged };
/* LAUNCHER(x) stands for the `const struct launcher x_launcher` of a file in this folder. */
/* clang-format off */
#define EACH_LAUNCHER(LAUNCHER) \
    LAUNCHER(mpirun) \
    LAUNCHER(slurm) \
    LAUNCHER(torchrun) \
    LAUNCHER(paddle)
/* clang-format on */

#define DECLARE(name) extern const struct launcher name##_launcher;
#define ADDRESS(name) &name##_launcher,

EACH_LAUNCHER(DECLARE)

const struct launcher *const launchers[] = { &local_launcher, EACH_LAUNCHER(ADDRESS) NULL };

const struct launcher *launcher_find(const char *name, struct error *err)
{
    static const char *const aliases[][2] = { { "mpi", "mpirun" },
                                              { "srun", "slurm" },
                                              { "paddle.distributed.launch", "paddle" } };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_equal(name, aliases[i][0]))
            name = aliases[i][1];

    const char *names[COUNT_OF(launchers)] = { NULL };
    for (size_t i = 0; launchers[i]; i++) {
        if (text_equal(name, launchers[i]->name))
            return launchers[i];
        names[i] = launchers[i]->name;
    }
    error_set(err, "there is no launcher '%s'; %s", name, text_hint(name, names).text);
    return NULL;
}

const char *launcher_packages(const char *program)
{
    for (size_t i = 0; launchers[i]; i++)
        if (text_equal(program, launchers[i]->program))
            return launchers[i]->packages;
    return NULL;
}

const struct launcher *launcher_default(bool hosts_from_slurm)
{
    return hosts_from_slurm ? &slurm_launcher : &mpirun_launcher;
}

void launch_prepend(struct job *job, struct strlist *words)
{
    strlist_extend(words, &job->argv);
    strlist_free(&job->argv);
    job->argv = *words;
    *words = (struct strlist){ 0 };
}

bool launch_on_each_machine(const struct launch *launch, struct job *job, struct error *err)
{
    if (launch->machines == 1)
        return true;
    struct strlist none = { 0 };
    struct launch outer = *launch;
    outer.starts_own_ranks = true;
    outer.arguments = &none;
    return launcher_default(launch->hosts_from_slurm)->wrap(&outer, job, err);
}

bool launch_hides_gpus(const struct job *job)
{
    const char *visible = strlist_lookup(&job->variables, "CUDA_VISIBLE_DEVICES");
    return visible && (!*visible || text_starts_with(visible, "-1"));
}

char *launch_meeting_point(const struct launch *launch)
{
    /* PyTorch's usual port. MASTER_PORT is the usual way to move it, as two jobs on one machine must. */
    const char *port = getenv("MASTER_PORT");
    return xformat("%s:%s", launch->hosts->items[0], port && *port ? port : "29500");
}

size_t launch_python_words(const struct strlist *argv)
{
    if (!text_starts_with(path_name(argv->items[0]), "python"))
        return 0;
    size_t count = 1;
    while (count < argv->count && argv->items[count][0] == '-' && !strchr("mc", argv->items[count][1])) {
        bool takes_value = text_equal(argv->items[count], "-W") || text_equal(argv->items[count], "-X");
        count += takes_value && count + 1 < argv->count ? 2 : 1;
    }
    return count;
}
