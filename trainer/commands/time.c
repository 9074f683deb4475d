/* The `time` verb. It prints the lines of `caffe time`, so that whatever reads those reads these. */
#include <stdarg.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "trainer/commands/verbs.h"
#include "trainer/training/efficiency.h"
#include "trainer/training/flops.h"

/* The first passes fault pages in and choose algorithms. */
enum { UNTIMED_PASSES = 2, NARROWEST_NAME = 10 };

struct time_settings {
    struct training_settings training;
    long iterations;
};

/* Caffe logs through glog, so each line starts as glog's do. */
PRINTF_LIKE(2) static void print_from(int line, const char *format, ...)
{
    struct timespec now;
    struct tm local;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "I%m%d %H:%M:%S", localtime_r(&now.tv_sec, &local));

    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    printf("%s.%06ld %5d time.c:%d] %s\n", stamp, now.tv_nsec / 1000, (int)getpid(), line, text);
    free(text);
}
#define print_line(...) print_from(__LINE__, __VA_ARGS__)

static bool pass(struct training *training, const struct batch *batch, struct step_report *report,
                 struct error *err)
{
    struct backend *backend = training->backend;
    double start = clock_monotonic();
    bool ok = backend->ops->compute_gradients(backend, batch, training->loss_scale.value, err) &&
              backend->ops->finish(backend, &report->outcome, err);
    report->batch_s = clock_monotonic() - start;
    return ok;
}

static void print_direction(int width, const char *name, const char *direction, double seconds, double flops,
                            bool fused)
{
    char remark[64] = "";
    if (fused)
        strcpy(remark, " (fused)");
    else if (flops > 0 && seconds > 0)
        snprintf(remark, sizeof remark, " %.2f GFLOP/s", flops / seconds / 1e9);
    print_line("%*s\t%s: %.4f ms.%s", width, name, direction, 1e3 * seconds, remark);
}

static void print_averages(const struct training *training, const struct layer_time *times, double iterations,
                           double total_s)
{
    const struct graph *graph = &training->graph;
    int width = NARROWEST_NAME;
    for (size_t i = 0; i < graph->layer_count; i++)
        if ((int)strlen(graph->layers[i].name) > width)
            width = (int)strlen(graph->layers[i].name);

    print_line("Average time per layer: ");
    double samples = (double)training->options.batch_size;
    struct layer_time all = { 0 };
    for (size_t i = 0; i < graph->layer_count; i++) {
        const char *name = graph->layers[i].name;
        struct flops flops = flops_of_layer(graph, training->backend, i);
        struct layer_time mean = { times[i].forward_s / iterations, times[i].backward_s / iterations };
        print_direction(width, name, "forward", mean.forward_s, flops.forward * samples, times[i].fused);
        print_direction(width, name, "backward", mean.backward_s, flops.backward * samples, times[i].fused);
        all.forward_s += mean.forward_s;
        all.backward_s += mean.backward_s;
    }
    print_line("Average Forward pass: %.4f ms.", 1e3 * all.forward_s);
    print_line("Average Backward pass: %.4f ms.", 1e3 * all.backward_s);
    print_line("Average Forward-Backward: %.4f ms.", 1e3 * total_s / iterations);
    print_line("Total Time: %.4f ms.", 1e3 * total_s);
}

static bool time_passes(struct training *training, const struct batch *batch, long iterations,
                        const struct layer_time *times, struct error *err)
{
    struct efficiency efficiency = efficiency_begin(training, 0);
    print_line("*** Benchmark begins ***");
    print_line("Testing for %ld iterations.", iterations);
    for (long i = 0; i < iterations; i++) {
        struct step_report report = { 0 };
        if (!pass(training, batch, &report, err))
            return false;
        efficiency_add_step(&efficiency, &report);
        print_line("Iteration: %ld forward-backward time: %.4f ms.", i + 1, 1e3 * report.batch_s);
    }
    print_averages(training, times, (double)iterations, efficiency.seconds);
    print_line("*** Benchmark ends ***");
    efficiency_print(&efficiency);
    return true;
}

/* The layers are timed here too, and the times thrown away: a timed pass on a GPU is a separate CUDA graph,
 * whose first launch is slow. */
static bool warm_up(struct training *training, const struct batch *batch, struct layer_time *times,
                    struct error *err)
{
    struct step_report report = { 0 };
    training->backend->ops->time_layers(training->backend, times);
    for (int i = 0; i < UNTIMED_PASSES; i++)
        if (!pass(training, batch, &report, err))
            return false;
    for (size_t i = 0; i < training->graph.layer_count; i++)
        times[i].forward_s = times[i].backward_s = 0;
    print_line("Initial loss: %.6f", report.outcome.loss);
    return true;
}

static bool time_model(struct training *training, const struct time_settings *settings, struct error *err)
{
    struct backend *backend = training->backend;
    training_print_header(training, &settings->training);
    const struct batch *batch = loader_next(&training->loader, err);
    struct layer_time *times = xcalloc(training->graph.layer_count, sizeof *times);
    bool ok = batch && warm_up(training, batch, times, err) &&
              time_passes(training, batch, settings->iterations, times, err);
    backend->ops->time_layers(backend, NULL);
    free(times);
    return ok;
}

static int run_time(void *untyped, const struct arguments *args, struct error *err)
{
    const struct time_settings *settings = untyped;
    struct training training = { 0 };
    int code = EXIT_BAD_INPUT;
    if (verb_check_no_arguments(args, err) && training_open(&training, &settings->training, err))
        code = time_model(&training, settings, err) ? EXIT_OK : EXIT_RUN_FAILED;
    return training_close(&training, code, err);
}

#define AT(field) offsetof(struct time_settings, field)
static const struct option_row rows[] = {
    { "iterations", OPTION_LONG, AT(iterations), "N", "passes to time (default: 50)", 1 },
    { NULL },
};

static const struct option_group groups[] = {
    { "Model and device", training_option_rows, AT(training) },
    { "Length", rows, 0 },
    { NULL },
};

const struct command time_command = {
    .name = "time",
    .summary = "time each layer's forward and backward pass, as `caffe time` does",
    .usage = { "reference_train time --model NAME|FILE [--iterations N] [OPTIONS]",
               "Runs one batch forward and backward again and again, with no update, and prints each layer's "
               "time and GFLOP/s. The batch is synthetic unless --data is given.",
               "reference_train time --model CaffeNet --iterations 10 | benchmark_train parse -", groups },
    .settings_size = sizeof(struct time_settings),
    .defaults = &(const struct time_settings){ { .data = "synthetic", .alone = true }, .iterations = 50 },
    .run = run_time,
};
