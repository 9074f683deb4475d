#include "parsers/failure.h"

enum { STEPS_THAT_CLEAR = 2 };

void failure_search_note(struct failure_search *failure, const struct rule *rule, const struct line *line,
                         size_t at)
{
    bool ends_traceback = rule->means & MEANS_EXCEPTION;
    if (rule->means & MEANS_HARMLESS)
        failure->harmless = true;
    if (rule->means & MEANS_TRACEBACK)
        failure->in_traceback = true;
    if (!rule->failure || (ends_traceback && !failure->in_traceback))
        return;

    /* Any cause but the heading itself is the line that ends a harmless traceback. */
    if (failure->harmless && failure->in_traceback) {
        failure->harmless = failure->in_traceback = rule->means & MEANS_TRACEBACK;
        return;
    }
    failure->steps_since = 0;
    if (failure->cause && rule->weight <= failure->weight)
        return;
    failure->cause = rule->failure;
    failure->weight = rule->weight;
    quote_set(&failure->quote, line, at, 0);
}

void failure_search_note_step(struct failure_search *failure)
{
    if (!failure->cause || ++failure->steps_since >= STEPS_THAT_CLEAR)
        failure_search_clear(failure);
}

void failure_search_clear(struct failure_search *failure)
{
    failure->cause = CAUSE_NONE;
    failure->in_traceback = failure->harmless = false;
}
