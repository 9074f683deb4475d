/* benchmark_train suite FILE.yaml */
#include "harness/suite/suite.h"
#include "base/command.h"

static int run_suite(void *settings, const struct arguments *args, struct error *err)
{
    /* Only flags that were typed override the file. args->options lists those; the settings do not say. */
    (void)settings;
    if (args->positional.count != 1 || args->after_dashes.count) {
        error_set(err, "expected one suite file, such as: benchmark_train suite night.yaml");
        return EXIT_BAD_INPUT;
    }
    struct suite suite;
    int code = suite_load(args->positional.items[0], &args->options, &suite, err) ? night_run(&suite, err)
                                                                                  : EXIT_BAD_INPUT;
    suite_free(&suite);
    return code;
}

const struct command suite_command = {
    .name = "suite",
    .summary = "run a list of benchmarks, judge them and write the dashboard",
    .usage = {
        .synopsis = "benchmark_train suite FILE.yaml [OPTIONS]",
        .description = "Runs every benchmark of the file, runs the last good commit beside it where the history cannot decide, prints the gate's verdicts, writes the "
                       "dashboard and uploads. Each option is also a key of the file; the command line wins. "
                       "The shortest file is: benchmarks: [{name: mine, command: python train.py}]",
        .example = "benchmark_train suite night.yaml\n"
                   "benchmark_train suite night.yaml --upload influxdb+http://localhost:8086/nightly",
        .groups = suite_option_groups,
    },
    .settings_size = sizeof suite_defaults,
    .defaults = &suite_defaults,
    .run = run_suite,
};
