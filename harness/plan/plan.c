#include "harness/plan/plan.h"

#include <string.h>
#include <strings.h>

#include "base/catalog.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/plan/configs.h"

#define AT(field) offsetof(struct plan_options, field)

const struct option_row plan_option_rows[] = {
    { "set", OPTION_LIST, AT(set), "KEY=VALUE",
      "change a line of the config, an option of its command or a variable; may be repeated" },
    { "timeout", OPTION_SECONDS, AT(timeout), "TIME", "end each job after this long, such as 90 or 5m",
      0.001 },
    { "skip_steps", OPTION_TEXT, AT(skip_steps), "N",
      "drop this many readings of the log, or steps if it has none, as warm-up (default: detect it)" },
    { "no-profiling", OPTION_FLAG, AT(no_profiling), NULL,
      "leave out the profiling run, and the profiles from which ab finds causes" },
    { "no-probe", OPTION_SWITCH, AT(probe), NULL,
      "read the speed from the log, and do not count a PyTorch or Paddle job's steps from the inside" },
    { "probe", OPTION_SWITCH, AT(probe), NULL, "count them even where a config turns that off" },
    { "repo-name", OPTION_TEXT, AT(repo_name), "NAME",
      "start each benchmark's name with this (default: the name of the checkout's folder)" },
    { "checkout", OPTION_TEXT, AT(checkout), "FOLDER",
      "run in this folder (default: the working directory)" },
    { 0 },
};

const struct option_row card_option_rows[] = {
    { "device", OPTION_TEXT, AT(device), "cpu|gpu|auto", "train on this kind of device" },
    { "gpus", OPTION_TEXT, AT(gpus), "LIST",
      "take cards only from these GPUs (default: $CUDA_VISIBLE_DEVICES)" },
    { "launcher", OPTION_TEXT, AT(launcher), "NAME",
      "what starts a process for each card, such as torchrun, slurm, mpirun or paddle" },
    { "launcher-args", OPTION_TEXT, AT(launcher_args), "'WORDS'", "more arguments for the launcher" },
    { "cards", OPTION_LONG, AT(cards), "N", "run on N cards, counted over all machines", .min = 1,
      .max = CARD_LIMIT },
    { "machines", OPTION_LONG, AT(machines), "N",
      "spread those cards over N machines (default: all of --hosts, else 1)", .min = 1, .max = CARD_LIMIT },
    { "hosts", OPTION_TEXT, AT(hosts), "LIST|FILE", "the machines to use, such as node1,node2" },
    { 0 },
};

const struct option_row dialect_option_rows[] = {
    { "dialect", OPTION_TEXT, AT(dialect), "NAME",
      "read a TIPC config by this repository's rules, such as PaddleClas (default: recognise the checkout)" },
    { 0 },
};

const struct option_row profile_option_rows[] = {
    { "profile", OPTION_FLAG, AT(profile), NULL,
      "first make a profiling run, which shows where a step's time goes and counts its FLOPs" },
    { "peak-tflops", OPTION_DOUBLE, AT(peak_tflops), "N",
      "the dense peak of one card, for MFU; implies --profile (default: by the card's name)", .min = 1e-6 },
    { 0 },
};

static const char shipped_folder[] = "configs/";

bool plan_config_is_yaml(const char *config)
{
    const char *extension = strrchr(path_name(config), '.');
    return extension && (!strcasecmp(extension, ".yaml") || !strcasecmp(extension, ".yml"));
}

static bool read_shipped_config(const char *name, char **file, struct buf *text, struct error *err)
{
    struct strlist names = { 0 };
    for (const struct embedded_file *shipped = embedded_files; shipped->name && !*file; shipped++) {
        if (!text_starts_with(shipped->name, shipped_folder))
            continue;
        const char *file_name = shipped->name + strlen(shipped_folder);
        strlist_add_owned(&names, xstrndup(file_name, strcspn(file_name, ".")));
        if (text_equal(name, names.items[names.count - 1])) {
            *file = xstrdup(file_name);
            buf_add(text, shipped->bytes, (size_t)(shipped->end - shipped->bytes));
        }
    }
    if (!*file)
        error_set(err, "%s: no such file, and no shipped config of that name; %s", name,
                  text_hint(name, (const char *const *)names.items).text);
    strlist_free(&names);
    return *file != NULL;
}

/* A relative path that is not here is looked for in the checkout. */
static bool read_config(struct planner *planner, const char *config, struct error *err)
{
    char *path = path_join(planner->root, config);
    if (path_exists(config) || !path_exists(path))
        replace_string(&path, xstrdup(config));
    if (!strpbrk(config, "/.") && (!path_exists(path) || path_is_folder(path))) {
        free(path);
        return read_shipped_config(config, &planner->file, &planner->text, err);
    }
    planner->file = path;
    return file_read_config(path, &planner->text, err);
}

/* Two benchmarks of one name would replace each other's files, and be judged as one series. */
static bool check_names_differ(const struct plan *plan, const char *file, struct error *err)
{
    struct strlist runs = { 0 };
    for (size_t i = 0; i < plan->count; i++)
        strlist_printf(&runs, "%s/%s", plan->runs[i].labels.name, plan->runs[i].config_hash);
    strlist_sort(&runs);
    bool ok = true;
    for (size_t i = 1; ok && i < runs.count; i++) {
        size_t length = strcspn(runs.items[i], "/");
        if (strncmp(runs.items[i - 1], runs.items[i], length + 1) == 0 &&
            !text_equal(runs.items[i - 1], runs.items[i]))
            ok = fail(err, "%s: two different runs would both be called %.*s", file, (int)length,
                      runs.items[i]);
    }
    strlist_free(&runs);
    return ok;
}

bool plan_from_config(const char *config, const char *spec, const struct plan_options *options,
                      struct plan *plan, struct error *err)
{
    struct planner planner;
    bool ok = planner_open(&planner, options, plan, err) && read_config(&planner, config, err) &&
              (plan_config_is_yaml(planner.file) ? yaml_plan : tipc_plan)(&planner, spec, err) &&
              check_names_differ(plan, planner.file, err);
    planner_close(&planner);
    return ok;
}

bool plan_datasets(const char *config, const struct plan_options *options, struct planned_dataset **datasets,
                   size_t *count, struct error *err)
{
    struct planner planner;
    struct plan no_runs;
    *datasets = NULL;
    *count = 0;
    bool ok =
        planner_open(&planner, options, &no_runs, err) && read_config(&planner, config, err) &&
        (plan_config_is_yaml(planner.file) ? yaml_datasets : tipc_datasets)(&planner, datasets, count, err);
    planner_close(&planner);
    plan_free(&no_runs);
    return ok;
}

struct format_set *planned_run_load_formats(const struct planned_run *run, struct error *err)
{
    return format_set_load(&(struct format_options){ run->format, run->pattern, run->pattern_unit }, err);
}

bool plan_check_mode(const char *mode, struct error *err)
{
    if (text_starts_with(mode, "dynamic"))
        return fail(err, "the mode goes before the spec: CONFIG benchmark_train %s", mode);
    return text_equal(mode, "benchmark_train") ||
           fail(err, "the mode cannot be '%s': only benchmark_train is supported", mode);
}

void planned_datasets_free(struct planned_dataset *datasets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free(datasets[i].name);
        free(datasets[i].folder);
    }
    free(datasets);
}

static void planned_run_free(struct planned_run *run)
{
    run_labels_free(&run->labels);
    free(run->config_hash);
    strlist_free(&run->warnings);
    strlist_free(&run->matrix);
    planned_datasets_free(run->datasets, run->dataset_count);
    for (size_t i = 0; i < run->edit_count; i++) {
        free(run->edits[i].file);
        free(run->edits[i].text);
    }
    free(run->edits);
    for (size_t i = 0; i < run->setup_count; i++)
        job_free(&run->setup[i]);
    free(run->setup);
    job_free(&run->profiling);
    job_free(&run->timed);
    free(run->program);
    strlist_free(&run->command);
    free(run->format);
    free(run->pattern);
    free(run->pattern_unit);
    free((void *)run->analysis.keyword);
    free((void *)run->analysis.convergence_key);
    free((void *)run->analysis.speed_unit);
    strlist_free(&run->gpus);
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        planned_run_free(&plan->runs[i]);
    free(plan->runs);
    free(plan->folder);
    strlist_free(&plan->choices);
    strlist_free(&plan->hosts);
    free(plan->model_branch);
    free(plan->model_commit);
    job_free(&plan->frame_probe);
    *plan = (struct plan){ 0 };
}
