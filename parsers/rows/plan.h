/* How a series is to be read: which track is its clock, which its speed, and whether the two agree. */
#pragma once

#include "parsers/rows/loops.h"
#include "parsers/rows/row_reader.h"

/* Why a printed speed is not used. */
enum objection {
    OBJECTION_NONE,
    OBJECTION_OVERRULED,    /* the count and the clock say otherwise, and are used instead */
    OBJECTION_CONTRADICTED, /* they are so far from it that one of them is misread: there is no speed */
    OBJECTION_AMBIGUOUS,    /* a time may be one step's or that of all since the row before */
    OBJECTION_NO_UNIT,      /* a step's time is so large that it may be in milliseconds */
    OBJECTION_REPEATED,     /* a step has several times, which are not those of ranks in step */
    OBJECTION_COARSE,       /* a time is hardly more than its own last digit */
};

/* What times the steps where a clock and a printed speed both could. */
enum leaning { LEANS_TO_CLOCK, LEANS_TO_SPEED, ONLY_CLOCK };

struct plan {
    const struct series *series;
    enum trust trust;
    enum leaning leaning;
    struct counter counter;

    const struct track *clock; /* NULL if there is none but the rows' arrival */
    double clock_scale;
    bool clock_is_elapsed;

    const struct track *speed; /* NULL if none is printed */
    const struct track *mean;  /* a running mean beside it */
    const struct unit *unit;   /* of the speed */
    bool spans_rows;           /* the speed is a time, of all the steps since the row before */
    bool lacks_data_time;      /* the speed is a step's time, and the wait for data comes on top of it */
    bool is_confirmed;         /* the count and the clock agree with it */
    double closing_epochs;     /* the speed is the time of the whole training, which had so many; else 0 */
    enum objection objection;
    double printed_rate, counted_rate; /* where there is an objection; in the counter's work a second */

    struct sample_kind kind; /* COVERS_COUNT if the clock alone times the steps */
    double step_work;        /* samples or tokens in a step, in the speed's scope; NaN if unknown */
    const struct track *loss, *step_time, *data_time;
    bool drops_evaluations; /* enough stretches hold none, so that the others can be left out whole */
    bool takes_turns;       /* its passes are slow and quick by turns, like a training and its evaluation */
    bool starts_headed;     /* its first row follows an evaluation's heading */
    struct sizes sizes;
};

struct plan plan_of(const struct ledger *ledger, const struct series *series, enum leaning leaning);

/* Whether the plan tells more of the training's last launch than the other. */
bool plan_is_better(const struct plan *plan, const struct plan *other);

/* The series' training loss; NULL if it has none, or several parts and no total. */
const struct track *series_loss(const struct series *series);
