/* benchmark_train CONFIG benchmark_train [SPEC], and benchmark_train CONFIG.yaml */
#include <string.h>

#include "base/command.h"
#include "base/text.h"
#include "harness/run/session.h"

struct settings {
    struct benchmark_options benchmark;
    struct session_options session;
};

static int run_config(void *untyped, const struct arguments *args, struct error *err)
{
    struct settings *settings = untyped;
    const struct strlist *words = &args->positional;
    for (const struct command *const *verb = this_program.commands; words->count && *verb; verb++) {
        if (text_equal(words->items[0], (*verb)->name)) {
            error_set(err, "options go after the command: benchmark_train %s [OPTIONS] ...", (*verb)->name);
            return EXIT_BAD_INPUT;
        }
    }
    bool is_yaml_alone = words->count == 1 && plan_config_is_yaml(words->items[0]);
    if ((words->count < 2 && !is_yaml_alone) || words->count > 3 || args->after_dashes.count) {
        error_set(err,
                  "expected CONFIG benchmark_train [SPEC], such as: benchmark_train %s benchmark_train "
                  "dynamic_bs8_fp32_DP_N1C1",
                  words->count ? words->items[0] : "CONFIG");
        return EXIT_BAD_INPUT;
    }

    if (words->count > 1 && plan_config_is_yaml(words->items[0]) && strchr(words->items[1], '=')) {
        error_set(err, "to choose among the config's runs, write --set %s", words->items[1]);
        return EXIT_BAD_INPUT;
    }

    const char *spec = words->count == 3 ? words->items[2] : NULL;
    struct benchmark benchmark = { .options = &settings->benchmark };
    int code = EXIT_BAD_INPUT;
    if ((is_yaml_alone || plan_check_mode(words->items[1], err)) &&
        plan_from_config(words->items[0], spec, &settings->benchmark.plan, &benchmark.plan, err))
        code = session_run_alone(&benchmark, &settings->session, err);
    benchmark_free(&benchmark);
    return code;
}

static const struct option_group groups[] = {
    BENCHMARK_OPTION_GROUPS(offsetof(struct settings, benchmark)),
    SESSION_OPTION_GROUPS(offsetof(struct settings, session)),
    { NULL },
};
static const struct settings defaults = { .benchmark.run = RUN_DEFAULTS };

const struct command tipc_command = {
    .name = "CONFIG",
    .summary = "run the benchmarks of a config",
    .usage = {
        .synopsis = "benchmark_train CONFIG.yaml [OPTIONS]\n"
                    "benchmark_train CONFIG benchmark_train [SPEC] [OPTIONS]",
        .description = "Runs every combination of a YAML config or a TIPC .txt config: prepares its data, makes the profiling "
                       "run and the timed run, and stores the logs and records. A pipe or a file also gets each record as one "
                       "line of JSON. --set and --cards choose among the runs. So does TIPC's SPEC, which is "
                       "TYPE_bsBATCH_PRECISION_MODE_NnCc, for n machines and c cards in all.",
        .example = "benchmark_train resnet.yaml --set batch_size=32 --cards 8\n"
                   "benchmark_train configs/MobileNetV2.txt benchmark_train dynamic_bs8_fp32_DP_N1C1",
        .groups = groups,
    },
    .settings_size = sizeof defaults,
    .defaults = &defaults,
    .run = run_config,
};
