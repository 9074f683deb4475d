#include "harness/plan/common/launching.h"

#include "base/files.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/launch/launcher.h"

static bool is_local(const struct launcher *launcher)
{
    return launcher == launchers[0];
}

bool launching_read(struct launching *launching, const struct plan_options *options, const char *name,
                    const char *arguments, struct supply *supply, struct error *err)
{
    launching_free(launching);
    launching->by_flag = options->launcher && !text_equal(options->launcher, name);
    /* When --launcher replaces the config's launcher, the config's arguments go with it. */
    if (options->launcher_args || (launching->by_flag && name))
        arguments = options->launcher_args;
    if (options->launcher)
        name = options->launcher;
    if (arguments && !words_split(arguments, &launching->arguments, err))
        return fail_within(err, "the launcher's arguments");
    if (!name)
        return true;
    launching->named = launcher_find(name, err);
    return launching->named && (!launching->named->finds_machines || supply_leave_to_scheduler(supply, err));
}

void launching_free(struct launching *launching)
{
    strlist_free(&launching->arguments);
    *launching = (struct launching){ 0 };
}

void launching_choose(const struct launching *launching, const struct supply *supply, bool own_ranks,
                      struct planned_run *run)
{
    run->starts_own_ranks = own_ranks;
    bool needs_one =
        own_ranks ? run->spec.machines > 1 && !supply->from_cluster_variables
                  : run->spec.cards > 1 && text_equal(path_name(run->timed.argv.items[0]), OWN_TRAINER);
    if (launching->named)
        run->launcher = is_local(launching->named) ? NULL : launching->named;
    else if (needs_one)
        run->launcher = launcher_default(supply->from_slurm);
}

const char *launching_mark(const struct launching *launching, const struct spec *spec)
{
    return launching->by_flag && !is_local(launching->named) && spec->cards <= 1 ? launching->named->name
                                                                                 : NULL;
}

bool launching_wrap(const struct launching *launching, const struct supply *supply,
                    const struct strlist *hosts, const struct planned_run *run, struct job *job,
                    struct error *err)
{
    const struct launcher *launcher = run->launcher ? run->launcher : launchers[0];
    const struct spec *spec = &run->spec;
    /* A job that fits this machine stays on it, even in an allocation of several. */
    bool stays_here = supply->from_slurm && spec->machines <= 1 && !launcher->finds_machines;
    const struct strlist none = { 0 };
    const struct launch launch = {
        .machines = spec->cards ? spec->machines : 1,
        .cards_per_machine = spec->cards ? spec_cards_per_machine(spec) : 1,
        .hosts = stays_here ? &none : hosts,
        .hosts_from_slurm = supply->from_slurm,
        .counts_cards = spec->cards > 0,
        .on_gpu = text_equal(run->device_type, "gpu"),
        .gpus_by_flag = text_equal(supply->pool_source, "--gpus"),
        .starts_own_ranks = run->starts_own_ranks,
        .arguments = &launching->arguments,
        .name = run->labels.name,
    };
    if (run->starts_own_ranks)
        launch_tell_paddle_of_machines(&launch, job);
    return launcher->wrap(&launch, job, err);
}
