#include "parsers/closings.h"

#include <string.h>

#include "base/memory.h"

void closings_add(struct closings *closings, double order, double loss, const struct named_numbers *metrics)
{
    if (closings->count == FACT_LIMIT) {
        named_numbers_free(&closings->items->metrics);
        memmove(closings->items, closings->items + 1, --closings->count * sizeof *closings->items);
    }
    struct closing *closing = ARRAY_PUSH(closings->items, closings->count);
    *closing = (struct closing){ order, loss };
    named_numbers_set_all(&closing->metrics, metrics);
}

bool closing_has_total(const struct closing *closing, double total_steps)
{
    /* The figures have three decimals, or four digits. */
    double seconds = named_numbers_get(&closing->metrics, "train_runtime");
    double steps = seconds * named_numbers_get(&closing->metrics, "train_steps_per_second");
    return fabs(steps - total_steps) <= 0.0005 * seconds + 0.001 * total_steps;
}

const struct closing *closings_find(const struct closings *closings, const struct timeline *launch)
{
    const struct closing *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < closings->count; i++) {
        const struct closing *closing = &closings->items[i];
        double seconds = named_numbers_get(&closing->metrics, "train_runtime");
        double off = fabs(seconds - launch->elapsed);
        bool may_be_own = closing->order > launch->span.first || timeline_at_last_step(launch);
        if (may_be_own && off <= least && closing_has_total(closing, launch->total_steps)) {
            best = closing;
            least = off;
        }
    }
    return best;
}

void closings_free(struct closings *closings)
{
    for (size_t i = 0; i < closings->count; i++)
        named_numbers_free(&closings->items[i].metrics);
    free(closings->items);
}
