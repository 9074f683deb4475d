#include "harness/run/provenance.h"

#include <math.h>
#include <string.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "harness/run/capture.h"
#include "harness/run/checkout_edit.h"
#include "harness/telemetry/gpu_watch.h"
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
    /* A killed harness's edits are no uncommitted changes. If they cannot be undone, the first run says so.
     */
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
static void warn_of_too_many_workers(const struct planned_run *run, cJSON *record)
{
    double cores = ceil(json_number(record, "environment.cores"));
    double cards = run->spec.machines ? (double)spec_cards_per_machine(&run->spec) : 1;
    const char *threads = json_text(record, "environment.variables.OMP_NUM_THREADS");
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
        record_warn(record, "more workers than cores: the run asks for %.0f workers or threads on %.0f cores",
                    asked * cards, cores);
}

void provenance_report(const struct provenance *provenance, const struct planned_run *run, cJSON *record)
{
    const struct revision *revision = &provenance->revision;
    json_set_text(record, "model_branch", revision->branch);
    json_set_text(record, "model_commit", revision->commit);
    json_set_text(record, "base_branch", revision->base_branch);
    json_set_text(record, "frame_version", provenance->frame_version);
    json_set_text(record, "frame_commit", provenance->frame_commit);
    if (revision->trouble && !revision->commit)
        record_warn(record, "model_commit is unknown: %s", revision->trouble);
    if (provenance->frame_trouble)
        record_warn(record, "the framework's version is unknown: %s", provenance->frame_trouble);
    json_set(record, "command", json_from_strlist(&run->timed.argv));

    cJSON *environment = json_child(record, "environment");
    machine_describe(environment, &run->timed.variables, &run->timed.unset);
    json_set_text(environment, "framework", NULL);
    json_set(environment, "dirty", revision->in_checkout ? cJSON_CreateBool(revision->dirty) : NULL);
    if (revision->dirty)
        record_warn(record,
                    "the checkout has uncommitted changes, so model_commit is not quite the code that ran");
    warn_of_too_many_workers(run, record);
}

/* For a run whose log named no device and that was not seen on a GPU. NULL where that proves nothing. */
static const char *deduce_device_type(const struct planned_run *run, const struct job_outcome *outcome,
                                      const cJSON *record)
{
    if (text_equal(run->device_type, "cpu"))
        return "cpu";
    if (run->timed.remote && json_get(record, "environment.gpu"))
        return run->device_type;
    if (run->timed.remote)
        return json_get(record, "environment.host") && !run->device_type ? "cpu" : NULL;
    bool unwatched_device =
        machine_has_other_accelerator() || (!outcome->gpus && path_exists("/dev/nvidiactl"));
    if (unwatched_device)
        return NULL;
    return !outcome->gpus || (gpu_watch_saw_training(outcome->gpus) && !record_failed(record)) ? "cpu" : NULL;
}

void provenance_report_device(const struct planned_run *run, const struct job_outcome *outcome, cJSON *record)
{
    cJSON *device = json_child(record, "device");
    if (!json_get(device, "count") && run->cards)
        json_set_number(device, "count", (double)run->cards);
    gpu_watch_report(outcome->gpus, record);
    if (!json_get(device, "type"))
        json_set_text(device, "type", deduce_device_type(run, outcome, record));

    bool on_cpu = text_equal(json_text(device, "type"), "cpu");
    if (!json_get(device, "name"))
        json_set_text(device, "name", json_text(record, on_cpu ? "environment.cpu" : "environment.gpu"));
    if (on_cpu && text_equal(run->device_type, "gpu") && !record_failed(record))
        record_warn(record, "the config asks for a GPU, but none did the work");

    cJSON *ordered = cJSON_CreateObject();
    json_set_text(ordered, "type", json_text(device, "type"));
    json_set_text(ordered, "name", json_text(device, "name"));
    json_set_number(ordered, "count", json_number(device, "count"));
    json_set(record, "device", ordered);
}
