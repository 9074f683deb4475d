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
    /* The checks come first, so that a command which cannot run does not reserve its script's name. */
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
      "the benchmark's name; runs of one name are compared with each other (default: from the command)" },
    { NULL },
};
static const struct option_row tipc_rows[] = {
    { "spec", OPTION_TEXT, offsetof(struct settings, spec), "SPEC",
      "name the run as TIPC would, such as dynamic_bs64_fp32_DP_N1C1. If the log has only step times, the "
      "batch size turns them into samples/s" },
    { NULL },
};
static const struct option_group groups[] = {
    { "Options", rows },
    COMMAND_OPTION_GROUPS(offsetof(struct settings, benchmark)),
    SESSION_OPTION_GROUPS(offsetof(struct settings, session)),
    { "For users of TIPC", tipc_rows },
    { NULL },
};
static const struct settings defaults = { .benchmark.run = RUN_DEFAULTS };

const struct command run_command = {
    .name = "run",
    .summary = "measure a training command: speed, memory and loss",
    .usage = {
        .synopsis = "benchmark_train run [OPTIONS] -- COMMAND...",
        .description = "Runs the command, without a shell, and prints a summary on standard error. A PyTorch or Paddle "
                       "script needs no change; any other job must print a line every few steps. The log and the "
                       "record are stored, and a pipe or a file also gets the record as one line of JSON.",
        .example = "benchmark_train run -- python train.py\n"
                   "benchmark_train run --name resnet --precision 1% --profile -- python train.py\n"
                   "benchmark_train run --launcher torchrun --cards 8 -- python train.py",
        .groups = groups,
    },
    .settings_size = sizeof defaults,
    .defaults = &defaults,
    .run = run_bare_command,
};
