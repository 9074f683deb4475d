#include "parsers/failure.h"

#include <string.h>

#include "base/regex.h"

enum { STEPS_THAT_CLEAR = 2, COMPARED_BYTES = 24, PREFIX_BYTES = 80 };

/* The rank or the process that a launcher names before the line, or -1. */
static long speaker_of(const struct line *line)
{
    struct regex_match match;
    return regex_search("(?|\\[(?:rank|default) ?(\\d{1,9})]|\\[\\d+,(\\d{1,9})]<|\\bpid=(\\d{1,9})[,)]|"
                        "\\A *(\\d{1,9}): )",
                        line->text, line->length < PREFIX_BYTES ? line->length : PREFIX_BYTES, 0, &match)
               ? strtol(match.start[1], NULL, 10)
               : -1;
}

static void keep(struct logged_error *error, const struct rule *rule, const struct line *line, size_t at)
{
    error->cause = rule->failure;
    error->weight = rule->weight;
    error->speaker = speaker_of(line);
    error->is_heading = rule->means & MEANS_TRACEBACK;
    quote_set(&error->quote, line, at, 0);
}

/* Ranks print their tracebacks line by line in turn, and one's chain says nothing of another's error. */
static bool is_of_other_rank(const struct logged_error *error, const struct line *line)
{
    long speaker = error->cause && error->speaker >= 0 ? speaker_of(line) : -1;
    return speaker >= 0 && speaker != error->speaker;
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
    bool of_other_rank = is_of_other_rank(&search->root, line);
    search->lacks_exception = is_heading || (search->lacks_exception && of_other_rank);

    /* Any cause but the heading itself is the line that ends a harmless traceback. */
    if (search->harmless && search->in_traceback) {
        if (search->root.is_heading) /* only a frame showed it to be harmless */
            search->root.cause = CAUSE_NONE;
        search->harmless = search->in_traceback = is_heading;
        search->root_is_latest = false;
        search->was_harmless = !is_heading;
        return;
    }
    search->steps_since = 0;
    search->restarted = search->was_harmless = false;
    if (!search->root.cause || rule->weight > search->root.weight ||
        (search->root_is_handled && !is_heading && !of_other_rank)) {
        keep(&search->root, rule, line, at);
        search->root_is_handled = of_other_rank = false;
    }
    if (!is_heading && !of_other_rank)
        search->root_is_latest = ends_alike(&search->root.quote.text, line);
}

static void forget_errors(struct failure_search *search)
{
    search->root.cause = search->doubtful.cause = CAUSE_NONE;
    search->in_traceback = search->lacks_exception = search->harmless = search->was_harmless = false;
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
    search->root_is_handled |=
        means & MEANS_CHAIN && search->root_is_latest && !is_of_other_rank(&search->root, line);
    search->harmless |= means & MEANS_HARMLESS || (means & MEANS_CHAIN && search->was_harmless);
    if (means & MEANS_TRACEBACK) {
        const char *word = memmem(line->text, line->length, "Traceback", strlen("Traceback"));
        search->margin = word ? (size_t)(word - line->text) : 0;
        search->in_traceback = true;
    }
    if (means & MEANS_DOUBTFUL && means & MEANS_EXCEPTION && search->was_harmless)
        return;
    if (means & MEANS_DOUBTFUL)
        keep(&search->doubtful, rule, line, at);
    else if (rule->failure && (search->in_traceback || !(means & MEANS_EXCEPTION)))
        note_error(search, rule, line, at);
}

void failure_search_note_plain_line(struct failure_search *search, const struct line *line)
{
    static const struct rule exception = { .failure = CAUSE_TRACEBACK, .weight = USUAL_WEIGHT };
    if (search->margin < line->length &&
        regex_search(
            "\\G(?:(?:[a-z_]\\w*+\\.)++[A-Za-z]\\w*+|(?:[A-Z]++[a-z\\d]++){2,}+)(?<!Warning)(?:: |$)",
            line->text, line->length, search->margin, NULL))
        note_error(search, &exception, line, search->margin);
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
