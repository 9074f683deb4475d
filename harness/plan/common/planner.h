/* What TIPC configs, YAML configs and bare commands share on their way to a plan. */
#pragma once

#include "base/yaml_tree.h"
#include "harness/plan/common/launching.h"
#include "harness/plan/common/overrides.h"

struct planner {
    const struct plan_options *options;
    struct plan *plan;
    char *root;      /* of the checkout; its name starts each run's name */
    char *file;      /* the config's name; NULL for a bare command */
    struct buf text; /* and its content */
    struct supply supply;
    struct launching launching;
    struct overrides overrides;
    const char *device; /* from --device: "cpu", "gpu", "auto" or NULL */
    long skip_steps;    /* from --skip_steps, or -1 */
    struct spec asked;  /* only the cards and machines, from --cards and --machines; else all zeros */
};

/* Checks the options and empties the plan. Call planner_close whatever the result. */
bool planner_open(struct planner *planner, const struct plan_options *options, struct plan *plan,
                  struct error *err);
void planner_close(struct planner *planner);

/* Fails if the options name a log format or a pattern that cannot be loaded. */
bool log_options_check(const struct format_options *log, struct error *err);

/* What --device takes; NULL-terminated. */
extern const char *const device_names[];

/* "cpu" or "gpu" for the words that trainers use for them, else NULL. */
const char *device_type_of(const char *word);

/* Appends a run and takes its cards; `device` is the config's word, which --device overrides.
 * The pointer lasts until the next call. Returns NULL on failure. */
struct planned_run *planner_add_run(struct planner *planner, const struct spec *spec, const char *device,
                                    struct error *err);

/* A name identifies a series in stored histories, so a given command or config must keep its style. */
enum name_style {
    NAME_PLAIN,             /* REPO_MODEL_bs8_fp32_16cards_2machines */
    NAME_TIPC,              /* REPO_MODEL_bs8_fp32_DP_N2C16 */
    NAME_TIPC_PROCESS_TYPE, /* REPO_MODEL_bs8_fp32_MultiP_DP_N2C16 */
};

/* Fills the run's name and labels. What its spec does not give is left out. */
bool planner_name_run(const struct planner *planner, struct planned_run *run, const char *model,
                      enum name_style style, struct error *err);

/* Applies each --set that named no line of the config to the job's options and variables. A key that matches
 * nothing is an error, which suggests the nearest of those options and of `config_keys`. */
bool planner_override_job(const struct planner *planner, struct job *job, const struct strlist *config_keys,
                          struct error *err);

/* Applies the options and the launcher to the run's jobs, and sets its config_hash from `portable`: a copy of
 * the timed job without what differs between machines, such as paths, GPU ids and hosts. */
bool planner_finish_run(const struct planner *planner, struct planned_run *run, const struct job *portable,
                        struct error *err);

/* Appends a data set, with a copy of each string. */
void planned_datasets_add(struct planned_dataset **datasets, size_t *count, const char *name,
                          const char *folder);

/* A path in a config starts from the config's folder; the name of a shipped file stays. The caller frees it.
 */
char *config_resolve_name(const char *config, const char *name);
