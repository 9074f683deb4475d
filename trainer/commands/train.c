/* The `train` verb. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "trainer/commands/verbs.h"
#include "trainer/training/dump.h"
#include "trainer/training/efficiency.h"
#include "trainer/training/epochs.h"
#include "trainer/training/profile.h"

enum { DEFAULT_STEPS = 100 };

struct train_settings {
    struct training_settings training;
    long steps, epochs;
    const char *profiler_options, *dump;
};

struct run {
    const struct train_settings *settings;
    struct training training;
    long steps, steps_per_epoch;
    struct step_range profiled;
    struct layer_time *times;
    struct epoch epoch;
    struct efficiency efficiency;
    FILE *dump; /* on rank 0 */
};

static void print_step(const struct run *run, long step, const struct step_report *report)
{
    size_t samples = run->training.options.batch_size;
    printf("[Train][Epoch %ld/%ld][Iter: %ld/%ld] lr: %.7f, loss: %.6f, batch_cost: %.6fs, "
           "reader_cost: %.6fs, samples: %zu, ips: %.5f samples/s\n",
           step / run->steps_per_epoch + 1, run->epoch.total, step + 1, run->steps,
           run->training.graph.optimizer.learning_rate, report->outcome.loss, report->batch_s,
           report->reader_s, samples, (double)samples / report->batch_s);
}

static bool take_step(struct run *run, long step, struct error *err)
{
    struct training *training = &run->training;
    if (run->profiled.end && step == run->profiled.first)
        training->backend->ops->time_layers(training->backend, run->times);
    struct step_report report;
    if (!training_step(training, &report, err))
        return false;
    print_step(run, step, &report);
    if (!isfinite(report.outcome.loss)) {
        error_set(err, "the loss is not finite at step %ld; try a lower --learning_rate", step + 1);
        return job_agree(&training->job, false, err);
    }

    bool is_last = step + 1 == run->steps;
    efficiency_add_step(&run->efficiency, &report);
    if (is_last || efficiency_is_due(&run->efficiency))
        efficiency_print(&run->efficiency);
    epoch_add_step(&run->epoch, training, &report);
    /* The dump holds the last training batch, so it must come before the evaluation loads another. */
    if (is_last && run->dump && !dump_write(training, run->dump, err))
        return fail_within(err, "%s", run->settings->dump);
    bool ends_epoch = (step + 1) % run->steps_per_epoch == 0;
    return !(ends_epoch && run->settings->training.evaluates) || epoch_finish(&run->epoch, training, err);
}

static long planned_steps(const struct run *run)
{
    if (run->profiled.end)
        return run->profiled.end;
    if (run->settings->epochs)
        return run->settings->epochs * run->steps_per_epoch;
    return run->settings->steps ? run->settings->steps : DEFAULT_STEPS;
}

static bool train(struct run *run, struct error *err)
{
    struct training *training = &run->training;
    run->steps_per_epoch = (long)loader_steps_per_epoch(&training->loader);
    run->steps = planned_steps(run);
    run->epoch = (struct epoch){ 1, (run->steps - 1) / run->steps_per_epoch + 1 };
    run->times = xcalloc(training->graph.layer_count, sizeof *run->times);
    training_print_header(training, &run->settings->training);
    run->efficiency = efficiency_begin(training, run->steps);

    bool ok = true;
    for (long step = 0; ok && step < run->steps; step++)
        ok = take_step(run, step, err);
    if (ok && run->profiled.end)
        profile_print(training, run->times, run->profiled.end - run->profiled.first);
    training->backend->ops->time_layers(training->backend, NULL);
    free(run->times);
    return ok;
}

static bool check_arguments(const struct train_settings *settings, const struct arguments *args,
                            struct step_range *profiled, struct error *err)
{
    if (!verb_check_no_arguments(args, err))
        return false;
    if (settings->steps && settings->epochs)
        return fail(err, "give --steps or --epochs, not both");
    if (settings->training.held_out >= 0 && !settings->epochs)
        return fail(err, "--validation_samples needs --epochs");
    return !settings->profiler_options || profile_parse_options(settings->profiler_options, profiled, err);
}

static bool open_dump(struct run *run, struct error *err)
{
    const char *path = run->settings->dump;
    if (!path || run->training.job.ranks.rank != 0)
        return true;
    run->dump = fopen(path, "wbe");
    return run->dump || fail(err, "%s: cannot write: %s", path, strerror(errno));
}

static int run_train(void *untyped, const struct arguments *args, struct error *err)
{
    struct train_settings *settings = untyped;
    settings->training.evaluates = settings->epochs > 0;
    struct run run = { settings };
    int code = EXIT_BAD_INPUT;
    if (check_arguments(settings, args, &run.profiled, err) &&
        training_open(&run.training, &settings->training, err) && open_dump(&run, err))
        code = train(&run, err) ? EXIT_OK : EXIT_RUN_FAILED;
    if (run.dump)
        fclose(run.dump);
    return training_close(&run.training, code, err);
}

#define AT(field) offsetof(struct train_settings, field)
static const struct option_row rows[] = {
    { "steps", OPTION_LONG, AT(steps), "N", "steps to take (default: 100)", 1 },
    { "epochs", OPTION_LONG, AT(epochs), "N", "passes over the data, each with an evaluation", 1, 1e9 },
    { "validation_samples", OPTION_LONG, AT(training.held_out), "N",
      "hold out the last N training samples (default: val_list.txt, or a sixth of IDX data)" },
    { "learning_rate", OPTION_DOUBLE, AT(training.learning_rate), "RATE", "replaces the model's", 1e-30 },
    { "profiler_options", OPTION_TEXT, AT(profiler_options), "batch_range=[A,B]",
      "time the layers over steps A+1 to B, print them and stop" },
    { "dump", OPTION_OUTPUT, AT(dump), "FILE",
      "write the weights, and the last step's batch and gradients, as safetensors" },
    { NULL },
};

static const struct option_group groups[] = {
    { "Model and device", training_option_rows, AT(training) },
    { "Training", rows, 0 },
    { NULL },
};

const struct command train_command = {
    .name = "train",
    .summary = "train a model and print a line for each step",
    .usage = { "reference_train train --model NAME|FILE --data FOLDER|synthetic [OPTIONS]",
               "Trains a model: forward, backward and update. The same seed and thread count repeat a run "
               "exactly. Started by mpirun or srun, the ranks train one model together.",
               "reference_train train --model MobileNetV2 --data synthetic --steps 20", groups },
    .settings_size = sizeof(struct train_settings),
    .defaults = &(const struct train_settings){ .training.held_out = -1 },
    .run = run_train,
};
