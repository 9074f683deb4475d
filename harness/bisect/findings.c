#include "harness/bisect/findings.h"

#include <math.h>

#include "base/memory.h"
#include "base/secrets.h"
#include "harness/ab/outcome.h"
#include "publish/table.h"

/* The commit found is said to be the whole cause if it explains this share of the slowdown. */
static const double WHOLE_CAUSE = 0.75;

enum { MOST_SUSPECTS_SHOWN = 20 };

static const char *culprit_of(const struct bisection *bisection)
{
    return bisection->finished && bisection->suspects.count == 1 ? bisection->suspects.items[0] : NULL;
}

/* The change from the last good commit that was measured to the last bad one. */
static double change_across_suspects(const struct bisection *bisection)
{
    double last[] = { [COMMIT_GOOD] = 0, [COMMIT_BAD] = NAN, [COMMIT_SKIPPED] = NAN };
    for (size_t i = 0; i < bisection->step_count; i++)
        last[bisection->steps[i].state] = bisection->steps[i].change.value;
    return (1 + last[COMMIT_BAD]) / (1 + last[COMMIT_GOOD]) - 1;
}

static void print_steps(const struct bisect_request *request, const struct bisection *bisection)
{
    struct table table = { 0 };
    table_column(&table, "commit", ALIGN_LEFT);
    table_column(&table, "state", ALIGN_LEFT);
    char *heading = xformat("%s against the good commit", ab_metric_words[request->options->metric].noun);
    table_column(&table, heading, ALIGN_LEFT);
    table_column(&table, "subject", ALIGN_LEFT);
    table_optional_column(&table, "reason", ALIGN_LEFT);
    for (const struct bisect_step *step = bisection->steps; step < bisection->steps + bisection->step_count;
         step++) {
        char *change = change_describe(step->change);
        char *subject = repository_subject(request->repository, step->commit);
        table_printf(&table, "%.12s", step->commit);
        table_text(&table, commit_state_name(step->state));
        table_text(&table, isnan(step->change.value) ? NULL : change);
        table_text(&table, subject);
        table_text(&table, step->reason);
        free(change);
        free(subject);
    }
    table_print(&table, stdout);
    table_free(&table);
    free(heading);
}

static void print_commit(const struct bisect_request *request, const char *commit)
{
    struct buf line = { 0 };
    char *subject = repository_subject(request->repository, commit);
    terminal_add_printable(&line, subject);
    printf("  %s %s\n", commit, buf_text(&line));
    free(subject);
    buf_free(&line);
}

void bisection_print(const struct bisect_request *request, const struct bisection *bisection)
{
    const struct strlist *suspects = &bisection->suspects;
    const struct metric_words *words = &ab_metric_words[request->options->metric];
    print_steps(request, bisection);
    if (suspects->count == 0)
        return;
    if (culprit_of(bisection))
        printf("\nThe first %s commit is\n", words->bad);
    else
        printf("\nThe first %s commit is one of these %zu%s\n", words->bad, suspects->count,
               bisection->finished ? ", which skipped commits keep from being told apart" : "");
    for (size_t i = 0; i < suspects->count && i < MOST_SUSPECTS_SHOWN; i++)
        print_commit(request, suspects->items[i]);
    if (suspects->count > MOST_SUSPECTS_SHOWN)
        printf("  and %zu more\n", suspects->count - MOST_SUSPECTS_SHOWN);
    if (bisection->has_causes && bisection->causes.count) {
        printf("Against the good commit, %s has\n", culprit_of(bisection) ? "it" : "the newest of them");
        causes_print(&bisection->causes);
    }

    double here = change_across_suspects(bisection), total = bisection->steps[0].change.value;
    if (isnan(here)) {
        printf("From there on the benchmark is too slow to finish.\n");
        return;
    }
    if (isnan(total)) {
        printf("The %s changes by %+.1f%% there; a later commit makes the benchmark too slow to finish.\n",
               words->noun, 100 * here);
        return;
    }
    printf("The %s changes by %+.1f%% there, and by %+.1f%% from the good commit to the bad one.\n",
           words->noun, 100 * here, 100 * total);
    if (log1p(here) / log1p(total) < WHOLE_CAUSE)
        printf("Other commits share the blame: bisect the ranges before and after it too.\n");
}

void bisection_print_json(const struct bisect_request *request, const struct bisection *bisection)
{
    const char *culprit = culprit_of(bisection);
    char *subject = culprit ? repository_subject(request->repository, culprit) : NULL;
    cJSON *json = cJSON_CreateObject();
    json_set_text(json, "commit", culprit);
    json_set_text(json, "subject", subject);
    json_set(json, "suspects", json_from_strlist(&bisection->suspects));
    json_set_text(json, "metric", ab_metric_names[request->options->metric]);
    json_set_rounded(json, "change_percent", 100 * change_across_suspects(bisection), 3);
    causes_to_json(bisection->has_causes ? &bisection->causes : NULL, json);
    json_set_text(json, "good", request->good);
    json_set_text(json, "bad", request->bad);
    cJSON *steps = json_set(json, "steps", cJSON_CreateArray());
    for (const struct bisect_step *step = bisection->steps; step < bisection->steps + bisection->step_count;
         step++) {
        cJSON *item = cJSON_CreateObject();
        json_set_text(item, "commit", step->commit);
        json_set_text(item, "state", commit_state_name(step->state));
        change_to_json(step->change, item);
        json_set_text(item, "reason", step->reason);
        cJSON_AddItemToArray(steps, item);
    }
    json_print_line(secrets_mask_json(json));
    cJSON_Delete(json);
    free(subject);
}
