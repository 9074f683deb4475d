#include "harness/run/setup.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/launch/launcher.h"
#include "harness/run/capture.h"
#include "harness/telemetry/machine.h"

bool setup_prepare_data(const struct planned_run *run, const struct prepare_options *options,
                        struct error *err)
{
    for (size_t i = 0; i < run->dataset_count; i++)
        if (!prepare_dataset(run->datasets[i].name, run->datasets[i].folder, options, err))
            return fail_within(err, "the data is not ready");
    return true;
}

bool setup_run_commands(const struct planned_run *run, const char *folder, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < run->setup_count; i++) {
        const struct job *job = &run->setup[i];
        struct process_request process = { &job->argv, &job->variables, &job->unset,
                                           job->folder ? job->folder : folder };
        struct buf output = { 0 };
        ok = process_capture(&process, job->time_limit, &output, err) ||
             fail_within(err, "a set-up command failed");
        buf_free(&output);
    }
    return ok;
}

static const char *why_not(const char *name, bool is_path)
{
    if (strchr(name, ' '))
        return "no program has that name; if it is a whole command, give it as separate words, without the "
               "quotes";
    return is_path ? "there is no such file, or it is not executable" : "it is not on PATH";
}

static bool can_start(const char *name, const struct planned_run *run, const char *folder, struct error *err)
{
    bool is_path = strchr(name, '/') != NULL;
    char *path =
        is_path ? path_join(folder, name)
                : path_find_program(name, job_variable("PATH", &run->timed.variables, &run->timed.unset));
    bool found = path && access(path, X_OK) == 0 && !path_is_folder(path);
    free(path);
    const char *packages = launcher_packages(name);
    return found || fail(err, "cannot start '%s': %s%s%s", name, why_not(name, is_path), packages ? "; " : "",
                         packages ? packages : "");
}

bool program_check(const struct planned_run *run, const char *folder, struct error *err)
{
    if (run->setup_count)
        return true;
    /* A remote job's program need only be on its nodes, and torchrun takes a script that is not executable.
     */
    bool direct = !run->timed.remote && !text_ends_with(run->program, ".py");
    return can_start(run->timed.argv.items[0], run, folder, err) &&
           (!direct || can_start(run->program, run, folder, err));
}
