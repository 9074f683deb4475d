#include "harness/ab/contender.h"

#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/run/setup.h"

static const char *const rank_launchers[] = { "mpirun",
                                              "mpiexec",
                                              "mpiexec.hydra",
                                              "horovodrun",
                                              "torchrun",
                                              "deepspeed",
                                              "fleetrun",
                                              "torch.distributed.run",
                                              "torch.distributed.launch",
                                              "paddle.distributed.launch",
                                              NULL };

bool command_words(const char *command, struct strlist *words, struct error *err)
{
    if (!words_split(command, words, err))
        return false;
    if (words->count == 0)
        return fail(err, "the command is empty");
    return words_check_no_operator(command, err) || fail_within(err, "%s", command);
}

/* The message shows the spec and the --set flags that would choose the config's first run. */
static bool refuse_sweep(const struct plan *plan, const char *config, struct error *err)
{
    struct buf advice = { 0 };
    char *first = spec_format(&plan->runs[0].spec), *last = spec_format(&plan->runs[plan->count - 1].spec);
    if (!plan->choices.count || !text_equal(first, last))
        buf_printf(&advice, " by its spec, such as %s%s",
                   plan->runs[0].spec.batch_size ? first : "dynamic_bs8_fp32_DP_N1C1",
                   plan->choices.count ? ", and" : "");
    for (size_t i = 0; i < plan->choices.count; i++) {
        buf_add_text(&advice, i ? " --set " : " with --set ");
        words_add_quoted(&advice, plan->choices.items[i]);
    }
    error_set(err, "%s stands for %zu runs; name one%s", config, plan->count, advice.data);
    buf_free(&advice);
    free(first);
    free(last);
    return false;
}

static bool make_plan(struct contender *contender, const struct contender_source *source,
                      const struct plan_options *options, struct error *err)
{
    struct plan *plan = &contender->plan;
    if (source->config ? !plan_from_config(source->config, source->spec, options, plan, err)
                       : !plan_from_command(source->command, NULL, source->spec, options, plan, err))
        return false;
    if (plan->count != 1 && !source->run_name)
        return refuse_sweep(plan, source->config, err);
    for (size_t i = 0; i < plan->count; i++)
        if (plan->count == 1 || text_equal(plan->runs[i].labels.name, source->run_name))
            contender->run = &plan->runs[i];
    if (!contender->run)
        return fail(err, "%s has no run %s", source->config, source->run_name);
    contender->formats = planned_run_load_formats(contender->run, err);
    return contender->formats && program_check(contender->run, plan->folder, err);
}

bool contender_plan(struct contender *contender, const char *label, const struct contender_source *source,
                    const struct plan_options *options, struct error *err)
{
    *contender = (struct contender){ .label = label };
    struct plan_options own = *options;
    own.profile = true;
    if (source->checkout)
        own.checkout = source->checkout;
    return make_plan(contender, source, &own, err) || fail_within(err, "%s", label);
}

void contender_free(struct contender *contender)
{
    if (contender->formats)
        format_set_free(contender->formats);
    plan_free(&contender->plan);
}

bool contender_has_ranks(const struct contender *contender)
{
    const struct planned_run *run = contender->run;
    return run->cards > 1 || run->launcher || run->starts_own_ranks ||
           job_mentions(&run->timed, rank_launchers);
}

bool contender_is_elsewhere(const struct contender *contender)
{
    return contender->run->timed.remote || job_has_remote_client(&contender->run->timed);
}

const char *contender_unfreezable(const struct contender *contender)
{
    const struct planned_run *run = contender->run;
    if (text_equal(run->device_type, "gpu"))
        return "runs on a GPU";
    if (contender_is_elsewhere(contender))
        return "runs on another machine or in a container";
    return contender_has_ranks(contender) && !run->timed.probed ? "has several ranks" : NULL;
}
