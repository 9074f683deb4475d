#include "harness/plan/common/planner.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "harness/launch/launcher.h"

/* Room within NAME_MAX for the tree's suffixes and a temporary file's. */
enum { RUN_NAME_LIMIT = NAME_MAX - 40, PLAN_MEBIBYTE_LIMIT = 256, HASH_DIGITS = 16 };

const char *const device_names[] = { "cpu", "gpu", "auto", NULL };

static bool read_choices(struct planner *planner, struct error *err)
{
    const struct plan_options *options = planner->options;
    planner->device = options->device;
    if (options->device && text_index(options->device, device_names) < 0)
        return fail(err, "--device cannot be '%s'; expected cpu, gpu or auto", options->device);
    if (options->gpus && text_equal(options->device, "cpu"))
        return fail(err, "--gpus and --device cpu contradict each other");
    if (options->skip_steps &&
        (!parse_long(options->skip_steps, &planner->skip_steps) || planner->skip_steps < 0))
        return fail(err, "--skip_steps takes a whole number, 0 or more, not '%s'", options->skip_steps);
    return true;
}

static bool read_cards(struct planner *planner, struct error *err)
{
    const struct plan_options *options = planner->options;
    if (!options->cards)
        return !options->machines || fail(err, "--machines needs --cards: the number over all machines");
    long listed = options->hosts ? planner->supply.machines : 1;
    return spec_set_cards(&planner->asked, options->cards, options->machines ? options->machines : listed,
                          err) ||
           fail_within(err, "--cards");
}

bool log_options_check(const struct format_options *log, struct error *err)
{
    if (!log->format && !log->pattern && !log->pattern_unit)
        return true;
    struct format_set *formats = format_set_load(log, err);
    if (!formats)
        return false;
    format_set_free(formats);
    return true;
}

bool planner_open(struct planner *planner, const struct plan_options *options, struct plan *plan,
                  struct error *err)
{
    *plan = (struct plan){ 0 };
    *planner = (struct planner){ .options = options, .plan = plan, .skip_steps = -1 };
    /* If the user came here through a link, benchmarks are named after the link, as the shell's pwd is. */
    planner->root = options->checkout ? realpath(options->checkout, NULL) : get_current_dir_name();
    if (!planner->root || !path_is_folder(planner->root))
        return fail(err, "%s: cannot work in that folder: %s", options->checkout ? options->checkout : ".",
                    strerror(planner->root ? ENOTDIR : errno));
    plan->folder = xstrdup(planner->root);
    /* The variables describe the checkout that the harness was started in, and no other. */
    if (!options->checkout) {
        plan->model_branch = copy_optional(variable_text("model_branch"));
        plan->model_commit = copy_optional(variable_text("model_commit"));
    }
    return read_choices(planner, err) && log_options_check(&options->log, err) &&
           overrides_read(&options->set, &planner->overrides, err) &&
           supply_read(options, &planner->supply, &plan->hosts, err) && read_cards(planner, err) &&
           launching_read(&planner->launching, options, NULL, NULL, &planner->supply, err);
}

void planner_close(struct planner *planner)
{
    free(planner->root);
    free(planner->file);
    buf_free(&planner->text);
    strlist_free(&planner->supply.pool);
    launching_free(&planner->launching);
    overrides_free(&planner->overrides);
}

const char *device_type_of(const char *word)
{
    if (word && (!strcasecmp(word, "gpu") || !strcasecmp(word, "cuda") || !strcasecmp(word, "true")))
        return "gpu";
    return word && (!strcasecmp(word, "cpu") || !strcasecmp(word, "false")) ? "cpu" : NULL;
}

struct planned_run *planner_add_run(struct planner *planner, const struct spec *spec, const char *device,
                                    struct error *err)
{
    struct planned_run *run = ARRAY_PUSH(planner->plan->runs, planner->plan->count);
    run->spec = *spec;
    run->cards = spec->cards;
    run->skip_steps = -1;
    run->probed = true;
    run->device_type = device_type_of(planner->device ? planner->device : device);
    return supply_take(&planner->supply, run, err) ? run : NULL;
}

static bool check_name_part(const char *what, const char *part, struct error *err)
{
    return (*part && utf8_is_valid(part, strlen(part)) && !regex_find("[/\\x01-\\x1f]", part, NULL)) ||
           fail(err, "%s '%s' cannot be part of a file name: expected some text, without '/'", what, part);
}

static void fill_labels(struct run_labels *labels, const struct spec *spec, const char *model,
                        enum name_style style)
{
    labels->batch_size = spec->batch_size;
    labels->to_static = spec->to_static;
    labels->fp_item = *spec->precision ? xstrdup(spec->precision) : NULL;
    labels->device_num = spec->cards ? spec_devices(spec) : NULL;
    labels->run_mode = *spec->mode ? xstrdup(spec->mode) : NULL;
    if (*spec->mode && style == NAME_TIPC_PROCESS_TYPE)
        labels->run_process_type = xstrdup(spec_cards_per_machine(spec) > 1 ? "MultiP" : "SingleP");

    struct buf name = { 0 };
    buf_add_text(&name, model);
    if (spec->batch_size)
        buf_printf(&name, "_bs%ld", spec->batch_size);
    bool hides_mode = style == NAME_PLAIN && text_equal(spec->mode, USUAL_MODE);
    const char *parts[] = { labels->fp_item, labels->run_process_type, hides_mode ? NULL : labels->run_mode };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            buf_printf(&name, "_%s", parts[i]);
    labels->model_name = buf_take(&name);
}

/* name_without_cards must recognise each part that this adds for the cards and machines. */
static char *whole_name(const char *repo, const struct planned_run *run, enum name_style style)
{
    const struct spec *spec = &run->spec;
    struct buf name = { 0 };
    buf_printf(&name, "%s_%s", repo, run->labels.model_name);
    if (spec->cards && style == NAME_PLAIN)
        buf_printf(&name, "_%ldcard%s", spec->cards, spec->cards > 1 ? "s" : "");
    else if (spec->cards)
        buf_printf(&name, "_%s", run->labels.device_num);
    if (spec->machines > 1 && style == NAME_PLAIN)
        buf_printf(&name, "_%ldmachines", spec->machines);
    if (spec->to_static)
        buf_add_text(&name, "_d2sT");
    return buf_take(&name);
}

bool planner_name_run(const struct planner *planner, struct planned_run *run, const char *model,
                      enum name_style style, struct error *err)
{
    const char *repo = planner->options->repo_name;
    if (!repo)
        repo = *path_name(planner->root) ? path_name(planner->root) : "root";
    if (!check_name_part("the name", model, err) || !check_name_part("the --repo-name", repo, err))
        return false;

    struct run_labels *labels = &run->labels;
    const char *mark = launching_mark(&planner->launching, &run->spec);
    char *marked = xformat("%s%s%s", model, mark ? "_" : "", mark ? mark : "");
    fill_labels(labels, &run->spec, marked, style);
    free(marked);
    labels->name = whole_name(repo, run, style);
    return strlen(labels->name) <= RUN_NAME_LIMIT ||
           fail(err, "the name '%.60s...' is past the limit of %d bytes", labels->name, RUN_NAME_LIMIT);
}

bool planner_override_job(const struct planner *planner, struct job *job, const struct strlist *config_keys,
                          struct error *err)
{
    for (size_t i = 0; i < planner->overrides.count; i++) {
        const struct override *override = &planner->overrides.items[i];
        if (override->in_config || override_apply(override, job))
            continue;
        struct strlist keys = { 0 };
        strlist_extend(&keys, config_keys);
        job_add_keys(job, &keys);
        error_set(err, "--set %s: nothing in the config or the command has that name%s%s", override->key,
                  keys.count ? "; " : "", text_hint(override->key, (const char *const *)keys.items).text);
        strlist_free(&keys);
        return false;
    }
    return true;
}

/* reference_train need not be on PATH if it lies beside the harness. No other program is looked for there,
 * since a python in that folder would hide the user's own. */
static void find_own_trainer(struct strlist *argv)
{
    char *folder = text_equal(argv->items[0], OWN_TRAINER) ? path_program_folder() : NULL;
    char *beside = folder ? path_find_program(OWN_TRAINER, folder) : NULL;
    if (beside)
        replace_string(&argv->items[0], beside);
    free(folder);
}

static bool finish_job(const struct planner *planner, const struct planned_run *run, struct job *job,
                       struct error *err)
{
    if (!job->argv.count)
        return true;
    find_own_trainer(&job->argv);
    if (!supply_confine(&planner->supply, run, job, err))
        return false;
    if (planner->options->timeout > 0)
        job->time_limit = planner->options->timeout;
    return launching_wrap(&planner->launching, &planner->supply, &planner->plan->hosts, run, job, err);
}

static size_t list_bytes(const struct strlist *list)
{
    size_t bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        bytes += sizeof(char *) + strlen(list->items[i]);
    return bytes;
}

/* A long command times a long sweep could use up the memory. The runs of one config are much alike, so this
 * job stands for all. */
static bool check_plan_size(const struct plan *plan, const struct job *job, struct error *err)
{
    size_t bytes = list_bytes(&job->argv) + list_bytes(&job->variables);
    return bytes * plan->count <= (size_t)PLAN_MEBIBYTE_LIMIT << 20 ||
           fail(err, "the plan's commands are past the limit of %d MiB", PLAN_MEBIBYTE_LIMIT);
}

/* Text pasted from a web page may hold a no-break space. It looks like a space but joins two arguments. */
static void warn_of_no_break_space(struct planned_run *run)
{
    for (size_t i = 0; i < run->timed.argv.count; i++) {
        if (strstr(run->timed.argv.items[i], "\xc2\xa0")) {
            strlist_printf(&run->warnings,
                           "'%s' is one argument: it holds a no-break space (U+00A0); retype the space",
                           run->timed.argv.items[i]);
            return;
        }
    }
}

static void add_hashed_list(struct buf *text, const struct strlist *list)
{
    buf_printf(text, "%zu\n", list->count);
    for (size_t i = 0; i < list->count; i++)
        buf_add(text, list->items[i], strlen(list->items[i]) + 1);
}

/* Histories store it, so the bytes that are hashed for a given run must not change. Secrets are masked first:
 * a new token is no new config, and a hash would let a password be guessed. */
static char *config_hash(const struct planned_run *run, const struct job *portable)
{
    struct strlist argv = secrets_masked_words(&portable->argv),
                   variables = secrets_masked_words(&portable->variables);
    strlist_sort(&variables);
    struct buf text = { 0 };
    add_hashed_list(&text, &argv);
    add_hashed_list(&text, &variables);
    for (size_t i = 0; i < run->edit_count; i++)
        buf_printf(&text, "edit %s:%zu %s\n", run->edits[i].file, run->edits[i].line, run->edits[i].text);
    for (size_t i = 0; i < run->dataset_count; i++)
        buf_printf(&text, "dataset %s\n", path_name(run->datasets[i].name));
    buf_printf(&text, "skip %ld %ld %ld\n", run->skip_steps, run->analysis.skip_steps,
               run->analysis.skip_per_epoch);
    if (run->launcher)
        buf_printf(&text, "launcher %s\n", run->launcher->name);
    if (run->format || run->pattern)
        buf_printf(&text, "log %s\n", run->format ? path_name(run->format) : run->pattern);
    if (run->pattern_unit)
        buf_printf(&text, "unit %s\n", run->pattern_unit);
    char *hash = xstrndup(sha256_of(text.data, text.length).text, HASH_DIGITS);
    buf_free(&text);
    strlist_free(&argv);
    strlist_free(&variables);
    return hash;
}

static void learn_secrets(const struct job *job)
{
    secrets_learn(&job->argv);
    secrets_learn(&job->variables);
}

/* Where the config has no profiling command, --profile runs a copy of the timed one under the probe. The
 * probe cannot enter reference_train, which is asked to time its own layers instead. */
static void plan_profiling(const struct plan_options *options, struct planned_run *run)
{
    bool is_wanted = options->profile || options->peak_tflops > 0;
    struct job *job = &run->profiling;
    if (options->no_profiling) {
        job_free(job);
    } else if (is_wanted && !job->argv.count) {
        const struct strlist *argv = &run->timed.argv;
        strlist_extend(&job->argv, argv);
        strlist_extend(&job->variables, &run->timed.variables);
        strlist_extend(&job->unset, &run->timed.unset);
        job->time_limit = run->timed.time_limit;
        run->profiles_timed_command =
            !text_equal(path_name(argv->items[0]), OWN_TRAINER) || !text_equal(argv->items[1], "train");
        if (!run->profiles_timed_command)
            strlist_add(&job->argv, "--profiler_options=batch_range=[10,20]");
    }
    /* The profiling run may have the probe although the timed run has not, as under a Paddle dialect. */
    job->probed = options->probe ? options->probe == SWITCH_ON : job->probed || run->probed || is_wanted;
    run->shows_profile = is_wanted;
    run->peak_tflops = options->peak_tflops;
}

bool planner_finish_run(const struct planner *planner, struct planned_run *run, const struct job *portable,
                        struct error *err)
{
    const struct plan_options *options = planner->options;
    if (options->log.format || options->log.pattern) {
        replace_string(&run->format, copy_optional(options->log.format));
        replace_string(&run->pattern, copy_optional(options->log.pattern));
        replace_string(&run->pattern_unit, copy_optional(options->log.pattern_unit));
    }
    if (planner->skip_steps >= 0)
        *(run->analysis.keyword ? &run->analysis.skip_steps : &run->skip_steps) = planner->skip_steps;
    run->altered = planner->overrides.alters;
    for (size_t i = 0; i < planner->overrides.count; i++)
        run->altered = run->altered || !planner->overrides.items[i].in_config;
    learn_secrets(&run->timed);
    learn_secrets(&run->profiling);
    for (size_t i = 0; i < run->setup_count; i++)
        learn_secrets(&run->setup[i]);
    run->config_hash = config_hash(run, portable);

    warn_of_no_break_space(run);
    run->timed.probed = options->probe ? options->probe == SWITCH_ON : run->probed;
    plan_profiling(options, run);
    find_own_trainer(&run->timed.argv);
    run->program = xstrdup(run->timed.argv.items[0]);
    bool ok = check_plan_size(planner->plan, &run->timed, err) &&
              finish_job(planner, run, &run->profiling, err) && finish_job(planner, run, &run->timed, err);
    strlist_extend(&run->command, &run->timed.argv);
    return ok;
}

void planned_datasets_add(struct planned_dataset **datasets, size_t *count, const char *name,
                          const char *folder)
{
    *ARRAY_PUSH(*datasets, *count) = (struct planned_dataset){ xstrdup(name), copy_optional(folder) };
}

char *config_resolve_name(const char *config, const char *name)
{
    if (!strchr(name, '/') && !text_ends_with(name, ".yaml") && !text_ends_with(name, ".yml"))
        return xstrdup(name);
    char *path = path_folder(config);
    replace_string(&path, path_join(path, name));
    replace_string(&path, path_absolute(path));
    return path;
}
