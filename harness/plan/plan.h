/* A plan: every command that a config or a bare command stands for, with its names and settings.
 * Making one starts no job and changes nothing, and whatever cannot be honoured is refused here.
 *
 * This is the folder's one public header. A config goes through settings.c, which reads and checks it, and
 * then runs.c, in tipc/ or in yaml/. Both build on common/: specs, sweeps, --set, placeholders, GPUs and
 * machines. */
#pragma once

#include <stdio.h>

#include "base/options.h"
#include "harness/launch/job.h"
#include "harness/plan/common/spec.h"
#include "parsers/format_set.h"
#include "prepare/prepare.h"
#include "results/analyser.h"
#include "results/record.h"

#define OWN_TRAINER "reference_train"

struct launcher;

/* All zeros are the defaults. */
struct plan_options {
    const char *checkout; /* NULL for the working directory */
    const char *dialect;
    const char *repo_name;
    const char *device;
    const char *gpus;
    const char *hosts;
    long cards, machines; /* 0 where the config or the spec says */
    const char *launcher;
    const char *launcher_args;
    struct strlist set; /* KEY=VALUE */
    double timeout;
    const char *skip_steps; /* as typed; NULL if not given, which differs from 0 */
    bool profile, no_profiling;
    double peak_tflops;
    enum switch_setting probe;
    struct format_options log;
    struct prepare_options data;
};

/* Option tables that fill a struct plan_options. */
extern const struct option_row plan_option_rows[], card_option_rows[], dialect_option_rows[];

/* --profile and --peak-tflops, which only the verbs that store a run offer. */
extern const struct option_row profile_option_rows[];

/* A plan's options, as groups for a verb that has its struct plan_options at `offset`: those that apply to a
 * bare command, and all of them. */
/* clang-format off */
#define COMMAND_PLAN_OPTION_GROUPS(offset) \
    { "What to run", plan_option_rows, (offset) }, \
    { "Cards and machines", card_option_rows, (offset) }, \
    { "Reading the log", format_option_rows, (offset) + offsetof(struct plan_options, log) }, \
    { "Data", prepare_option_rows, (offset) + offsetof(struct plan_options, data) }
#define PLAN_OPTION_GROUPS(offset) \
    COMMAND_PLAN_OPTION_GROUPS(offset), \
    { "TIPC configs", dialect_option_rows, (offset) }
/* clang-format on */

struct checkout_edit {
    char *file;  /* within the checkout */
    size_t line; /* from 1 */
    char *text;  /* takes that line's place */
};

struct planned_dataset {
    char *name;   /* of a manifest, or its path */
    char *folder; /* prepare_dataset's `into`: absolute, or NULL for the cache */
};

struct planned_run {
    struct run_labels labels; /* labels.name gives the files' names, through tree_path */
    struct spec spec;         /* a bare command may have only cards and machines, or all zeros */
    char *config_hash;
    bool altered;            /* by --set: not to be compared with other runs of this name */
    struct strlist warnings; /* for the record */
    struct strlist matrix;   /* KEY=VALUE for each key of a YAML config's matrix */

    struct planned_dataset *datasets; /* to prepare first; a Paddle checkout's are left to `prepare` */
    size_t dataset_count;
    struct checkout_edit *edits; /* in force from the first set-up command to the end of the timed job */
    size_t edit_count;
    struct job *setup; /* each must succeed before the run starts */
    size_t setup_count;
    struct job profiling;
    struct job timed;
    bool profiles_timed_command; /* the profiling job is a copy of the timed one, to be ended once profiled */
    bool shows_profile;          /* the user asked for a profile, so the summary prints it */
    double peak_tflops;          /* of one card, as the user gave it; else 0 */
    const struct launcher *launcher; /* of the profiling and the timed job; NULL for none */
    char *program;                   /* the timed command's first word, without the launcher */
    struct strlist command;          /* for the record: any NAME=VALUE typed before it, then its words */
    bool starts_own_ranks;           /* the command has a launcher inside, as a Paddle dialect's has */

    bool probed;                       /* what the config asks; timed.probed also heeds the flags */
    char *format;                      /* the log format's name or file; NULL to recognise it */
    char *pattern;                     /* or a pattern with named groups */
    char *pattern_unit;                /* of its speed; NULL for the default */
    long skip_steps;                   /* readings to drop as warm-up; -1 to detect it */
    struct analyser_settings analysis; /* keyword is NULL if no analyser applies; the run owns the strings */

    const char *device_type; /* "cpu", "gpu", or NULL if only the log can tell */
    struct strlist gpus; /* this machine's, as CUDA_VISIBLE_DEVICES names them; empty if unknown or none */
    long cards;          /* that will really run, over all machines; 0 if unknown */
};

/* The runs of one config or command, and what they share. */
struct plan {
    struct planned_run *runs;
    size_t count;
    struct strlist
        choices;  /* KEY=VALUE for --set, for each key of a matrix that multiplies the runs of a spec */
    char *folder; /* absolute: the working directory of every job, and where git is asked */
    struct strlist hosts;   /* empty for this machine alone, or where a cluster's variables supply them */
    char *model_branch;     /* from $model_branch; NULL to ask git */
    char *model_commit;     /* from $model_commit; NULL to ask git */
    struct job frame_probe; /* prints "frame_version: X" and "frame_commit: Y" among its lines */
};

/* `config` is a TIPC .txt file, a .yaml file or the name of a shipped config. A NULL spec asks for the
 * config's sweep, and the bare word "dynamicTostatic" for that sweep in to-static form. Call plan_free
 * whatever the result. */
bool plan_from_config(const char *config, const char *spec, const struct plan_options *options,
                      struct plan *plan, struct error *err);

/* One run of argv. A NULL name is taken from the command. Call plan_free whatever the result. */
bool plan_from_command(const struct strlist *argv, const char *name, const char *spec,
                       const struct plan_options *options, struct plan *plan, struct error *err);

/* After plan_from_command with no name, for a run that will be stored in `tree`. The first command of a
 * script is named after it, such as "train". If that name is taken by another command, this plans the run
 * again under a name such as "train-3fa9c1", so that the two are not compared. */
bool plan_apart_from_namesakes(const struct strlist *argv, const char *spec,
                               const struct plan_options *options, const char *tree, bool dry_run,
                               struct plan *plan, struct error *err);

/* Every data set that the config needs, whatever the spec. Release them with planned_datasets_free. */
bool plan_datasets(const char *config, const struct plan_options *options, struct planned_dataset **datasets,
                   size_t *count, struct error *err);
void planned_datasets_free(struct planned_dataset *datasets, size_t count);

/* The formats that read this run's log. Returns NULL on bad input. */
struct format_set *planned_run_load_formats(const struct planned_run *run, struct error *err);

bool plan_config_is_yaml(const char *config);

/* Checks MODE in `benchmark_train CONFIG MODE [SPEC]`. */
bool plan_check_mode(const char *mode, struct error *err);

/* Prints each command with its environment, ready to paste into a shell. */
void plan_print(const struct plan *plan, FILE *out);

void plan_free(struct plan *plan);
