/* Tells from their behaviour which of a series' numbers counts the work, and which of its rows are the
 * training's. */
#pragma once

#include "parsers/rows/ledger.h"

struct counter {
    const struct track *count; /* NULL if nothing counts */
    enum work work;
    const struct track *total;
    const struct track *epoch; /* what advances when the count starts again, or NULL */
    bool per_epoch;            /* a count that starts again is a new epoch, although nothing numbers them */
    bool only_ends;            /* a bar of which only the last line of each pass was kept */
    bool repeats_epochs;       /* each row is of a further epoch */
    bool bar_of_epochs;        /* its "it/s" are epochs a second */
    double first, stride;      /* the first value, and the usual advance from row to row */
    size_t rises;

    /* The rows that count have this rank and about this total. NaN takes any. */
    const struct track *ranks;
    double rank, only_total;
    size_t first_row, end_row;     /* they are among these; an end of 0 is the series' */
    const struct track *set_aside; /* COLUMN_SET_ASIDE, or NULL */
    double rival_total;            /* of another bar that may as well be the training's; else 0 */
    size_t rows, passes;
    bool has_loss;
};

struct counter counter_of(const struct ledger *ledger, const struct series *series);

/* Goes through the pairs of rows between which the count rises, of the rows that have both tracks. Without a
 * count, any two rows in a row make a pair. Set the first four fields; the tracks may be NULL. */
struct pair_walk {
    const struct series *series;
    const struct counter *counter;
    const struct track *needs, *also_needs;
    size_t from, to;
    double steps; /* between them */
    size_t next;
    bool started;
};

bool pair_walk_next(struct pair_walk *walk);

/* Whether the track is a sum so far, such as an elapsed time, and not a figure of each row alone. */
bool counter_shows_sum(const struct series *series, const struct counter *counter, const struct track *track);
