/* The plan of `benchmark_train run -- COMMAND`: one run, with no config. */
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/plan/common/planner.h"

/* "train" for `python train.py`, the module for `python -m MODULE`, else the program. The caller frees it. */
static char *name_from_command(const struct strlist *argv)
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

/* The same command in another checkout differs only in the folder's name. */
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
    struct spec spec = { 0 };
    if (!argv->count || !*argv->items[0])
        return fail(err, "there is no command to run");
    if (planner->options->dialect)
        return fail(err, "--dialect is for TIPC's .txt configs, not for a bare command");
    if (spec_text && !spec_parse(spec_text, &spec, err))
        return false;
    struct planned_run *run = planner_add_run(planner, &spec, NULL, err);
    if (!run)
        return false;

    strlist_extend(&run->timed.argv, argv);
    char *model = name ? xstrdup(name) : name_from_command(argv);
    bool ok = planner_name_run(planner, run, model, true, err) &&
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
