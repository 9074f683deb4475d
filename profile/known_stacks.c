#include "profile/known_stacks.h"

#include <fnmatch.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"

/* In the patterns a library's function is MODULE:NAME, and NAME may have its class before it. */

/* A stack's phase is that of the first row that matches any of its frames. The order matters because phases
 * nest: a loader's transform may be a module, a checkpointed layer runs again in the backward pass, and an
 * optimiser may be given the whole step as a closure. */
static const struct {
    const char *pattern;
    enum phase phase;
} phase_signs[] = {
    { "@(torch.utils.data|paddle.io).*", PHASE_DATA },
    { "@(torch.distributed.distributed_c10d|paddle.distributed.communication.*|mpi4py*):*",
      PHASE_COMMUNICATION },
    { "@(torch.autograd|paddle.*):?(*.)@(backward|grad)", PHASE_BACKWARD },
    { "@(torch.nn.modules.module:?(*.)_call_impl|paddle.nn.layer.layers:?(*.)__call__)", PHASE_FORWARD },
    { "@(torch.optim|paddle.optimizer).*", PHASE_OPTIMIZER },
};

static const char loads_a_batch[] = "@(torch.utils.data._utils.fetch|paddle.io.dataloader.fetcher):*";
static const char runs_tasks[] =
    "@(multiprocess?(ing).pool:worker|concurrent.futures.*:@(_process_worker|?(_WorkItem.)run))";

static const char awaits_workers[] = "@(@(queue|multiprocess?(ing).@(queues|pool)):?(*.)@(get|next)|"
                                     "concurrent.futures._base:?(*.)@(result|as_completed))";

/* A forked worker's stack still has its parent's frames. */
static const char starts_a_worker[] =
    "@(multiprocess?(ing).process:?(*.)_bootstrap|threading:?(*.)_bootstrap_inner)";

struct known_function {
    struct frame frame;
    size_t phase_sign; /* a position in phase_signs, or past them */
    bool is_the_probes, loads_a_batch, runs_tasks, awaits_workers, starts_a_worker;
};

static bool is_script(const struct python_function *function)
{
    return !*function->module || text_equal(function->module, "__main__") ||
           text_equal(function->module, "__mp_main__");
}

/* The end of the path that the module's name spells, such as PIL/Image.py for PIL.Image. It is the same
 * wherever the code is checked out. */
static const char *short_path(const struct python_function *function, struct script_alias script)
{
    const char *name = path_name(function->file), *start = name;
    if (is_script(function))
        return script.alias && text_equal(name, script.name) ? script.alias : name;
    size_t folders = text_equal(name, "__init__.py");
    for (const char *dot = function->module; (dot = strchr(dot, '.')); dot++)
        folders++;
    for (; folders && start > function->file; folders--)
        for (start--; start > function->file && start[-1] != '/';)
            start--;
    return start;
}

static const char *package_of(const struct python_function *function, const struct strlist *modules)
{
    char *top = xstrndup(function->module, strcspn(function->module, "."));
    const char *package = strlist_lookup(modules, top);
    free(top);
    return package;
}

static bool is_installed(const char *file, const char *library)
{
    size_t length = library ? strlen(library) : 0;
    return strstr(file, "/site-packages/") || strstr(file, "/dist-packages/") ||
           text_starts_with(file, "<frozen ") || text_starts_with(file, "<eval_with_key>") ||
           (length && text_starts_with(file, library) && file[length] == '/');
}

static bool fits(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static struct known_function know_function(const struct python_function *function, const char *library,
                                           const struct strlist *modules, struct script_alias script)
{
    const char *package = package_of(function, modules);
    struct known_function known = {
        .frame = { package || is_installed(function->file, library) ? FRAME_LIBRARY : FRAME_OWN,
                   function->name, short_path(function, script), 0, package },
        .phase_sign = COUNT_OF(phase_signs),
        .is_the_probes = strstr(function->file, "/benchmark_train_probe/") != NULL,
    };
    if (known.frame.kind == FRAME_OWN)
        return known;
    char *name = xformat("%s:%s", function->module, function->name);
    for (size_t i = COUNT_OF(phase_signs); i-- > 0;)
        known.phase_sign = fits(phase_signs[i].pattern, name) ? i : known.phase_sign;
    known.loads_a_batch = fits(loads_a_batch, name);
    known.runs_tasks = fits(runs_tasks, name);
    known.awaits_workers = fits(awaits_workers, name);
    known.starts_a_worker = fits(starts_a_worker, name);
    free(name);
    return known;
}

static struct known_stack know_stack(const struct python_stack *stack, const struct known_function *functions)
{
    struct known_stack known = { xcalloc(stack->depth + 1, sizeof *known.frames) };
    size_t depth = 0, sign = COUNT_OF(phase_signs);
    while (depth < stack->depth && !functions[stack->entries[depth].function].starts_a_worker)
        depth++;
    bool in_a_pool = false;
    while (depth-- > 0) {
        const struct known_function *function = &functions[stack->entries[depth].function];
        if (function->is_the_probes)
            continue;
        struct frame *frame = &known.frames[known.depth++];
        *frame = function->frame;
        frame->line = stack->entries[depth].line;
        known.site = frame->kind == FRAME_OWN ? frame : known.site;
        known.does_a_task |= function->loads_a_batch || (in_a_pool && frame->kind == FRAME_OWN);
        known.awaits_workers |= function->awaits_workers;
        in_a_pool |= function->runs_tasks;
        sign = function->phase_sign < sign ? function->phase_sign : sign;
    }
    known.awaits_workers &= sign == COUNT_OF(phase_signs);
    known.phase = sign < COUNT_OF(phase_signs) ? phase_signs[sign].phase
                  : known.awaits_workers       ? PHASE_DATA
                                               : PHASE_OTHER;
    return known;
}

struct known_stack *known_stacks_of(const struct sampled_process *process, const struct strlist *modules,
                                    struct script_alias script)
{
    struct known_function *functions = xcalloc(process->function_count + 1, sizeof *functions);
    for (size_t i = 0; i < process->function_count; i++)
        functions[i] = know_function(&process->functions[i], process->library, modules, script);
    struct known_stack *stacks = xcalloc(process->stack_count + 1, sizeof *stacks);
    for (size_t i = 0; i < process->stack_count; i++)
        stacks[i] = know_stack(&process->stacks[i], functions);
    free(functions);
    return stacks;
}

void known_stacks_free(struct known_stack *stacks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(stacks[i].frames);
    free(stacks);
}
