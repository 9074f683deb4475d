#include "harness/run/setup.h"

#include "harness/run/capture.h"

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
