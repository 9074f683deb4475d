#include "harness/run/run_options.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

const struct option_row run_option_rows[] = {
    { "precision", OPTION_FRACTION, offsetof(struct run_options, precision), "SHARE",
      "stop once the speed has settled and its 95% interval is within this share, such as 1% (default: run "
      "to the end)",
      .max = 0.5 },
    { "min-time", OPTION_SECONDS, offsetof(struct run_options, min_time), "TIME",
      "with --precision: train at least this long (default: 10s)" },
    { "max-time", OPTION_SECONDS, offsetof(struct run_options, max_time), "TIME",
      "stop after this long in any case (default: 10m with --precision, else never)" },
    { "repeat", OPTION_LONG, offsetof(struct run_options, repeat), "N",
      "run each benchmark N times and give the interval between the runs", .min = 1, .max = PLAN_RUN_LIMIT },
    { "target", OPTION_TEXT, offsetof(struct run_options, target), "METRIC=VALUE",
      "report the time to reach a loss or an accuracy, such as loss=0.5; <= and >= set the direction" },
    { "watch", OPTION_TEXT, offsetof(struct run_options, watch), "PATH",
      "take the steps from this file or folder while the job writes it: TensorBoard events, JSON, CSV, an "
      "MLflow run or a log" },
    { "samples-per-epoch", OPTION_DOUBLE, offsetof(struct run_options, samples_per_epoch), "N",
      "turns a log's seconds an epoch into samples/s", .min = 1 },
    { "stall-timeout", OPTION_SECONDS, offsetof(struct run_options, stall_timeout), "TIME",
      "fail a run that shows no progress for this long; 0 never does (default: 30m with no output)" },
    { "grace", OPTION_SECONDS, offsetof(struct run_options, grace), "TIME",
      "between SIGTERM and SIGKILL when a run is stopped (default: 10s)" },
    { NULL },
};

const struct option_row session_option_rows[] = {
    { "dry-run", OPTION_FLAG, offsetof(struct session_options, dry_run), NULL,
      "print each command with its environment, and start nothing" },
    { "resume", OPTION_FLAG, offsetof(struct session_options, resume), NULL,
      "skip the runs that the last start of this command finished" },
    { "quiet", OPTION_FLAG, offsetof(struct session_options, quiet), NULL,
      "show no progress, and a summary only if a run fails" },
    { "parallel", OPTION_LONG, offsetof(struct session_options, parallel), "N",
      "with --launcher slurm: keep up to N runs going at once, each on its own nodes", .min = 1,
      .max = 1000 },
    { NULL },
};

bool run_options_check(const struct run_options *options, struct error *err)
{
    struct target target;
    if (options->watch && (!*options->watch || text_equal(options->watch, "-")))
        return fail(err, "--watch takes a file or folder; the job's output is read without it");
    return !options->target || target_parse(options->target, &target, err);
}

static bool lower_is_better(const char *metric)
{
    static const char *const words[] = { "loss", "err", "perplexity", "ppl" };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(metric, words[i]))
            return true;
    return false;
}

bool target_parse(const char *text, struct target *target, struct error *err)
{
    *target = (struct target){ .seconds = NAN, .step = NAN };
    const char *sign = text + strcspn(text, "<>=:");
    char *name = xstrndup(text, (size_t)(sign - text));
    const char *metric = text_trim(name);
    bool ok = *metric && strlen(metric) < sizeof target->metric &&
              parse_double(sign + strspn(sign, "<>=: "), &target->value);
    snprintf(target->metric, sizeof target->metric, "%s", metric);
    free(name);
    target->falls = *sign == '<' || (*sign != '>' && lower_is_better(target->metric));
    return ok ||
           fail(err, "--target takes a metric and a number, such as loss=0.5 or 'accuracy>=0.9', not '%s'",
                text);
}

void target_look(struct target *target, const struct meter *meter, double seconds)
{
    double value = *target->metric ? meter->type->metric(meter->source, target->metric) : NAN;
    target->seen |= !isnan(value);
    if (target->reached || !(target->falls ? value <= target->value : value >= target->value))
        return;
    target->reached = true;
    target->seconds = seconds;
    target->step = meter->type->progress(meter->source).step;
}
