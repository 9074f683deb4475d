#include "parsers/failure.h"

#include <string.h>

enum { STEPS_THAT_CLEAR = 2, COMPARED_BYTES = 24 };

static void keep(struct logged_error *error, const struct rule *rule, const struct line *line, size_t at)
{
    error->cause = rule->failure;
    error->weight = rule->weight;
    quote_set(&error->quote, line, at, 0);
}

/* As when several ranks print one exception, each behind its own prefix. */
static bool ends_alike(const struct buf *text, const struct line *line)
{
    size_t length = line->length < COMPARED_BYTES ? line->length : COMPARED_BYTES;
    return text->length >= length &&
           memcmp(text->data + text->length - length, line->text + line->length - length, length) == 0;
}

static void note_error(struct failure_search *search, const struct rule *rule, const struct line *line,
                       size_t at)
{
    bool is_heading = rule->means & MEANS_TRACEBACK;
    /* Any cause but the heading itself is the line that ends a harmless traceback. */
    if (search->harmless && search->in_traceback) {
        search->harmless = search->in_traceback = is_heading;
        search->root_is_latest = false;
        search->was_harmless = !is_heading;
        return;
    }
    search->steps_since = 0;
    search->restarted = search->was_harmless = false;
    if (!search->root.cause || rule->weight > search->root.weight ||
        (search->root_is_handled && !is_heading)) {
        keep(&search->root, rule, line, at);
        search->root_is_handled = false;
    }
    if (!is_heading)
        search->root_is_latest = ends_alike(&search->root.quote.text, line);
}

static void forget_errors(struct failure_search *search)
{
    search->root.cause = search->doubtful.cause = CAUSE_NONE;
    search->in_traceback = search->harmless = search->was_harmless = false;
    search->root_is_latest = search->root_is_handled = search->restarted = false;
}

void failure_search_note(struct failure_search *search, const struct rule *rule, const struct line *line,
                         size_t at)
{
    unsigned means = rule->means;
    if (means & MEANS_LAUNCH || (means & MEANS_FINISHED && search->restarted))
        failure_search_clear(search);
    if (means & MEANS_GOOD_GRADIENT)
        search->bad_gradients = 0;
    search->restarted |= means & MEANS_STARTING && search->root.cause;
    search->finished |= (means & MEANS_FINISHED) != 0;
    search->root_is_handled |= means & MEANS_CHAIN && search->root_is_latest;
    search->harmless |= means & MEANS_HARMLESS || (means & MEANS_CHAIN && search->was_harmless);
    search->in_traceback |= (means & MEANS_TRACEBACK) != 0;
    if (means & MEANS_DOUBTFUL)
        keep(&search->doubtful, rule, line, at);
    else if (rule->failure && (search->in_traceback || !(means & MEANS_EXCEPTION)))
        note_error(search, rule, line, at);
}

void failure_search_note_bad_gradient(struct failure_search *search, const struct line *line, size_t order,
                                      bool had_loss, bool has_steps)
{
    if (had_loss || !search->bad_gradients) {
        search->bad_gradients = 1;
        search->bad_gradient_since = line->position;
    } else if (search->stepped_since_gradient || !has_steps) {
        search->bad_gradients++;
    }
    search->gradient_order = order;
    search->stepped_since_gradient = false;
}

void failure_search_note_step(struct failure_search *search)
{
    search->doubtful.cause = CAUSE_NONE;
    if (!search->root.cause || ++search->steps_since >= STEPS_THAT_CLEAR)
        forget_errors(search);
}

void failure_search_clear(struct failure_search *search)
{
    forget_errors(search);
    search->bad_gradients = 0;
}

void failure_search_free(struct failure_search *search)
{
    buf_free(&search->root.quote.text);
    buf_free(&search->doubtful.quote.text);
}
