/* The output tree (docs/record.md): where a run's files go, and how a rerun makes room without losing any. */
#pragma once

#include "base/json.h"
#include "base/output.h"

struct tree_options {
    const char *log_dir;
};

/* --log-dir, for a struct tree_options. */
extern const struct option_row tree_option_rows[];

/* --log-dir, else $BENCHMARK_LOG_DIR, else ./benchmark_log, as an absolute path. The caller frees it. */
char *tree_root(const struct tree_options *options);

enum tree_file { TREE_RECORD, TREE_TRAIN_LOG, TREE_PROFILING_LOG };

/* The file of the benchmark `name`, such as ROOT/index/NAME_speed. An empty root gives a path within the
 * tree. */
char *tree_path(const char *root, const char *name, enum tree_file file);

/* outputs_check, for the tree's history, records and logs, and for `input_files`, which may be NULL. */
bool tree_check_outputs(const char *root, const struct option_group *groups, const void *settings,
                        const struct strlist *input_files, struct error *err);

/* Makes the folders and checks that they can be written. */
bool tree_create(const char *root, struct error *err);

/* Takes the files of `name` for one run, and compresses the logs of the run before into archive/RUN_ID/.
 * Returns a descriptor to close when the run is stored, or -1. Without `wait`, errno is then EWOULDBLOCK
 * if another harness is running that benchmark. */
int tree_claim(const char *root, const char *name, const char *run_id, bool wait, struct error *err);

/* Holds some of the disk until the descriptor is closed, so that a job which fills it leaves room for its own
 * record. Returns -1 where the file system cannot do that. */
int tree_reserve_room(const char *root);

/* Writes the record to index/ and its status line to results.log. */
bool tree_store(const char *root, const cJSON *record, struct error *err);

/* The newest record of `name`, or NULL. */
cJSON *tree_newest_record(const char *root, const char *name);

/* Where that run's log is now: in place or in archive/. NULL if it has none, or it was pruned. */
char *tree_find_log(const char *root, const cJSON *record, enum tree_file log);

/* A descriptor of the bytes that the job wrote, for a path from tree_find_log; or -1. It can seek. */
int tree_open_log(const char *path, struct error *err);
