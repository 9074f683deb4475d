#include "harness/run/provenance.h"

#include <math.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/launch/launcher.h"
#include "harness/run/capture.h"
#include "harness/run/checkout_edit.h"
#include "harness/telemetry/machine.h"

/* Importing a framework from a cold network disk can take minutes. */
static const double probe_patience_seconds = 300;

static char *labelled_line(const struct strlist *lines, const char *label)
{
    for (size_t i = 0; i < lines->count; i++)
        if (text_starts_with(lines->items[i], label))
            return xstrdup(lines->items[i] + strlen(label));
    return NULL;
}

static void ask_framework(const struct plan *plan, struct provenance *provenance)
{
    const struct job *probe = &plan->frame_probe;
    struct process_request request = { &probe->argv, &probe->variables, &probe->unset, plan->folder };
    struct buf output = { 0 };
    struct error err;
    if (!process_capture(&request, probe_patience_seconds, &output, &err))
        provenance->frame_trouble = xstrdup(err.message);

    struct strlist lines = { 0 };
    strlist_split(&lines, buf_text(&output), '\n');
    provenance->frame_version = labelled_line(&lines, "frame_version: ");
    provenance->frame_commit = labelled_line(&lines, "frame_commit: ");
    strlist_free(&lines);
    buf_free(&output);
}

void provenance_begin(struct provenance *provenance, const struct plan *plan)
{
    /* Undo the edits that a killed harness left, or git would report them as the user's changes. If that
     * fails, the first run tries again and reports it. */
    struct error left_for_the_run;
    checkout_edits_undo_leftovers(plan->folder, &left_for_the_run);
    provenance->asked = revision_ask(plan->folder);
}

const struct provenance *provenance_find(struct provenance *provenance, const struct plan *plan)
{
    if (provenance->known)
        return provenance;
    if (!provenance->asked)
        provenance_begin(provenance, plan);
    *provenance = (struct provenance){ .known = true, .revision = revision_answer(provenance->asked) };
    if (plan->model_branch)
        replace_string(&provenance->revision.branch, xstrdup(plan->model_branch));
    if (plan->model_commit)
        replace_string(&provenance->revision.commit, xstrdup(plan->model_commit));
    if (plan->frame_probe.argv.count)
        ask_framework(plan, provenance);
    return provenance;
}

void provenance_free(struct provenance *provenance)
{
    if (provenance->asked)
        provenance->revision = revision_answer(provenance->asked);
    revision_free(&provenance->revision);
    free(provenance->frame_version);
    free(provenance->frame_commit);
    free(provenance->frame_trouble);
    *provenance = (struct provenance){ 0 };
}

/* Counts of threads or loader workers that the command or its environment asks for. */
static void warn_of_too_many_workers(const struct planned_run *run, struct run_result *result)
{
    double cores = ceil(result->machine.cores);
    double cards = run->spec.machines ? (double)spec_cards_per_machine(&run->spec) : 1;
    const char *threads = strlist_lookup(&result->context.variables, "OMP_NUM_THREADS");
    double asked = threads ? strtod(threads, NULL) : 1;
    const struct strlist *argv = &run->timed.argv;
    for (size_t i = 0; i < argv->count; i++) {
        const char *word = argv->items[i];
        const char *equals = strrchr(word, '=');
        char *key = xstrndup(word, equals ? (size_t)(equals - word) : strlen(word));
        const char *next = i + 1 < argv->count ? argv->items[i + 1] : "";
        const char *value = equals ? equals + 1 : next;
        long count;
        if ((text_ends_with(key, "workers") || text_ends_with(key, "threads")) && parse_long(value, &count))
            asked = fmax(asked, (double)count);
        free(key);
    }
    if (!run->timed.remote && asked * cards > cores)
        strlist_printf(
            &result->warnings,
            "more workers than cores: the run asks for %.0f workers or threads on %.0f core%s; ask for fewer",
            asked * cards, cores, cores == 1 ? "" : "s");
}

void provenance_describe(const struct provenance *provenance, const struct planned_run *run,
                         struct run_result *result)
{
    const struct revision *revision = &provenance->revision;
    result->model_branch = revision->branch;
    result->model_commit = revision->commit;
    result->frame_version = provenance->frame_version;
    result->frame_commit = provenance->frame_commit;
    result->machine = machine_describe();
    result->context =
        (struct run_context){ .config_hash = run->config_hash,
                              .launcher = run->launcher ? run->launcher->name : "local",
                              .base_branch = revision->base_branch,
                              .command = &run->command,
                              .matrix = &run->matrix,
                              .altered = run->altered,
                              .in_checkout = revision->in_checkout,
                              .dirty = revision->dirty,
                              .variables = job_tuning_variables(&run->timed.variables, &run->timed.unset) };

    strlist_extend(&result->warnings, &run->warnings);
    if (revision->trouble && !revision->commit)
        strlist_printf(&result->warnings, "the commit is unknown: %s", revision->trouble);
    if (provenance->frame_trouble)
        strlist_printf(&result->warnings,
                       "the framework's version is unknown: %s; check that the job's Python can import it, "
                       "or the config's `version` command",
                       provenance->frame_trouble);
    if (revision->dirty)
        strlist_add(&result->warnings, "the checkout has uncommitted changes; commit them if this run is to "
                                       "be compared with later ones");
    warn_of_too_many_workers(run, result);
}
