#include "harness/bisect/bisect.h"

#include "base/command.h"
#include "base/interrupt.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/bisect/findings.h"

struct bisect_settings {
    const char *good, *bad;
    struct old_checkout_options checkouts;
    const char *config;
    bool json;
    struct ab_options ab;
};

#define AT(field) offsetof(struct bisect_settings, field)

static const struct option_row rows[] = {
    { "good", OPTION_TEXT, AT(good), "COMMIT", "a commit that is fast" },
    { "bad", OPTION_TEXT, AT(bad), "COMMIT", "a later one that is slow (default: HEAD)" },
    { "build", OPTION_LIST, AT(checkouts.builds), "COMMAND",
      "builds a commit, and then the working tree; a commit that fails it is skipped; may be repeated" },
    { "share", OPTION_LIST, AT(checkouts.shares), "PATH",
      "an untracked file or folder that the commits may use, such as the data; may be repeated" },
    { "build-timeout", OPTION_SECONDS, AT(checkouts.build_timeout), "TIME",
      "skip a commit whose build takes longer" },
    { "config", OPTION_TEXT, AT(config), "CONFIG",
      "the benchmark is a run of this config; the argument is its spec" },
    { "json", OPTION_FLAG, AT(json), NULL, "print the outcome as one line of JSON" },
    { NULL },
};

/* Owns what a request borrows. */
struct inputs {
    struct repository repository;
    char *good, *bad;
    struct strlist command;
};

static bool read_commands(const struct bisect_settings *settings, const struct arguments *args,
                          struct inputs *inputs, struct error *err)
{
    for (size_t i = 0; i < settings->checkouts.builds.count; i++) {
        struct strlist words = { 0 };
        bool is_command = command_words(settings->checkouts.builds.items[i], &words, err);
        strlist_free(&words);
        if (!is_command)
            return fail_within(err, "--build");
    }

    size_t given = args->positional.count + (args->after_dashes.count > 0);
    if (settings->config ? args->after_dashes.count || given > 1 : given != 1)
        return fail(err,
                    "expected one benchmark: a command in quotes or after --, or --config CONFIG [SPEC]");
    strlist_extend(&inputs->command, &args->after_dashes);
    return settings->config || inputs->command.count ||
           command_words(args->positional.items[0], &inputs->command, err);
}

static bool read_commits(const struct bisect_settings *settings, struct inputs *inputs, struct error *err)
{
    struct repository *repository = &inputs->repository;
    if (!settings->good)
        return fail(err, "--good is needed: a commit that is fast");
    if (!repository_open(repository, settings->ab.plan.checkout, err) ||
        !(inputs->good = repository_resolve(repository, settings->good, err)) ||
        !(inputs->bad = repository_resolve(repository, settings->bad, err)))
        return false;
    if (text_equal(inputs->good, inputs->bad))
        return fail(err, "--good and --bad are the same commit");
    return repository_is_ancestor(repository, inputs->good, inputs->bad) ||
           fail(err, "the good commit '%s' is not an ancestor of the bad one, '%s'", settings->good,
                settings->bad);
}

static int search(const struct bisect_settings *settings, const struct arguments *args, struct inputs *inputs,
                  struct error *err)
{
    const char *spec = settings->config && args->positional.count ? args->positional.items[0] : NULL;
    struct bisect_request request = {
        .repository = &inputs->repository,
        .good = inputs->good,
        .bad = inputs->bad,
        .checkouts = &settings->checkouts,
        .benchmark = { &inputs->command, settings->config, spec },
        .options = &settings->ab,
    };
    struct bisection bisection;
    interrupt_catch();
    bool ok = bisect_run(&request, &bisection, err);
    if (bisection.step_count)
        (settings->json ? bisection_print_json : bisection_print)(&request, &bisection);
    bisection_free(&bisection);
    if (interrupt_signal())
        return EXIT_SIGNAL_BASE + interrupt_signal();
    return ok ? EXIT_OK : EXIT_RUN_FAILED;
}

static int run(void *untyped, const struct arguments *args, struct error *err)
{
    const struct bisect_settings *settings = untyped;
    struct inputs inputs = { 0 };
    bool ready = ab_options_check(&settings->ab, err) && read_commands(settings, args, &inputs, err) &&
                 read_commits(settings, &inputs, err);
    int code = ready ? search(settings, args, &inputs, err) : EXIT_BAD_INPUT;

    repository_close(&inputs.repository);
    free(inputs.good);
    free(inputs.bad);
    strlist_free(&inputs.command);
    return code;
}

static const struct option_group groups[] = {
    { "Options", rows, 0 },
    { "Each step's test", ab_option_rows, AT(ab) },
    PLAN_OPTION_GROUPS(AT(ab.plan)),
    { NULL },
};

const struct command bisect_command = {
    .name = "bisect",
    .summary = "find the commit that made a benchmark slower",
    .usage = {
        .synopsis = "benchmark_train bisect --good COMMIT [OPTIONS] -- COMMAND...\n"
                    "benchmark_train bisect --good COMMIT [OPTIONS] --config CONFIG [SPEC]",
        .description = "Builds commits in git worktrees of its own and compares each with the good one, as "
                       "ab does. The build and the benchmark run inside the worktree, so name the project's "
                       "files by relative paths. Your own checkout stays at its commit, and is built again after each of the others.",
        .example = "benchmark_train bisect --good v1.2 --bad main --build 'make -j8' -- ./train",
        .groups = groups,
    },
    .settings_size = sizeof(struct bisect_settings),
    .defaults = &(const struct bisect_settings){ .bad = "HEAD", .ab = AB_DEFAULTS },
    .run = run,
};
