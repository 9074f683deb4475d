/* benchmark_train run -- COMMAND... */
#include "base/command.h"
#include "base/memory.h"
#include "harness/run/session.h"
#include "harness/run/setup.h"

struct settings {
    struct benchmark_options benchmark;
    struct session_options session;
    const char *name;
    const char *spec;
};

static bool settle_name(const struct settings *settings, const struct strlist *argv,
                        struct benchmark *benchmark, struct error *err)
{
    /* A command that is refused must not take a name. */
    struct plan *plan = &benchmark->plan;
    bool dry_run = settings->session.dry_run;
    char *tree = tree_root(&settings->session.tree);
    bool ok =
        benchmark_check(benchmark, err) && (dry_run || program_check(plan->runs, plan->folder, err)) &&
        plan_apart_from_namesakes(argv, settings->spec, &settings->benchmark.plan, tree, dry_run, plan, err);
    free(tree);
    return ok;
}

static int run_bare_command(void *untyped, const struct arguments *args, struct error *err)
{
    struct settings *settings = untyped;
    if (!args->after_dashes.count || args->positional.count) {
        error_set(err,
                  "the command to benchmark goes after --, such as: benchmark_train run -- python train.py");
        return EXIT_BAD_INPUT;
    }

    struct benchmark benchmark = { .options = &settings->benchmark };
    int code = EXIT_BAD_INPUT;
    if (plan_from_command(&args->after_dashes, settings->name, settings->spec, &settings->benchmark.plan,
                          &benchmark.plan, err) &&
        (settings->name || settle_name(settings, &args->after_dashes, &benchmark, err)))
        code = session_run_alone(&benchmark, &settings->session, err);
    benchmark_free(&benchmark);
    return code;
}

static const struct option_row rows[] = {
    { "name", OPTION_TEXT, offsetof(struct settings, name), "NAME",
      "the model's name in the record and the file names (default: from the command, with a series for each "
      "command)" },
    { "spec", OPTION_TEXT, offsetof(struct settings, spec), "SPEC",
      "what the command runs, such as dynamic_bs64_fp32_DP_N1C1; its batch size turns step times into "
      "samples/s" },
    { NULL },
};
static const struct option_group groups[] = {
    { "Labels", rows },
    BENCHMARK_OPTION_GROUPS(offsetof(struct settings, benchmark)),
    SESSION_OPTION_GROUPS(offsetof(struct settings, session)),
    { NULL },
};
static const struct settings defaults = { .benchmark.run = RUN_DEFAULTS };

const struct command run_command = {
    .name = "run",
    .summary = "benchmark any training command, with no config",
    .usage = {
        .synopsis = "benchmark_train run [--name NAME] [--spec SPEC] [OPTIONS] -- COMMAND...",
        .description = "Starts the command without a shell, reads its log as it comes, stores the log and prints the record as one line of JSON.",
        .example = "benchmark_train run --name resnet --spec dynamic_bs64_fp32_DP_N1C1 --precision 1% -- python train.py",
        .groups = groups,
    },
    .settings_size = sizeof defaults,
    .defaults = &defaults,
    .run = run_bare_command,
};
