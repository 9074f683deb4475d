#include "profile/sampled_process.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"

enum { TEXT_LIMIT = 1024, PAIR_LIMIT = 4096, DEPTH_LIMIT = 256, RANK_LIMIT = 1 << 20 };

/* The most functions, stacks, samples or steps that are kept. A minute of profiling gives a tenth of this. */
enum { ITEM_LIMIT = 1 << 20 };

enum { NUMBERS_A_SAMPLE = 5 };

/* Far beyond any real clock, and far inside what a double holds exactly. */
static const double largest_number = 1e15, most_flops = 1e24;

struct sampled_process *sampled_process_new(void)
{
    struct sampled_process *process = xcalloc(1, sizeof *process);
    process->pid = process->parent = process->clock_offset = NAN;
    process->rank = -1;
    return process;
}

/* NaN unless it is a number from 0 up. */
static double amount(const cJSON *value)
{
    double number = cJSON_GetNumberValue(value);
    return number >= 0 && number <= largest_number ? number : NAN;
}

/* Reads the next `count` items of a list. False if they are not all amounts. */
static bool take_amounts(const cJSON **item, double *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++, *item = (*item)->next)
        if (!*item || isnan(numbers[i] = amount(*item)))
            return false;
    return true;
}

static const cJSON *first_item(const cJSON *message, const char *key)
{
    const cJSON *list = json_get(message, key);
    return list ? list->child : NULL;
}

static char *text_or_empty(const cJSON *message, const char *key)
{
    const char *value = json_text(message, key);
    return value ? xstrndup(value, strnlen(value, TEXT_LIMIT)) : xstrdup("");
}

static void keep_first_text(char **slot, const cJSON *message, const char *key)
{
    if (!*slot && json_text(message, key))
        *slot = text_or_empty(message, key);
}

static void read_pairs(const cJSON *message, const char *key, struct strlist *pairs)
{
    strlist_free(pairs);
    for (const cJSON *pair = first_item(message, key); pair && pairs->count < PAIR_LIMIT; pair = pair->next) {
        if (!pair->string || !*pair->string || strchr(pair->string, '='))
            continue;
        if (cJSON_IsNumber(pair))
            strlist_printf(pairs, "%.*s=%g", TEXT_LIMIT, pair->string, pair->valuedouble);
        else if (cJSON_IsString(pair) || cJSON_IsBool(pair))
            strlist_printf(pairs, "%.*s=%.*s", TEXT_LIMIT, pair->string, TEXT_LIMIT,
                           cJSON_IsString(pair) ? pair->valuestring
                           : cJSON_IsTrue(pair) ? "on"
                                                : "off");
    }
}

static void read_introduction(struct sampled_process *process, const cJSON *message)
{
    process->pid = amount(json_get(message, "process"));
    process->parent = amount(json_get(message, "parent"));
    keep_first_text(&process->host, message, "host");
    keep_first_text(&process->python, message, "python");
    keep_first_text(&process->library, message, "library");
}

static void read_function(struct sampled_process *process, const cJSON *message)
{
    if (process->function_count < ITEM_LIMIT)
        *ARRAY_PUSH(process->functions, process->function_count) =
            (struct python_function){ text_or_empty(message, "function"), text_or_empty(message, "file"),
                                      text_or_empty(message, "module") };
}

static void read_stack(struct sampled_process *process, const cJSON *message)
{
    if (process->stack_count == ITEM_LIMIT)
        return;
    struct python_stack *stack = ARRAY_PUSH(process->stacks, process->stack_count);
    const cJSON *item = first_item(message, "stack");
    double entry[2];
    while (stack->depth < DEPTH_LIMIT && take_amounts(&item, entry, 2) &&
           entry[0] < (double)process->function_count)
        *ARRAY_PUSH(stack->entries, stack->depth) =
            (struct stack_entry){ (uint32_t)entry[0], (int)fmin(entry[1], INT32_MAX) };
}

static void read_samples(struct sampled_process *process, const cJSON *message, double arrival)
{
    /* Each message has some unknown delay, so the smallest difference is nearest to the true offset. */
    process->clock_offset = fmin(process->clock_offset, arrival - amount(json_get(message, "now")) / 1e6);
    const cJSON *item = first_item(message, "samples");
    double numbers[NUMBERS_A_SAMPLE];
    while (process->sample_count < ITEM_LIMIT && take_amounts(&item, numbers, NUMBERS_A_SAMPLE)) {
        struct stack_sample sample = { numbers[2] / 1e6, numbers[3] / 1e6, numbers[4] / 1e6,
                                       (uint32_t)fmin(numbers[1], UINT32_MAX),
                                       (uint32_t)fmin(numbers[0], UINT32_MAX) };
        double latest = process->sample_count ? process->samples[process->sample_count - 1].to : 0;
        if (sample.stack < process->stack_count && sample.from < sample.to && sample.to >= latest)
            *ARRAY_PUSH(process->samples, process->sample_count) = sample;
    }
}

static void read_rank(struct sampled_process *process, const cJSON *message)
{
    double rank = amount(json_get(message, "rank")), ranks = amount(json_get(message, "ranks"));
    if (!(rank < floor(ranks) && ranks <= RANK_LIMIT))
        return;
    process->rank = (int)rank;
    process->ranks = (int)ranks;
    read_pairs(message, "settings", &process->settings);
}

static void read_step(struct sampled_process *process, const cJSON *message)
{
    struct time_span span = { amount(json_get(message, "step")) / 1e6,
                              amount(json_get(message, "time")) / 1e6 };
    double earliest = process->step_count ? process->steps[process->step_count - 1].span.to : 0;
    if (!(span.from >= earliest && span.to > span.from) || process->step_count == ITEM_LIMIT)
        return;
    struct sampled_steps *step = ARRAY_PUSH(process->steps, process->step_count);
    *step = (struct sampled_steps){ span, 1 };
    const cJSON *item = first_item(message, "evaluations");
    earliest = span.from;
    for (double ends[2]; step->evaluation_count < DEPTH_LIMIT && take_amounts(&item, ends, 2);) {
        struct time_span within = { fmax(ends[0] / 1e6, earliest), fmin(ends[1] / 1e6, span.to) };
        if (within.to <= within.from)
            continue;
        *ARRAY_PUSH(step->evaluations, step->evaluation_count) = within;
        earliest = within.to;
    }
}

static void read_flops(struct counted_flops *counted, const cJSON *message)
{
    double flops = json_number(message, "flops");
    if (!(flops >= 0 && flops < most_flops))
        return;
    counted->steps++;
    counted->flops += flops;
    counted->work += amount(json_get(message, "work"));
    keep_first_text(&counted->precision, message, "precision");
    keep_first_text(&counted->uncounted, message, "uncounted");
}

void sampled_process_read(struct sampled_process *process, const char *line, size_t length, double arrival)
{
    cJSON *message = cJSON_ParseWithLength(line, length);
    if (json_get(message, "samples")) {
        read_samples(process, message, arrival);
    } else if (json_get(message, "stack")) {
        read_stack(process, message);
    } else if (json_get(message, "function")) {
        read_function(process, message);
    } else if (json_get(message, "step")) {
        read_step(process, message);
    } else if (json_get(message, "flops")) {
        read_flops(&process->counted, message);
    } else if (json_get(message, "rank")) {
        read_rank(process, message);
    } else if (json_get(message, "process")) {
        read_introduction(process, message);
    } else if (json_get(message, "packages")) {
        read_pairs(message, "packages", &process->packages);
        read_pairs(message, "modules", &process->modules);
    } else if (json_get(message, "began") || json_get(message, "done")) {
        process->is_answering = json_get(message, "began") != NULL;
    } else {
        keep_first_text(&process->trouble, message, "trouble");
    }
    cJSON_Delete(message);
}

void sampled_process_forget(struct sampled_process *process)
{
    for (size_t i = 0; i < process->step_count; i++)
        free(process->steps[i].evaluations);
    free(process->steps);
    free(process->samples);
    free(process->counted.precision);
    free(process->counted.uncounted);
    replace_string(&process->trouble, NULL);
    process->steps = NULL;
    process->samples = NULL;
    process->step_count = process->sample_count = 0;
    process->counted = (struct counted_flops){ 0 };
}

void sampled_process_free(struct sampled_process *process)
{
    sampled_process_forget(process);
    for (size_t i = 0; i < process->function_count; i++) {
        free(process->functions[i].name);
        free(process->functions[i].file);
        free(process->functions[i].module);
    }
    for (size_t i = 0; i < process->stack_count; i++)
        free(process->stacks[i].entries);
    free(process->functions);
    free(process->stacks);
    free(process->host);
    free(process->python);
    free(process->library);
    strlist_free(&process->settings);
    strlist_free(&process->packages);
    strlist_free(&process->modules);
    free(process);
}
