/* The readings of one rule, and for progress bars of one total: their sums, their loss and their timeline. */
#pragma once

#include "measure/timeline.h"
#include "parsers/lines.h"
#include "parsers/matcher.h"

/* `order` counts the hits of the whole log, from 1: it says which of two things was printed later. */
struct loss {
    size_t order; /* 0: none yet */
    double value;
    struct number_layout layout;
    bool had_text_after;
    struct position bad_since; /* where the present run of nan or inf began */
    char text[32];             /* as printed */
};

struct printed_speed {
    size_t order;
    double value;
    const struct unit *unit;
};

struct reading_group {
    const struct rule *rule;
    double total;            /* of the bar; NaN for a rule that has none */
    const struct unit *unit; /* in which the sums are */

    size_t count;
    double sum, inverse_sum;
    struct printed_speed first, last;
    struct number_layout layout; /* of the last */
    double resolution;           /* the finest so far, in the unit of the last */
    bool had_text_after;
    struct quote first_line;

    double total_steps;
    struct loss loss;
    struct timeline timeline;

    size_t started;   /* the order of the first reading since the bar was last at its start */
    double last_step; /* repeats included */
    bool announced;   /* as the training's bar */
    bool nested;      /* it ran while another bar waited */
    bool evaluated;   /* an evaluation's results followed its last reading */
    bool has_loss;    /* on its own lines */
};

/* `value` has the line's step fields. */
void reading_group_count(struct reading_group *group, const struct match *match, const double *value,
                         size_t order);

/* The groups are of one rule and one kind of work. */
struct readings reading_groups_combine(struct reading_group *const *groups, size_t count);

void loss_set_value(struct loss *loss, const struct line *line, double value, size_t order);

/* Also keeps how the loss was printed. */
void loss_set(struct loss *loss, const struct line *line, const struct capture *capture, double value,
              size_t order);

void reading_group_free(struct reading_group *group);
