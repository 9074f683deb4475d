#include "profile/compare/facts.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* The last batch of an epoch, and sequences of uneven length, move the mean of a few steps a little. */
#define SMALLEST_CHANGE_OF_WORK 0.03

struct change_cause *causes_add(struct causes *causes, enum cause_kind kind, char *name)
{
    struct change_cause *cause = ARRAY_PUSH(causes->items, causes->count);
    *cause = (struct change_cause){ .kind = kind,
                                    .name = name,
                                    .ms_per_step = NAN,
                                    .before = NAN,
                                    .after = NAN,
                                    .phase = PHASE_COUNT,
                                    .lane = LANE_COUNT,
                                    .calls_before = NAN,
                                    .calls_after = NAN,
                                    .rank = -1 };
    return cause;
}

static double ratio_of(double before, double after)
{
    return before > 0 && after > 0 ? after / before : NAN;
}

double facts_work_ratio(const struct profile *before, const struct profile *after)
{
    double tokens = ratio_of(before->tokens_per_step, after->tokens_per_step);
    double samples = ratio_of(before->samples_per_step, after->samples_per_step);
    return !isnan(tokens) ? tokens : !isnan(samples) ? samples : 1;
}

static bool differs(double ratio)
{
    return fabs(ratio - 1) > SMALLEST_CHANGE_OF_WORK;
}

static void add_work(struct causes *causes, const char *name, double before, double after)
{
    struct change_cause *cause = causes_add(causes, CAUSE_WORK, xstrdup(name));
    cause->before = before;
    cause->after = after;
}

/* With `in_both`, adds each NAME=VALUE of `pairs` that has another value in `others`. Without it, adds each
 * that is missing there. */
static void add_pairs(struct causes *causes, enum cause_kind kind, const struct strlist *pairs,
                      const struct strlist *others, bool pairs_are_after, bool in_both)
{
    for (size_t i = 0; i < pairs->count; i++) {
        char *name = xstrndup(pairs->items[i], strcspn(pairs->items[i], "="));
        const char *value = strlist_lookup(pairs, name), *other = strlist_lookup(others, name);
        if (!value || in_both != (other != NULL) || text_equal(value, other)) {
            free(name);
            continue;
        }
        struct change_cause *cause = causes_add(causes, kind, name);
        cause->before_text = copy_optional(pairs_are_after ? other : value);
        cause->after_text = copy_optional(pairs_are_after ? value : other);
    }
}

/* An empty list means that the side does not know. */
static void add_changes(struct causes *causes, enum cause_kind kind, const struct strlist *before,
                        const struct strlist *after, bool in_both)
{
    if (!before->count || !after->count)
        return;
    add_pairs(causes, kind, after, before, true, in_both);
    if (!in_both)
        add_pairs(causes, kind, before, after, false, false);
}

void facts_add_causes(struct causes *causes, const struct profile *before, const struct profile *after)
{
    double samples = ratio_of(before->samples_per_step, after->samples_per_step);
    double tokens = ratio_of(before->tokens_per_step, after->tokens_per_step);
    if (differs(samples))
        add_work(causes, "samples_per_step", before->samples_per_step, after->samples_per_step);
    if (differs(differs(samples) ? tokens / samples : tokens))
        add_work(causes, "tokens_per_step", before->tokens_per_step, after->tokens_per_step);

    /* Packages that only one side imports come last: they are more often an effect of the change than its
     * cause. */
    add_changes(causes, CAUSE_PACKAGE, &before->packages, &after->packages, true);
    add_changes(causes, CAUSE_SETTING, &before->settings, &after->settings, true);
    add_changes(causes, CAUSE_SETTING, &before->settings, &after->settings, false);
    add_changes(causes, CAUSE_PACKAGE, &before->packages, &after->packages, false);
}
