/* The runs of a TIPC config: its sweep, the refusals, and each run's settings from the dialect. */
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/plan/common/template.h"
#include "harness/plan/configs.h"
#include "harness/plan/tipc/settings.h"
#include "results/log_name.h"

/* One run in the making. */
struct draft {
    const struct tipc *tipc;
    struct planned_run *run;
    struct strlist facts;
    struct job portable;
    struct error *err;
};

static bool choose_text(const struct draft *d, const char *key, const char **out)
{
    char *text = NULL;
    bool ok = tipc_choose(d->tipc, key, &d->facts, &text, d->err);
    *out = text;
    return ok;
}

/* Reads the dialect's setting as the command line would read an option of that type. */
static bool choose(const struct draft *d, const char *key, enum option_type type, void *out)
{
    const struct option_row row = { key, type, .choices = analyser_variant_names };
    char *text = NULL;
    bool ok = tipc_choose(d->tipc, key, &d->facts, &text, d->err) &&
              (!text || option_store(&row, text, out, d->err) ||
               node_fail(dialect_get(&d->tipc->dialect, key), d->err, "%s", d->err->message + strlen("--")));
    free(text);
    return ok;
}

static bool render_portable(const struct draft *d, const struct spec *spec, struct job *job)
{
    struct strlist facts = { 0 };
    strlist_extend(&facts, &d->facts);
    facts_set_spec(&facts, spec);
    facts_forget_place(&facts);
    bool ok = tipc_render_job(d->tipc, &facts, JOB_PORTABLE, job, d->err);
    strlist_free(&facts);
    return ok;
}

/* A field of the spec is honoured only if another value for it would give another command. */
static bool require_difference(const struct draft *d, const struct spec *other,
                               const struct tipc_entry *blamed, const char *what, const char *why)
{
    struct job job = { 0 };
    bool ok = render_portable(d, other, &job) &&
              (!jobs_equal(&job, &d->portable) ||
               tipc_fail(&d->tipc->config, blamed, d->err, "%s cannot be honoured: %s", what, why));
    job_free(&job);
    return ok;
}

static bool check_precision_is_offered(const struct draft *d)
{
    const struct tipc *tipc = d->tipc;
    const char *precision = d->run->spec.precision;
    const struct node *known = dialect_get(&tipc->dialect, "precisions");
    struct strlist offered = { 0 };
    bool ok = pieces_texts(known, &d->facts, &offered, d->err);
    if (!known)
        strlist_extend(&offered, &tipc->sweep.values[AXIS_PRECISION]);
    if (strlist_contains(&offered, "null") || !offered.count)
        strlist_add(&offered, "fp32");
    char *list = strlist_join(&offered, ", ");
    if (ok && !strlist_contains(&offered, precision))
        ok = known ? fail(d->err, "%s cannot be honoured: the %s dialect has only %s", precision,
                          tipc->dialect.name, list)
                   : tipc_fail(&tipc->config, tipc_setting(tipc, "fp_items"), d->err,
                               "%s cannot be honoured: fp_items lists only %s", precision, list);
    free(list);
    strlist_free(&offered);
    return ok;
}

static bool check_honoured(const struct draft *d)
{
    const struct tipc_config *config = &d->tipc->config;
    const struct spec *spec = &d->run->spec;
    struct spec dynamic = *spec;
    struct spec larger = *spec;
    struct spec fp32 = *spec;
    dynamic.to_static = false;
    larger.batch_size++;
    memcpy(fp32.precision, "fp32", sizeof "fp32");
    return (!spec->to_static ||
            require_difference(d, &dynamic, tipc_at(config, TIPC_TRAINER), "dynamicTostatic",
                               "the config has no to_static_train arguments for it")) &&
           (text_equal(spec->precision, "fp32") ||
            require_difference(d, &fp32, tipc_at(config, TIPC_PRECISION), spec->precision,
                               "no precision option tells it from fp32")) &&
           (sweep_lists_only(&d->tipc->sweep, AXIS_BATCH_SIZE, strlist_lookup(&d->facts, "batch_size")) ||
            require_difference(d, &larger, tipc_at(config, TIPC_BATCH_SIZE), "the batch size",
                               "this line has no option for it"));
}

static bool check_cards(const struct draft *d)
{
    const struct spec *spec = &d->run->spec;
    const struct supply *supply = &d->tipc->planner->supply;
    bool own_ranks = dialect_get(&d->tipc->dialect, "launcher") != NULL;
    launching_choose(&d->tipc->planner->launching, supply, own_ranks, d->run);
    if (spec->cards > 1 && !own_ranks && !d->run->launcher)
        return fail(d->err,
                    "%ld cards cannot be honoured: nothing starts a process for each; name a launcher, "
                    "as in --launcher torchrun",
                    spec->cards);
    if (spec->cards > 1 && own_ranks && !d->run->device_type && supply->pool_source && !supply->pool.count)
        return fail(d->err, "N%ldC%ld needs GPUs, but %s allows none", spec->machines, spec->cards,
                    supply->pool_source);
    return true;
}

static bool add_edit(const struct draft *d, const struct node *rule)
{
    struct planned_run *run = d->run;
    long line = 0;
    char *text = NULL;
    struct strlist files = { 0 };
    bool ok = node_read_long(rule, "line", 1, CONFIG_SIZE_LIMIT, &line, d->err) &&
              node_read_strings(rule, "files", &files, d->err) &&
              pieces_choose(node_get(rule, "text"), &d->facts, &text, d->err);
    for (size_t i = 0; ok && text && i < files.count; i++)
        *ARRAY_PUSH(run->edits, run->edit_count) =
            (struct checkout_edit){ xstrdup(files.items[i]), (size_t)line, xstrdup(text) };
    strlist_free(&files);
    free(text);
    return ok;
}

/* Adds a set-up command of the dialect, unless the checkout lacks the folder in which it would run. */
static bool add_setup(const struct draft *d, const struct node *rule)
{
    const char *subfolder = ".";
    struct job job = { 0 };
    bool ok = node_read_text(rule, "folder", &subfolder, d->err);
    strlist_add(&job.argv, d->run->timed.argv.items[0]);
    ok = ok && pieces_words(node_get(rule, "arguments"), &d->facts, &job.argv, d->err);
    job.folder = path_join(d->tipc->planner->plan->folder, subfolder);
    if (ok && path_is_folder(job.folder))
        *ARRAY_PUSH(d->run->setup, d->run->setup_count) = job;
    else
        job_free(&job);
    return ok;
}

/* Calls `add` for each rule of the dialect's list `key` whose conditions hold. `keys` are a rule's keys:
 * first "when" and "unless", and then those that it must have. */
static bool apply_rules(const struct draft *d, const char *key, const char *const *keys,
                        bool (*add)(const struct draft *, const struct node *))
{
    const struct node *rules = NULL;
    bool ok = node_read_nested(dialect_holder(&d->tipc->dialect, key), key, NODE_LIST, &rules, d->err);
    for (size_t i = 0; ok && i < rules->count; i++) {
        bool applies = false;
        ok = node_check_keys(rules->items[i], keys, keys + 2, d->err) &&
             piece_applies(rules->items[i], &d->facts, &applies, d->err) &&
             (!applies || add(d, rules->items[i]));
    }
    return ok;
}

static bool add_jobs(const struct draft *d)
{
    static const char *const edit_keys[] = { "when", "unless", "files", "line", "text", NULL };
    static const char *const setup_keys[] = { "when", "unless", "folder", "arguments", NULL };
    struct planned_run *run = d->run;
    bool profiling = false;
    if (!tipc_render_job(d->tipc, &d->facts, JOB_TIMED, &run->timed, d->err) ||
        !choose(d, "time_limit", OPTION_SECONDS, &run->timed.time_limit) ||
        !choose(d, "profiling", OPTION_FLAG, &profiling) || !apply_rules(d, "edits", edit_keys, add_edit) ||
        !apply_rules(d, "setup", setup_keys, add_setup))
        return false;
    if (!profiling || !*tipc_value(tipc_find_profiler(&d->tipc->config)))
        return true;
    run->profiling.probed = true;
    return tipc_render_job(d->tipc, &d->facts, JOB_PROFILING, &run->profiling, d->err) &&
           choose(d, "profiling_limit", OPTION_SECONDS, &run->profiling.time_limit);
}

static bool add_analysis(const struct draft *d)
{
    struct analyser_settings *analysis = &d->run->analysis;
    if (!choose_text(d, "keyword", &analysis->keyword))
        return false;
    if (!analysis->keyword)
        return choose(d, "skip_steps", OPTION_LONG, &d->run->skip_steps);
    analysis->model_mode = ANALYSER_MODE_AS_PRINTED;
    return (analyser_check_settings(analysis, d->err) ||
            node_fail(dialect_get(&d->tipc->dialect, "keyword"), d->err, "%s", d->err->message)) &&
           choose_text(d, "convergence_key", &analysis->convergence_key) &&
           choose_text(d, "speed_unit", &analysis->speed_unit) &&
           choose(d, "analyser", OPTION_CHOICE, &analysis->variant) &&
           choose(d, "skip_steps", OPTION_LONG, &analysis->skip_steps) &&
           choose(d, "equals_as_colon", OPTION_FLAG, &analysis->equals_as_colon) &&
           choose(d, "skip_per_epoch", OPTION_LONG, &analysis->skip_per_epoch);
}

/* TIPC's analysis.py records some modes under another word, though the run's name keeps the spec's. */
static void relabel_as_analyser(struct planned_run *run)
{
    if (run->analysis.keyword && run->analysis.variant == ANALYSER_CURRENT)
        replace_string(&run->labels.run_mode, xstrdup(recorded_run_mode(run->labels.run_mode)));
}

static bool name_run(const struct draft *d)
{
    const struct tipc_entry *model = tipc_at(&d->tipc->config, TIPC_MODEL);
    bool with_process_type = false;
    return choose(d, "process_type", OPTION_FLAG, &with_process_type) &&
           (planner_name_run(d->tipc->planner, d->run, model->value,
                             with_process_type ? NAME_TIPC_PROCESS_TYPE : NAME_TIPC, d->err) ||
            tipc_fail(&d->tipc->config, model, d->err, "%s", d->err->message));
}

/* The device that the config names: "gpu" for a line such as `device:gpu|cpu`. The caller frees it. */
static char *written_device(const struct tipc *tipc)
{
    const struct tipc_entry *entry = tipc_at(&tipc->config, TIPC_DEVICE);
    char *device = xstrndup(entry->value, tipc_has_key(entry) ? strcspn(entry->value, "| \t") : 0);
    if (text_equal(device, "null"))
        *device = '\0';
    return device;
}

static bool plan_run(const struct tipc *tipc, const struct spec *spec, struct error *err)
{
    char *device = written_device(tipc);
    struct draft d = { tipc, planner_add_run(tipc->planner, spec, device, err), .err = err };
    strlist_extend(&d.facts, &tipc->facts);
    strlist_assign(&d.facts, "device_option", device);
    free(device);
    if (d.run) {
        facts_set_spec(&d.facts, spec);
        facts_set_place(&d.facts, tipc->planner->plan, d.run, tipc->config.file, tipc->dataset_folder);
        strlist_extend(&d.run->warnings, &tipc->warnings);
        if (tipc->dataset)
            planned_datasets_add(&d.run->datasets, &d.run->dataset_count, tipc->dataset, NULL);
    }
    bool ok = d.run && check_precision_is_offered(&d) && name_run(&d) &&
              render_portable(&d, spec, &d.portable) && check_honoured(&d) && add_jobs(&d) &&
              check_cards(&d) && add_analysis(&d) && choose(&d, "probe", OPTION_FLAG, &d.run->probed) &&
              pieces_texts(dialect_get(&tipc->dialect, "warnings"), &d.facts, &d.run->warnings, err) &&
              planner_finish_run(tipc->planner, d.run, &d.portable, err);
    if (ok)
        relabel_as_analyser(d.run);
    job_free(&d.portable);
    strlist_free(&d.facts);
    return ok;
}

static bool expand_sweep(struct tipc *tipc, const char *spec, struct error *err)
{
    return sweep_choose_cards(&tipc->sweep, &tipc->planner->asked, spec, err) &&
           sweep_expand(&tipc->sweep, spec, err) &&
           (tipc->sweep.specs[0].batch_size ||
            tipc_fail(&tipc->config, tipc_setting(tipc, "batch_size"), err,
                      "a sweep needs a list such as batch_size:8|16 in this section"));
}

static bool add_provenance(const struct tipc *tipc, struct error *err)
{
    static const char *const sources[] = { "variables", "git", NULL };
    struct plan *plan = tipc->planner->plan;
    int from_git = 0;
    struct strlist probe = { 0 };
    bool ok = node_read_choice(dialect_holder(&tipc->dialect, "revision_from"), "revision_from", sources,
                               &from_git, err) &&
              pieces_words(dialect_get(&tipc->dialect, "frame_probe"), &tipc->facts, &probe, err);
    if (from_git) {
        replace_string(&plan->model_branch, NULL);
        replace_string(&plan->model_commit, NULL);
    }
    if (probe.count)
        strlist_add(&plan->frame_probe.argv, plan->runs[0].program);
    strlist_extend(&plan->frame_probe.argv, &probe);
    strlist_free(&probe);
    return ok;
}

static void name_refused_run(const struct spec *spec, struct error *err)
{
    char *text = spec_format(spec);
    error_set(err, "%s\nThe sweep includes %s, so none of it was started; a spec runs one combination.",
              err->message, text);
    free(text);
}

bool tipc_plan(struct planner *planner, const char *spec, struct error *err)
{
    struct tipc tipc;
    bool ok = tipc_open(&tipc, planner, spec, err) && expand_sweep(&tipc, spec, err);
    for (size_t i = 0; ok && i < tipc.sweep.count; i++) {
        ok = plan_run(&tipc, &tipc.sweep.specs[i], err);
        if (!ok && i > 0)
            name_refused_run(&tipc.sweep.specs[i], err);
    }
    ok = ok && add_provenance(&tipc, err);
    tipc_close(&tipc);
    return ok;
}

bool tipc_datasets(struct planner *planner, struct planned_dataset **datasets, size_t *count,
                   struct error *err)
{
    struct tipc tipc;
    char *recipe = NULL;
    struct strlist names = { 0 };
    bool ok = tipc_open(&tipc, planner, NULL, err) &&
              tipc_choose(&tipc, "checkout_data", &tipc.facts, &recipe, err) &&
              (!recipe || words_split(recipe, &names, err));
    for (size_t i = 0; ok && i < names.count; i++) {
        char *name = config_resolve_name(dialect_get(&tipc.dialect, "checkout_data")->file, names.items[i]);
        planned_datasets_add(datasets, count, name, planner->plan->folder);
        free(name);
    }
    if (ok && tipc.dataset)
        planned_datasets_add(datasets, count, tipc.dataset, NULL);
    strlist_free(&names);
    free(recipe);
    tipc_close(&tipc);
    return ok;
}
