/* What a source hands to the general reader. */
#pragma once

#include <math.h>

#include "parsers/rows/cell.h"
#include "parsers/rows/vocabulary.h"

/* Names past the first limit are passed over unless the vocabulary knows them, and past the second always. */
enum { COLUMN_LIMIT = 4096, KNOWN_COLUMN_LIMIT = 2 * COLUMN_LIMIT };

/* Rows come in the file's order, and need not be whole: each tag of an event file may be a row of one cell.
 * Unknown numbers are NaN. */
struct row {
    const struct cell *cells;
    size_t count;
    double step;           /* the file's own index beside the cells, as an event has; it may count epochs */
    double time;           /* the file's own clock beside the cells, in seconds */
    float time_resolution; /* 0 for a binary number */
    double arrival;        /* as a source's `feed` gets it */
    unsigned absences;     /* how many feeds so far had no arrival */
    double rank;
    enum row_phase phase; /* where the file says so outside the cells, as Keras's folder "validation" does */
    bool after_launch; /* the file says that a new launch starts here. A count that goes back needs no mark */
    bool after_start;  /* words of a start-up came before it; after a long gap they show a new launch */
    bool bar;          /* a progress bar, whose own count, elapsed time and rate are the first cells */
    size_t line;       /* from 1, for a failure; 0 if the file has no lines */
};

/* A row with no cells, of which nothing is known. */
static inline struct row row_blank(void)
{
    return (struct row){ .step = NAN, .time = NAN, .arrival = NAN, .rank = NAN };
}
