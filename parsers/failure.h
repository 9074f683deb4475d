/* Finds the root cause among the errors that follow the last sign of life. */
#pragma once

#include "parsers/format.h"
#include "parsers/lines.h"

/* Zero-initialise it. */
struct failure_search {
    enum cause cause;
    long weight;
    struct quote quote;
    size_t steps_since;

    bool in_traceback;
    bool harmless; /* the traceback that is open, or the next one */
};

/* For a line whose rule has a cause or speaks of a traceback. */
void failure_search_note(struct failure_search *failure, const struct rule *rule, const struct line *line,
                         size_t at);

/* Training went a step further. Buffered output may bring one step after an error; a second shows that the
 * run survived it. */
void failure_search_note_step(struct failure_search *failure);

/* A new launch starts: what ended the one before does not count. */
void failure_search_clear(struct failure_search *failure);
