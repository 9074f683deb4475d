#include "harness/plan/common/supply.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "harness/plan/common/host_list.h"

static const char visible_devices[] = "CUDA_VISIBLE_DEVICES";
static const char node_count[] = "PADDLE_NNODES";

/* What paddle.distributed.launch takes its machines from, strongest first. The last is a count. */
static const char *const cluster_variables[] = { "DISTRIBUTED_TRAINER_ENDPOINTS", "PADDLE_TRAINER_ENDPOINTS",
                                                 "PADDLE_IPS", node_count };

static bool is_gpu_id(const char *id)
{
    return !id[strspn(id, "0123456789")] || text_starts_with(id, "GPU-") || text_starts_with(id, "MIG-");
}

static bool check_distinct(const struct strlist *list, const char *source, struct error *err)
{
    struct strlist sorted = { 0 };
    strlist_extend(&sorted, list);
    strlist_sort(&sorted);
    bool ok = true;
    for (size_t i = 1; ok && i < sorted.count; i++)
        if (text_equal(sorted.items[i - 1], sorted.items[i]))
            ok = fail(err, "%s names %s twice", source, sorted.items[i]);
    strlist_free(&sorted);
    return ok;
}

/* As CUDA does, stops at the first entry that is no GPU, such as -1. Returns whether it read every entry. */
static bool read_gpu_ids(const char *text, struct strlist *pool)
{
    struct strlist ids = { 0 };
    strlist_split(&ids, text, ',');
    for (size_t i = 0; i < ids.count && is_gpu_id(ids.items[i]); i++)
        strlist_add(pool, ids.items[i]);
    bool whole = ids.count == pool->count;
    strlist_free(&ids);
    return whole;
}

static bool read_pool(const char *option, struct supply *supply, struct error *err)
{
    const char *text = option ? option : getenv(visible_devices);
    if (!text)
        return true;
    supply->pool_source = option ? "--gpus" : visible_devices;
    bool whole = read_gpu_ids(text, &supply->pool);
    bool ok = !option || (whole && supply->pool.count) ||
              fail(err, "--gpus takes indices or UUIDs joined by commas, such as 0,1, not '%s'", option);
    return ok && check_distinct(&supply->pool, supply->pool_source, err);
}

/* The number of different hosts in "HOST:PORT,HOST:PORT,...". */
static long count_hosts(const char *addresses)
{
    struct strlist hosts = { 0 };
    strlist_split(&hosts, addresses, ',');
    for (size_t i = 0; i < hosts.count; i++)
        *strchrnul(hosts.items[i], ':') = '\0';
    strlist_sort(&hosts);
    long count = 0;
    for (size_t i = 0; i < hosts.count; i++)
        count += i == 0 || !text_equal(hosts.items[i - 1], hosts.items[i]);
    strlist_free(&hosts);
    return count;
}

static bool read_cluster_variables(struct supply *supply)
{
    for (size_t i = 0; i < COUNT_OF(cluster_variables); i++) {
        const char *value = variable_text(cluster_variables[i]);
        if (!value)
            continue;
        supply->from_cluster_variables = true;
        supply->machine_source = cluster_variables[i];
        /* An elastic range, such as 2:4, does not say how many machines will train, so it supplies none. */
        if (cluster_variables[i] != node_count)
            supply->machines = count_hosts(value);
        else if (!parse_long(value, &supply->machines))
            supply->machines = 0;
        return true;
    }
    return false;
}

static bool read_machines(const char *option, struct supply *supply, struct strlist *hosts, struct error *err)
{
    if (!option && read_cluster_variables(supply))
        return true;
    const char *allocation = variable_text("SLURM_JOB_NODELIST") ? "SLURM_JOB_NODELIST" : "SLURM_NODELIST";
    if (!option && !variable_text(allocation))
        return true;
    supply->from_slurm = !option;
    supply->machine_source = option ? "--hosts" : allocation;
    if (!(option ? host_list_read(option, hosts, err)
                 : host_list_expand(variable_text(allocation), hosts, err)))
        return fail_within(err, "%s", supply->machine_source);
    supply->machines = (long)hosts->count;
    return check_distinct(hosts, supply->machine_source, err);
}

bool supply_read(const struct plan_options *options, struct supply *supply, struct strlist *hosts,
                 struct error *err)
{
    *supply = (struct supply){ 0 };
    return read_pool(options->gpus, supply, err) && read_machines(options->hosts, supply, hosts, err);
}

void supply_replace_pool(struct supply *supply, const char *gpus)
{
    supply->pool_source = visible_devices;
    strlist_free(&supply->pool);
    read_gpu_ids(gpus, &supply->pool);
}

bool supply_leave_to_scheduler(struct supply *supply, struct error *err)
{
    if (supply->from_slurm)
        return true;
    if (text_equal(supply->pool_source, "--gpus"))
        return fail(err, "--gpus cannot be honoured: the scheduler chooses a job's GPUs");
    supply->from_scheduler = true;
    supply->pool_source = NULL;
    strlist_free(&supply->pool);
    return true;
}

static bool check_machines(const struct supply *supply, const struct spec *spec, struct error *err)
{
    if (spec->machines <= 1 || (supply->from_scheduler && !supply->machine_source))
        return true;
    if (!supply->machine_source)
        return fail(
            err,
            "a run on %ld cards needs %ld machines, and nothing supplies them: give --hosts, run in a Slurm "
            "allocation, or set %s=%ld on a Paddle cluster",
            spec->cards, spec->machines, node_count, spec->machines);
    /* Spare hosts of a list are left unused. Paddle's launcher would use all that its variables name. */
    if (supply->machines == spec->machines ||
        (supply->machines > spec->machines && !supply->from_cluster_variables))
        return true;
    return fail(err, "a run on %ld cards needs %ld machines, but %s supplies %ld", spec->cards,
                spec->machines, supply->machine_source, supply->machines);
}

static bool take_gpus(const struct supply *supply, const struct planned_run *run, struct strlist *gpus,
                      struct error *err)
{
    bool on_gpu = text_equal(run->device_type, "gpu");
    size_t needed = (size_t)spec_cards_per_machine(&run->spec);
    if (text_equal(run->device_type, "cpu") || (!on_gpu && !supply->pool.count))
        return true;
    if (!supply->pool_source) {
        for (size_t i = 0; i < needed; i++)
            strlist_printf(gpus, "%zu", i);
        return true;
    }
    if (!supply->pool.count)
        return fail(err, "the run needs a GPU, but %s allows none; --device cpu runs it on the CPU",
                    supply->pool_source);
    if (supply->pool.count < needed)
        return fail(err, "a run on %ld cards needs %zu GPUs on a machine, but %s allows only %zu",
                    run->spec.cards, needed, supply->pool_source, supply->pool.count);
    for (size_t i = 0; i < (needed ? needed : supply->pool.count); i++)
        strlist_add(gpus, supply->pool.items[i]);
    return true;
}

bool supply_take(const struct supply *supply, struct planned_run *run, struct error *err)
{
    return check_machines(supply, &run->spec, err) && take_gpus(supply, run, &run->gpus, err);
}

/* Paddle's launcher starts a process for each entry of CUDA_VISIBLE_DEVICES, so a CPU job of several
 * processes gets -1, which is no GPU, for each. */
static void hide_gpus(const struct spec *spec, struct job *job)
{
    struct buf ids = { 0 };
    for (long i = 0; spec->cards > 1 && i < spec_cards_per_machine(spec); i++)
        buf_add_text(&ids, i ? ",-1" : "-1");
    strlist_assign(&job->variables, visible_devices, buf_text(&ids));
    buf_free(&ids);
}

/* A config or --set may give the job its own CUDA_VISIBLE_DEVICES, which must have a GPU for each card. */
static bool check_own_gpus(const struct planned_run *run, const struct job *job, struct error *err)
{
    const char *own = strlist_lookup(&job->variables, visible_devices);
    if (!own)
        return true;
    struct supply chosen = { .pool_source = "the job's own CUDA_VISIBLE_DEVICES" };
    struct strlist taken = { 0 };
    read_gpu_ids(own, &chosen.pool);
    bool ok = take_gpus(&chosen, run, &taken, err);
    strlist_free(&taken);
    strlist_free(&chosen.pool);
    return ok;
}

bool supply_confine(const struct supply *supply, const struct planned_run *run, struct job *job,
                    struct error *err)
{
    /* A CPU run sees no GPU, so that it cannot use one and be recorded under the wrong device. */
    if (text_equal(run->device_type, "cpu")) {
        hide_gpus(&run->spec, job);
    } else if (supply->pool_source) {
        char *ids = strlist_join(&run->gpus, ",");
        strlist_assign(&job->variables, visible_devices, ids);
        free(ids);
    } else if (!check_own_gpus(run, job, err)) {
        return false;
    }
    /* Paddle's launcher would bring in machines that the spec does not count. */
    bool unwanted = run->spec.machines == 1 || (run->spec.machines && !supply->from_cluster_variables);
    for (size_t i = 0; unwanted && i < COUNT_OF(cluster_variables); i++)
        if (variable_text(cluster_variables[i]))
            strlist_add(&job->unset, cluster_variables[i]);
    return true;
}
