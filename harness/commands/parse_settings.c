#include "harness/commands/parse_settings.h"

#include <limits.h>
#include <string.h>

#include "base/memory.h"
#include "results/log_name.h"

enum { UNSET = -2 };

#define AT(member) offsetof(struct parse_settings, member)

const struct parse_settings parse_defaults = {
    .analyser = { .variant = UNSET, .skip_steps = UNSET, .model_mode = UNSET },
};

static const struct option_row own_rows[] = {
    { "explain", OPTION_FLAG, AT(explain), NULL,
      "show why this format, which field was read, and what was left out" },
    { "series", OPTION_OUTPUT, AT(series), "FILE", "write step, speed and loss as CSV" },
    { "batch-size", OPTION_LONG, AT(batch_size), "N", "samples in a step, per card: times become samples/s",
      .min = 1 },
    { "samples-per-epoch", OPTION_DOUBLE, AT(samples_per_epoch), "N",
      "over all cards: times of epochs become samples/s", .min = 1 },
    { "cards", OPTION_LONG, AT(cards), "N",
      "the cards that ran, over all machines: one card's speed becomes their total", .min = 1,
      .max = INT_MAX },
    { "skip_steps", OPTION_LONG, AT(analyser.skip_steps), "N",
      "drop this many readings instead of finding the warm-up", .max = INT_MAX },
    { 0 },
};

static const struct option_row label_rows[] = {
    { "base_batch_size", OPTION_LONG, AT(batch_size), "N", "the same as --batch-size", .min = 1 },
    { "device_num", OPTION_TEXT, AT(device_num), "NnCc", "the machines and cards that ran, such as N1C8" },
    { "model_name", OPTION_TEXT, AT(model_name), "NAME", "the record's model_name" },
    { "fp_item", OPTION_TEXT, AT(fp_item), "NAME", "the record's fp_item, such as fp16" },
    { "run_mode", OPTION_TEXT, AT(run_mode), "NAME", "the record's run_mode, such as DP" },
    { "run_process_type", OPTION_TEXT, AT(run_process_type), "NAME",
      "SingleP or MultiP; implies --analyser 2022" },
    { "filename", OPTION_TEXT, AT(filename), "LOG", "a log to read" },
    { "speed_log_file", OPTION_OUTPUT, AT(speed_log_file), "FILE", "write the record there too" },
    { "log_with_profiler", OPTION_TEXT, AT(log_with_profiler), "LOG",
      "a profiling log, for the record's layers" },
    { "profiler_path", OPTION_TEXT, AT(profiler_path), "PATH", "accepted and not used, as upstream does" },
    { 0 },
};

static const struct option_row analyser_rows[] = {
    { "keyword", OPTION_TEXT, AT(analyser.keyword), "WORD", "the word before the speed (default: ips:)" },
    { "separator", OPTION_TEXT, AT(analyser.separator), "TEXT", "what splits a line (default: white space)" },
    { "position", OPTION_LONG, AT(analyser.position), "N",
      "the speed is this word, from 0; 0 means after the keyword", .min = INT_MIN, .max = INT_MAX },
    { "range", OPTION_TEXT, AT(analyser.range), "N|A:B", "the speed is this slice of the word" },
    { "model_mode", OPTION_LONG, AT(analyser.model_mode), "N",
      "-1 as printed; 0, 2: s/step; 1, 3: steps/s; 4: s/epoch", .min = -1, .max = 4 },
    { "convergence_key", OPTION_TEXT, AT(analyser.convergence_key), "WORD", "the word before the loss" },
    { "speed_unit", OPTION_TEXT, AT(analyser.speed_unit), "TEXT",
      "the record's speed_unit (default: images/s)" },
    { "analyser", OPTION_CHOICE, AT(analyser.variant), NULL, "which analysis.py to follow",
      .choices = analyser_variant_names },
    { 0 },
};

const struct option_group parse_option_groups[] = {
    { "Options", own_rows, 0 },
    { "The log's format", format_option_rows, AT(formats) },
    { "Labels and files, as for TIPC's analysis.py", label_rows, 0 },
    { "With any of these, ips is the arithmetic of TIPC's analysis.py", analyser_rows, 0 },
    { 0 },
};

static struct analyser_settings with_upstream_defaults(const struct parse_settings *settings)
{
    const struct analyser_settings defaults = ANALYSER_DEFAULTS;
    struct analyser_settings analyser = settings->analyser;
    if (analyser.variant == UNSET)
        analyser.variant = settings->run_process_type ? ANALYSER_2022 : ANALYSER_CURRENT;
    if (analyser.variant == ANALYSER_CURRENT && settings->model_name && strstr(settings->model_name, "pwgan"))
        analyser.keyword = "avg_ips:";
    analyser.keyword = analyser.keyword ? analyser.keyword : defaults.keyword;
    analyser.speed_unit = analyser.speed_unit ? analyser.speed_unit : defaults.speed_unit;
    analyser.model_mode = analyser.model_mode == UNSET ? defaults.model_mode : analyser.model_mode;
    analyser.skip_steps = analyser.skip_steps == UNSET ? 0 : analyser.skip_steps;
    return analyser;
}

bool parse_request_make(const struct parse_settings *settings, struct parse_request *request,
                        struct error *err)
{
    const struct analyser_settings *given = &settings->analyser;
    *request = (struct parse_request){
        .settings = settings,
        .known = { .batch_size = settings->batch_size,
                   .cards = settings->cards ? settings->cards : device_num_cards(settings->device_num),
                   .samples_per_epoch = settings->samples_per_epoch },
        .analysed = given->keyword || given->separator || given->position || given->range ||
                    given->model_mode != UNSET || given->convergence_key || given->speed_unit ||
                    given->variant != UNSET,
        .analyser = with_upstream_defaults(settings),
    };
    if (settings->cards && (settings->device_num || request->analysed))
        return fail(err, "with TIPC's flags, give the cards as --device_num, and leave out --cards");
    if (settings->device_num && !request->known.cards)
        return fail(err, "--device_num '%s': expected NnCc, such as N1C1 or N4C32", settings->device_num);

    /* With the analyser the skip is its own, and steady still finds the warm-up. */
    request->known.fixed_warmup = given->skip_steps != UNSET && !request->analysed;
    request->known.warmup = request->known.fixed_warmup ? (size_t)given->skip_steps : 0;
    return analyser_check_settings(&request->analyser, err);
}

static void set_label(char **label, const char *given, const char *otherwise)
{
    if (given || !*label)
        replace_string(label, copy_optional(given ? given : otherwise));
}

static const char *variable_or(const char *name, const char *otherwise)
{
    return getenv(name) ? getenv(name) : otherwise;
}

void parse_request_label(const struct parse_request *request, struct run_labels *labels,
                         struct run_result *result)
{
    const struct parse_settings *settings = request->settings;
    bool current = request->analyser.variant == ANALYSER_CURRENT;
    set_label(&labels->model_name, settings->model_name, NULL);
    set_label(&labels->fp_item, settings->fp_item, NULL);
    set_label(&labels->run_process_type, settings->run_process_type, NULL);
    set_label(&labels->run_mode, current ? recorded_run_mode(settings->run_mode) : settings->run_mode,
              request->analysed ? "DP" : NULL);
    set_label(&labels->device_num, settings->device_num, request->analysed ? "N1C1" : NULL);
    if (!request->analysed)
        return;
    result->model_branch = getenv("model_branch");
    result->model_commit = getenv("model_commit");
    result->model_run_time = getenv("model_run_time");
    result->frame_commit = variable_or("frame_commit", result->frame_commit);
    result->frame_version = variable_or("frame_version", result->frame_version);
}
