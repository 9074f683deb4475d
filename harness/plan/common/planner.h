/* What TIPC configs, YAML configs and bare commands share on their way to a plan. */
#pragma once

#include "base/yaml_tree.h"
#include "harness/plan/common/launching.h"
#include "harness/plan/common/overrides.h"

struct planner {
    const struct plan_options *options;
    struct plan *plan;
    char *root;      /* of the checkout, which gives REPO */
    char *file;      /* the config's name; NULL for a bare command */
    struct buf text; /* and its content */
    struct supply supply;
    struct launching launching;
    struct overrides overrides;
    const char *device; /* from --device: "cpu", "gpu", "auto" or NULL */
    long skip_steps;    /* from --skip_steps, or -1 */
};

/* Checks the options and empties the plan. Call planner_close whatever the result. */
bool planner_open(struct planner *planner, const struct plan_options *options, struct plan *plan,
                  struct error *err);
void planner_close(struct planner *planner);

/* A format or pattern that is named must load. */
bool log_options_check(const struct format_options *log, struct error *err);

/* What --device takes; NULL-terminated. */
extern const char *const device_names[];

/* "cpu" or "gpu" for the words that trainers use for them, else NULL. */
const char *device_type_of(const char *word);

/* Appends a run and takes its cards; `device` is the config's word, which --device overrides.
 * The pointer lasts until the next call. Returns NULL on failure. */
struct planned_run *planner_add_run(struct planner *planner, const struct spec *spec, const char *device,
                                    struct error *err);

/* Fills the labels from the parts of the spec that are known. */
bool planner_name_run(const struct planner *planner, struct planned_run *run, const char *model,
                      bool with_process_type, struct error *err);

/* Applies what the config left of --set. `config_keys` feed the hint for a key that nothing takes. */
bool planner_override_job(const struct planner *planner, struct job *job, const struct strlist *config_keys,
                          struct error *err);

/* Applies the options and the launcher to the run's jobs, and hashes `portable`. That is the timed job
 * without what differs between machines, such as paths, GPU ids and hosts. */
bool planner_finish_run(const struct planner *planner, struct planned_run *run, const struct job *portable,
                        struct error *err);

/* Appends a data set, with a copy of each string. */
void planned_datasets_add(struct planned_dataset **datasets, size_t *count, const char *name,
                          const char *folder);

/* A path in a config starts from the config's folder; the name of a shipped file stays. The caller frees it.
 */
char *config_resolve_name(const char *config, const char *name);
