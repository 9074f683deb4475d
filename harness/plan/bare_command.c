/* The plan of `benchmark_train run -- COMMAND`: one run, with no config. */
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/regex.h"
#include "base/secrets.h"
#include "base/sha256.h"
#include "base/terminal.h"
#include "base/text.h"
#include "harness/plan/common/planner.h"
#include "results/history/history.h"

/* "train" for `python train.py`, the module for `python -m MODULE`, else the program. The caller frees it. */
static char *name_from_words(const struct strlist *argv)
{
    const char *module = NULL;
    for (size_t i = 0; i < argv->count; i++) {
        const char *word = path_name(argv->items[i]);
        bool script = text_ends_with(word, ".py") || text_ends_with(word, ".sh");
        if (script && strlen(word) > 3 && !strpbrk(argv->items[i], "=\n") && (i == 0 || !strchr(word, ' ')))
            return xstrndup(word, strlen(word) - 3);
        if (i == 2 && text_equal(argv->items[1], "-m") && strstr(argv->items[0], "python"))
            module = word;
    }
    return xstrdup(module ? module : path_name(argv->items[0]));
}

static char *name_from_command(const struct strlist *argv)
{
    struct job job = { .argv = secrets_masked_words(argv) };
    struct error no_command;
    char *name = job_take_assignments(&job, &no_command) ? name_from_words(&job.argv) : xstrdup("");
    job_free(&job);
    return name;
}

/* As in a shell, GPUs that are named before the command replace those that the environment names. */
static bool read_command(struct planner *planner, const struct strlist *argv, struct job *job,
                         struct error *err)
{
    secrets_learn(argv);
    strlist_extend(&job->argv, argv);
    if (!job_take_assignments(job, err))
        return false;
    const char *gpus = strlist_lookup(&job->variables, "CUDA_VISIBLE_DEVICES");
    if (gpus && !planner->options->gpus)
        supply_replace_pool(&planner->supply, gpus);
    return true;
}

/* The checkout's path is left out of the hash, so that a command has the same hash in any checkout. */
static bool finish_command_run(const struct planner *planner, struct planned_run *run, struct error *err)
{
    struct job portable = { 0 };
    char *folder = xformat("%s/", planner->root);
    for (size_t i = 0; i < run->timed.argv.count; i++)
        strlist_add_owned(&portable.argv, text_replace(run->timed.argv.items[i], folder, ""));
    strlist_extend(&portable.variables, &run->timed.variables);
    bool ok = planner_finish_run(planner, run, &portable, err);
    job_free(&portable);
    free(folder);
    return ok;
}

static bool plan_command(struct planner *planner, const struct strlist *argv, const char *name,
                         const char *spec_text, struct error *err)
{
    struct spec spec = planner->asked;
    if (!argv->count || !*argv->items[0])
        return fail(err, "there is no command to run");
    if (planner->options->dialect)
        return fail(err, "--dialect is for TIPC's .txt configs, not for a bare command");
    if (spec_text && spec.cards)
        return fail(err, "the spec gives the cards and machines, so leave out --cards and --machines");
    if (spec_text && !spec_parse(spec_text, &spec, err))
        return false;
    struct job typed = { 0 };
    struct planned_run *run =
        read_command(planner, argv, &typed, err) ? planner_add_run(planner, &spec, NULL, err) : NULL;
    if (!run) {
        job_free(&typed);
        return false;
    }

    run->timed = typed;
    strlist_extend(&run->command, &typed.variables);
    char *model = name ? xstrdup(name) : name_from_command(argv);
    bool ok = planner_name_run(planner, run, model, spec_text ? NAME_TIPC_PROCESS_TYPE : NAME_PLAIN, err) &&
              planner_override_job(planner, &run->timed, &(struct strlist){ 0 }, err);
    free(model);
    launching_choose(&planner->launching, &planner->supply, false, run);
    return ok && finish_command_run(planner, run, err);
}

bool plan_from_command(const struct strlist *argv, const char *name, const char *spec,
                       const struct plan_options *options, struct plan *plan, struct error *err)
{
    struct planner planner;
    bool ok = planner_open(&planner, options, plan, err) && plan_command(&planner, argv, name, spec, err);
    planner_close(&planner);
    return ok;
}

/* Options and variables that say where and as whom a job runs, rather than what it trains. Many change with
 * each run. A folder of checkpoints is not among them, since it may name the model to start from. */
static bool is_incidental(const char *name)
{
    static const char pattern[] =
        "(?i)(^|[-_.+])((out(put)?|log(ging)?|save|result|work|run|default_root|exp(eriment)?|te?mp|cache|"
        "tensorboard|tb)s?[-_.]?(dir|folder)|(out(put)?|log|save|result)s?[-_]?(path|file)|"
        "(run|job|exp(eriment)?|wandb|rdzv)[-_]?(name|id|endpoint)|master[-_]addr|port|seed|visible_devices)$"
        "|"
        "^-*(out(put)?|log)$";
    return regex_find(pattern, name, NULL);
}

/* What the command trains: its words without secrets, incidental options, and the folders of the checkout and
 * our trainer. A newline stands before and after each word, so that texts can be compared by whole words. */
static char *essence_of(const struct strlist *command, const char *checkout)
{
    struct strlist words = secrets_masked_words(command);
    struct buf essence = { 0 };
    char *folder = xformat("%s/", checkout);
    buf_add_char(&essence, '\n');
    for (size_t i = 0; i < words.count; i++) {
        char *word = text_replace(words.items[i], folder, "");
        char *name = xstrndup(word, strcspn(word, "="));
        const char *joined = strchr(word, '='), *next = words.items[i + 1];
        const char *value = joined ? joined + 1 : *word == '-' && next && *next != '-' ? next : NULL;
        if (value && (text_equal(value, "***") || is_incidental(name)))
            i += !joined;
        else
            buf_printf(&essence, "%s\n", text_ends_with(word, "/" OWN_TRAINER) ? OWN_TRAINER : word);
        free(name);
        free(word);
    }
    free(folder);
    strlist_free(&words);
    return buf_take(&essence);
}

static bool ran_the_same(const cJSON *record, const struct plan *plan, const char *essence)
{
    struct strlist command = { 0 };
    const cJSON *words = json_get(record, "command");
    for (const cJSON *word = words ? words->child : NULL; word && cJSON_IsString(word); word = word->next)
        strlist_add(&command, word->valuestring);
    char *recorded = essence_of(&command, plan->folder);
    /* An imported run has no command, and counts as the same because the user gave it this name. A recorded
     * command may start with its launcher's words, so only its end has to match. */
    bool same =
        !command.count || text_equal(json_text(record, "config_hash"), plan->runs[0].config_hash) ||
        (json_get(record, "launcher") ? text_ends_with(recorded, essence) : text_equal(recorded, essence));
    free(recorded);
    strlist_free(&command);
    return same;
}

/* Several commands of one script may start at once, before the history has a run of any. The first to write
 * its mark into the name's file gets the plain name. Returns whether that is this command. */
static bool reserve_name(const char *tree, const char *name, const char *mark)
{
    char *path = xformat("%s/.names/%s", tree, name), *folder = path_folder(path);
    struct buf holder = { 0 };
    struct error left_for_the_run;
    int lock = folder_make(folder, &left_for_the_run) ? file_lock(path, true, &left_for_the_run) : -1;
    bool ours = lock < 0 || !file_read(path, strlen(mark), &holder, &left_for_the_run) ||
                (holder.length ? text_equal(holder.data, mark) : write_all(lock, mark, strlen(mark)));
    if (lock >= 0)
        close(lock);
    buf_free(&holder);
    free(folder);
    free(path);
    return ours;
}

/* NULL if no run has that name, or if the history cannot be opened, which the run itself then reports. */
static cJSON *typical_record(const char *tree, const char *name, bool dry_run)
{
    char *path = path_join(tree, HISTORY_FILE);
    struct error left_for_the_run;
    struct history *history = !path_exists(path) ? NULL
                              : dry_run          ? history_open_copy(path, &left_for_the_run)
                                                 : history_open(tree, HISTORY_EXISTING, &left_for_the_run);
    cJSON *record = history ? history_typical_record(history, name) : NULL;
    history_close(history);
    free(path);
    return record;
}

bool plan_apart_from_namesakes(const struct strlist *argv, const char *spec,
                               const struct plan_options *options, const char *tree, bool dry_run,
                               struct plan *plan, struct error *err)
{
    char *essence = essence_of(argv, plan->folder), *script = name_from_command(argv);
    char *model = xformat("%s-%.6s", script, sha256_of(essence, strlen(essence)).text);
    struct plan apart;
    bool ok = plan_from_command(argv, model, spec, options, &apart, err);
    const char *plain = plan->runs[0].labels.name;
    cJSON *own = ok ? typical_record(tree, apart.runs[0].labels.name, dry_run) : NULL;
    cJSON *namesake = ok && !own ? typical_record(tree, plain, dry_run) : NULL;
    bool keeps_plain_name = !ok || (!own && (namesake ? ran_the_same(namesake, plan, essence)
                                                      : dry_run || reserve_name(tree, plain, model)));
    if (keeps_plain_name) {
        plan_free(&apart);
    } else {
        if (!own)
            print_warning("%s is the series of another command, so this one starts a new series, %s; --name "
                          "%s would continue the old one",
                          plain, apart.runs[0].labels.name, script);
        plan_free(plan);
        *plan = apart;
    }
    cJSON_Delete(own);
    cJSON_Delete(namesake);
    free(model);
    free(script);
    free(essence);
    return ok;
}
