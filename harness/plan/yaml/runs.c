/* The runs of a YAML config (docs/configs.md): its command, filled from each combination of its matrix. */
#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/words.h"
#include "harness/plan/common/template.h"
#include "harness/plan/configs.h"
#include "harness/plan/yaml/layout.h"
#include "harness/plan/yaml/settings.h"

/* One run in the making. */
struct draft {
    struct planner *planner;
    const struct yaml_config *config;
    struct planned_run *run;
    struct strlist facts;
    struct job portable;
    struct error *err;
};

static bool check_filled(const struct node *node, bool filled, const char *missing, struct error *err)
{
    if (!filled)
        return node_fail(node, err, "%s", err->message);
    if (!missing)
        return true;
    const char *remedy = text_starts_with(missing, "dataset=") ? "add a 'dataset' key"
                         : text_starts_with(missing, "hosts=") ? "give --hosts"
                                                               : "give it one in the matrix";
    return node_fail(node, err, "{%.*s} has no value; %s", (int)strcspn(missing, "="), missing, remedy);
}

static bool fill_text(const struct node *node, const struct strlist *facts, struct buf *out,
                      struct error *err)
{
    const char *missing = NULL;
    if (node->kind != NODE_SCALAR)
        return node_fail(node, err, "expected text; quote it if it starts with a {placeholder}");
    bool filled = template_fill(node->text, facts, out, &missing, err);
    return check_filled(node, filled, missing, err);
}

/* Refuses a text with a second command on a later line, which would silently become arguments of the first.
 * To tell such a line from one inside quotes, a ";" is put before it: only outside quotes does that add a
 * word. */
static bool check_one_command(const char *text, struct error *err)
{
    struct buf marked = { 0 };
    for (const char *at = text; *at; at++) {
        bool continued = at == text || at[-1] == '\\';
        if (*at == '\n' && !continued && (isalpha((unsigned char)at[1]) || at[1] == '.' || at[1] == '/'))
            buf_add_text(&marked, " ;");
        buf_add_char(&marked, *at);
    }
    struct strlist plain = { 0 };
    struct strlist words = { 0 };
    bool ok = words_split(text, &plain, err) && words_split(buf_text(&marked), &words, err) &&
              (words.count == plain.count || fail(err, "expected one command, found several lines; indent a "
                                                       "line that continues it, or use sh -c '...'"));
    strlist_free(&plain);
    strlist_free(&words);
    buf_free(&marked);
    return ok;
}

/* A command is a text to split, or a list of its words. */
static bool fill_command(const struct node *node, const struct strlist *facts, struct strlist *argv,
                         struct error *err)
{
    bool ok = true;
    if (node->kind == NODE_SCALAR) {
        const char *missing = NULL;
        ok = template_fill_words(node->text, facts, argv, &missing, err);
        ok = check_filled(node, ok, missing, err) &&
             ((words_check_no_operator(node->text, err) && check_one_command(node->text, err)) ||
              node_fail(node, err, "%s", err->message));
    }
    for (size_t i = 0; ok && node->kind == NODE_LIST && i < node->count; i++) {
        struct buf word = { 0 };
        ok = fill_text(node->items[i], facts, &word, err);
        strlist_add_owned(argv, buf_take(&word));
    }
    return ok && (argv->count || node_fail(node, err, "expected a command, as text or as a list of words"));
}

static bool fill_variables(const struct draft *d, const struct strlist *facts, struct job *job)
{
    const struct node *env = NULL;
    bool ok = node_read_nested(d->config->root, "env", NODE_MAP, &env, d->err);
    for (size_t i = 0; ok && i < env->count; i++) {
        const char *name = env->keys[i]->text;
        if (!is_variable_name(name))
            return node_fail(env->keys[i], d->err, "'%s' is not the name of a variable", name);
        if (env->items[i]->kind == NODE_NULL) {
            strlist_add(&job->unset, name);
            continue;
        }
        struct buf value = { 0 };
        ok = fill_text(env->items[i], facts, &value, d->err);
        strlist_printf(&job->variables, "%s=%s", name, buf_text(&value));
        buf_free(&value);
    }
    return ok;
}

static bool fill_job(const struct draft *d, const struct node *command, const struct strlist *facts,
                     struct job *job)
{
    return fill_command(command, facts, &job->argv, d->err) && fill_variables(d, facts, job) &&
           (job_take_assignments(job, d->err) || node_fail(command, d->err, "%s", d->err->message));
}

static bool fill_timed_job(const struct draft *d, const struct strlist *facts, struct job *job)
{
    struct strlist keys = { 0 };
    for (size_t i = 0; i < d->config->parameter_count; i++)
        strlist_add(&keys, d->config->parameters[i].name);
    bool ok = fill_job(d, node_get(d->config->root, "command"), facts, job) &&
              planner_override_job(d->planner, job, &keys, d->err);
    strlist_free(&keys);
    return ok;
}

/* Finds whether the timed job uses any of the placeholders in `names` (NULL-terminated), by filling it twice
 * with different values. With `after_set`, an option that --set replaces no longer counts as a use. */
static bool find_use(const struct draft *d, const char *const *names, bool after_set, bool *used)
{
    struct strlist facts = { 0 };
    strlist_extend(&facts, &d->facts);
    struct job jobs[2] = { 0 };
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        ok = ok && (after_set ? fill_timed_job(d, &facts, &jobs[i])
                              : fill_job(d, node_get(d->config->root, "command"), &facts, &jobs[i]));
        for (const char *const *name = names; *name; name++) {
            char *other = xformat("%s0", strlist_lookup(&facts, *name));
            strlist_assign(&facts, *name, other);
            free(other);
        }
    }
    *used = !jobs_equal(&jobs[0], &jobs[1]);
    job_free(&jobs[0]);
    job_free(&jobs[1]);
    strlist_free(&facts);
    return ok;
}

/* Refuses a value that would be recorded without having any effect. Either the command must use one of the
 * placeholders in `names`, or the config must declare that the command always has this value. */
static bool require_use(const struct draft *d, const char *const *names, bool declared)
{
    bool used = false;
    if (!find_use(d, names, false, &used))
        return false;
    if (!used)
        return declared || node_fail(node_get(d->config->root, "command"), d->err,
                                     "%s '%s' cannot be honoured: neither the command nor env uses {%s}%s",
                                     names[0], strlist_lookup(&d->facts, names[0]), names[0],
                                     is_layout_key(names[0]) ? ", and no launcher is named" : "");
    return !d->planner->overrides.count ||
           (find_use(d, names, true, &used) &&
            (used ||
             fail(d->err, "--set replaces {%s}, which would run one thing under another's name", names[0])));
}

/* The command needs no placeholder for a value that is the only one in the matrix, or that is the `usual` one
 * where the matrix has none. */
static bool check_field(const struct draft *d, enum sweep_axis axis, const char *value, const char *usual,
                        const char *const *names)
{
    const struct sweep *sweep = &d->config->sweep;
    bool declared =
        sweep->values[axis].count ? sweep_lists_only(sweep, axis, value) : text_equal(value, usual);
    return !*value || require_use(d, names, declared);
}

static bool fill_portable(struct draft *d)
{
    struct strlist facts = { 0 };
    strlist_extend(&facts, &d->facts);
    facts_forget_place(&facts);
    bool ok = fill_timed_job(d, &facts, &d->portable);
    strlist_free(&facts);
    return ok;
}

static bool check_honoured(const struct draft *d)
{
    static const char *const batch_size[] = { "batch_size", NULL };
    static const char *const precision[] = { "precision", NULL };
    static const char *const type[] = { "type", "to_static", NULL };
    static const char *const cards[] = { "cards", "cards_per_machine", "gpus", NULL };
    static const char *const machines[] = { "machines", "hosts", NULL };
    const struct spec *spec = &d->run->spec;
    const char *devices = d->run->labels.device_num;
    bool ok =
        check_field(d, AXIS_BATCH_SIZE, strlist_lookup(&d->facts, "batch_size"), NULL, batch_size) &&
        check_field(d, AXIS_PRECISION, spec->precision, "fp32", precision) &&
        check_field(d, AXIS_TYPE, spec_type(spec), "dynamic", type) &&
        (d->run->launcher || check_field(d, AXIS_DEVICES, devices, "N1C1", cards)) &&
        (d->run->launcher || spec->machines == 1 || check_field(d, AXIS_DEVICES, devices, NULL, machines));
    for (size_t i = 0; ok && i < d->config->parameter_count; i++) {
        const char *names[] = { d->config->parameters[i].name, NULL };
        ok = require_use(d, names, false);
    }
    return ok;
}

static bool name_run(const struct draft *d)
{
    const struct yaml_config *config = d->config;
    const struct node *node = node_get(config->root, "name");
    struct buf name = { 0 };
    struct strlist facts = secrets_masked_words(&d->facts);
    bool ok = !node || fill_text(node, &facts, &name, d->err);
    if (!node)
        buf_add_text(&name, config->name);
    for (size_t i = 0; i < config->parameter_count; i++) {
        const struct parameter *parameter = &config->parameters[i];
        char *placeholder = xformat("{%s}", parameter->name);
        char *value = text_replace(strlist_lookup(&facts, parameter->name), "/", "-");
        if (parameter->swept && !strstr(config->name, placeholder))
            buf_printf(&name, "_%s-%s", parameter->name, value);
        free(placeholder);
        free(value);
    }
    enum name_style style =
        matrix_has_layout(node_get(config->root, "matrix")) ? NAME_PLAIN : NAME_TIPC_PROCESS_TYPE;
    ok = ok && (planner_name_run(d->planner, d->run, buf_text(&name), style, d->err) ||
                node_fail(node ? node : config->root, d->err, "%s", d->err->message));
    buf_free(&name);
    strlist_free(&facts);
    return ok;
}

static bool add_profiling(const struct draft *d)
{
    const struct node *command = node_get(d->config->root, "profile");
    struct job *job = &d->run->profiling;
    if (!command)
        return true;
    if (!fill_job(d, command, &d->facts, job))
        return false;
    for (size_t i = 0; i < d->planner->overrides.count; i++)
        if (!d->planner->overrides.items[i].in_config)
            override_apply(&d->planner->overrides.items[i], job);
    job->time_limit = d->config->timeout;
    return true;
}

static bool add_jobs(const struct draft *d)
{
    struct planned_run *run = d->run;
    const struct node *setup = node_get(d->config->root, "setup");
    const struct node *version = node_get(d->config->root, "version");
    bool several = setup && setup->kind == NODE_LIST;
    run->timed.time_limit = d->config->timeout;
    bool ok = fill_timed_job(d, &d->facts, &run->timed) && add_profiling(d);
    for (size_t i = 0; ok && setup && i < (several ? setup->count : 1); i++)
        ok = fill_job(d, several ? setup->items[i] : setup, &d->facts,
                      ARRAY_PUSH(run->setup, run->setup_count));
    struct plan *plan = d->planner->plan;
    return ok && (!version || plan->count > 1 || fill_job(d, version, &d->facts, &plan->frame_probe));
}

static void set_facts(struct draft *d, size_t combination)
{
    const struct yaml_config *config = d->config;
    facts_set_spec(&d->facts, &d->run->spec);
    facts_set_place(&d->facts, d->planner->plan, d->run, config->file, config->dataset_folder);
    for (size_t i = config->parameter_count; i-- > 0;) {
        const struct strlist *values = &config->parameters[i].values;
        strlist_assign(&d->facts, config->parameters[i].name, values->items[combination % values->count]);
        combination /= values->count;
    }
    secrets_learn(&d->facts);
}

static void note_matrix(const struct draft *d)
{
    const struct node *matrix = node_get(d->config->root, "matrix");
    struct strlist facts = secrets_masked_words(&d->facts);
    strlist_assign(&facts, "device_num", d->run->labels.device_num);
    for (size_t i = 0; matrix && i < matrix->count; i++)
        strlist_assign(&d->run->matrix, matrix->keys[i]->text, strlist_lookup(&facts, matrix->keys[i]->text));
    strlist_free(&facts);
}

static bool plan_run(struct planner *planner, const struct yaml_config *config, const struct spec *spec,
                     size_t combination, struct error *err)
{
    struct draft d = { planner, config, planner_add_run(planner, spec, config->device, err), .err = err };
    if (!d.run)
        return false;
    set_facts(&d, combination);
    d.run->format = copy_optional(config->format);
    d.run->pattern = copy_optional(config->pattern);
    d.run->pattern_unit = copy_optional(config->pattern_unit);
    d.run->skip_steps = config->skip_steps;
    d.run->probed = config->probe;
    if (config->dataset)
        planned_datasets_add(&d.run->datasets, &d.run->dataset_count, config->dataset, NULL);
    bool ok = name_run(&d) && add_jobs(&d);
    if (ok) {
        note_matrix(&d);
        launching_choose(&planner->launching, &planner->supply, false, d.run);
    }
    ok =
        ok && fill_portable(&d) && check_honoured(&d) && planner_finish_run(planner, d.run, &d.portable, err);
    job_free(&d.portable);
    strlist_free(&d.facts);
    return ok;
}

bool yaml_plan(struct planner *planner, const char *spec, struct error *err)
{
    struct yaml_config config;
    bool ok = yaml_config_read(planner, spec, &config, err) && sweep_expand(&config.sweep, spec, err);
    double combinations = 1;
    for (size_t i = 0; ok && i < config.parameter_count; i++) {
        const struct parameter *parameter = &config.parameters[i];
        combinations *= (double)parameter->values.count;
        if (parameter->values.count > 1)
            strlist_printf(&planner->plan->choices, "%s=%s", parameter->name, parameter->values.items[0]);
    }
    ok = ok && sweep_check_size(combinations * (double)config.sweep.count, planner->file, err);
    for (size_t i = 0; ok && i < (size_t)combinations; i++)
        for (size_t j = 0; ok && j < config.sweep.count; j++)
            ok = plan_run(planner, &config, &config.sweep.specs[j], i, err);
    yaml_config_free(&config);
    return ok;
}

bool yaml_datasets(struct planner *planner, struct planned_dataset **datasets, size_t *count,
                   struct error *err)
{
    struct yaml_config config;
    bool ok = yaml_config_read(planner, NULL, &config, err);
    if (ok && config.dataset)
        planned_datasets_add(datasets, count, config.dataset, NULL);
    yaml_config_free(&config);
    return ok;
}
