/* The readings of one rule, and for progress bars of one total: their sums, their loss and their timeline. */
#pragma once

#include "parsers/quote.h"
#include "parsers/timeline.h"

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

struct tally {
    const struct rule *rule;
    double total;            /* of the bar; NaN for a rule that has none */
    const struct unit *unit; /* in which the sums are */

    size_t count;
    double sum, inverse_sum;
    struct printed_speed first, last;
    struct number_layout layout; /* of the last */
    double resolution;           /* the finest so far, in the unit of the last */
    bool had_text_after;
    struct quote sample;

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

/* What was printed, over one tally or several. */
struct readings {
    size_t count;
    double first, last, mean;
    const struct unit *unit;
    double resolution; /* of the last, as a share of it */
};

void tally_count(struct tally *tally, const struct reading *reading, size_t order);

/* The tallies are of one rule and one kind of work. */
struct readings tallies_combine(const struct tally *const *tallies, size_t count);

void loss_set(struct loss *loss, const struct line *line, const struct capture *capture, double value,
              size_t order);

void tally_free(struct tally *tally);
