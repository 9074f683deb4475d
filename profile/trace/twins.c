#include "profile/trace/twins.h"

#include <math.h>

#include "base/memory.h"

/* The twins of one call. */
struct family {
    size_t closest; /* the position of the one that a sample came closest to */
    double gap;
};

struct census {
    struct names kinds; /* a step, a phase and an operator's meaning */
    size_t *calls;      /* so far, of each kind */
    size_t kind_count;
    struct names keys; /* a call's number in its step, a phase and a meaning */
    struct family *families;
    size_t family_count;
};

/* Call it once for each operator, in the order of time. */
static uint32_t family_of(struct census *census, const struct span *span, const struct segment *segment)
{
    size_t key[] = { segment->step, segment->phase, span->meaning };
    uint32_t kind = names_add(&census->kinds, key, sizeof key);
    if (kind >= census->kind_count)
        *ARRAY_PUSH(census->calls, census->kind_count) = 0;
    key[0] = census->calls[kind]++;
    uint32_t number = names_add(&census->keys, key, sizeof key);
    if (number >= census->family_count)
        ARRAY_PUSH(census->families, census->family_count)->gap = INFINITY;
    return number;
}

/* Seconds from the span to the nearest sample; 0 or less if one lies within it. */
static double gap_to_sample(const struct building *building, const struct span *span, size_t step)
{
    double middle = as_seconds(span_middle(span) - building->schedule.steps.items[step].start);
    return building->sites->find_gap(building->sites->context, step, middle) -
           as_seconds(span->end - span->start) / 2;
}

size_t *best_sampled_twins(const struct building *building, const struct spans *operators)
{
    struct census census = { 0 };
    size_t *twins = xcalloc(operators->count + 1, sizeof *twins);
    uint32_t *borrows_from = xcalloc(operators->count + 1, sizeof *borrows_from);
    for (size_t i = 0; i < operators->count; i++) {
        const struct span *span = &operators->items[i];
        const struct segment *segment = schedule_at(&building->schedule, span_middle(span));
        borrows_from[i] = NO_NAME;
        if (!segment)
            continue;
        uint32_t number = family_of(&census, span, segment);
        double gap = gap_to_sample(building, span, segment->step);
        if (gap <= census.families[number].gap)
            census.families[number] = (struct family){ i, gap };
        if (gap > 0)
            borrows_from[i] = number;
    }
    for (size_t i = 0; i < operators->count; i++)
        twins[i] = borrows_from[i] < census.family_count ? census.families[borrows_from[i]].closest : i;
    free(borrows_from);
    free(census.calls);
    free(census.families);
    names_free(&census.kinds);
    names_free(&census.keys);
    return twins;
}
