/* Finds the root cause among the errors that follow the last sign of life, and a divergence that the loss
 * hides. */
#pragma once

#include "parsers/format.h"
#include "parsers/lines.h"

struct logged_error {
    enum cause cause; /* CAUSE_NONE: there is none */
    long weight;
    long speaker; /* the rank that printed it, or -1 */
    bool is_heading;
    struct quote quote;
};

/* Zero-initialise it. */
struct failure_search {
    struct logged_error root;
    struct logged_error doubtful; /* the latest since the last step */
    size_t steps_since;
    bool in_traceback;
    bool lacks_exception; /* the last traceback has yet to name it */
    size_t margin;        /* the length of the prefix before that traceback's lines */
    bool harmless;        /* the traceback that is open, or the next one */
    bool was_harmless;    /* the one that has just ended, so that the rest of its chain is too */
    bool root_is_latest;  /* no other error has come since */
    bool root_is_handled; /* Python goes on to the next exception of its chain */
    bool restarted;       /* the training has begun again since the root */
    bool finished;        /* the job has said so since its last step */

    /* The latest lines in a row with a gradient of nan or inf, and no real loss between them. */
    size_t bad_gradients;
    size_t gradient_order; /* of the last of them, as struct loss counts */
    bool stepped_since_gradient;
    struct position bad_gradient_since;
};

/* For a line whose rule has a cause or a meaning. */
void failure_search_note(struct failure_search *search, const struct rule *rule, const struct line *line,
                         size_t at);

/* For the other lines, while lacks_exception holds: an exception may have any name, such as queue.Empty. */
void failure_search_note_plain_line(struct failure_search *search, const struct line *line);

/* `had_loss` says that a real loss was printed since the gradient before. A log with steps counts each step's
 * gradient once, however many ranks print it. */
void failure_search_note_bad_gradient(struct failure_search *search, const struct line *line, size_t order,
                                      bool had_loss, bool has_steps);

/* Training went a step further. Buffered output may bring one step after an error; a second shows that the
 * run survived it. */
void failure_search_note_step(struct failure_search *search);

/* A new launch starts: what ended the one before does not count. */
void failure_search_clear(struct failure_search *search);
void failure_search_free(struct failure_search *search);
