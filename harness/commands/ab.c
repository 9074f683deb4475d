#include "harness/ab/ab.h"

#include <stdlib.h>

#include "base/command.h"
#include "base/interrupt.h"
#include "base/output.h"
#include "base/terminal.h"
#include "harness/ab/outcome.h"
#include "harness/worktree/against.h"

struct ab_settings {
    const char *config;
    const char *checkouts[SIDES];
    const char *against;
    struct old_checkout_options old;
    const char *markdown;
    bool fail_if_slower;
    bool json;
    struct ab_options ab;
};

#define AT(field) offsetof(struct ab_settings, field)

static const struct option_row rows[] = {
    { "config", OPTION_TEXT, AT(config), "CONFIG",
      "compare runs of this config; the arguments are then specs" },
    { "checkout-a", OPTION_TEXT, AT(checkouts[SIDE_A]), "FOLDER", "run A in this folder" },
    { "checkout-b", OPTION_TEXT, AT(checkouts[SIDE_B]), "FOLDER", "run B in this folder" },
    { "against", OPTION_TEXT, AT(against), "REV",
      "A is the commit at which HEAD left REV, in a worktree; B is the working tree" },
    { "markdown", OPTION_OUTPUT, AT(markdown), "FILE",
      "write the verdict and its causes there too, for a pull request" },
    { "fail-if-slower", OPTION_FLAG, AT(fail_if_slower), NULL, "exit with 3 if the verdict is slower" },
    { "json", OPTION_FLAG, AT(json), NULL, "print the outcome as one line of JSON" },
    { NULL },
};

/* Reads the arguments as two commands or two specs. With two checkouts, one may serve both sides. */
static bool read_sources(const struct ab_settings *settings, const struct arguments *args,
                         struct strlist words[SIDES], struct contender_source sources[SIDES],
                         struct error *err)
{
    char *const *given = args->positional.items;
    size_t count = args->positional.count;
    const char *config = settings->config;
    struct spec spec;
    struct error ignored;
    if (!config && count == 3 && spec_parse(given[1], &spec, &ignored)) {
        config = *given++;
        count--;
    }
    bool two_checkouts = settings->checkouts[SIDE_A] || settings->checkouts[SIDE_B] || settings->against;
    if (settings->against && settings->checkouts[SIDE_A])
        return fail(err, "--against and --checkout-a exclude each other");
    if (!settings->against && settings->old.builds.count + settings->old.shares.count)
        return fail(err, "--build and --share need --against");
    size_t least = !two_checkouts ? 2 : !config;
    if (count < least || count > SIDES || args->after_dashes.count)
        return fail(err,
                    "expected two %s, or one with --against, --checkout-a or --checkout-b; see ab --help",
                    config ? "specs" : "commands, each in quotes");

    for (size_t i = 0; i < SIDES; i++) {
        const char *text = count ? given[i < count ? i : 0] : NULL;
        sources[i] =
            (struct contender_source){ &words[i], config, config ? text : NULL, settings->checkouts[i] };
        if (!config && !command_words(text, &words[i], err))
            return false;
    }
    return true;
}

static bool write_markdown(const struct ab_settings *settings, const struct ab_outcome *outcome,
                           const struct contender contenders[SIDES], struct error *err)
{
    struct buf text = { 0 };
    ab_outcome_write_markdown(outcome, contenders, settings->ab.margin, &text);
    bool ok = output_write(settings->markdown, &text, err);
    buf_free(&text);
    return ok;
}

static int compare(const struct ab_settings *settings, const struct old_checkout *old,
                   struct contender contenders[SIDES], struct error *err)
{
    struct ab_outcome outcome;
    bool ran = old->commit ? against_run(old, contenders, &settings->ab, &outcome, err)
                           : ab_run(contenders, &settings->ab, 0, &outcome, err);
    int code = ran ? EXIT_OK : EXIT_RUN_FAILED;
    if (code == EXIT_OK) {
        if (settings->json) {
            cJSON *json = ab_outcome_to_json(&outcome, contenders, settings->ab.margin);
            json_print_line(json);
            cJSON_Delete(json);
        } else {
            ab_outcome_print(&outcome, contenders, settings->ab.margin);
        }
        fflush(stdout);
        for (size_t i = 0; i < outcome.warnings.count; i++)
            print_warning("%s", outcome.warnings.items[i]);
        if (settings->fail_if_slower && outcome.result.verdict == PAIRED_SLOWER)
            code = EXIT_REGRESSION;
        if (settings->markdown && !write_markdown(settings, &outcome, contenders, err))
            code = EXIT_RUN_FAILED;
    }
    ab_outcome_free(&outcome);
    return code;
}

static int run(void *untyped, const struct arguments *args, struct error *err)
{
    static const char *const labels[SIDES] = { "A", "B" };
    const struct ab_settings *settings = untyped;
    struct strlist words[SIDES] = { 0 };
    struct contender_source sources[SIDES];
    struct contender contenders[SIDES] = { 0 };
    bool ready = ab_options_check(&settings->ab, err) && read_sources(settings, args, words, sources, err);
    struct old_checkout old = { .commit = NULL };
    char *old_config = NULL;
    interrupt_catch();
    if (ready && settings->against) {
        const char *folder =
            settings->checkouts[SIDE_B] ? settings->checkouts[SIDE_B] : settings->ab.plan.checkout;
        ready = old_checkout_open(&old, settings->against, &settings->old, folder, err) &&
                old_checkout_build(&old, &settings->old, folder, err);
        sources[SIDE_A] = ready ? against_source(&old, sources[SIDE_A], &old_config) : sources[SIDE_A];
    }
    for (size_t i = 0; ready && i < SIDES; i++)
        ready = contender_plan(&contenders[i], labels[i], &sources[i], &settings->ab.plan, err);

    if (!ready && old.worktree.top && contenders[SIDE_A].label && !contenders[SIDE_B].label)
        error_set(err, "%s\n%s", err->message, worktree_advice);

    int code = ready ? compare(settings, &old, contenders, err) : EXIT_BAD_INPUT;
    for (size_t i = 0; i < SIDES; i++) {
        contender_free(&contenders[i]);
        strlist_free(&words[i]);
    }
    old_checkout_close(&old);
    free(old_config);
    return interrupt_signal() ? EXIT_SIGNAL_BASE + interrupt_signal() : code;
}

static const struct option_group groups[] = {
    { "Options", rows, 0 },
    { "With --against", old_checkout_option_rows, AT(old) },
    { "The test", ab_option_rows, AT(ab) },
    PLAN_OPTION_GROUPS(AT(ab.plan)),
    { NULL },
};

const struct command ab_command = {
    .name = "ab",
    .summary = "is B faster than A, and by how much? Works on a noisy machine",
    .usage = {
        .synopsis = "benchmark_train ab [OPTIONS] 'COMMAND A' 'COMMAND B'\n"
                    "benchmark_train ab [OPTIONS] --against REV 'COMMAND'\n"
                    "benchmark_train ab [OPTIONS] --config CONFIG SPEC_A SPEC_B\n"
                    "benchmark_train ab [OPTIONS] --config CONFIG [SPEC] --checkout-a OLD --checkout-b NEW",
        .description = "Starts both jobs, lets each warm up, and then lets one run at a time in short "
                       "slices, so that both meet the same noise. The verdict is about B: faster, slower, "
                       "same (within the margin) or inconclusive. Where the speeds differ, it profiles "
                       "both jobs and names the causes. A PyTorch or Paddle job need print nothing; any other "
                       "must print a line every few steps, such as "
                       "'step 12 loss 2.29 845 samples/s', or a tqdm bar. Nothing "
                       "enters the history.",
        .example = "benchmark_train ab 'python train.py' 'python train.py --channels-last'\n"
                   "benchmark_train ab --fail-if-slower --against main --markdown verdict.md 'python train.py'\n"
                   "benchmark_train ab --config MobileNetV2 dynamic_bs8_fp32_DP_N1C1 dynamic_bs16_fp32_DP_N1C1",
        .groups = groups,
    },
    .settings_size = sizeof(struct ab_settings),
    .defaults = &(const struct ab_settings){ .ab = AB_DEFAULTS },
    .run = run,
};
