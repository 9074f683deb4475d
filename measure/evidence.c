#include "measure/evidence.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { NAME_LIMIT = 200 };

const char *const cause_names[] = { NULL,     "oom",  "nan",         "nccl",    "traceback", "segfault",
                                    "killed", "exit", "no_readings", "stalled", NULL };
const char *const device_type_names[] = { NULL, "cpu", "gpu", NULL };

void failure_set(struct failure *failure, enum cause cause, size_t line, char *text)
{
    free(failure->text);
    free(failure->hint);
    free(failure->host);
    *failure = (struct failure){ cause, line };
    failure->text = text;
}

void failure_of_loss(struct failure *failure, double loss, size_t line)
{
    failure_set(failure, CAUSE_NAN, line,
                xformat("the loss is %s %s the end", isnan(loss) ? "nan" : "infinite",
                        line ? "from this line to" : "at"));
}

static struct named_number *find(const struct named_numbers *numbers, const char *name, size_t length)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (strncmp(numbers->items[i].name, name, length) == 0 && !numbers->items[i].name[length])
            return &numbers->items[i];
    return NULL;
}

double named_numbers_get(const struct named_numbers *numbers, const char *name)
{
    const struct named_number *number = find(numbers, name, strlen(name));
    return number ? number->value : NAN;
}

void named_numbers_set(struct named_numbers *numbers, const char *name, size_t length, double value)
{
    struct named_number *number = find(numbers, name, length);
    if (!number && numbers->count < FACT_LIMIT && length && length <= NAME_LIMIT) {
        number = ARRAY_PUSH(numbers->items, numbers->count);
        number->name = xstrndup(name, length);
    }
    if (number)
        number->value = value;
}

void named_numbers_set_all(struct named_numbers *numbers, const struct named_numbers *from)
{
    for (size_t i = 0; i < from->count; i++)
        named_numbers_set(numbers, from->items[i].name, strlen(from->items[i].name), from->items[i].value);
}

void named_numbers_free(struct named_numbers *numbers)
{
    for (size_t i = 0; i < numbers->count; i++)
        free(numbers->items[i].name);
    free(numbers->items);
    *numbers = (struct named_numbers){ 0 };
}

void layer_times_free(struct layer_times *layers)
{
    for (size_t i = 0; i < layers->count; i++) {
        free(layers->items[i].name);
        named_numbers_free(&layers->items[i].numbers);
    }
    free(layers->items);
    *layers = (struct layer_times){ 0 };
}

void layer_times_move(struct layer_times *from, struct layer_times *to)
{
    layer_times_free(to);
    *to = *from;
    *from = (struct layer_times){ 0 };
}

void facts_free(struct facts *facts)
{
    free(facts->device_name);
    free(facts->frame_version);
    free(facts->frame_commit);
    strlist_free(&facts->settings);
    strlist_free(&facts->warnings);
    strlist_free(&facts->speed_warnings);
    named_numbers_free(&facts->metrics);
    layer_times_free(&facts->layers);
}

void evidence_take_loss_of(struct evidence *evidence, const struct timeline *launch)
{
    if (!isfinite(launch->loss) || (*evidence->loss_text && !isfinite(evidence->loss)))
        return;
    evidence->loss = launch->loss;
    snprintf(evidence->loss_text, sizeof evidence->loss_text, "%.9g", launch->loss);
}

void evidence_free(struct evidence *evidence)
{
    facts_free(&evidence->facts);
    failure_set(&evidence->failure, CAUSE_NONE, 0, NULL);
    free(evidence->why_no_steps);
    free(evidence->readings.field);

    buf_free(&evidence->output.opening);
    buf_free(&evidence->output.tail);
    free(evidence->output.last_line);
}
