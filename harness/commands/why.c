/* benchmark_train why: where a step's time goes, or what changed between two profiles. */
#include <math.h>
#include <string.h>

#include "base/command.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/secrets.h"
#include "base/terminal.h"
#include "profile/breakdown_json.h"
#include "profile/cause_text.h"
#include "profile/summary.h"
#include "profile/trace.h"
#include "publish/profile_view.h"
#include "results/history/history.h"
#include "results/stored_speed.h"
#include "results/tree.h"

struct why_settings {
    bool json;
    struct tree_options tree;
};

struct subject {
    struct profile *profile;
    cJSON *record; /* NULL for a trace */
};

static const struct option_row why_rows[] = {
    { "json", OPTION_FLAG, offsetof(struct why_settings, json), NULL, "print one line of JSON" },
    { NULL },
};

static bool load_run(const char *root, const char *run_id, struct subject *subject, struct error *err)
{
    struct history *history = history_open(root, HISTORY_EXISTING, err);
    long key = 0;
    if (history && history_find_run(history, run_id, &key, err))
        subject->record = history_load_record(history, key, err);
    history_close(history);
    if (!subject->record)
        return fail_within(err, "%s is no file or folder, nor the id of one run", run_id);
    const cJSON *summary = json_get(subject->record, "profile");
    if (!summary)
        return fail(err, "run %s has no profile; `benchmark_train run --profile` takes one", run_id);
    subject->profile = profile_from_summary(summary, err);
    return subject->profile || fail_within(err, "run %s", run_id);
}

static bool load(const struct why_settings *settings, const char *word, struct subject *subject,
                 struct error *err)
{
    if (!*word || strcmp(word, "-") == 0 || strpbrk(word, "./") || path_exists(word)) {
        subject->profile = trace_read(word, err);
        return subject->profile;
    }
    char *root = tree_root(&settings->tree);
    bool ok = load_run(root, word, subject, err);
    free(root);
    return ok;
}

static void print_json(cJSON *json)
{
    json_print_line(secrets_mask_json(json));
    cJSON_Delete(json);
}

static void show_one(const struct why_settings *settings, const struct profile *profile)
{
    if (!settings->json) {
        profile_view_print(profile, stdout);
        return;
    }
    struct breakdown breakdown = breakdown_of(profile);
    print_json(breakdown_json(&breakdown));
    breakdown_free(&breakdown);
}

/* The speeds of the timed runs are the ones to trust: a profiler slows the steps that it watches. */
static double timed_change_percent(const struct subject *before, const struct subject *after)
{
    if (!before->record || !after->record)
        return NAN;
    struct run_speeds old = speeds_of_record(before->record), new = speeds_of_record(after->record);
    struct speed_pair pair = speeds_shared(&new, &old);
    return 100 * (speed_ratio(pair.own, pair.other).value - 1);
}

static void print_lines(const struct causes *causes)
{
    struct strlist lines = { 0 };
    causes_lines(causes, &lines);
    for (size_t i = 0; i < lines.count; i++)
        printf("  %s\n", lines.items[i]);
    strlist_free(&lines);
}

static void print_difference(const struct causes *causes, const struct causes *untested, double timed_percent)
{
    double before = causes->before_ms, after = causes->after_ms;
    if (!isnan(timed_percent))
        printf("The timed runs' speed changed by %+.1f%%.\n", timed_percent);
    if (!isnan(before))
        printf("A %sstep went from %.*f ms to %.*f ms: %+.1f%% in speed%s.\n",
               isnan(timed_percent) ? "" : "profiled ", ms_decimals(before), before, ms_decimals(after),
               after, causes->change_percent,
               causes->is_clear || causes->without_spread ? ""
                                                          : ", which is within the spread between steps");
    if (!causes->count && !causes->without_spread)
        puts("  No cause stands clear of the spread between steps.");
    print_lines(causes);
    if (causes->without_spread) {
        printf("It takes several marked steps on each side to tell a change from noise.%s\n",
               untested->count ? " The largest differences, untested:" : "");
        print_lines(untested);
    }
}

static void show_two(const struct why_settings *settings, const struct subject *before,
                     const struct subject *after)
{
    struct causes causes = causes_between(before->profile, after->profile);
    struct causes untested = { .unexplained_share = NAN };
    if (causes.without_spread)
        untested = causes_untested(before->profile, after->profile);
    double timed_percent = timed_change_percent(before, after);
    if (settings->json) {
        cJSON *json = cJSON_CreateObject();
        json_set_rounded(json, "change_percent", isnan(timed_percent) ? causes.change_percent : timed_percent,
                         3);
        json_set_rounded(json, "before_ms", causes.before_ms, 4);
        json_set_rounded(json, "after_ms", causes.after_ms, 4);
        json_set(json, "causes", causes_json(&causes));
        json_set_rounded(json, "unexplained_share", causes.unexplained_share, 3);
        json_set(json, "untested", causes.without_spread ? causes_json(&untested) : NULL);
        print_json(json);
    } else {
        print_difference(&causes, &untested, timed_percent);
        profile_view_print_phases(before->profile, after->profile, stdout);
    }
    causes_free(&causes);
    causes_free(&untested);
}

static int run_why(void *parsed, const struct arguments *args, struct error *err)
{
    const struct why_settings *settings = parsed;
    struct strlist words = { 0 };
    strlist_extend(&words, &args->positional);
    strlist_extend(&words, &args->after_dashes);
    struct subject subjects[2] = { 0 };
    bool ok =
        words.count == 1 || words.count == 2 ||
        fail(err, "name one profile, or two to compare; for the traces of several ranks, name their folder");
    for (size_t i = 0; ok && i < words.count; i++)
        ok = load(settings, words.items[i], &subjects[i], err);
    const struct profile *first = subjects[0].profile, *second = subjects[1].profile;
    if (ok && second && first->unmarked != second->unmarked)
        ok = fail(err,
                  "%s has no step marks, so it cannot be compared with the steps of %s; call step() on the "
                  "profiler after each step",
                  words.items[second->unmarked], words.items[first->unmarked]);
    if (ok && second)
        show_two(settings, &subjects[0], &subjects[1]);
    else if (ok)
        show_one(settings, first);
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        profile_free(subjects[i].profile);
        cJSON_Delete(subjects[i].record);
    }
    strlist_free(&words);
    return ok ? EXIT_OK : EXIT_BAD_INPUT;
}

static const struct option_group groups[] = {
    { "Options", why_rows, 0 },
    { NULL, tree_option_rows, offsetof(struct why_settings, tree) },
    { NULL },
};

const struct command why_command = {
    .name = "why",
    .summary = "say where a step's time goes, or what made it slower",
    .usage = {
        .synopsis = "benchmark_train why [OPTIONS] PROFILE\nbenchmark_train why [OPTIONS] BEFORE AFTER",
        .description = "A profile is a trace of the PyTorch or Paddle profiler, plain or compressed, a folder of the "
                       "ranks' traces, or the id of a run that was profiled. For one, says what limits the job and "
                       "where its time goes. For two, lists the causes that stand clear of the spread between steps, "
                       "largest first.",
        .example = "benchmark_train why trace.json.gz\n"
                   "benchmark_train why traces/monday traces/tuesday\n"
                   "benchmark_train why --json 3f9a 81c2",
        .groups = groups,
    },
    .settings_size = sizeof(struct why_settings),
    .run = run_why,
};
