/* A suite file (docs/suite.md), read into checked plans. Reading it starts nothing. */
#pragma once

#include "base/yaml_tree.h"
#include "harness/run/session.h"
#include "publish/dashboard/dashboard.h"
#include "publish/upload/upload.h"
#include "publish/verdicts.h"

/* What holds for the whole night. */
struct night_options {
    struct session_options session;
    struct gate_options gate;
    bool no_confirm;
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
};

extern const struct option_group suite_option_groups[];
extern const struct suite_options suite_defaults;

/* One item of the file's list, which may stand for many benchmarks. */
struct suite_entry {
    struct benchmark_options options;
    char *checkout;
    struct strlist configs;
};

struct suite_benchmark {
    struct benchmark benchmark;
    const char *config; /* borrowed from its entry; NULL for a command */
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

/* Its night: prepare, run, confirm, check, report, upload. Checks everything that can be checked before the
 * first run. Returns the exit code. */
int night_run(struct suite *suite, struct error *err);
