#include "trainer/training/training.h"

#include <math.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "trainer/devices.h"
#include "trainer/graph/model.h"
#include "trainer/log.h"
#include "trainer/parallel/host_all_reduce.h"
#include "trainer/training/initialize.h"
#include "trainer/training/memory_need.h"

static const char *const devices[] = {
    [DEVICE_AUTO] = "auto", [DEVICE_CPU] = "cpu", [DEVICE_GPU] = "gpu", NULL
};
static const char *const precisions[] = {
    [PRECISION_FP32] = "fp32", [PRECISION_FP16] = "fp16", [PRECISION_BF16] = "bf16", NULL
};

#define AT(field) offsetof(struct training_settings, field)
const struct option_row training_option_rows[] = {
    { "model", OPTION_TEXT, AT(model), "NAME|FILE", "a shipped model, or a model file" },
    { "data", OPTION_TEXT, AT(data), "FOLDER|synthetic",
      "IDX files, JPEG or PNG files with lists, or generated images" },
    { "device", OPTION_CHOICE, AT(device), NULL, "where to compute (default: auto)", .choices = devices },
    { "precision", OPTION_CHOICE, AT(precision), NULL, "of the activations (default: fp32)",
      .choices = precisions },
    { "batch_size", OPTION_LONG, AT(batch_size), "N", "samples a step on each card (default: the model's)", 1,
      1e9 },
    { "threads", OPTION_LONG, AT(threads), "N", "CPU threads (default: OMP_NUM_THREADS, else all cores)", 1,
      1024 },
    { "seed", OPTION_LONG, AT(seed), "N", "for the weights, the order of the data and dropout (default: 0)" },
    { "engine", OPTION_TEXT, AT(engine), "NAME", "forces one of the device's ways to compute" },
    { NULL },
};

/* A model's rate suits its own batch size. SGD diverges on the noisier gradients of a smaller batch unless
 * the rate shrinks with it (the linear rule of Goyal et al. 2017). Adam bounds its steps by itself. */
static double learning_rate_for(const struct graph *graph, size_t samples_per_step)
{
    double share = fmin(1, (double)samples_per_step / (double)graph->default_batch_size);
    bool shrinks = graph->names_batch_size && graph->optimizer.type == OPTIMIZER_SGD;
    return graph->optimizer.learning_rate * (shrinks ? share : 1);
}

static bool load_model(struct training *training, const struct training_settings *settings, struct error *err)
{
    struct graph *graph = &training->graph;
    const struct ranks *ranks = &training->job.ranks;
    if (!settings->model || !settings->data)
        return fail(err, "--%s is required", settings->model ? "data" : "model");
    if (!model_load(settings->model, graph, err))
        return false;

    training->options = (struct backend_options){
        .batch_size = settings->batch_size ? (size_t)settings->batch_size : graph->default_batch_size,
        .precision = settings->precision,
        .threads = settings->threads ? (int)settings->threads : job_default_threads(&training->job),
        .seed = (uint64_t)settings->seed + ((uint64_t)ranks->rank << 32), /* each rank drops other values */
        .engine = settings->engine,
        .hook = ranks->count > 1 ? buckets_hook(&training->buckets) : (struct gradient_hook){ 0 },
        .card = ranks->local_rank,
        .upcoming = loader_upcoming(&training->loader),
    };
    graph->optimizer.learning_rate =
        settings->learning_rate > 0
            ? settings->learning_rate
            : learning_rate_for(graph, training->options.batch_size * (size_t)ranks->count);
    return true;
}

static bool open_data(struct training *training, const struct training_settings *settings, bool on_cpu,
                      struct error *err)
{
    struct data *data = &training->data;
    const struct ranks *ranks = &training->job.ranks;
    size_t batch_size = training->options.batch_size;
    struct data_request request = { settings->data, training->graph.layers[0].shape,
                                    graph_class_count(&training->graph), batch_size * (size_t)ranks->count,
                                    (uint64_t)settings->seed };
    if (!data_open(data, &request, err) ||
        (settings->evaluates && !data_open_for_evaluation(data, &request, settings->held_out, err)))
        return false;
    struct loader_options options = {
        .shape = request.shape,
        .batch_size = batch_size,
        .threads = training->options.threads,
        .rank = ranks->rank,
        .rank_count = ranks->count,
        .seed = request.seed,
        .prefetch = data->source->costly || !on_cpu,
    };
    return loader_init(&training->loader, data->parts[PART_TRAIN], &options, err);
}

static bool open_backend(struct training *training, const struct backend_ops *ops, uint64_t seed,
                         struct error *err)
{
    training->backend = ops->create(&training->graph, &training->options, err);
    return training->backend && initialize_parameters(training->backend, &training->graph, seed, err);
}

/* With --device auto, machines may come to different choices. */
static bool check_same_device(struct training *training, struct error *err)
{
    const struct ranks *ranks = &training->job.ranks;
    const char *device = training->backend->ops->device;
    char *initials = xcalloc((size_t)ranks->count, 1);
    bool ok = ranks->gather(device, 1, initials, err) &&
              (initials[0] == device[0] || fail(err, "this rank has a %s, but rank 0 has not", device));
    free(initials);
    return ok;
}

static bool connect_ranks(struct training *training, struct error *err)
{
    struct backend *backend = training->backend;
    struct job *job = &training->job;
    if (!job_agree(job, check_same_device(training, err), err))
        return false;
    training->buckets.all_reduce = backend->ops->connect
                                       ? backend->ops->connect(backend, &job->ranks, err)
                                       : host_all_reduce_new(job->mpi, backend->ops->gradient_memory(backend),
                                                             buckets_most(&training->graph), err);
    return training->buckets.all_reduce;
}

bool training_open(struct training *training, const struct training_settings *settings, struct error *err)
{
    struct job *job = &training->job;
    if (!(settings->alone ? job_join_alone(job, err) : job_join(job, err)))
        return false;
    training->outcomes = xcalloc((size_t)job->ranks.count, sizeof *training->outcomes);
    training->loss_scale = loss_scale_for(settings->precision);

    /* No rank takes its memory before all have seen how much is free. */
    const struct backend_ops *ops =
        device_backend(settings->device, job->ranks.local_rank, &training->warnings, err);
    bool ok = ops && load_model(training, settings, err) &&
              memory_need_check(ops, &training->graph, &training->options, job->share.neighbours, err);
    if (!job_agree(job, ok, err) || !ok)
        return false;
    ok = open_data(training, settings, text_equal(ops->device, "cpu"), err) &&
         open_backend(training, ops, (uint64_t)settings->seed, err);
    return job_agree(job, ok, err) && ok && (job->ranks.count == 1 || connect_ranks(training, err));
}

static void describe_data(const struct training *training, struct backend_facts *facts)
{
    const struct data *data = &training->data;
    strlist_printf(&facts->settings, "data=%s", data->source->name);
    strlist_printf(&facts->settings, "train_samples=%zu", data->parts[PART_TRAIN].count);
    if (data->source == &synthetic_source)
        strlist_add(
            &facts->warnings,
            "the data is synthetic, so the speed leaves out reading images; give --data to include it");
}

static void describe_job(const struct training *training, struct backend_facts *facts)
{
    const struct job *job = &training->job;
    if (job->launcher.name)
        strlist_printf(&facts->settings, "launcher=%s", job->launcher.name);
    if (training->buckets.all_reduce)
        strlist_printf(&facts->settings, "all_reduce=%s", training->buckets.all_reduce->library);
    if (job->ranks.count > 1 && training->options.threads > job->share.cores)
        strlist_printf(&facts->warnings, "the ranks have more threads than cores: %d on %.3g for each",
                       training->options.threads, job->share.cores);
}

void training_print_header(const struct training *training, const struct training_settings *settings)
{
    struct backend_facts facts = { 0 };
    strlist_printf(&facts.settings, "model=%s", settings->model);
    strlist_printf(&facts.settings, "parameters=%zu", graph_parameter_count(&training->graph));
    strlist_printf(&facts.settings, "batch_size=%zu", training->options.batch_size);
    strlist_printf(&facts.settings, "precision=%s", precisions[settings->precision]);
    if (settings->precision != PRECISION_FP32) {
        strlist_add(&facts.settings, "weights=fp32");
        strlist_printf(&facts.settings, "loss_scaling=%s", training->loss_scale.dynamic ? "dynamic" : "none");
    }
    strlist_printf(&facts.settings, "seed=%ld", settings->seed);
    strlist_extend(&facts.warnings, &training->warnings);
    describe_data(training, &facts);
    describe_job(training, &facts);
    training->backend->ops->describe(training->backend, &facts);
    log_header(training->backend->ops->device, training->job.ranks.count, &facts);
}

static bool combine_outcomes(struct training *training, struct outcome *outcome, struct error *err)
{
    const struct ranks *ranks = &training->job.ranks;
    if (!ranks->gather(outcome, sizeof *outcome, training->outcomes, err))
        return false;
    *outcome = (struct outcome){ .skipped = outcome->skipped };
    for (int i = 0; i < ranks->count; i++) {
        outcome->loss += training->outcomes[i].loss / ranks->count;
        outcome->correct += training->outcomes[i].correct;
    }
    return true;
}

bool training_step(struct training *training, struct step_report *report, struct error *err)
{
    struct backend *backend = training->backend;
    struct all_reduce *all_reduce = training->buckets.all_reduce;
    struct loss_scale *scale = &training->loss_scale;
    training->gradient_scale = 1 / (scale->value * training->job.ranks.count);
    struct update update = { training->graph.optimizer.learning_rate, training->gradient_scale,
                             scale->dynamic };

    double start = clock_monotonic();
    const struct batch *batch = loader_next(&training->loader, err);
    *report = (struct step_report){ .reader_s = clock_monotonic() - start };
    if (!batch || !backend->ops->compute_gradients(backend, batch, scale->value, err) ||
        (all_reduce && !buckets_join(&training->buckets, err)) ||
        !backend->ops->update(backend, &update, err) ||
        !backend->ops->finish(backend, &report->outcome, err) ||
        !combine_outcomes(training, &report->outcome, err))
        return false;
    report->batch_s = clock_monotonic() - start;
    if (all_reduce)
        report->communication = all_reduce->ops->last_times(all_reduce);
    loss_scale_adjust(scale, report->outcome.skipped);
    return true;
}

int training_close(struct training *training, int exit_code, struct error *err)
{
    if (exit_code != EXIT_OK)
        job_fail(&training->job, exit_code, err);
    if (training->buckets.all_reduce)
        training->buckets.all_reduce->ops->destroy(training->buckets.all_reduce);
    if (training->backend)
        training->backend->ops->destroy(training->backend);
    loader_free(&training->loader);
    data_close(&training->data);
    graph_free(&training->graph);
    free(training->outcomes);
    strlist_free(&training->warnings);
    job_leave(&training->job);
    return exit_code;
}
