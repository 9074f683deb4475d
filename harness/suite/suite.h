/* A suite file (docs/suite.md), read into checked plans. Reading it starts nothing. */
#pragma once

#include "base/yaml_tree.h"
#include "harness/run/session.h"
#include "harness/worktree/old_checkout.h"
#include "publish/dashboard/dashboard.h"
#include "publish/upload/upload.h"
#include "publish/verdicts.h"

/* What holds for the whole night. */
struct night_options {
    struct session_options session;
    struct gate_options gate;
    bool no_confirm;
    double pair_budget, pair_time; /* seconds; a negative time is ab's default */
    struct verdict_outputs verdicts;
    const char *report;
    struct dashboard_options dashboard;
    struct strlist upload;
    struct upload_options uploading;
};

/* Every option of the command line. */
struct suite_options {
    struct night_options night;
    struct benchmark_options benchmark;
    struct old_checkout_options old;
};

extern const struct option_group suite_option_groups[];
extern const struct suite_options suite_defaults;

/* One item of the file's list, which may stand for many benchmarks. */
struct suite_entry {
    struct benchmark_options options;
    struct old_checkout_options old;
    char *checkout;
    struct strlist configs;
};

struct suite_benchmark {
    struct benchmark benchmark;
    const struct suite_entry *entry;
    struct strlist command; /* empty for a config */
    char *spec;             /* may be NULL */
    const char *config;     /* borrowed from its entry; NULL for a command */
};

struct suite {
    struct yaml_tree *file;
    char *name;
    struct night_options night;
    struct suite_entry *entries;
    size_t entry_count;
    struct suite_benchmark *benchmarks; /* of all the entries, in order */
    size_t benchmark_count;
};

/* Call suite_free whatever the result. The suite borrows text from `given`, the command line's options as
 * NAME=VALUE, which override the file's. */
bool suite_load(const char *path, const struct strlist *given, struct suite *suite, struct error *err);
void suite_free(struct suite *suite);

/* The benchmark that has a run of that name, or NULL. */
struct suite_benchmark *suite_find_run(const struct suite *suite, const char *name,
                                       const struct planned_run **run);

/* Runs and stores the pairs that tonight's verdicts call for, suspects first, until the budget is spent.
 * Fails only if the history cannot be read or written. */
bool pairing_run(const struct suite *suite, const struct session *session, const struct gate_report *report,
                 struct error *err);

/* After the night's last verdicts: remembers each series' last good commit. */
bool pairing_note_good_runs(const struct session *session, const struct gate_report *report,
                            struct error *err);

/* Runs one night: build, prepare, run, pair, confirm, check, report, upload. Checks everything that can be
 * checked before the first run. Returns the exit code. */
int night_run(struct suite *suite, struct error *err);
